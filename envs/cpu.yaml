description: Linux x86-64, CPU only
platform: linux-x86_64
dockerfile: ../dockerfiles/cpu/Dockerfile
configs: [release_cpu_linux]
wheel_name: tensorflow_cpu
size_limit_mb: 320

# Older release configs need a sysroot that only TensorFlow's own images have. These take their place.
fallback_configs:
  release_cpu_linux: avx_linux
  release_gpu_linux: avx_linux cuda_clang
  release_arm64_linux: linux_arm64 mkl_aarch64_threadpool
fallback_args:
  - --repo_env=CC=/usr/lib/llvm-19/bin/clang
  - --repo_env=BAZEL_COMPILER=/usr/lib/llvm-19/bin/clang
  - --linkopt=-fuse-ld=lld
  - --linkopt=-lm
  - --linkopt=-Wl,--undefined-version
  # Their dependencies predate these diagnostics.
  - --copt=-Wno-gnu-offsetof-extensions
  - --copt=-Wno-c23-extensions
  - --copt=-Wno-missing-template-arg-list-after-template-kw
  - --copt=-Wno-error=array-parameter
  - --copt=-Wno-error=unused-command-line-argument
  - --host_copt=-Wno-missing-template-arg-list-after-template-kw
