- check: capi.library.logs_no_error_while_loading
  keys: [cuda_blas.cc, cuda_dnn.cc, cuda_fft.cc]
  evidence: when one has already been registered
  versions: [">=2.14,<2.16", ">=2.16.2,<2.20"]
  sometimes: true
  reason: CUDA builds register the cuBLAS, cuDNN and cuFFT factories twice, and log three errors on loading.
  link: https://github.com/tensorflow/tensorflow/issues/62075

- check: capi.library.has_its_kernels
  keys: [SobolSample]
  versions: "2.19"
  sometimes: true
  reason: The CUDA wheel has no CPU kernel for SobolSample, although the CPU wheel of the same release has.
