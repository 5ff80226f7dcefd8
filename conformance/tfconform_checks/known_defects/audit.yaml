# Exports. A single library has no headers to show these faults by, so they would read as fixed there.

- check: audit.headers.declared_functions_are_exported
  keys: "*"
  evidence: declared in tensorflow/c/kernels_experimental.h
  versions: ">=2.20,<2.22"
  kinds: [wheel, archive, folder, conda]
  reason: No function of kernels_experimental.h is exported, so device plug-ins cannot load.
  link: https://github.com/tensorflow/tensorflow/issues/126374

- check: audit.headers.declared_functions_are_exported
  keys: "*"
  evidence: declared in tensorflow/c/experimental/next_pluggable_device/c_api.h
  versions: ">=2.20"
  kinds: [wheel, archive, folder, conda]
  reason: No function of next_pluggable_device/c_api.h is exported.

- check: audit.headers.declared_functions_are_exported
  keys: "*"
  evidence:
    - declared in tensorflow/c/kernels_experimental.h
    - declared in tensorflow/c/experimental/next_pluggable_device/c_api.h
  versions: "2.19"
  platforms: [linux-x86_64]
  sometimes: true
  reason: The CPU wheel exports no function of kernels_experimental.h or next_pluggable_device/c_api.h.
  link: https://github.com/tensorflow/tensorflow/issues/126374

- check: audit.headers.declared_functions_are_exported
  keys: "*"
  evidence: declared in tensorflow/c/experimental/next_pluggable_device/c_api.h
  versions: ">=2.14,<2.20"
  platforms: [windows]
  kinds: [wheel, archive, folder, conda]
  reason: The Windows module exports no function of next_pluggable_device/c_api.h.

- check: audit.headers.declared_functions_are_exported
  keys: TSL_*
  evidence: tsl/c/tsl_status.h
  platforms: [windows]
  kinds: [wheel, archive, folder, conda]
  reason: The TSL status functions have no export macro, so the Windows DLL lacks them.
  link: https://github.com/tensorflow/tensorflow/issues/62579

- check: audit.headers.declared_functions_are_exported
  keys: TFE_GetServerDef
  platforms: [windows]
  kinds: [wheel, archive, folder, conda]
  reason: TFE_GetServerDef is declared, but the Windows DLL does not export it.

- check: audit.headers.declared_functions_are_exported
  keys: [TFE_HandleToDLPack, TFE_HandleFromDLPack, TFE_CallDLManagedTensorDeleter]
  evidence: not exported by */libtensorflow.
  versions: "<2.20"
  kinds: [conda, archive, folder]
  sometimes: true
  reason: libtensorflow ships eager/dlpack.h, but exports only names with C linkage, which these lack.

- check: audit.binaries.no_leaked_symbols
  keys:
    - LLVM
    - protobuf
    - TLS
    - LLVM in _xla_ops.so
    - protobuf in _xla_ops.so
    - protobuf in lib_pywrap_tensorflow_common.*
    - protobuf in libpywrap_tflite_common.*
    - protobuf in lib_native_proto_caster.*
  platforms: [linux, macos]
  sometimes: true
  reason: The libraries export the LLVM, protobuf and BoringSSL code that is linked into them.
  link: https://github.com/tensorflow/tensorflow/issues/119254

# Headers

- check: audit.headers.compile_alone[c]
  keys: tensorflow/c/ops.h
  evidence: TF_OpDefinitionBuilder
  sometimes: true
  reason: ops.h uses its structs without `struct` or a typedef, which only C++ allows.

- check: audit.headers.compile_alone[c]
  keys: tensorflow/c/eager/c_api_experimental.h
  evidence: ["before '=' token", "expected ';' at end of declaration list"]
  sometimes: true
  reason: A field of TFE_CustomDevice has a default value, which only C++ allows.

- check: audit.headers.compile_alone[c]
  keys: tensorflow/c/tf_file_statistics.h
  evidence: "'bool'"
  sometimes: true
  reason: tf_file_statistics.h uses bool without stdbool.h, so filesystem_interface.h is not valid C.

- check: audit.headers.compile_alone[c]
  keys: tensorflow/c/experimental/next_pluggable_device/c_api.h
  evidence: cstdint
  sometimes: true
  reason: next_pluggable_device/c_api.h includes a C++ standard header.

- check: audit.headers.are_shipped
  keys: tensorflow/c/experimental/next_pluggable_device/c_api.h
  evidence: is missing
  versions: "2.13"
  platforms: [linux, macos]
  reason: The next pluggable device API is exported, but its header is not shipped.

- check: audit.development.internal_c_includes_resolve
  keys: [mlir/, llvm/, tfrt/, re2/, highwayhash/, riegeli/]
  versions: ">=2.14"
  sometimes: true
  reason: Internal headers under tensorflow/c reach third-party headers that are not on the include path.

- check: audit.development.internal_c_includes_resolve
  keys: [tensorflow/core/framework/, tensorflow/core/platform/status.h]
  versions: "<2.20"
  kinds: [conda, archive, folder]
  sometimes: true
  reason: libtensorflow ships tensor_interface.h without the C++ headers that it includes.

- check: audit.development.custom_op_includes_resolve
  keys: llvm/
  versions: "2.19"
  sometimes: true
  reason: The headers for XLA ops reach LLVM's, which are not on the include path.
  link: https://github.com/tensorflow/tensorflow/issues/90026

- check: audit.development.custom_op_includes_resolve
  keys: highwayhash/
  versions: ">=2.21"
  reason: The headers for XLA ops reach HighwayHash's, which are not on the include path.

- check: [audit.development.internal_c_includes_resolve, audit.development.custom_op_includes_resolve]
  keys: [ml_dtypes/, utf8_validity.h]
  versions: ">=2.23"
  sometimes: true
  reason: Nightlies lack the ml_dtypes and utf8_range headers on the include path, so no custom op compiles.

# Binaries

- check: audit.binaries.no_executable_stack
  keys: lib/libtensorflow.so.2
  versions: "2.19"
  platforms: [linux]
  kinds: [conda]
  reason: conda-forge's build asks for an executable stack, which glibc 2.41 refuses to dlopen.
  link: https://github.com/conda-forge/tensorflow-feedstock/issues/455

- check: audit.binaries.no_stub_libraries
  keys: [tensorflow/tensorflow_cc.2.dll, tensorflow/tensorflow_framework.2.dll]
  versions: ">=2.20"
  platforms: [windows]
  kinds: [wheel]
  reason: The DLLs named like the Linux libraries are empty; the code is in _pywrap_tensorflow_common.dll.

- check: audit.linking.needed_libraries_are_found
  keys: VCRUNTIME140_THREADS.dll
  evidence: needed by tensorflow/lite/python/pywrap_tflite_common.dll;
  versions: ">=2.21"
  platforms: [windows]
  kinds: [wheel]
  reason: TensorFlow Lite needs a DLL that only recent Visual C++ redistributables have, and nothing says so.

- check: audit.linking.no_build_paths
  keys: install name of modules under bazel-out
  platforms: [macos]
  kinds: [wheel]
  reason: The Python modules keep their paths in Bazel's output folder as their install names.

# CUDA

- check: audit.cuda.libraries_are_reachable
  keys: [cublas, cudnn, cufft, cusolver, cusparse]
  versions: 2.16.1
  platforms: [linux]
  kinds: [wheel]
  reason: The framework library's RUNPATH reaches only the CUDA runtime, so pip's other libraries are not found.
  link: https://github.com/tensorflow/tensorflow/issues/63362

- check: audit.cuda.libraries_are_reachable
  keys: [cuda-cupti, nccl]
  versions: ">=2.14,<2.20"
  platforms: [linux]
  kinds: [wheel]
  reason: The framework library's RUNPATH does not reach pip's CUPTI and NCCL.

- check: audit.cuda.libraries_are_reachable
  keys: cusolver
  versions: "2.21"
  platforms: [linux]
  kinds: [wheel]
  reason: The framework library's RUNPATH does not reach pip's cuSOLVER.

# Files and metadata

- check: audit.names.path_length
  keys: Microsoft Store Python
  evidence: tensorflow/include/* has
  platforms: [windows]
  kinds: [wheel]
  reason: Some headers lie too deep to install under the Microsoft Store's Python without long paths.
  link: https://github.com/tensorflow/tensorflow/issues/51841

- check: audit.files.no_stray_build_files
  keys: tensorflow/include/external/*nvtx_archive/ (Bazel files)
  versions: ">=2.17"
  platforms: [linux]
  kinds: [wheel]
  sometimes: true
  reason: CUDA wheels ship the Bazel files of NVTX along with its headers.

- check: audit.files.no_large_duplicates
  keys: tensorflow/include/external/ml_dtypes/_ml_dtypes_ext.*
  versions: "2.15"
  kinds: [wheel]
  sometimes: true
  reason: A compiled module of ml_dtypes is shipped twice, among the headers.

- check: audit.files.no_large_duplicates
  keys: tensorflow/python/bfloat16.so
  versions: "2.13"
  platforms: [windows]
  kinds: [wheel]
  reason: The bfloat16 module is shipped twice.

- check: audit.metadata.entry_points_resolve
  keys: tensorboard
  evidence: neither in the wheel nor required
  versions: ">=2.22"
  kinds: [wheel]
  reason: The wheel installs a `tensorboard` command, but no longer requires TensorBoard.

- check: audit.index.requirements_can_be_met
  keys: tensorrt-libs
  evidence: ==8.6.1
  versions: 2.15.0
  kinds: [wheel]
  sometimes: true
  reason: The and-cuda extra pins a tensorrt-libs that the index does not have.
  link: https://github.com/tensorflow/tensorflow/issues/66517

- check: audit.index.requirements_can_be_met
  keys: "[and-cuda]"
  evidence: tensorrt==8.5.3.1
  versions: "2.14"
  kinds: [wheel]
  sometimes: true
  reason: The and-cuda extra pins a TensorRT that has no wheel for Python 3.11.

- check: audit.index.requirements_can_be_met
  keys: "[and-cuda]"
  evidence: nvidia-* has no file
  versions: ">=2.14"
  platforms: [windows, macos]
  kinds: [wheel]
  reason: The and-cuda extra has no platform markers, so it cannot be installed on Windows or macOS.

- check: audit.index.requirements_can_be_met
  keys: [tensorflow-cpu-aws, tensorflow-intel]
  evidence: matches no version
  versions: ">=2.16,<2.20"
  kinds: [wheel]
  sometimes: true
  reason: The wheel requires, for another platform, a companion package that was not published in this version.

- check: audit.index.release_declares_the_same_dependencies
  keys: Requires-Dist
  versions: "<2.20"
  kinds: [wheel]
  sometimes: true
  reason: The wheels for different platforms declare different dependencies.
  link: https://github.com/tensorflow/tensorflow/issues/75415
