package ops

import (
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Relu is max(x, 0).
func Relu(b *graph.Builder, x any) *graph.Node { return b.Op("Relu", x) }

// LeakyRelu is x where that is positive and alpha * x elsewhere. Integers become float32.
func LeakyRelu(b *graph.Builder, x any, alpha float64) *graph.Node {
	n := node(b, x)
	if n.DType().IsInteger() {
		n = Cast(b, n, tensor.Float32)
	}
	return b.Op("LeakyRelu", n, graph.Attrs{"alpha": alpha})
}

// Elu is x where that is positive and exp(x) - 1 elsewhere.
func Elu(b *graph.Builder, x any) *graph.Node { return b.Op("Elu", floats(b, x)) }

// Gelu is x times the normal distribution function at x, which may be approximated with tanh.
func Gelu(b *graph.Builder, x any, approximate bool) *graph.Node {
	n := needFloats(b, "Gelu", "features", x)
	half := Mul(b, 0.5, n)
	viaFloat32 := func(c float32) float64 { return float64(c) } // as in Python, to agree with it in float64
	if approximate {
		cubic := Add(b, n, Mul(b, viaFloat32(0.044715), Pow(b, n, 3)))
		return Mul(b, half, Add(b, 1, Tanh(b, Mul(b, math.Sqrt(2/math.Pi), cubic))))
	}
	return Mul(b, half, b.Op("Erfc", Mul(b, n, viaFloat32(-1/math.Sqrt2))))
}

// Sigmoid is 1 / (1 + exp(-x)).
func Sigmoid(b *graph.Builder, x any) *graph.Node { return b.Op("Sigmoid", floats(b, x)) }

// Softplus is log(1 + exp(x)).
func Softplus(b *graph.Builder, x any) *graph.Node { return b.Op("Softplus", floats(b, x)) }

// Softmax turns the scores along an axis into probabilities.
func Softmax(b *graph.Builder, logits any, axis int) *graph.Node {
	return alongAxis(b, "Softmax", floats(b, logits), axis, func(x *graph.Node) *graph.Node {
		return b.Op("Softmax", x)
	})
}

// LogSoftmax is the logarithm of [Softmax], without underflow.
func LogSoftmax(b *graph.Builder, logits any, axis int) *graph.Node {
	return alongAxis(b, "LogSoftmax", floats(b, logits), axis, func(x *graph.Node) *graph.Node {
		return b.Op("LogSoftmax", x)
	})
}

// precise widens 16-bit floats, in which a loss would lose too much.
func precise(b *graph.Builder, x *graph.Node) *graph.Node {
	if x.DType().Size() < tensor.Float32.Size() {
		return Cast(b, x, tensor.Float32)
	}
	return x
}

// refuseSwapped names the likely cause when logits are no floats, where the advice to cast would hide it.
func refuseSwapped(b *graph.Builder, function string, labels, logits any) {
	scores := graph.DTypeOf(logits)
	if graph.DTypeOf(labels).IsFloat() && (scores.IsInteger() || scores == tensor.Bool) {
		refuse(b, function, "the labels come first and then the logits, which cannot be %v; swap the two", scores)
	}
}

// SoftmaxCrossEntropyWithLogits is the loss of scores against the probabilities in labels, along an axis of classes.
func SoftmaxCrossEntropyWithLogits(b *graph.Builder, labels, logits any, axis int) *graph.Node {
	const opType = "SoftmaxCrossEntropyWithLogits"
	refuseSwapped(b, opType, labels, logits)
	given := needFloats(b, opType, "logits", logits)
	scores := precise(b, given)
	truth := Cast(b, b.Node(labels, scores.DType()), scores.DType())
	if rank(truth) == 0 || differ(knownSize(truth, axis), knownSize(scores, axis)) {
		refuse(b, opType, "labels must hold a probability for each class, as logits hold a score; "+
			"sparse_softmax_cross_entropy_with_logits takes class numbers")
	}
	fewerAxes := rank(truth) != tensor.Unknown && (rank(truth) < rank(scores) || rank(scores) == tensor.Unknown)
	if fewerAxes ||
		rank(truth) == rank(scores) && slices.Contains(truth.Shape(), 1) && !truth.Shape().Equal(scores.Shape()) {
		truth = b.Op("BroadcastTo",
			truth, shapeOf(b, scores)) // the kernel would too, but the op's inferred shape would be wrong
	}
	scores, split := mergeBatch(b, toLast(b, opType, scores, axis).apply(b, scores), 1)
	truth, _ = mergeBatch(b, toLast(b, opType, truth, axis).apply(b, truth), 1)
	return Cast(b, split(b.Op(opType, scores, truth)), given.DType())
}

// SparseSoftmaxCrossEntropyWithLogits is the loss of the scores along the last axis against the class numbers in labels.
func SparseSoftmaxCrossEntropyWithLogits(b *graph.Builder, labels, logits any) *graph.Node {
	const opType = "SparseSoftmaxCrossEntropyWithLogits"
	refuseSwapped(b, opType, labels, logits)
	given, classes := needFloats(b, opType, "logits", logits), node(b, labels)
	needRank(b, opType, "logits", given, 1)
	if rank(given) != tensor.Unknown && !classes.Shape().Compatible(given.Shape()[:rank(given)-1]) {
		refuse(b, opType, "labels must have shape %v, with one class number for each row of logits; "+
			"softmax_cross_entropy_with_logits takes probabilities", given.Shape()[:rank(given)-1])
	}
	classes = integers(b, opType, "labels", labels)
	if rank(given) != 2 {
		classes = matchSizes(b, opType, classes, shapeOf(b, classes), sizesOf(b, given, nil, -1),
			"labels must have one class number for each row of logits")
		classes = b.Op("Reshape", classes, []int{-1})
	}
	scores, split := mergeBatch(b, precise(b, given), 1)
	return Cast(b, split(b.Op(opType, scores, classes)), given.DType())
}

// SigmoidCrossEntropyWithLogits is the loss of each score against the probability in labels, which has the same shape.
func SigmoidCrossEntropyWithLogits(b *graph.Builder, labels, logits any) *graph.Node {
	const function = "SigmoidCrossEntropyWithLogits"
	refuseSwapped(b, function, labels, logits)
	if graph.DTypeOf(labels) == tensor.Invalid {
		logits = floats(b, logits)
	}
	pair := alike(b, function, logits, labels)
	x, z := needFloats(b, function, "logits", pair[0]), pair[1]
	if !x.Shape().Compatible(z.Shape()) {
		refuse(b, function, "labels and logits must have the same shape")
	}
	if rank(x) == tensor.Unknown || rank(z) == tensor.Unknown {
		// A column against a row would be broadcast into a plausible, wrong loss.
		z = matchSizes(b, function, z, shapeOf(b, z), shapeOf(b, x), "labels and logits must have the same shape")
	}
	// Choosing with where, not with relu and abs, gives the right gradient at 0.
	positive := GreaterEqual(b, x, 0)
	linear := Sub(b, Where(b, positive, x, 0), Mul(b, x, z))
	return Add(b, linear, Log1p(b, Exp(b, Where(b, positive, Neg(b, x), x))))
}

// Relu6 is x limited to the range from 0 to 6.
func Relu6(b *graph.Builder, x any) *graph.Node { return b.Op("Relu6", x) }

// Silu is x * sigmoid(beta * x). A nil beta is 1.
func Silu(b *graph.Builder, x, beta any) *graph.Node {
	n := floats(b, x)
	return Mul(b, n, Sigmoid(b, stretch(b, n, beta, nil)))
}

// LogSigmoid is the logarithm of [Sigmoid], without underflow.
func LogSigmoid(b *graph.Builder, x any) *graph.Node {
	return Neg(b, Softplus(b, Neg(b, floats(b, x))))
}
