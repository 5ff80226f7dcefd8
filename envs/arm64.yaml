description: Linux arm64, CPU only
extends: cpu
platform: linux-arm64
configs: [release_arm64_linux]
wheel_name: tensorflow
fallback_args+:
  - --copt=-flax-vector-conversions
