description: read the cache that TensorFlow's nightly builds fill
bazel_args+: [--config=tf_public_cache]
