package ops

import (
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

var algebraBuiltins = lib.Group("linear algebra", []lib.Builtin{{
	Name: "matmul", Params: "a, b, transpose_a=False, transpose_b=False, adjoint_a=False, adjoint_b=False, a_is_sparse=False, b_is_sparse=False, output_type=None, grad_a=False, grad_b=False, name=None",
	Doc:     "a @ b: the product of the matrices in the last two axes. The other axes are broadcast.\nThe hints a_is_sparse, b_is_sparse, grad_a and grad_b change nothing.",
	Example: "matmul([[1, 2], [3, 4]], [[1, 1]], transpose_b=True)",
	Fn: op(func(a opCall) *session.Node {
		return ops.MatMulWith(a.b, a.array(0), a.array(1), ops.MatMulOptions{
			TransposeA: a.flag(2), TransposeB: a.flag(3), AdjointA: a.flag(4), AdjointB: a.flag(5), OutputType: a.dtype(8),
		})
	}),
}, {
	Name: "einsum", Params: `equation, *inputs, optimize="greedy", name=None`,
	Doc:     "A sum of products, with a letter for each axis: \"ij,jk->ik\" is a matrix product.\nThree or more inputs are always multiplied in a greedy order.",
	Example: `einsum("ij,j->i", [[1, 2], [3, 4]], [1, 1])`,
	Fn:      op(func(a opCall) *session.Node { return ops.Einsum(a.b, arg[string](a, 0), a.arrays(1)...) }),
}, {
	Name: "inv", Params: "input, adjoint=False, name=None",
	Doc:     "The inverse of a square matrix, or of each in a batch.",
	Example: "inv([[1.0, 2.0], [3.0, 5.0]])",
	Fn:      op(func(a opCall) *session.Node { return ops.Inv(a.b, a.array(0), a.flag(1)) }),
}, {
	Name: "det", Params: "input, name=None", Fn: unaryOp(ops.Det),
	Doc:     "The determinant of a square matrix, or of each in a batch.",
	Example: "det([[1.0, 2.0], [3.0, 5.0]])",
}, {
	Name: "solve", Params: "matrix, rhs, adjoint=False, name=None",
	Doc:     "The x for which matrix @ x equals rhs.",
	Example: "solve([[1.0, 2.0], [3.0, 5.0]], [[1.0], [2.0]])",
	Fn:      op(func(a opCall) *session.Node { return ops.Solve(a.b, a.array(0), a.array(1), a.flag(2)) }),
}, {
	Name: "cholesky", Params: "input, name=None", Fn: unaryOp(ops.Cholesky),
	Doc:     "The lower triangular L for which L @ transpose(L) is the input, which must be positive definite.",
	Example: "cholesky([[4.0, 2.0], [2.0, 2.0]])",
}})

var networkBuiltins = lib.Group("networks", []lib.Builtin{{
	Name: "relu", Params: "features, name=None", Fn: unaryOp(ops.Relu),
	Doc:     "maximum(features, 0).",
	Example: "relu([-1.0, 2.0])",
}, {
	Name: "leaky_relu", Params: "features, alpha=0.2, name=None",
	Doc:     "Each element if it is positive, and else alpha times it.",
	Example: "leaky_relu([-1.0, 2.0])",
	Fn:      op(func(a opCall) *session.Node { return ops.LeakyRelu(a.b, a.array(0), arg[float64](a, 1)) }),
}, {
	Name: "elu", Params: "features, name=None", Fn: unaryOp(ops.Elu),
	Doc:     "Each element if it is positive, and else exp of it minus 1.",
	Example: "elu([-1.0, 2.0])",
}, {
	Name: "gelu", Params: "features, approximate=False, name=None",
	Doc:     "Each element times the probability that a standard normal value is below it.",
	Example: "gelu([-1.0, 0.0, 1.0])",
	Fn:      op(func(a opCall) *session.Node { return ops.Gelu(a.b, a.array(0), a.flag(1)) }),
}, {
	Name: "sigmoid", Params: "x, name=None", Fn: unaryOp(ops.Sigmoid),
	Doc:     "1 / (1 + exp(-x)).",
	Example: "sigmoid([-1.0, 0.0, 1.0])",
}, {
	Name: "softplus", Params: "features, name=None", Fn: unaryOp(ops.Softplus),
	Doc:     "log(1 + exp(features)), a smooth relu.",
	Example: "softplus([-1.0, 0.0, 1.0])",
}, {
	Name: "softmax", Params: "logits, axis=None, name=None",
	Doc:     "Scores as probabilities that sum to 1 along an axis, which is the last unless given.",
	Example: "softmax([1.0, 2.0, 3.0])",
	Fn:      op(func(a opCall) *session.Node { return ops.Softmax(a.b, a.array(0), a.intOr(1, -1)) }),
}, {
	Name: "log_softmax", Params: "logits, axis=None, name=None",
	Doc:     "log(softmax(logits)), without underflow.",
	Example: "log_softmax([1.0, 200.0])",
	Fn:      op(func(a opCall) *session.Node { return ops.LogSoftmax(a.b, a.array(0), a.intOr(1, -1)) }),
}, {
	Name: "conv2d", Params: `input, filters, strides, padding, data_format="NHWC", dilations=None, name=None`,
	Doc:     "Slides filters [height, width, channels in, channels out] over images [batch, height, width, channels].\npadding is \"VALID\", \"SAME\" or a [before, after] pair for each axis.",
	Example: `conv2d(reshape(arange(16.0), [1, 4, 4, 1]), ones([2, 2, 1, 1]), 2, "VALID")`,
	Fn:      op(conv2D),
}, {
	Name: "max_pool2d", Params: `input, ksize, strides, padding, data_format="NHWC", name=None`,
	Doc:     "The largest value in each window of size ksize over images [batch, height, width, channels].",
	Example: `max_pool2d(reshape(arange(16.0), [1, 4, 4, 1]), 2, 2, "VALID")`,
	Fn:      pooling(ops.MaxPool2D),
}, {
	Name: "avg_pool2d", Params: `input, ksize, strides, padding, data_format="NHWC", name=None`,
	Doc:     "The mean of each window of size ksize over images [batch, height, width, channels].",
	Example: `avg_pool2d(reshape(arange(16.0), [1, 4, 4, 1]), 2, 2, "SAME")`,
	Fn:      pooling(ops.AvgPool2D),
}, {
	Name: "softmax_cross_entropy_with_logits", Params: "labels, logits, axis=-1, name=None",
	Doc:     "The loss of each row of scores against the probabilities in labels.",
	Example: "softmax_cross_entropy_with_logits(labels=[[0.0, 1.0]], logits=[[1.0, 3.0]])",
	Fn: op(func(a opCall) *session.Node {
		return ops.SoftmaxCrossEntropyWithLogits(a.b, a.array(0), a.array(1), arg[int](a, 2))
	}),
}, {
	Name: "sparse_softmax_cross_entropy_with_logits", Params: "labels, logits, name=None",
	Doc:     "The loss of each row of scores against the number of its right class.",
	Example: "sparse_softmax_cross_entropy_with_logits(labels=[1], logits=[[1.0, 3.0]])",
	Fn:      binaryOp(ops.SparseSoftmaxCrossEntropyWithLogits),
}, {
	Name: "sigmoid_cross_entropy_with_logits", Params: "labels, logits, name=None",
	Doc:     "The loss of each score against the probability in labels, for choices of yes or no.",
	Example: "sigmoid_cross_entropy_with_logits(labels=[1.0, 0.0], logits=[2.0, 2.0])",
	Fn:      binaryOp(ops.SigmoidCrossEntropyWithLogits),
}})

var pictureBuiltins = lib.Group("images", []lib.Builtin{{
	Name: "decode_image", Params: "contents, channels=None, dtype=uint8, name=None, expand_animations=True",
	Doc:     "The bytes of a PNG, JPEG, BMP or GIF file as [height, width, channels]. Floats run from 0 to 1.\nA GIF has its frames as a first axis, unless expand_animations is False.",
	Example: "save(\"a.png\", zeros([2, 2, 3], uint8))\ndecode_image(read_file(\"a.png\"), dtype=float32)",
	Fn: op(func(a opCall) *session.Node {
		return ops.DecodeImage(a.b, a.array(0), arg[int](a, 1), a.dtype(2), a.flag(4))
	}),
}, {
	Name: "resize", Params: `images, size, method="bilinear", preserve_aspect_ratio=False, antialias=False, name=None`,
	Doc:     "An image, or a batch of them, scaled to size: [height, width]. It is float32 unless the method is \"nearest\".\nThe other methods are \"bicubic\", \"area\", \"lanczos3\", \"lanczos5\", \"gaussian\" and \"mitchellcubic\".",
	Example: "resize(reshape(arange(16.0), [1, 4, 4, 1]), [2, 2])",
	Fn: op(func(a opCall) *session.Node {
		return ops.Resize(a.b, a.array(0), a.shape(1), ops.ResizeOptions{
			Method: arg[string](a, 2), PreserveAspectRatio: a.flag(3), Antialias: a.flag(4),
		})
	}),
}})

func conv2D(a opCall) *session.Node {
	w := a.window()
	w.Dilations = arg[[]int](a, 5)
	return ops.Conv2D(a.b, a.array(0), a.array(1), w)
}

func pooling(pool func(*session.Builder, any, []int, ops.Window) *session.Node) func(lib.Call) (lib.Value, error) {
	return op(func(a opCall) *session.Node { return pool(a.b, a.array(0), arg[[]int](a, 1), a.window()) })
}

// window reads the arguments that convolutions and pools have in the same places.
func (a opCall) window() (w ops.Window) {
	const strides, padding, dataFormat = 2, 3, 4
	if a.Args[strides] != nil {
		w.Strides = arg[[]int](a, strides)
	}
	w.ChannelsFirst = a.Args[dataFormat] != nil && a.choice(dataFormat, "NHWC", "NCHW") == 1
	if name, isName := a.Args[padding].(string); isName {
		w.Padding = name
		return w
	}
	pairs, err := tensor.From(a.Args[padding], tensor.Int64)
	if err != nil || !pairs.Shape().Equal(tensor.Shape{4, 2}) {
		a.b.Check(a.ArgError(padding, `"VALID", "SAME" or a [before, after] pair for each of the 4 axes`))
	}
	for _, size := range tensor.Values[int64](pairs) {
		w.Explicit = append(w.Explicit, int(size))
	}
	return w
}
