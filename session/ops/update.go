package ops

import (
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// SetAt gives a copy of x with values in place of what [Index] would take at keys. The values are
// broadcast to that shape. Where an index repeats, the last value stays and alone has a gradient.
func SetAt(b *graph.Builder, x, values any, keys ...any) *graph.Node {
	pair := alike(b, "SetAt", x, values)
	size := Size(b, pair[0], tensor.Int32)
	places, updates := flatUpdates(b, "SetAt", pair[0], pair[1], keys)
	// Each element of the result is gathered from x's elements followed by the updates. A scatter
	// would be simpler, but defines no order for an index that repeats.
	sources := b.Op("Range", size, Add(b, size, Size(b, places, tensor.Int32)), 1)
	sources = Maximum(b, b.Op("UnsortedSegmentMax", sources, places, size), b.Op("Range", 0, size, 1))
	candidates := Concat(b, []any{Reshape(b, pair[0], -1), updates}, 0)
	return Reshape(b, Gather(b, candidates, sources, 0, 0), shapeOf(b, pair[0]))
}

// AddAt is like [SetAt], but adds the values: each of them, where an index repeats.
func AddAt(b *graph.Builder, x, values any, keys ...any) *graph.Node {
	pair := Arithmetic(b, "AddAt", x, values)
	if dtype := pair[0].DType(); dtype == tensor.Bool || dtype == tensor.String {
		refuse(b, "AddAt", "it adds to numbers, not to %v", dtype)
	}
	places, updates := flatUpdates(b, "AddAt", pair[0], pair[1], keys)
	sums := b.Op("TensorScatterAdd", Reshape(b, pair[0], -1), ExpandDims(b, places, -1), updates)
	return Reshape(b, sums, shapeOf(b, pair[0]))
}

// flatUpdates gives the places in the flattened x that keys pick, and a value for each. Indexing an
// array of x's own places makes every kind of key mean here what it means to [Index].
func flatUpdates(b *graph.Builder, function string, x, values *graph.Node, keys []any) (places, updates *graph.Node) {
	all := Reshape(b, b.Op("Range", 0, Size(b, x, tensor.Int32), 1), shapeOf(b, x))
	picked := Index(b, all, keys...)
	if err := b.Try(func() { updates = BroadcastTo(b, values, shapeOf(b, picked)) }); err != nil {
		refuse(b, function, "values of shape %v do not fit the shape %v that the index picks",
			values.Shape(), picked.Shape())
	}
	return Reshape(b, picked, -1), Reshape(b, updates, -1)
}
