description: run Bazel's actions on your own remote execution service
requires+: [remote_executor]
jobs: 200
bazel_args+:
  # TensorFlow's .bazelrc asks for local execution.
  - --spawn_strategy=remote,local
  - --remote_timeout=3600
  - --remote_download_toplevel
