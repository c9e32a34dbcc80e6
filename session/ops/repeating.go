package ops

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Meshgrid repeats each of some vectors along the others' axes. With cartesian the first two axes
// change places, so that the first vector runs along a row.
func Meshgrid(b *graph.Builder, vectors []any, cartesian bool) []*graph.Node {
	if len(vectors) > tensor.MaxRank {
		refuse(b, "Meshgrid", "a tensor has at most %d axes", tensor.MaxRank)
	}
	axes := upTo(len(vectors))
	if cartesian && len(axes) > 1 {
		axes[0], axes[1] = 1, 0
	}
	grids, shape := alike(b, "Meshgrid", vectors...), make([]any, len(vectors))
	for i, v := range grids {
		shape[axes[i]] = Size(b, v, tensor.Int32)
	}
	for i, v := range grids {
		lengthwise := slices.Repeat([]any{1}, len(axes))
		lengthwise[axes[i]] = shape[axes[i]]
		times := slices.Clone(shape)
		times[axes[i]] = 1
		grids[i] = Tile(b, Reshape(b, v, lengthwise), times)
	}
	return grids
}

// Roll moves the elements along each of some axes by its shift. Those that leave one end come in at the other.
func Roll(b *graph.Builder, x, shift, axis any) *graph.Node {
	n, shifts, axes := node(b, x), vector(b, "Roll", "shift", shift), vector(b, "Roll", "axis", axis)
	known, _ := knownInts(axes)
	for _, axis := range known {
		checkAxis(b, "Roll", axis, rank(n))
	}
	if differ(knownSize(shifts, 0), knownSize(axes, 0)) {
		refuse(b, "Roll", "there must be a shift for each axis: %d, not %d", knownSize(axes, 0), knownSize(shifts, 0))
	}
	return b.Op("Roll", n, shifts, axes)
}

// Repeat repeats each slice along an axis, or with a nil axis each element of the flattened x.
// There is one number of repeats for them all, or one for each.
func Repeat(b *graph.Builder, x, repeats any, axis *int) *graph.Node {
	n, along := node(b, x), 0
	if axis == nil || rank(n) == 0 {
		n = Reshape(b, n, -1)
	}
	if axis != nil {
		along = checkAxis(b, "Repeat", *axis, rank(n))
	}
	times, length := int32s(b, sizes(b, "Repeat", "repeats", repeats)), sizeOf(b, n, along)
	listed := knownSize(times, 0)
	if listed == 1 {
		copies := b.Op("BroadcastTo", ExpandDims(b, b.Op("Range", 0, length, 1), 1), []any{length, Index(b, times, 0)})
		return Gather(b, n, Reshape(b, copies, -1), along, 0)
	}
	if differ(listed, knownSize(n, along)) {
		refuse(b, "Repeat", "repeats must be one number or one for each of %d, not %d", knownSize(n, along), listed)
	}
	times = b.Op("BroadcastTo",
		Checked(b, times, GreaterEqual(b, times, 0), "repeats cannot be negative"), []any{length})
	// Each place of the result is in the first slice whose copies end after it.
	ends := Cumsum(b, Cast(b, times, tensor.Int64), 0, false, false)
	places := Range(b, ReduceSum(b, Cast(b, times, tensor.Int64), 0, false), nil, nil, tensor.Int64)
	sources := b.Op("UpperBound", ExpandDims(b, ends, 0), ExpandDims(b, places, 0))
	if known, ok := knownInts(node(b, repeats)); ok && !graph.HasNode(repeats) {
		total := 0
		for _, count := range known {
			total += count
		}
		return Gather(b, n, Reshape(b, sources, total), along, 0)
	}
	return Gather(b, n, Reshape(b, sources, -1), along, 0)
}
