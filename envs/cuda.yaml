description: Linux x86-64 with the CUDA version that the checkout names
extends: cpu
dockerfile+: ../dockerfiles/cuda/Dockerfile
configs: [release_gpu_linux]
wheel_name: tensorflow
size_limit_mb: 680
fallback_args+:
  - --action_env=CLANG_CUDA_COMPILER_PATH=/usr/lib/llvm-19/bin/clang
  # Lines up to 2.17 can use TensorRT, which the image lacks.
  - --repo_env=TF_NEED_TENSORRT=0
# The driver, and the libraries that the wheel's `and-cuda` extra installs.
external_libraries:
  - libcuda.so.*
  - libcudart.so.*
  - libcublas*.so.*
  - libcudnn*.so.*
  - libcufft.so.*
  - libcupti.so.*
  - libcurand.so.*
  - libcusolver.so.*
  - libcusparse.so.*
  - libnccl.so.*
  - libnvidia-ml.so.*
  - libnvJitLink.so.*
  - libnvrtc*.so.*
  - libnvshmem*.so.*
