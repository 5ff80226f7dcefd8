- check: python.cpu.level_is_stated
  keys: [AVX]
  platforms: [linux-x86_64]
  sometimes: true
  reason: Official x86-64 builds need AVX, which no wheel tag can say. On an older CPU they die with SIGILL.
  link: https://github.com/tensorflow/tensorflow/issues/62342

- check: python.dlpack.protocol
  keys: [protocol]
  evidence: has no __dlpack__
  versions: "<2.20"
  reason: Tensors have no `__dlpack__`, so `np.from_dlpack(tensor)` fails.
  link: https://github.com/tensorflow/tensorflow/issues/61769

- check: python.import.succeeds
  keys: [newest NumPy]
  evidence: has no attribute '_tf_api_names'
  versions: ">=2.20"
  sometimes: true
  reason: >-
    `import tensorflow` fails with NumPy 2.6, which pip picks on Python 3.12 and later: it sets an attribute on
    `np.issubdtype`, now a built-in function. Install `numpy<2.6`.

- check: python.import.logs_no_errors
  keys: [cuda_dnn.cc, cuda_fft.cc, cuda_blas.cc]
  evidence: already been registered
  versions: ">=2.14,<2.20"
  platforms: [linux]
  sometimes: true
  reason: Importing a CUDA build logs that the cuDNN, cuFFT and cuBLAS factories are registered twice.
  link: https://github.com/tensorflow/tensorflow/issues/62075

- check: python.install.extras_resolve
  keys: [and-cuda]
  evidence: tensorrt-libs==8.6.1
  versions: "2.15.0"
  sometimes: true
  reason: The `and-cuda` extra pins tensorrt-libs 8.6.1, which the index does not have.
  link: https://github.com/tensorflow/tensorflow/issues/66517

- check: python.install.extras_resolve
  keys: [and-cuda]
  evidence: tensorrt==8.5.3.1
  versions: "2.14"
  sometimes: true
  reason: The `and-cuda` extra pins tensorrt 8.5.3.1, which has no wheel for Python 3.11.

- check: python.modules.public_packages_import
  keys:
    - tensorflow.distribute.cluster_resolver
    - tensorflow.distribute.coordinator
    - tensorflow.distribute.experimental.coordinator
    - tensorflow.distribute.experimental.partitioners
    - tensorflow.lite.experimental.authoring
  evidence: No module named 'tensorflow.
  reason: >-
    These packages work as attributes of `tf`, but `import` looks for them in another folder of the same name.
    Upstream's own import test leaves them out.

- check: python.modules.public_packages_import
  keys: ["tensorflow.*summary.experimental"]
  evidence: No module named 'tensorflow.
  versions: "<2.16"
  reason: TensorBoard's module takes the place of `tensorflow.summary`, so `import` cannot find what is in it.

- check: python.modules.native_modules_import
  keys: [tensorflow.lite.python.*]
  evidence: WrappedDatasetVariantWrapper already registered
  versions: "2.20"
  platforms: [linux]
  sometimes: true
  reason: The modules directly in lite/python link a second copy of TensorFlow, so importing one aborts.

- check: python.neighbours.imports_beside[triton]
  keys: [tensorflow then triton]
  evidence: registered more than once
  versions: ">=2.19,<2.22"
  sometimes: true
  reason: TensorFlow loads its LLVM for all libraries to see, so a later `import triton` aborts.
  link: https://github.com/tensorflow/tensorflow/issues/124205

- check: python.scripts.start
  keys: [import_pb_to_tensorboard, estimator_ckpt_converter]
  evidence: missing 1 required positional argument
  sometimes: true
  reason: The command points at a function that needs an argument, so it always ends in a TypeError.

- check: python.scripts.start
  keys: [tensorboard]
  evidence: No module named 'tensorboard'
  versions: "2.22"
  reason: The wheel installs a `tensorboard` command but no longer depends on TensorBoard.

- check: python.scripts.start
  keys: [tensorboard]
  evidence: No module named 'pkg_resources'
  versions: "<2.21"
  sometimes: true
  reason: The TensorBoard that the wheel asks for needs pkg_resources, which current setuptools lacks.
