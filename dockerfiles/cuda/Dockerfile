# Builds TensorFlow for CUDA. It needs no GPU and no driver, and holds no toolkit: Bazel downloads the
# CUDA version that the env asks for, or the env mounts a local one at /usr/local/cuda.
#
# tfconform builds dockerfiles/cpu first and passes it as the base. By hand:
#   docker build -t tfconform-cpu:local dockerfiles/cpu && docker build dockerfiles/cuda
ARG BASE_IMAGE=tfconform-cpu:local
FROM ${BASE_IMAGE}

# TensorFlow's CUDA configs look for the host compiler at this fixed path.
RUN ln -s llvm-19 /usr/lib/llvm-18

# Lines before 2.18 find nvcc and its helpers on the PATH.
ENV PATH="${PATH}:/usr/local/cuda/bin"
