description: Linux x86-64 with CUDA 13, for checkouts that have it
extends: cuda
configs+: [cuda_nvcc, cuda13_version]
wheel_name: tensorflow_cuda13
