package ops

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Moments gives the mean and the variance along axes, which are as for [ReduceSum].
func Moments(b *graph.Builder, x, axes any, keepDims bool) (mean, variance *graph.Node) {
	n := needFloats(b, "Moments", "x", x)
	wide := precise(b, n)
	mean = ReduceMean(b, wide, axes, true)
	variance = ReduceMean(b, b.Op("SquaredDifference", wide, mean), axes, keepDims)
	if !keepDims {
		mean = ReduceSum(b, mean, axes, false) // drops the axes, which Squeeze could not be fed
	}
	return Cast(b, mean, n.DType()), Cast(b, variance, n.DType())
}

// BatchNormalization is scale * (x - mean) / sqrt(variance + epsilon) + offset. Offset and scale may be nil.
func BatchNormalization(b *graph.Builder, x, mean, variance, offset, scale, epsilon any) *graph.Node {
	n := needFloats(b, "BatchNormalization", "x", x)
	dtype := graph.DTypeOf([]any{variance, mean, scale, offset, n})
	gain := stretch(b, Rsqrt(b, Add(b, b.Node(variance, dtype), epsilon)), scale, nil)
	return Add(b, Mul(b, n, Cast(b, gain, n.DType())),
		Cast(b, Sub(b, orElse(offset, 0), Mul(b, mean, gain)), n.DType()))
}

// L2Normalize scales x to length 1 along axis, which is as for [ReduceSum]. A squared length counts as at least epsilon.
func L2Normalize(b *graph.Builder, x, axis, epsilon any) *graph.Node {
	n := floats(b, x)
	return Mul(b, n,
		Cast(b, Rsqrt(b, Maximum(b, ReduceSum(b, squaredMagnitude(b, n), axis, true), epsilon)), n.DType()))
}

// ClipByNorm scales x down to a length of at most limit along axes, which are as for [ReduceSum].
func ClipByNorm(b *graph.Builder, x, limit, axes any) *graph.Node {
	n := needFloats(b, "ClipByNorm", "t", x)
	bound := Maximum(b, Cast(b, b.Node(limit, n.DType()), n.DType()), 0)
	squares := ReduceSum(b, Square(b, n), axes, true)
	// The root has no slope at 0.
	positive := Greater(b, squares, 0)
	length := Where(b, positive, Sqrt(b, Where(b, positive, squares, 1)), squares)
	return sameShape(b, "ClipByNorm", "clip_norm", Div(b, Mul(b, n, bound), Maximum(b, length, bound)), n)
}

// ClipByGlobalNorm scales all of xs alike, so that their length as one vector is at most limit, and gives
// that length as it was. If it is not finite they become NaN. A norm that is not nil stands for the length.
func ClipByGlobalNorm(b *graph.Builder, xs []any, limit, norm any) (clipped []*graph.Node, length *graph.Node) {
	const function = "ClipByGlobalNorm"
	if len(xs) == 0 {
		refuse(b, function, "there is nothing to clip")
	}
	dtype := tensor.Float32
	for _, x := range xs {
		clipped = append(clipped, needFloats(b, function, "each item", x))
		dtype = wider(dtype, clipped[len(clipped)-1].DType())
	}
	if norm != nil {
		length = Cast(b, b.Node(norm, dtype), dtype)
	} else {
		halves := make([]any, len(xs))
		for i, n := range clipped {
			halves[i] = b.Op("L2Loss", Cast(b, n, dtype))
		}
		length = Sqrt(b, Mul(b, AddN(b, halves...), 2))
	}
	bound := Cast(b, b.Node(limit, dtype), dtype)
	if rank(bound) > 0 || rank(length) > 0 {
		refuse(b, function, "clip_norm and use_norm must each be one number")
	}
	// Choosing with where leaves values within the limit exactly as they are, even for a limit of 0 or inf.
	over := And(b, GreaterEqual(b, length, bound), Greater(b, length, 0))
	scale := Add(b, Div(b, Where(b, over, bound, 1), Where(b, over, length, 1)), Sub(b, length, length))
	for i, n := range clipped {
		clipped[i] = Mul(b, n, Cast(b, scale, n.DType()))
	}
	first := clipped[0].DType()
	if !slices.ContainsFunc(clipped, func(n *graph.Node) bool { return n.DType() != first }) {
		length = Cast(b, length, first)
	}
	return clipped, length
}
