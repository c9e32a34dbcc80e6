package ops

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Median is NumPy's: the middle element along some axes, or all if axes is nil, or the mean of the
// middle two. Integers and bools give float64, and a NaN gives NaN.
func Median(b *graph.Builder, x any, axes []int, keepDims bool) *graph.Node {
	s := sortSamples(b, "Median", node(b, x), axes, keepDims)
	low := s.at(FloorDiv(b, s.last, 2))
	high := s.at(FloorDiv(b, Add(b, s.last, 1), 2))
	middle := Where(b, Equal(b, Mod(b, s.last, 2), 0), low, Div(b, Add(b, low, high), 2))
	return Cast(b, s.orNaN(middle), s.dtype)
}

// Percentile is like [Median], but gives the value below which q percent of the elements lie,
// by linear interpolation. For a vector q the result has a first axis with one place for each.
func Percentile(b *graph.Builder, x, q any, axes []int, keepDims bool) *graph.Node {
	s := sortSamples(b, "Percentile", node(b, x), axes, keepDims)
	percent := Cast(b, b.Node(q, tensor.Float64), tensor.Float64)
	if rank(percent) != 0 && rank(percent) != 1 {
		refuse(b, "Percentile", "q must be a number or a vector of known rank, not %v", percent.Type())
	}
	inRange := And(b, GreaterEqual(b, percent, 0), LessEqual(b, percent, 100))
	percent = Checked(b, percent, inRange, "q must be from 0 to 100")

	position := Mul(b, Div(b, percent, 100), Cast(b, s.last, tensor.Float64))
	below := Cast(b, Floor(b, position), tensor.Int32)
	low, high := s.at(below), s.at(Minimum(b, Add(b, below, 1), s.last))
	weight := Cast(b, Sub(b, position, Floor(b, position)), low.DType())
	// Starting from the nearer end makes the result exact there, and never beyond it.
	gap := Sub(b, high, low)
	fromLow := Add(b, low, Mul(b, gap, weight))
	fromHigh := Sub(b, high, Mul(b, gap, Sub(b, 1, weight)))
	result := Cast(b, s.orNaN(Where(b, Less(b, weight, 0.5), fromLow, fromHigh)), s.dtype)
	if rank(percent) == 0 {
		return result
	}
	return toLast(b, "Percentile", result, 0).undo(b, result)
}

// samples has in its last axis, in rising order, the elements that go into each result.
type samples struct {
	b      *graph.Builder
	sorted *graph.Node
	last   *graph.Node  // the last index of that axis
	dtype  tensor.DType // of the result
}

func sortSamples(b *graph.Builder, function string, x *graph.Node, axes []int, keepDims bool) samples {
	if x.DType().IsInteger() || x.DType() == tensor.Bool {
		x = Cast(b, x, tensor.Float64)
	}
	dtype := needFloats(b, function, "the input", x).DType()
	values := precise(b, x)
	if axes != nil && rank(x) == tensor.Unknown {
		refuse(b, function, "an axis needs a tensor of known rank")
	}
	var axis any
	inner := Size(b, x, tensor.Int32)
	if axes != nil {
		axes = slices.Sorted(slices.Values(checkEachAxis(b, function, axes, rank(x))))
		axis, values = axes, toLast(b, function, values, axes...).apply(b, values)
		inner = Squeeze(b, product(b, sizesOf(b, values, rank(x)-len(axes), nil)), 0)
	}
	inner = Checked(b, inner, Greater(b, inner, 0), "there are no elements to take it of")
	outer := shapeOf(b, ReduceAny(b, IsNaN(b, x), axis, keepDims))
	values = Reshape(b, values, Concat(b, []any{outer, []any{inner}}, 0))
	return samples{b, Sort(b, values, -1, false), Sub(b, inner, 1), dtype}
}

func (s samples) at(index *graph.Node) *graph.Node { return Gather(s.b, s.sorted, index, -1, 0) }

// orNaN gives NaN in place of each result whose samples hold one, which then is their last.
func (s samples) orNaN(result *graph.Node) *graph.Node {
	greatest := s.at(s.last)
	if rank(result) != rank(greatest) {
		greatest = ExpandDims(s.b, greatest, -1)
	}
	return Where(s.b, IsNaN(s.b, greatest), greatest, result)
}
