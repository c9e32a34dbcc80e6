package ops

import (
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Gather takes the slices of params at indices along axis. The first batchDims axes of params
// and indices correspond, and a nil axis is the one after them.
func Gather(b *graph.Builder, params, indices, axis any, batchDims int) *graph.Node {
	n := node(b, params)
	if axis == nil {
		axis = batchDims
	}
	if graph.DTypeOf(indices) == tensor.Invalid {
		indices = integers(b, "GatherV2", "indices", indices)
	}
	return b.Op("GatherV2", n, indices, oneAxis(b, "GatherV2", axis, rank(n)), graph.Attrs{"batch_dims": batchDims})
}

// GatherND takes the elements or slices of params whose coordinates lie along the last axis of
// indices. The first batchDims axes of both correspond. With ignoreBad, coordinates out of range give zeros.
func GatherND(b *graph.Builder, params, indices any, batchDims int, ignoreBad bool) *graph.Node {
	n, at := node(b, params), node(b, indices)
	if graph.DTypeOf(indices) == tensor.Invalid {
		at = integers(b, "GatherNd", "indices", indices)
	}
	if batchDims < 0 || batchDims >= tensor.MaxRank {
		refuse(b, "GatherNd", "batch_dims must be a number of axes, not %d", batchDims)
	}
	needRank(b, "GatherNd", "params", n, batchDims+1)
	needRank(b, "GatherNd", "indices", at, batchDims+1)
	if batchDims > 0 {
		at = withBatchCoordinates(b, n, at, batchDims)
	}
	attrs := graph.Attrs{}
	if ignoreBad {
		attrs["bad_indices_policy"] = "IGNORE"
	}
	return b.Op("GatherNd", n, at, attrs)
}

// withBatchCoordinates puts before each coordinate in indices its own place in the batch.
func withBatchCoordinates(b *graph.Builder, params, indices *graph.Node, batchDims int) *graph.Node {
	indices = matchSizes(b, "GatherNd", indices, sizesOf(b, indices, nil, batchDims),
		sizesOf(b, params, nil, batchDims), "the batch axes of indices and params differ")
	ones := Ones(b, joinSizes(b, sizesOf(b, indices, nil, -1), ints(b, []int{1})), indices.DType())
	var parts []any
	for axis := range batchDims {
		parts = append(parts, Cumsum(b, ones, axis, true, false))
	}
	return Concat(b, append(parts, indices), -1)
}

// matchSizes gives x if two lists of sizes are equal. It checks now if it can, and else in each run.
func matchSizes(b *graph.Builder, function string, x, some, others *graph.Node, message string) *graph.Node {
	a, aKnown := knownInts(some)
	c, cKnown := knownInts(others)
	if !aKnown || !cKnown {
		// A mark at the end keeps a list of one size from being broadcast against a longer one.
		end := ints(b, []int{-1})
		same := b.Op("Equal",
			joinSizes(b, some, end), joinSizes(b, others, end), graph.Attrs{"incompatible_shape_error": false})
		return Checked(b, x, b.Op("Reshape", same, []int{-1}), message) // lists of unequal length give a scalar
	}
	if !tensor.Shape(a).Equal(c) {
		refuse(b, function, "%s: %v against %v", message, tensor.Shape(a), tensor.Shape(c))
	}
	return x
}

// BooleanMask keeps the slices of x where mask is true. The mask covers as many axes as it has,
// from axis on, and they become one. Its rank must be known.
func BooleanMask(b *graph.Builder, x, mask any, axis int) *graph.Node {
	n, keep := node(b, x), node(b, mask)
	covered := maskRank(b, keep)
	axis = checkAxis(b, "BooleanMask", axis, rank(n))
	if axis < 0 {
		refuse(b, "BooleanMask", "a negative axis needs a tensor of known rank")
	}
	keep = fitMask(b, n, keep, axis)
	if covered > 1 {
		merged := product(b, sizesOf(b, n, axis, axis+covered))
		n = b.Op("Reshape", n, joinSizes(b, sizesOf(b, n, nil, axis), merged, sizesOf(b, n, axis+covered, nil)))
		keep = b.Op("Reshape", keep, []int{-1})
	}
	return Gather(b, n, Squeeze(b, NonZero(b, keep), 1), axis, 0)
}

func maskRank(b *graph.Builder, mask *graph.Node) int {
	if rank(mask) == tensor.Unknown {
		refuse(b, "BooleanMask", "the mask's rank must be known, as it is for a placeholder with a shape such as [?]")
	}
	needRank(b, "BooleanMask", "the mask", mask, 1)
	return rank(mask)
}

// fitMask gives mask if it has the shape of x's axes from this one on.
func fitMask(b *graph.Builder, x, mask *graph.Node, axis int) *graph.Node {
	end := axis + rank(mask)
	needRank(b, "BooleanMask", "the tensor", x, end)
	if rank(x) != tensor.Unknown && !mask.Shape().Compatible(x.Shape()[axis:end]) {
		refuse(b, "BooleanMask", "the mask has shape %v, but the axes that it covers have %v", mask.Shape(),
			x.Shape()[axis:end])
	}
	return matchSizes(b, "BooleanMask", mask, shapeOf(b, mask), sizesOf(b, x, axis, end),
		"the mask's shape differs from the axes that it covers")
}

// EmbeddingLookup gives the rows of a table at ids. Given maxNorm, each is first scaled down to at most that length.
func EmbeddingLookup(b *graph.Builder, table, ids, maxNorm any) *graph.Node {
	n := node(b, table)
	needRank(b, "EmbeddingLookup", "params", n, 1)
	rows := Gather(b, n, ids, 0, 0)
	if maxNorm == nil {
		return rows
	}
	return ClipByNorm(b, rows, maxNorm, b.Op("Range", Sub(b, Rank(b, rows), Sub(b, Rank(b, n), 1)), Rank(b, rows), 1))
}

// TensorScatterNDUpdate gives x with updates in place of the elements or slices that [GatherND] would take at indices.
func TensorScatterNDUpdate(b *graph.Builder, x, indices, updates any) *graph.Node {
	const opType = "TensorScatterUpdate"
	pair, at := alike(b, opType, x, updates), integers(b, opType, "indices", indices)
	needRank(b, opType, "indices", at, 2)
	return b.Op(opType, pair[0], at, pair[1])
}
