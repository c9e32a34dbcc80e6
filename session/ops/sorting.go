package ops

import (
	"cmp"
	"math"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// TopK gives the k largest elements along the last axis, largest first if sorted, and their
// indices, which are int32 unless indexType is given. A NaN comes after every number.
func TopK(b *graph.Builder, x, k any, sorted bool, indexType tensor.DType) (values, indices *graph.Node) {
	n, wanted := node(b, x), count(b, "TopKV2", "k", k)
	needRank(b, "TopKV2", "the input", n, 1)
	size := knownSize(n, -1)
	if known, ok := knownInts(wanted); ok && size != tensor.Unknown && known[0] > size {
		refuse(b, "TopKV2", "k is %d, but the last axis has size %d", known[0], size)
	}
	attrs := graph.Attrs{"sorted": sorted, "index_type": cmp.Or(indexType, tensor.Int32)}
	indices = b.Apply("TopKV2", sortKeys(b, n, true), wanted, attrs).Output(1)
	return takeAlongLast(b, n, indices), indices
}

// Sort puts the elements along an axis in order. NaNs come last in either direction.
func Sort(b *graph.Builder, x any, axis int, descending bool) *graph.Node {
	return alongAxis(b, "Sort", node(b, x), axis, func(x *graph.Node) *graph.Node {
		return takeAlongLast(b, x, orderAlongLast(b, x, descending))
	})
}

// ArgSort gives the int32 indices that [Sort] would take. Equal elements keep their order.
func ArgSort(b *graph.Builder, x any, axis int, descending bool) *graph.Node {
	return alongAxis(b, "ArgSort", node(b, x), axis, func(x *graph.Node) *graph.Node {
		return orderAlongLast(b, x, descending)
	})
}

func orderAlongLast(b *graph.Builder, x *graph.Node, descending bool) *graph.Node {
	return b.Apply("TopKV2", sortKeys(b, x, descending), sizeOf(b, x, -1)).Output(1)
}

// sortKeys gives integers that are greater for the elements that come first. TensorFlow's kernel
// compares floats with <, so a single NaN would leave the numbers around it out of order.
func sortKeys(b *graph.Builder, x *graph.Node, descending bool) *graph.Node {
	turned := func(keys *graph.Node) *graph.Node {
		if descending {
			return keys
		}
		return Not(b, keys) // negating the least integer would overflow
	}
	if x.DType().IsInteger() {
		return turned(x)
	}
	if !x.DType().IsFloat() {
		refuse(b, "Sort", "only real numbers can be sorted, not %v", x.DType())
	}
	least := b.Const(math.MinInt32, tensor.Int32)
	if x.DType() == tensor.Float64 {
		least = b.Const(math.MinInt64, tensor.Int64)
	}
	// A float is a sign and a magnitude. As two's complement it has the integers' order, and both zeros are 0.
	bits := b.Op("Bitcast", precise(b, x), graph.Attrs{"type": least.DType()})
	ordered := Where(b, Less(b, bits, 0), Sub(b, least, bits), bits)
	return Where(b, IsNaN(b, x), least, turned(ordered))
}

// takeAlongLast gives, for each row of x, the elements at the same row of indices.
func takeAlongLast(b *graph.Builder, x, indices *graph.Node) *graph.Node {
	if indices.DType() != tensor.Int64 {
		indices = Cast(b, indices, tensor.Int32)
	}
	if rank(x) != tensor.Unknown {
		return Gather(b, x, indices, rank(x)-1, rank(x)-1)
	}
	rows, split := mergeBatch(b, x, 1)
	indices, _ = mergeBatch(b, indices, 1)
	return split(Gather(b, rows, indices, 1, 1))
}
