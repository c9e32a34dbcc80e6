package ops

import (
	"cmp"
	"math"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// reduce applies a reducing op along axis, which is one axis, a list of them, or nil for all.
func reduce(b *graph.Builder, opType string, x, axis any, keepDims bool) *graph.Node {
	n := node(b, x)
	var axes *graph.Node
	switch {
	case axis != nil:
		axes = checkAxes(b, opType, integers(b, opType, "axis", axis), rank(n))
	case rank(n) == tensor.Unknown && !keepDims: // so that the result is known to be a scalar
		n, axes = b.Op("Reshape", n, []int{-1}), node(b, 0)
	default:
		axes = allAxes(b, n)
	}
	return b.Op(opType, n, axes, graph.Attrs{"keep_dims": keepDims})
}

// ReduceSum adds x's elements along axis: one axis, a list of them, or nil for all.
// With keepDims those axes stay, with size 1.
func ReduceSum(b *graph.Builder, x, axis any, keepDims bool) *graph.Node {
	return reduce(b, "Sum", x, axis, keepDims)
}

// ReduceMean is like [ReduceSum], but gives the mean, which for integers is rounded towards zero.
func ReduceMean(b *graph.Builder, x, axis any, keepDims bool) *graph.Node {
	return reduce(b, "Mean", x, axis, keepDims)
}

// ReduceProd is like [ReduceSum], but gives the product.
func ReduceProd(b *graph.Builder, x, axis any, keepDims bool) *graph.Node {
	return reduce(b, "Prod", x, axis, keepDims)
}

// ReduceMax is like [ReduceSum], but gives the largest element.
func ReduceMax(b *graph.Builder, x, axis any, keepDims bool) *graph.Node {
	return reduce(b, "Max", x, axis, keepDims)
}

// ReduceMin is like [ReduceSum], but gives the smallest element.
func ReduceMin(b *graph.Builder, x, axis any, keepDims bool) *graph.Node {
	return reduce(b, "Min", x, axis, keepDims)
}

// ReduceAll is like [ReduceSum], but gives whether all elements are true.
func ReduceAll(b *graph.Builder, x, axis any, keepDims bool) *graph.Node {
	return reduce(b, "All", x, axis, keepDims)
}

// ReduceAny is like [ReduceSum], but gives whether any element is true.
func ReduceAny(b *graph.Builder, x, axis any, keepDims bool) *graph.Node {
	return reduce(b, "Any", x, axis, keepDims)
}

// AllClose is NumPy's: whether x is within a tolerance of y everywhere. An infinity is close only to itself.
func AllClose(b *graph.Builder, x, y any, rtol, atol float64) *graph.Node {
	pair := alike(b, "AllClose", x, y)
	got, want := pair[0], pair[1]
	if !want.DType().IsComplex() {
		got, want = Cast(b, got, tensor.Float64), Cast(b, want, tensor.Float64)
	}
	size := Abs(b, want)
	isNear := LessEqual(b, Abs(b, Sub(b, got, want)), Add(b, atol, Mul(b, rtol, size)))
	return ReduceAll(b, Or(b, And(b, isNear, IsFinite(b, size)), Equal(b, got, want)), nil, false)
}

// ReduceVariance is like [ReduceSum], but gives the mean squared distance from the mean.
func ReduceVariance(b *graph.Builder, x, axis any, keepDims bool) *graph.Node {
	n := floats(b, x)
	if !n.DType().IsComplex() {
		needFloats(b, "ReduceVariance", "the input", n)
	}
	return ReduceMean(b, squaredMagnitude(b, Sub(b, n, ReduceMean(b, n, axis, true))), axis, keepDims)
}

// ReduceStd is the square root of [ReduceVariance].
func ReduceStd(b *graph.Builder, x, axis any, keepDims bool) *graph.Node {
	return Sqrt(b, ReduceVariance(b, x, axis, keepDims))
}

// ReduceLogSumExp is like [ReduceSum], but gives log(sum(exp(x))), without overflow.
func ReduceLogSumExp(b *graph.Builder, x, axis any, keepDims bool) *graph.Node {
	n := needFloats(b, "ReduceLogSumExp", "the input", x)
	largest := ReduceMax(b, n, axis, true)
	shift := StopGradient(b, Where(b, IsFinite(b, largest), largest, 0))
	result := Log(b, ReduceSum(b, Exp(b, Sub(b, n, shift)), axis, keepDims))
	if !keepDims {
		shift = b.Op("Reshape", shift, shapeOf(b, result))
	}
	return Add(b, result, shift)
}

// ArgMax is the first index of the largest element along axis, which is 0 if nil. It is int64 unless dtype is given.
func ArgMax(b *graph.Builder, x, axis any, dtype tensor.DType) *graph.Node {
	return argExtreme(b, "ArgMax", x, axis, dtype)
}

// ArgMin is like [ArgMax], for the smallest element.
func ArgMin(b *graph.Builder, x, axis any, dtype tensor.DType) *graph.Node {
	return argExtreme(b, "ArgMin", x, axis, dtype)
}

func argExtreme(b *graph.Builder, opType string, x, axis any, dtype tensor.DType) *graph.Node {
	n := node(b, x)
	if axis == nil {
		axis = 0
	}
	return b.Op(opType, n, oneAxis(b, opType, axis, rank(n)), graph.Attrs{"output_type": cmp.Or(dtype, tensor.Int64)})
}

// Cumsum gives running sums along axis. With exclusive each leaves out its own element, and with reverse they run from the end.
func Cumsum(b *graph.Builder, x, axis any, exclusive, reverse bool) *graph.Node {
	return scan(b, "Cumsum", x, axis, exclusive, reverse)
}

// Cumprod is like [Cumsum], but gives products.
func Cumprod(b *graph.Builder, x, axis any, exclusive, reverse bool) *graph.Node {
	return scan(b, "Cumprod", x, axis, exclusive, reverse)
}

func scan(b *graph.Builder, opType string, x, axis any, exclusive, reverse bool) *graph.Node {
	n := node(b, x)
	return b.Op(opType, n, oneAxis(b, opType, axis, rank(n)), graph.Attrs{"exclusive": exclusive, "reverse": reverse})
}

// Euclidean is the order of [Norm] that gives the root of the sum of squares, for matrices too.
const Euclidean = 0

// Norm is the norm of x as one vector, of the vectors along one axis, or of the matrices in two.
// The order is [Euclidean], 1, 2 or infinity, or for vectors any positive number.
func Norm(b *graph.Builder, x any, order float64, axes []int, keepDims bool) *graph.Node {
	n := node(b, x)
	var axis any
	if axes != nil {
		axis = axes
	}
	isMatrix := len(axes) == 2
	switch {
	case len(axes) > 2 || axes != nil && len(axes) == 0:
		refuse(b, "Norm", "axis must be one axis for vectors or two for matrices, not %d", len(axes))
	case order == Euclidean || order == 2 && !isMatrix:
		n = floats(b, x)
		return Sqrt(b, ReduceSum(b, Mul(b, n, conj(b, n)), axis, keepDims))
	case isMatrix:
		return matrixNorm(b, floats(b, x), order, axes, keepDims)
	case order == 1:
		return ReduceSum(b, Abs(b, n), axis, keepDims)
	case math.IsInf(order, 1):
		return ReduceMax(b, Abs(b, n), axis, keepDims)
	case order < 0 || math.IsNaN(order):
		refuse(b, "Norm", "ord must be positive, not %v", order)
	}
	return Pow(b, ReduceSum(b, Pow(b, Abs(b, floats(b, x)), order), axis, keepDims), 1/order)
}

func matrixNorm(b *graph.Builder, x *graph.Node, order float64, axes []int, keepDims bool) *graph.Node {
	switch {
	case order == 1:
		return ReduceMax(b, ReduceSum(b, Abs(b, x), axes[0], true), axes, keepDims)
	case math.IsInf(order, 1):
		return ReduceMax(b, ReduceSum(b, Abs(b, x), axes[1], true), axes, keepDims)
	case order != 2:
		refuse(b, "Norm", "ord must be \"fro\", 1, 2 or inf for matrices, not %v", order)
	}
	p := toLast(b, "Norm", x, axes...)
	largest := ReduceMax(b, SingularValues(b, p.apply(b, x)), -1, keepDims)
	if keepDims {
		return p.undo(b, ExpandDims(b, largest, -1))
	}
	return largest
}
