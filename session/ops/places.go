package ops

import (
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// PlaceOfMax is NumPy's argmax along an axis. It counts a NaN as the largest, where [ArgMax] passes over it.
func PlaceOfMax(b *graph.Builder, x *graph.Node, axis any) *graph.Node {
	return extremum{"ArgMax", "Max"}.place(b, x, axis)
}

// PlaceOfMin is like [PlaceOfMax], for the smallest element.
func PlaceOfMin(b *graph.Builder, x *graph.Node, axis any) *graph.Node {
	return extremum{"ArgMin", "Min"}.place(b, x, axis)
}

// extremum names the ops that give the place and the value of one end of the order.
type extremum struct{ placeOp, valueOp string }

// A vector of at least longVector floats is searched in blocks.
const (
	longVector = 1 << 17
	blockSize  = 1 << 10
)

func (e extremum) place(b *graph.Builder, x *graph.Node, axis any) *graph.Node {
	if x.DType() == tensor.Bool {
		x = Cast(b, x, tensor.Int32)
	}
	if !x.DType().IsFloat() {
		return argExtreme(b, e.placeOp, x, axis, tensor.Int64)
	}
	if rank(x) == 1 && (axis == 0 || axis == -1) && knownSize(x, 0) >= longVector {
		return e.placeByBlocks(b, x)
	}
	amongNumbers := argExtreme(b, e.placeOp, x, axis, tensor.Int64)
	isNaN := IsNaN(b, x)
	return Where(b, ReduceAny(b, isNaN, axis, false), ArgMax(b, isNaN, axis, tensor.Int64), amongNumbers)
}

// placeByBlocks searches only that block of a long vector which holds the extreme. TensorFlow finds
// the value of an extreme ten times quicker than its place, and that value is NaN if any element is.
func (e extremum) placeByBlocks(b *graph.Builder, x *graph.Node) *graph.Node {
	slice := func(start *graph.Node, size int) *graph.Node {
		return b.Op("Slice", x, Reshape(b, start, 1), b.Const([]int{size}, tensor.Int64))
	}
	// The last block ends with x, and so may overlap the one before it.
	earlier := (knownSize(x, 0) - 1) / blockSize
	lastStart := b.Const(knownSize(x, 0)-blockSize, tensor.Int64)
	blocks := Reshape(b, slice(zero(b, tensor.Int64), earlier*blockSize), []int{earlier, blockSize})
	extremes := Concat(b, []any{
		reduce(b, e.valueOp, blocks, 1, false),
		reduce(b, e.valueOp, slice(lastStart, blockSize), 0, true),
	}, 0)
	start := Minimum(b, Mul(b, e.place(b, extremes, 0), blockSize), lastStart)
	return Add(b, start, e.place(b, slice(start, blockSize), 0))
}
