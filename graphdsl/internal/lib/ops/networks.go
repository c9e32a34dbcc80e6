package ops

import (
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

var networkBuiltins = lib.PureGroup("networks", []lib.Builtin{
	{
		Name: "relu", Params: "features, name=None", Fn: unaryOp(ops.Relu),
		Doc:     "maximum(features, 0).",
		Example: "relu([-1.0, 2.0])",
	},
	{
		Name: "relu6", Params: "features, name=None", Fn: unaryOp(ops.Relu6),
		Doc:     "Each element, limited to the range from 0 to 6.",
		Example: "relu6([-1.0, 2.0, 9.0])",
	},
	{
		Name: "leaky_relu", Params: "features, alpha=0.2, name=None",
		Doc:     "Each element if it is positive, and else alpha times it.",
		Example: "leaky_relu([-1.0, 2.0])",
		Fn:      op(func(a opCall) *graph.Node { return ops.LeakyRelu(a.b, a.array(0), arg[float64](a, 1)) }),
	},
	{
		Name: "elu", Params: "features, name=None", Fn: unaryOp(ops.Elu),
		Doc:     "Each element if it is positive, and else exp of it minus 1.",
		Example: "elu([-1.0, 2.0])",
	},
	{
		Name: "gelu", Params: "features, approximate=False, name=None",
		Doc:     "Each element times the probability that a standard normal value is below it.",
		Example: "gelu([-1.0, 0.0, 1.0])",
		Fn:      op(func(a opCall) *graph.Node { return ops.Gelu(a.b, a.array(0), a.flag(1)) }),
	},
	{
		Name: "sigmoid", Params: "x, name=None", Fn: unaryOp(ops.Sigmoid),
		Doc:     "1 / (1 + exp(-x)).",
		Example: "sigmoid([-1.0, 0.0, 1.0])",
	},
	{
		Name: "silu", Params: "features, beta=1.0, name=None", Fn: binaryOp(ops.Silu),
		Doc:     "features * sigmoid(beta * features), which is also called swish.",
		Example: "silu([-1.0, 0.0, 1.0])",
	},
	{
		Name: "log_sigmoid", Params: "x, name=None", Fn: unaryOp(ops.LogSigmoid),
		Doc:     "log(sigmoid(x)), without underflow.",
		Example: "log_sigmoid([-200.0, 0.0])",
	},
	{
		Name: "softplus", Params: "features, name=None", Fn: unaryOp(ops.Softplus),
		Doc:     "log(1 + exp(features)), a smooth relu.",
		Example: "softplus([-1.0, 0.0, 1.0])",
	},
	{
		Name: "softmax", Params: "logits, axis=None, name=None",
		Doc:     "Scores as probabilities that sum to 1 along an axis, which is the last unless given.",
		Example: "softmax([1.0, 2.0, 3.0])",
		Fn:      op(func(a opCall) *graph.Node { return ops.Softmax(a.b, a.array(0), a.intOr(1, -1)) }),
	},
	{
		Name: "log_softmax", Params: "logits, axis=None, name=None",
		Doc:     "log(softmax(logits)), without underflow.",
		Example: "log_softmax([1.0, 200.0])",
		Fn:      op(func(a opCall) *graph.Node { return ops.LogSoftmax(a.b, a.array(0), a.intOr(1, -1)) }),
	},
	{
		Name: "embedding_lookup", Params: "params, ids, max_norm=None, name=None", Fn: op(embeddingLookup),
		Doc:     "The rows of the table params at ids, each scaled down to a length of max_norm if that is given.",
		Example: "embedding_lookup([[1.0, 2.0], [3.0, 4.0]], [1, 1, 0])",
	},
	{
		Name: "conv1d", Params: `input, filters, stride, padding, data_format="NWC", dilations=None, name=None`,
		Doc:     "Slides filters [width, channels in, channels out] over sequences [batch, width, channels].",
		Example: `conv1d(reshape(arange(4.0), [1, 4, 1]), ones([2, 1, 1]), 1, "VALID")`,
		Fn: op(func(a opCall) *graph.Node {
			return ops.Conv1D(a.b, a.array(0), a.array(1), a.window(2, "NWC", "NCW"))
		}),
	},
	{
		Name:    "conv2d",
		Params:  `input, filters, strides, padding, data_format="NHWC", dilations=None, name=None`,
		Doc:     "Slides filters [height, width, channels in, channels out] over images [batch, height, width, channels].\npadding is \"VALID\", \"SAME\" or a [before, after] pair for each axis.",
		Example: `conv2d(reshape(arange(16.0), [1, 4, 4, 1]), ones([2, 2, 1, 1]), 2, "VALID")`,
		Fn:      convolution(ops.Conv2D),
	},
	{
		Name:    "conv2d_transpose",
		Params:  `input, filters, output_shape, strides, padding="SAME", data_format="NHWC", dilations=None, name=None`,
		Doc:     "Spreads images out to output_shape through filters [height, width, channels out, channels in], as conv2d's gradient does.",
		Example: "conv2d_transpose(ones([1, 2, 2, 1]), ones([2, 2, 1, 1]), [1, 4, 4, 1], 2)",
		Fn: op(func(a opCall) *graph.Node {
			return ops.Conv2DTranspose(a.b, a.array(0), a.array(1), a.shape(2), a.window(3, "NHWC", "NCHW"))
		}),
	},
	{
		Name:    "depthwise_conv2d",
		Params:  "input, filter, strides, padding, data_format=None, dilations=None, name=None",
		Fn:      convolution(ops.DepthwiseConv2D),
		Doc:     "Like conv2d, but each channel has filters of its own: [height, width, channels, filters for each].",
		Example: `depthwise_conv2d(ones([1, 3, 3, 2]), ones([2, 2, 2, 1]), [1, 1, 1, 1], "VALID")`,
	},
	{
		Name: "max_pool2d", Params: `input, ksize, strides, padding, data_format="NHWC", name=None`,
		Doc:     "The largest value in each window of size ksize over images [batch, height, width, channels].",
		Example: `max_pool2d(reshape(arange(16.0), [1, 4, 4, 1]), 2, 2, "VALID")`,
		Fn:      pooling(ops.MaxPool2D),
	},
	{
		Name: "avg_pool2d", Params: `input, ksize, strides, padding, data_format="NHWC", name=None`,
		Doc:     "The mean of each window of size ksize over images [batch, height, width, channels].",
		Example: `avg_pool2d(reshape(arange(16.0), [1, 4, 4, 1]), 2, 2, "SAME")`,
		Fn:      pooling(ops.AvgPool2D),
	},
	{
		Name: "softmax_cross_entropy_with_logits", Params: "labels, logits, axis=-1, name=None",
		Doc:     "The loss of each row of scores against the probabilities in labels.",
		Example: "softmax_cross_entropy_with_logits(labels=[[0.0, 1.0]], logits=[[1.0, 3.0]])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.SoftmaxCrossEntropyWithLogits(a.b, a.array(0), a.array(1), arg[int](a, 2))
		}),
	},
	{
		Name: "sparse_softmax_cross_entropy_with_logits", Params: "labels, logits, name=None",
		Doc:     "The loss of each row of scores against the number of its right class.",
		Example: "sparse_softmax_cross_entropy_with_logits(labels=[1], logits=[[1.0, 3.0]])",
		Fn:      binaryOp(ops.SparseSoftmaxCrossEntropyWithLogits),
	},
	{
		Name: "sigmoid_cross_entropy_with_logits", Params: "labels, logits, name=None",
		Doc:     "The loss of each score against the probability in labels, for choices of yes or no.",
		Example: "sigmoid_cross_entropy_with_logits(labels=[1.0, 0.0], logits=[2.0, 2.0])",
		Fn:      binaryOp(ops.SigmoidCrossEntropyWithLogits),
	},
})

var pictureBuiltins = lib.PureGroup("images", []lib.Builtin{
	{
		Name:    "decode_image",
		Params:  "contents, channels=None, dtype=uint8, name=None, expand_animations=True",
		Doc:     "The bytes of a PNG, JPEG, BMP or GIF file as [height, width, channels]. Floats run from 0 to 1.\nA GIF has its frames as a first axis, unless expand_animations is False.",
		Example: "save(\"a.png\", zeros([2, 2, 3], uint8))\ndecode_image(read_file(\"a.png\"), dtype=float32)",
		Fn: op(func(a opCall) *graph.Node {
			return ops.DecodeImage(a.b, a.array(0), arg[int](a, 1), a.dtype(2), a.flag(4))
		}),
	},
	{
		Name:    "resize",
		Params:  `images, size, method="bilinear", preserve_aspect_ratio=False, antialias=False, name=None`,
		Doc:     "An image, or a batch of them, scaled to size: [height, width]. It is float32 unless the method is \"nearest\".\nThe other methods are \"bicubic\", \"area\", \"lanczos3\", \"lanczos5\", \"gaussian\" and \"mitchellcubic\".",
		Example: "resize(reshape(arange(16.0), [1, 4, 4, 1]), [2, 2])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.Resize(a.b, a.array(0), a.shape(1), ops.ResizeOptions{
				Method: arg[string](a, 2), PreserveAspectRatio: a.flag(3), Antialias: a.flag(4),
			})
		}),
	},
})

func embeddingLookup(a opCall) *graph.Node {
	table := a.array(0)
	if shards, _ := interp.Items(table); len(shards) > 0 && lib.IsArray(shards[0]) {
		table = shards[0]
		if len(shards) > 1 { // TensorFlow would take them for shards, not for rows
			a.b.Check(a.ArgError(0, "one table").Hint("concat(params, 0) joins its parts"))
		}
	}
	return ops.EmbeddingLookup(a.b, table, a.array(1), a.array(2))
}

func convolution(convolve func(*graph.Builder, any, any, ops.Window) *graph.Node) func(lib.Call) (lib.Value, error) {
	return op(func(a opCall) *graph.Node {
		return convolve(a.b, a.array(0), a.array(1), a.window(2, "NHWC", "NCHW"))
	})
}

func pooling(pool func(*graph.Builder, any, []int, ops.Window) *graph.Node) func(lib.Call) (lib.Value, error) {
	return op(func(a opCall) *graph.Node {
		return pool(a.b, a.array(0), arg[[]int](a, 1), a.window(2, "NHWC", "NCHW"))
	})
}

// window reads the arguments that convolutions and pools have in the same order, from the strides on.
func (a opCall) window(strides int, channelsLast, channelsFirst string) (w ops.Window) {
	padding, dataFormat, dilations := strides+1, strides+2, strides+3
	if a.Args[strides] != nil {
		w.Strides = arg[[]int](a, strides)
	}
	if a.Param(dilations) == "dilations" {
		w.Dilations = arg[[]int](a, dilations)
	}
	w.ChannelsFirst = a.Args[dataFormat] != nil && a.choice(dataFormat, channelsLast, channelsFirst) == 1
	if name, isName := a.Args[padding].(string); isName {
		w.Padding = strings.ToUpper(name) // Keras writes it in lower case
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
