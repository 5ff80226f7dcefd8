- check: capi.matmul.rank_error[*-CPU-onednn]
  keys: [MatMul *]
  evidence: ndims must be >= 2
  sometimes: true
  reason: >-
    With oneDNN on, MatMul's error for a vector or a scalar names neither the operand's shape nor its rank.
    With it off, the same call does.
  link: https://github.com/tensorflow/tensorflow/issues/110513
