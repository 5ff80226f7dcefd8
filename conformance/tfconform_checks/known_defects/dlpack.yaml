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
