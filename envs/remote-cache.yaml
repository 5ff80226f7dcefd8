description: read and fill your own HTTP or gRPC cache
requires+: [remote_cache]
remote_upload: true
