- check: capi.dlpack.import_of_an_unaligned_buffer
  keys: [unaligned]
  evidence: IsAligned()
  reason: >-
    TFE_HandleFromDLPack accepts a buffer that is not 64-byte aligned, and the first op on it aborts the
    process. It must copy the buffer or refuse it.
  link: https://github.com/dmlc/dgl/issues/995

- check: capi.dlpack.import_of_vector_lanes
  keys: [lanes]
  evidence: the shape is [3]
  reason: TFE_HandleFromDLPack ignores `lanes`, so it reads float32x4 as float32 and drops the other values.

- check: capi.dlpack.import_refuses_impossible_shapes
  keys: [negative size, too many elements]
  evidence: tensor_shape.cc
  reason: >-
    TFE_HandleFromDLPack aborts the process on a negative size or an element count that overflows, although it
    has a status to report them in.

- check: capi.dlpack.export_refuses_other_dtypes
  keys: [string, variant, resource]
  evidence: DataTypeCanUseMemcpy
  versions: ">=2.20"
  reason: >-
    Exporting a string, variant or resource tensor aborts the process. Earlier releases give INVALID_ARGUMENT.

- check:
    - capi.dlpack.export_fields
    - capi.dlpack.import_values
    - capi.dlpack.round_trip[*]
    - capi.dlpack.numpy_consumes_an_export
    - capi.dlpack.numpy_produces_an_import
  keys: [bool]
  evidence: ["dtype is (1, 8, 1)", the dtype is uint8, "Unsupported Type Codes: 6"]
  versions: "<2.16"
  reason: A bool tensor is exported as uint8, so it comes back as another dtype, and kDLBool is refused.

- check: [capi.dlpack.import_accepts_compact_layouts, capi.dlpack.numpy_produces_an_import]
  keys: [size-1 axis, empty tensor, "*int*", float*, complex*]
  evidence: Invalid strides array
  versions: "<2.14"
  reason: >-
    Strides that do not matter, on an axis of size 1 or in an empty tensor, are refused. NumPy's own empty
    arrays have such strides.

- check: capi.dlpack.import_with_a_byte_offset
  keys: [byte_offset]
  evidence: is 1.0; it must be 17.0
  versions: "<2.14"
  reason: TFE_HandleFromDLPack ignores `byte_offset`, and so reads the wrong values.
