- check: capi.import.return_outputs_of_a_bad_graph
  keys: [TF_GraphImportGraphDefWithReturnOutputs]
  versions: "<2.22"
  reason: >-
    When an import fails, TF_GraphImportGraphDefWithReturnOutputs still copies the outputs that it never made,
    and crashes instead of giving the status.

- check: capi.import.many_mappings
  keys: ["*"]
  versions: ">=2.14,<2.22"
  erratic: true
  reason: >-
    Adding an input mapping can move the names of the earlier ones, which the import then reads from freed memory.

- check: capi.import.taken_prefix
  keys: [assertion]
  evidence: the status is OK
  reason: >-
    A second import under the same prefix is accepted, although c_api.h calls that an error. The graph then has two
    nodes of each name.

- check: capi.strings.unfilled_tensor_can_be_deleted
  keys: [TF_DeleteTensor]
  versions: "<2.22"
  erratic: true
  reason: >-
    TF_AllocateTensor leaves strings uninitialised and TF_DeleteTensor frees what they seem to point at, so deleting
    an unfilled string tensor crashes if its memory was used before.

- check: capi.gradients.output_that_feeds_another
  keys: [assertion]
  evidence: is 15.0; it must be 33.0
  reason: >-
    TF_AddGradients gives a wrong value when one output feeds another that also uses the input directly. The path
    from the first output through the second is left out.

- check: ["capi.leaks.quick[partial_run]", "capi.leaks.soak[partial_run]"]
  keys: [assertion]
  evidence: the heap grows
  versions: ">=2.14"
  sometimes: true
  reason: Each finished partial run leaks about 1 kB.

- check:
    - capi.checkpoints.damaged_index[malformed]
    - capi.checkpoints.damaged_index[negative_size]
    - capi.checkpoints.damaged_index[repeated_slice]
  keys: [TF_NewCheckpointReader]
  evidence: Check failed
  reason: Opening a checkpoint with a damaged index entry aborts the process instead of giving DATA_LOSS.

- check: capi.checkpoints.damaged_index[negative_slice]
  keys: [assertion]
  evidence: the status is OK
  reason: A checkpoint whose index has a slice that starts at -1 opens without an error.

- check: capi.eager_attributes.inferred_after_a_list
  keys: [assertion]
  evidence: "'int32' == 'float32'"
  reason: >-
    TFE_OpAddInputList infers a list's type from the wrong input when an earlier list has several items, so ops such
    as DynamicStitch fail unless the type is set by hand.

- check: capi.mistakes.too_many_eager_inputs
  keys: [TFE_OpAddInput]
  erratic: true
  reason: >-
    TFE_OpAddInput reads past the op's declared inputs when it is given one too many, which crashes in some builds.

- check: capi.mistakes.dimension_past_the_rank
  keys: [TFE_TensorHandleDim, assertion]
  evidence: [Check failed, the status is OK]
  reason: TFE_TensorHandleDim does not report an index past the rank. It aborts, or in early releases gives a number.

- check: capi.mistakes.negative_dimension
  keys: [TF_AllocateTensor]
  evidence: Expected shape dimensions to be non-negative
  reason: A negative dimension aborts the process in TF_AllocateTensor, instead of giving a null tensor.
