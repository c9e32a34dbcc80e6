package autodiff

import (
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

var sliceMasks = []string{"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"}

func (rules table) addIndex() {
	gatherNd := each(func(g *step) node {
		return g.op("ScatterNd", g.in[1], g.dy, g.cast(g.shape(g.x), g.in[1].DType()), g.same("bad_indices_policy"))
	})
	updates := func(g *step) node { return g.op("GatherNd", g.dy, g.in[1]) }
	for _, reduction := range []string{"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"} {
		rules[reduction] = each(func(g *step) node {
			return g.op(reduction+"Grad", g.dy, g.in[1], g.in[2], g.size(g.x, 0))
		})
		rules[reduction+"WithNumSegments"] = rules[reduction]
		rules[reduction+"Grad"] = each(func(g *step) node {
			return g.op(reduction+"WithNumSegments", g.dy, g.in[1], g.in[2], g.size(g.x, 0))
		})
	}
	rules.define(table{
		"SparseToDense": each(nil, nil,
			func(g *step) node { return g.unbroadcast(atSparseIndices(g), g.in[2], tensor.Shape{tensor.Unknown}) },
			func(g *step) node { return g.minus(g.sumAll(g.dy), g.sumAll(atSparseIndices(g))) },
		),
		"Slice": each(func(g *step) node {
			before := g.index(g.in[1])
			after := g.minus(g.minus(g.shape(g.x), g.shape(g.y)), before)
			return g.op("Pad", g.dy, g.op("Pack", []node{before, after}, attrs{"axis": 1}))
		}),
		"StridedSlice":     each(unslice),
		"StridedSliceGrad": each(nil, nil, nil, nil, func(g *step) node { return sameSlice(g, g.dy) }),
		"TensorStridedSliceUpdate": each(
			func(g *step) node { return withSlice(g, g.dy, g.op("ZerosLike", sameSlice(g, g.dy))) }, nil, nil, nil,
			func(g *step) node { return g.unbroadcast(sameSlice(g, g.dy), g.in[4], nil) },
		),

		"Gather":   each(func(g *step) node { return ungather(g, g.in[1], g.b.Const(0, tensor.Int32), 0) }),
		"GatherV2": each(func(g *step) node { return ungather(g, g.in[1], g.in[2], g.IntAttr("batch_dims")) }),
		"ResourceGather": each(func(g *step) node {
			batchDims := g.IntAttr("batch_dims")
			return ungather(g, g.in[1], g.b.Const(batchDims, tensor.Int32), batchDims)
		}),
		"TopKV2": each(func(g *step) node { return ungather(g, g.Output(1), g.b.Const(-1, tensor.Int32), -1) }),

		"GatherNd":         gatherNd,
		"ResourceGatherNd": gatherNd,
		"ScatterNd": each(
			nil,
			func(g *step) node { return g.op("GatherNd", g.dy, g.x, g.same("bad_indices_policy")) },
		),
		"TensorScatterAdd": each(unchanged, nil, updates),
		"TensorScatterUpdate": each(func(g *step) node {
			return g.op("TensorScatterUpdate", g.dy, g.in[1], g.op("ZerosLike", g.in[2]))
		}, nil, updates),

		"SegmentSum":         each(func(g *step) node { return g.op("GatherV2", g.dy, g.in[1], 0) }),
		"UnsortedSegmentSum": each(bySegment),
		"OneHot": each(nil, nil,
			func(g *step) node { return sumWhereHot(g, 1, 0) },
			func(g *step) node { return sumWhereHot(g, 0, 1) },
		),
	})
}

func sameSlice(g *step, whole node) node {
	return g.op("StridedSlice", whole, g.in[1], g.in[2], g.in[3], g.same(sliceMasks...))
}

func withSlice(g *step, whole, slice node) node {
	return g.op("TensorStridedSliceUpdate", whole, g.in[1], g.in[2], g.in[3], slice, g.same(sliceMasks...))
}

// takesAnItem is true of slices such as x[:, t]. XLA cannot update those that are empty or skip elements.
func takesAnItem(g *step) bool {
	strides, known := g.fixedInts(g.in[3])
	skips := !known || slices.ContainsFunc(strides, func(stride int) bool { return stride != 1 })
	isEmpty := slices.Contains(g.y.Shape(), 0)
	return g.IntAttr("shrink_axis_mask") != 0 && !skips && !isEmpty
}

func unslice(g *step) node {
	if takesAnItem(g) {
		if soFar := g.takeRunningTotal(); soFar != nil {
			return withSlice(g, soFar, g.plus(sameSlice(g, soFar), g.dy))
		}
	}
	shape := g.cast(g.shape(g.x), g.in[1].DType())
	return g.op("StridedSliceGrad", shape, g.in[1], g.in[2], g.in[3], g.dy, g.same(sliceMasks...))
}

// ungather adds each slice of the gradient to the place that it was gathered from.
func ungather(g *step, indices, axis node, batchDims int) node {
	if static, known := g.fixedInts(axis); known && static[0] == 0 && batchDims == 0 {
		if g.x.Shape().Len() == 0 { // which a scatter refuses, even in a loop that never runs
			return g.zeros(g.x, g.dy.DType())
		}
		if soFar := g.takeRunningTotal(); soFar != nil {
			return g.op("TensorScatterAdd", soFar, g.reshape(indices, []int{-1, 1}),
				g.reshape(g.dy, g.join([]any{g.op("Size", indices)}, g.tail(g.shape(g.x), 1))), attrs{fromGather: true})
		}
		return g.op("UnsortedSegmentSum", g.dy, indices, g.size(g.x, 0), attrs{fromGather: true})
	}
	// Number the slices, and gather their numbers in the same way.
	shape := g.shape(g.x)
	axis = g.op("FloorMod", g.index(axis), g.op("Size", shape))
	outer := g.head(shape, g.plus(axis, 1))
	count := g.op("Prod", outer, 0)
	places := g.op("GatherV2", g.reshape(g.upTo(count), outer), indices, axis, attrs{"batch_dims": batchDims})
	return g.reshape(g.op("UnsortedSegmentSum", g.dy, places, count), shape)
}

// bySegment puts a row of zeros in front of the gradient, for the negative ids that the op drops.
func bySegment(g *step) node {
	zeros := g.op("Fill", g.join([]int{1}, g.tail(g.shape(g.y), 1)), g.b.Const(0, g.x.DType()))
	return g.op("GatherV2", g.join(zeros, g.dy), g.op("Maximum", g.plus(g.in[1], 1), 0), 0)
}

func sumWhereHot(g *step, on, off float64) node {
	mask := g.op("OneHot", g.x, g.in[1], g.b.Const(on, g.y.DType()), off, g.same("axis"))
	return g.sumAll(g.mul(g.dy, mask))
}

func atSparseIndices(g *step) node {
	return g.op("GatherNd", g.dy, g.reshape(g.x, []any{-1, g.rank(g.y)}))
}
