package ops

import (
	"cmp"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// TopK gives the k largest elements along the last axis, largest first if sorted, and their
// indices, which are int32 unless indexType is given.
func TopK(b *graph.Builder, x, k any, sorted bool, indexType tensor.DType) (values, indices *graph.Node) {
	n, wanted := node(b, x), count(b, "TopKV2", "k", k)
	needRank(b, "TopKV2", "the input", n, 1)
	if known, ok := knownInts(wanted); ok && knownSize(n, -1) != tensor.Unknown && known[0] > knownSize(n, -1) {
		refuse(b, "TopKV2", "k is %d, but the last axis has size %d", known[0], knownSize(n, -1))
	}
	op := b.Apply("TopKV2", n, wanted, graph.Attrs{"sorted": sorted, "index_type": cmp.Or(indexType, tensor.Int32)})
	return op.Output(0), op.Output(1)
}

// Sort puts the elements along an axis in order.
func Sort(b *graph.Builder, x any, axis int, descending bool) *graph.Node {
	return alongAxis(b, "Sort", node(b, x), axis, func(x *graph.Node) *graph.Node {
		values, _ := sortLast(b, x, descending)
		return flipOrder(b, values, !descending)
	})
}

// ArgSort gives the int32 indices that sort an axis. Equal elements keep their order.
func ArgSort(b *graph.Builder, x any, axis int, descending bool) *graph.Node {
	return alongAxis(b, "ArgSort", node(b, x), axis, func(x *graph.Node) *graph.Node {
		_, indices := sortLast(b, x, descending)
		return indices
	})
}

// sortLast leaves ascending values flipped.
func sortLast(b *graph.Builder, x *graph.Node, descending bool) (values, indices *graph.Node) {
	if dtype := x.DType(); !dtype.IsInteger() && !dtype.IsFloat() {
		refuse(b, "Sort", "only real numbers can be sorted, not %v", dtype)
	}
	return TopK(b, flipOrder(b, x, !descending), sizeOf(b, x, -1), true, tensor.Int32)
}

// flipOrder maps values so that their order is reversed, and is its own inverse. Negating the least integer would overflow.
func flipOrder(b *graph.Builder, x *graph.Node, flip bool) *graph.Node {
	switch {
	case !flip:
		return x
	case x.DType().IsInteger():
		return Not(b, x)
	}
	return Neg(b, x)
}
