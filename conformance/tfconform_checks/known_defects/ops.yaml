# In a reproduction, ones[2,3] is a tensor of ones of that shape. Tensors are float32 unless a dtype is given.

# Values. Every mode except XLA runs the same kernels.

- check: "ops.values.eager[CPU-special]"
  also_in: ["ops.modes.asynchronous[special]", "ops.modes.session[*-special]", "ops.modes.function[special]"]
  keys: "Erf float64: infinities"
  evidence: is nan
  versions: ">=2.20"
  reason: >-
    Erf(float64 [inf] * 16) gives NaN. The function tends to 1, which is what C's erf and TensorFlow's own
    float32 kernel give.

- check: ["ops.values.eager[CPU-convolution]", "ops.values.onednn[convolution]"]
  also_in: ["ops.modes.asynchronous[convolution]", "ops.modes.session[*-convolution]", "ops.modes.function[convolution]"]
  keys: ["DepthwiseConv2dNativeBackpropInput *: dilation", "DepthwiseConv2dNativeBackpropFilter *: dilation"]
  evidence: elements are wrong
  reason: >-
    The depthwise gradient kernels accept `dilations` and ignore it. DepthwiseConv2dNativeBackpropInput([1,3,1,1],
    ones[2,1,1,1], ones[1,3,1,1], padding=SAME, dilations=[1,2,1,1]) gives [1, 2, 2], as it does with no dilation.
    A dilated window reads rows i-1 and i+1, so the gradient is [1, 2, 1]. The forward kernel refuses dilations.

- check: "ops.values.onednn[convolution]"
  also_in: ["ops.modes.session[onednn_on-convolution]"]
  keys: "DepthwiseConv2dNativeBackprop* *: strides with dilation"
  evidence: could not create a
  sometimes: true
  reason: >-
    With oneDNN, DepthwiseConv2dNativeBackpropInput([1,8,7,2], ones[2,2,2,2], ones[1,3,3,4], strides=[1,2,2,1],
    dilations=[1,3,2,1], padding=VALID) gives ABORTED with oneDNN's own exception. A call that a kernel does not
    support must be refused as INVALID_ARGUMENT or UNIMPLEMENTED; ABORTED tells callers to try again.

- check: ["ops.values.eager[CPU-convolution]", "ops.values.onednn[convolution]"]
  also_in: ["ops.modes.asynchronous[convolution]", "ops.modes.session[*-convolution]", "ops.modes.function[convolution]"]
  keys: ["Conv2DBackpropFilter *: no window fits", "DepthwiseConv2dNativeBackpropFilter *: no window fits"]
  evidence: 0.0 is required
  erratic: true
  reason: >-
    Conv2DBackpropFilter(float64 ones[1,2,2,1], [3,3,1,1], ones[1,0,0,1], padding=VALID) returns memory that it never
    wrote (zeros only in a fresh process), and so does the depthwise op. The gradient is a sum of no terms, which is zero.

- check: "ops.values.onednn[convolution]"
  also_in: ["ops.modes.session[onednn_on-convolution]"]
  keys: ["Conv2D *: no window fits", "DepthwiseConv2dNative *: no window fits"]
  evidence: has shape [1, 2, 2, 1]
  sometimes: true
  reason: >-
    With oneDNN, Conv2D(ones[1,2,2,1], ones[3,3,1,1], padding=VALID) gives a tensor of the input's shape. No window
    fits, so the result is empty, as it is with oneDNN off; shape inference refuses the call.

- check: ["ops.values.eager[CPU-pooling]", "ops.values.onednn[pooling]"]
  also_in: ["ops.modes.asynchronous[pooling]", "ops.modes.session[*-pooling]", "ops.modes.function[pooling]"]
  keys: ["MaxPoolGrad *: no window fits", "MaxPoolGradV2 *: no window fits"]
  evidence: "0 is required"
  erratic: true
  reason: >-
    MaxPoolGrad(ones[1,2,2,1], ones[1,0,0,1], ones[1,0,0,1], ksize=[1,3,3,1], padding=VALID) returns its first input,
    or memory that it never wrote. No output depends on the input, so the gradient is zero.

- check: "ops.values.eager[CPU-pooling]"
  also_in: ["ops.modes.asynchronous[pooling]", "ops.modes.session[*-pooling]", "ops.modes.function[pooling]"]
  keys: "MaxPool*GradGrad* *: reused buffer"
  evidence: ["is 0.0;", "is 0;"]
  reason: >-
    MaxPoolGradGrad(ones[1,1,1,1], ones[1,1,1,1], [[[[5]]]], ksize=[1,1,1,1], padding=SAME) gives 0 if the caller has
    released the third input, and 5 if it still holds it. The kernel takes over that buffer for its output and clears
    it before reading it. The 3-D op does the same.

- check: "ops.values.eager[CPU-normalisation]"
  also_in: ["ops.modes.asynchronous[normalisation]", "ops.modes.session[*-normalisation]", "ops.modes.function[normalisation]"]
  keys: "CTCLoss float64: full precision"
  reason: >-
    CTCLoss(float64 zeros[2,1,2], [[0,0]], [0], [2]) is -log(3/4), as three of the four paths spell the label. The
    result is right to only 7 digits, because the float64 kernel adds probabilities with log1pf and expf.

- check: "ops.values.eager[CPU-strings]"
  also_in: ["ops.modes.asynchronous[strings]", "ops.modes.session[*-strings]", "ops.modes.function[strings]"]
  keys: "UnsortedSegmentJoin *: empty first string"
  evidence: is b'a'
  reason: >-
    UnsortedSegmentJoin(["", "a"], [0, 0], 1, separator="+") gives "a". Joining two strings puts a separator between
    them, as it does for ["a", ""] and as ReduceJoin does.

- check: "ops.values.eager[CPU-quantisation]"
  also_in: ["ops.modes.asynchronous[quantisation]", "ops.modes.session[*-quantisation]", "ops.modes.function[quantisation]"]
  keys: ["QuantizeAndDequantizeV2 *: per channel", "QuantizeAndDequantizeV4 *: per channel"]
  evidence: input_min must be a scalar
  versions: ">=2.16"
  reason: >-
    QuantizeAndDequantizeV2(ones[1,2], [-1,-1], [1,1], range_given=true, axis=1) gives INVALID_ARGUMENT. With an axis,
    the op's documentation and its shape function ask for one range for each channel, and version 3 takes them.

- check: "ops.values.eager[CPU-slicing]"
  also_in: ["ops.modes.asynchronous[slicing]", "ops.modes.session[*-slicing]", "ops.modes.function[slicing]"]
  keys: ["TensorStridedSliceUpdate q*", "TensorStridedSliceUpdate float8*"]
  evidence: Unsupported data type
  reason: >-
    TensorStridedSliceUpdate(qint8 [1,2], [0], [1], [1], qint8 [3]) gives INVALID_ARGUMENT if the caller still holds the
    first input, and works if not. A kernel is registered for the dtype, but the copy that it makes is not.

- check: ["ops.values.eager[CPU-strings]", "ops.shapes.inference_agrees[strings]"]
  also_in: ["ops.modes.asynchronous[strings]", "ops.modes.session[*-strings]", "ops.modes.function[strings]"]
  keys: UnicodeDecodeWithOffsets int32
  evidence: int32 expected, got int64
  versions: "<2.22"
  reason: >-
    UnicodeDecodeWithOffsets(["a"], input_encoding="UTF-8", Tsplits=int32) aborts the process: the kernel writes the
    offsets as Tsplits, and the op declares them int64.

- check: "ops.values.eager[CPU-normalisation]"
  also_in: ["ops.modes.asynchronous[normalisation]", "ops.modes.session[*-normalisation]", "ops.modes.function[normalisation]", "ops.values.onednn[normalisation]"]
  keys: [FusedBatchNormV3 bfloat16, FusedBatchNormGradV3 bfloat16]
  evidence: Op does not support bfloat16 inputs
  versions: "2.13"
  reason: >-
    With oneDNN off, FusedBatchNormV3(bfloat16 ones[1,1,1,1], [1], [0], [0], [1]) gives INVALID_ARGUMENT. The kernel that
    is registered for bfloat16 is a stub that always refuses; from 2.14 it computes. Without AVX-512, oneDNN uses it too.

- check: "ops.values.onednn[pooling]"
  also_in: ["ops.modes.session[onednn_on-pooling]"]
  keys: ["AvgPool* *: channels first", "MaxPool *: channels first", "MaxPool3D *: channels first"]
  evidence: elements are wrong
  versions: "<2.16"
  sometimes: true
  reason: >-
    With oneDNN, AvgPool of 1 to 8 in shape [1,2,2,2], with a 2 by 2 window, gives [4, 5] as NHWC and then [4, 5] again as
    NCHW, where the channel means are [2.5, 6.5]. The second call reuses the first one's cached primitive. In a
    session, max pooling is wrong for such a pair too.

- check: "ops.values.eager[CPU-unary]"
  also_in: ["ops.modes.asynchronous[unary]", "ops.modes.session[*-unary]", "ops.modes.function[unary]"]
  keys: [Round int32, Round int64]
  evidence: is 0;
  versions: ">=2.17,<2.22"
  reason: Round(int32 [72]) gives 0. An integer rounds to itself, as it does in earlier and later releases.

- check: "ops.values.eager[CPU-unary]"
  also_in: ["ops.modes.asynchronous[unary]", "ops.modes.session[*-unary]", "ops.modes.function[unary]"]
  keys: ["Sin float64: near a zero", "Cos float64: near a zero"]
  evidence: elements are wrong
  versions: ">=2.17"
  sometimes: true
  reason: >-
    Sin(float64 [3.141592653589793] * 16) gives 0. That number is not quite pi, and its sine is 1.2e-16, as C gives.
    Eigen's vector code drops the low digits of pi, so sine and cosine near a zero are hundreds of units in the last
    place off. The compiler's flags decide: SSE, AVX2 and arm64 builds have that code, and builds for plain AVX, such as
    the official Linux x86-64 wheels, do not.

- check: "ops.values.eager[CPU-unary]"
  also_in: ["ops.modes.asynchronous[unary]", "ops.modes.session[*-unary]", "ops.modes.function[unary]"]
  keys: ["Tan float64: across poles", "Tan float64: wide range"]
  evidence: elements are wrong
  versions: ">=2.22"
  sometimes: true
  reason: >-
    The tangent of the float64 nearest to pi/2 is 1.6e16, as C gives. Eigen's vector code drops the low digits of pi and
    gives -inf, and is inexact near every pole. SSE, AVX2 and arm64 builds have that code; builds for plain AVX do not.

- check: "ops.values.eager[CPU-unary]"
  also_in: ["ops.modes.asynchronous[unary]", "ops.modes.session[*-unary]", "ops.modes.function[unary]"]
  keys: "Round float16: wide range"
  evidence: elements are wrong
  versions: "<2.17"
  sometimes: true
  reason: >-
    Round(float16 [1255]) gives 1256, and a whole number rounds to itself. In builds without AVX, arm64 among them, the
    kernel takes floor(x + 0.5), and float16 cannot hold 1255.5.

- check: "ops.values.eager[CPU-casts]"
  also_in: ["ops.modes.asynchronous[casts]", "ops.modes.session[*-casts]", "ops.modes.function[casts]"]
  keys: ["Cast int64: limits", "Cast uint64: limits"]
  evidence: DstT=float32*elements are wrong
  versions: "<2.17"
  platforms: [linux-arm64, macos-arm64]
  sometimes: true
  reason: >-
    Cast(int64 [-9223372036854775808] * 16, DstT=float32) gives 0, though float32 holds that number exactly. Eigen's NEON
    code cuts each integer to 32 bits before it converts it.

- check: ["ops.values.onednn[products]", "capi.matmul.batches_broadcast[*-onednn]"]
  also_in: ["ops.modes.session[onednn_on-products]"]
  keys: ["* float32: both broadcast", "BatchMatMulV* batches [2,1]x[1,3]"]
  evidence: are wrong
  versions: ">=2.22"
  platforms: [linux-arm64]
  sometimes: true
  reason: >-
    With oneDNN, on a CPU whose SVE vectors have 256 bits or more, a batch product in which both operands broadcast takes
    the wrong matrices. Of float32[2,1,3,2] and float32[3,2,3], result [1,0] is exactly a[0,0] times b[0], and must be
    a[1,0] times b[0]. Seen under QEMU; 2.21 is right there, and so is 2.22 with 128-bit vectors.

- check: "ops.values.eager[CPU-indexing]"
  also_in: ["ops.modes.asynchronous[indexing]", "ops.modes.session[*-indexing]", "ops.modes.function[indexing]"]
  keys: "GatherNd *: ignored indices"
  evidence: does not index into
  versions: "2.17"
  reason: >-
    GatherNd(ones[1], [[1]], bad_indices_policy="IGNORE") gives INVALID_ARGUMENT. This release declares the attribute and
    its kernel does not read it; later ones give 0, as documented.

- check: "ops.modes.session[onednn_on-quantisation]"
  keys: QuantizeV2 qint8
  evidence: mode=SCALED*elements are wrong
  sometimes: true
  reason: >-
    In a session with oneDNN, QuantizeV2([-0.6875], -16, 7.9375, T=qint8, mode=SCALED, round_mode=HALF_TO_EVEN) gives -5.
    The op's documentation makes the scale -128 / -16, which gives -6, as the plain kernel does. oneDNN's takes 127 / 16.

- check: "ops.modes.xla[shaping]"
  keys: ConjugateTranspose float32
  evidence: elements are wrong
  reason: >-
    Compiled by XLA, ConjugateTranspose([[1, 2]], [1, 0]) gives [[1], [-0]]: it makes complex numbers of real ones, and
    their bytes are then read as floats. The conjugate of a real number is that number, as the plain kernel has it.

- check: "ops.modes.xla[sampling]"
  keys: RandomShuffle float32
  evidence: Expected comparison type SIGNED
  versions: "<2.22"
  reason: >-
    Compiled by XLA, RandomShuffle(ones[67]) gives FAILED_PRECONDITION: XLA's verifier rejects the sort that XLA's own
    kernel made. The call is valid, and runs from 2.22.

# Shapes

- check: "ops.shapes.inference_agrees[linalg]"
  keys: ["Svd *: *", "SelfAdjointEigV2 *: *", "Eig *: *"]
  evidence: infers [0] for output 1; the op gives []
  reason: >-
    For Svd(ones[2,2], compute_uv=false), inference says that the unused outputs have shape [0], and the kernel makes
    scalars. The eigenvalue ops do the same with compute_v=false. The two cannot both be right.

- check: "ops.shapes.inference_agrees[pooling]"
  keys: ["FractionalAvgPool float32", "FractionalMaxPool float32"]
  evidence: for output 1
  reason: >-
    For FractionalMaxPool(ones[1,4,4,1], pooling_ratio=[1,2,2,1]), inference says that each pooling sequence has 2
    elements. It holds the edges of 2 cells, [0, 2, 4], and so has 3.

- check: "ops.shapes.inference_agrees[convolution]"
  keys: ExtractVolumePatches float32
  evidence: infers [?,?,?,?] for output 0
  reason: >-
    For ExtractVolumePatches on an input of shape [1,?,4,4,1], inference gives rank 4. The op always gives rank 5, as
    inference itself says when the sizes are known.

# Gradients

- check: ["ops.gradients.match_differences[indexing]", "ops.gradients.match_differences[reductions]", "ops.gradients.match_differences[shaping]", "ops.gradients.match_differences[slicing]"]
  keys:
    - "BroadcastTo *: int64 indices"
    - "GatherV2 *: int64 indices"
    - "Max *: int64 indices"
    - "Min *: int64 indices"
    - "Pad *: int64 indices"
    - "PadV2 *: int64 indices"
    - "Prod *: int64 indices"
    - "Slice *: int64 indices"
    - "StridedSlice *: int64 indices"
    - "Sum *: int64 indices"
  evidence: DT_INT64
  reason: >-
    TF_AddGradients of Sum(ones[3], int64 0) gives INVALID_ARGUMENT. These ops take int64 axes, sizes or indices, but
    their gradient functions mix them with int32 tensors. Python's gradients take both.

- check: ["ops.gradients.match_differences[reductions]", "ops.gradients.match_differences[slicing]"]
  keys: ["Mean *: int64 indices", "ConcatV2 *: int64 indices"]
  evidence: the last C call was TF_AddGradients
  reason: >-
    TF_AddGradients of Mean(ones[3], int64 0), or of ConcatV2 with an int64 axis, crashes the process. The call is
    valid, and even an invalid one is due a status.

- check: "ops.gradients.match_differences[indexing]"
  keys: "GatherV2 *: negative axis"
  evidence: but got -1
  reason: >-
    The gradient of GatherV2(ones[2,3], [0], axis=-1) cannot run, as it slices the input's shape at -1. The op counts a
    negative axis from the end, and the gradient for axis=1 is right.

- check: "ops.gradients.match_differences[indexing]"
  keys: "GatherNd *: int64 indices"
  evidence: DT_INT64
  versions: "<2.15"
  reason: >-
    TF_AddGradients of GatherNd(ones[2], int64 [[0]]) gives INVALID_ARGUMENT: the gradient function takes the input's
    shape as int32, and ScatterNd needs the type of the indices.

- check: "ops.gradients.match_differences[arithmetic]"
  keys: "Atan2 *: broadcasting"
  evidence: has shape
  reason: >-
    The gradient of Atan2(y, ones[2]) for a scalar y has shape [2]. A gradient has the shape of its input: the function
    omits the sum over broadcast axes that those of Add and Mul make.

- check: ["ops.gradients.match_differences[arithmetic]", "ops.gradients.match_differences[reductions]", "ops.gradients.match_differences[unary]"]
  keys: ["Acos complex*", "Atan complex*", "Prod complex*", "SquaredDifference complex*"]
  evidence: elements are wrong
  reason: >-
    The gradient of Prod(complex128 [1, 1j], 0) is [1j, 1]. TensorFlow's convention, which Mul(1, 1j) and Python follow,
    is the conjugate of the derivative, [-1j, 1]. Acos and Atan omit the conjugate too, and SquaredDifference keeps the
    imaginary part of the gradient given for its real result.

- check: "ops.gradients.match_differences[unary]"
  keys: "Sign complex*"
  evidence: is 0j
  reason: >-
    The gradient of Sign(complex128 1), given 1j for the output, is 0. Sign is z/|z|, which moves by 1j*h when z does, so
    the gradient is 1j. Only the real Sign is flat.

- check: ["ops.gradients.match_differences[arithmetic]", "ops.gradients.match_differences[unary]"]
  keys: [Complex float64, Real complex128, Imag complex128, Angle complex128]
  evidence: No OpKernel was registered
  reason: >-
    The gradient of Real(complex128 1, Tout=float64) cannot run: it makes a Complex node from float64 parts and leaves
    Tout at complex64, for which there is no kernel. Imag, Angle and Complex leave Tout at its default too.

- check: "ops.gradients.match_differences[blocks]"
  keys: ["SpaceToDepth *: channels first", "DepthToSpace *: channels first"]
  evidence: must be evenly divisible
  reason: >-
    TF_AddGradients of SpaceToDepth(ones[1,4,2,2], block_size=2, data_format=NCHW) gives INVALID_ARGUMENT, because the
    opposite op that it adds is not told the data format.

- check: "ops.gradients.match_differences[convolution]"
  keys: "Conv2D *: explicit_paddings"
  evidence: explicit_paddings attribute must contain 8 values
  reason: >-
    The gradient of Conv2D(ones[1,2,2,1], ones[1,1,1,1], padding=EXPLICIT, explicit_paddings=[0,0,1,1,1,1,0,0]) cannot
    run: the gradient function passes on `padding` but not `explicit_paddings`.

- check: "ops.gradients.match_differences[convolution]"
  keys: ["Conv2D *: dilation", "DepthwiseConv2dNative *: dilation"]
  evidence: elements are wrong
  reason: >-
    The gradient of Conv2D(ones[1,3,1,1], ones[2,1,1,1], padding=SAME, dilations=[1,2,1,1]) for its input is [1, 2, 2],
    which is that of the undilated op. Output i reads rows i-1 and i+1, so it must be [1, 2, 1].

- check: "ops.gradients.match_differences[normalisation]"
  keys: ["LogSoftmax *: rank 1", "LogSoftmax *: rank 3"]
  evidence: [Invalid reduction dimension 1, elements are wrong]
  reason: >-
    LogSoftmax works on the last axis, and its gradient sums over axis 1. For zeros[2] that is an error. For zeros[1,1,2]
    the gradient is 0.5 where it must be 0, as adding the same to every logit changes nothing.

- check: "ops.gradients.match_differences[normalisation]"
  keys: "LRN float32: *depth_radius"
  evidence: elements are wrong
  reason: >-
    The gradient of LRN passes none of the attributes to LRNGrad. LRN([[[[2]]]], alpha=0) is the identity, yet its
    gradient is not 1.

- check: ["ops.gradients.match_differences[images]", "ops.gradients.match_differences[normalisation]"]
  keys: [SoftmaxCrossEntropyWithLogits float64, ScaleAndTranslate float64]
  evidence: Inconsistent values for attr 'T'
  reason: >-
    TF_AddGradients of SoftmaxCrossEntropyWithLogits(float64 ones[1,2], ones[1,2]) gives INVALID_ARGUMENT, as the
    gradient function mixes in a float32 tensor. That of ScaleAndTranslate does too. Both ops have float64 kernels.
