package ops

import (
	"cmp"
	"context"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// RandomRole is the Role of the variable in which a random op keeps its place in its stream.
//
// The variable holds a Philox counter and key as int64[3], and RngReadAndSkip steps it. So each
// run, and each turn of a loop, makes one new draw, and a checkpoint holds all that later draws depend on.
const RandomRole = "random"

const philox = 1

// stream adds a new stream, and gives the key and counter of its next draw, which has so many elements.
// The context serves to set its variable.
func stream(ctx context.Context, b *graph.Builder, seed *int64, elements *graph.Node) (key, counter *graph.Node) {
	first, second := b.Graph().Seeds(seed)
	state := b.Variable(ctx, tensor.Vector(0, second, first))
	state.Trainable, state.Role = false, RandomRole

	// Skipping as far as TensorFlow's stateful ops do gives their values in later draws too.
	skipped := b.Op("RngReadAndSkip", state.Handle, philox, Cast(b, elements, tensor.Uint64))
	parts := b.Apply("SplitV",
		b.Op("Bitcast", skipped, graph.Attrs{"type": tensor.Uint64}), []int{2, 1}, 0, graph.Attrs{"num_split": 2})
	return parts.Output(1), parts.Output(0)
}

// draw adds a stateless random op that is fed from a new stream.
func draw(
	ctx context.Context,
	b *graph.Builder,
	seed *int64,
	function, opType string,
	shape any,
	rest ...any,
) *graph.Node {
	dims := sizes(b, function, "the shape", shape)
	var elements *graph.Node
	if known, ok := knownInts(dims); ok && !graph.HasNode(shape) {
		elements = b.Const(tensor.Shape(known).Len(), tensor.Uint64)
	} else {
		elements = b.Op("Prod", Cast(b, dims, tensor.Int64), 0)
	}
	key, counter := stream(ctx, b, seed, elements)
	return b.Op(opType, append([]any{dims, key, counter, philox}, rest...)...)
}

// isLiteral reports whether x is a Go number with this value.
func isLiteral(x any, value int) bool { return x == any(value) || x == any(float64(value)) }

// RandomNormal draws from a normal distribution, anew in each run. A nil seed takes the session's next.
func RandomNormal(
	ctx context.Context,
	b *graph.Builder,
	shape, mean, stddev any,
	dtype tensor.DType,
	seed *int64,
) *graph.Node {
	return stretch(b, drawFloats(ctx, b, seed, "RandomNormal", shape, dtype), stddev, mean)
}

// TruncatedNormal is [RandomNormal], but a value more than two standard deviations from the mean is drawn again.
func TruncatedNormal(
	ctx context.Context,
	b *graph.Builder,
	shape, mean, stddev any,
	dtype tensor.DType,
	seed *int64,
) *graph.Node {
	return stretch(b, drawFloats(ctx, b, seed, "TruncatedNormal", shape, dtype), stddev, mean)
}

func drawFloats(
	ctx context.Context,
	b *graph.Builder,
	seed *int64,
	function string,
	shape any,
	dtype tensor.DType,
) *graph.Node {
	dtype = orFloat32(dtype)
	if !dtype.IsFloat() {
		refuse(b, function, "dtype must be a floating-point type, not %v", dtype)
	}
	return draw(ctx, b, seed, function, "Stateless"+function+"V2", shape, graph.Attrs{"dtype": dtype})
}

func stretch(b *graph.Builder, x *graph.Node, scale, offset any) *graph.Node {
	if scale != nil && !isLiteral(scale, 1) {
		x = Mul(b, x, scale)
	}
	if offset != nil && !isLiteral(offset, 0) {
		x = Add(b, x, offset)
	}
	return x
}

// RandomUniform draws from minval up to, but not including, maxval, anew in each run. The bounds
// are 0 and 1 unless given, but integers need a maxval. A nil seed takes the session's next.
func RandomUniform(
	ctx context.Context,
	b *graph.Builder,
	shape, minval, maxval any,
	dtype tensor.DType,
	seed *int64,
) *graph.Node {
	minval = orElse(minval, 0)
	dtype = orFloat32(dtype)
	switch {
	case dtype.IsFloat():
	case dtype != tensor.Int32 && dtype != tensor.Int64:
		refuse(b, "RandomUniform", "dtype must be a floating-point type, int32 or int64, not %v", dtype)
	case maxval == nil:
		refuse(b, "RandomUniform", "drawing integers needs a maxval")
	default:
		return draw(ctx, b, seed, "RandomUniform", "StatelessRandomUniformIntV2", shape,
			b.Node(minval, dtype), b.Node(maxval, dtype), graph.Attrs{"dtype": dtype})
	}
	width := maxval
	if !isLiteral(minval, 0) {
		width = Sub(b, b.Node(orElse(maxval, 1), dtype), b.Node(minval, dtype))
	}
	return stretch(b, drawFloats(ctx, b, seed, "RandomUniform", shape, dtype), width, minval)
}

// Dropout zeroes each element of x with probability rate, and scales up the rest to keep the
// mean. One choice serves all the elements that noiseShape, if given, is broadcast over.
func Dropout(ctx context.Context, b *graph.Builder, x, rate, noiseShape any, seed *int64) *graph.Node {
	const rateRule = "rate must be at least 0 and less than 1"
	n := needFloats(b, "Dropout", "x", x)
	threshold := alike(b, "Dropout", n, rate)[1]
	if rank(threshold) > 0 {
		refuse(b, "Dropout", "rate must be a scalar, not %v", threshold.Type())
	}
	known := b.Node(rate, tensor.Float64).Constant()
	var scaled *graph.Node
	switch {
	case known != nil && !(known.Float(0) >= 0 && known.Float(0) < 1):
		refuse(b, "Dropout", rateRule+", not %v", known)
	case graph.HasNode(rate):
		threshold = Checked(b, threshold, And(b, GreaterEqual(b, threshold, 0), Less(b, threshold, 1)), rateRule)
		scaled = Div(b, n, Sub(b, 1, threshold))
	case known.Float(0) == 0:
		return n
	default:
		scaled = Mul(b, n, 1/(1-known.Float(0)))
	}
	if noiseShape == nil {
		noiseShape = fullShape(b, n)
	}
	keep := GreaterEqual(b, RandomUniform(ctx, b, noiseShape, nil, nil, n.DType(), seed), threshold)
	return sameShape(b, "Dropout", "noise_shape", Where(b, keep, scaled, 0), n)
}

// RandomShuffle gives x's rows in a random order, anew in each run.
func RandomShuffle(ctx context.Context, b *graph.Builder, x any, seed *int64) *graph.Node {
	n := node(b, x)
	needRank(b, "RandomShuffle", "the value", n, 1)
	rows := sizeOf(b, n, 0)
	key, counter := stream(ctx, b, seed, rows)
	// Gathering the rows gives a gradient.
	return Gather(b, n, b.Op("StatelessShuffle", b.Op("Range", 0, rows, 1), key, counter, philox), 0, 0)
}

// RandomCategorical draws so many classes for each row of logits, anew in each run. They are int64 unless dtype is given.
func RandomCategorical(
	ctx context.Context,
	b *graph.Builder,
	logits, samples any,
	dtype tensor.DType,
	seed *int64,
) *graph.Node {
	const function = "RandomCategorical"
	scores := needFloats(b, function, "logits", logits)
	dtype = cmp.Or(dtype, tensor.Int64)
	if dtype != tensor.Int32 && dtype != tensor.Int64 {
		refuse(b, function, "dtype must be int32 or int64, not %v", dtype)
	}
	if rank(scores) != tensor.Unknown && rank(scores) != 2 {
		refuse(b, function, "logits need 2 axes, for the batch and the classes, not %d; logits[None] adds the first",
			rank(scores))
	}
	// TensorFlow's own kernel draws differently on each number of threads, and gives a class that does not exist for a row of NaN.
	bounds := Cumsum(b, Softmax(b, Cast(b, StopGradient(b, scores), tensor.Float64), -1), 1, false, false)
	total := Index(b, bounds, Slice{}, Slice{Start: -1})
	total = Checked(b, total, Greater(b, total, 0),
		"each row of logits needs a finite score, and may hold no nan or +inf")
	shape := []any{sizeOf(b, scores, 0), count(b, function, "num_samples", samples)}
	return b.Op("UpperBound", bounds, Mul(b, RandomUniform(ctx, b, shape, nil, nil, tensor.Float64, seed), total),
		graph.Attrs{"out_type": dtype})
}
