package autodiff

import (
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
)

func init() {
	maps.Copy(cases, shapeCases)
	maps.Copy(cases, indexCases)
	for _, opType := range []string{"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"} {
		cases[opType] = func(c *trial) node { return c.op(opType, c.real(3, 2), c.longs(c.indices(0, 3, 4)), []int{0, 0, 0, 2}) }
	}
}

func (c *trial) paddings(shape []int, below int) *tensor.Tensor {
	return c.indices(0, below, len(shape), 2)
}

var shapeCases = map[string]func(*trial) node{
	"values passed on": func(c *trial) node {
		x := c.op("CheckNumerics",
			c.op("EnsureShape", c.real(2, 3), attrs{"shape": []int{2, -1}}), attrs{"message": "x"})
		x = c.op("PlaceholderWithDefault", x, attrs{"shape": []int{-1, 3}})
		return c.b.Apply("IdentityN", []node{c.real(2), x}).Output(1)
	},
	"Reshape": func(c *trial) node { return c.reshape(c.real(2, 3, 4), c.longs([]int{-1, 6})) },
	"ExpandDims": func(c *trial) node {
		shape := c.dims(1, 3)
		return c.op("ExpandDims", c.real(shape...), c.ints(c.axis(shape)))
	},
	"Squeeze": func(c *trial) node {
		return c.op("Squeeze", c.real(2, 1, 3), attrs{"squeeze_dims": []int{c.signed(1, 3)}})
	},
	"Transpose": func(c *trial) node {
		shape := c.dims(1, 4)
		return c.op("Transpose", c.real(shape...), c.longs(c.Perm(len(shape))))
	},
	"ConjugateTranspose": func(c *trial) node { return c.parts(c.op("ConjugateTranspose", c.complex(2, 3, 2), c.ints(c.Perm(3)))) },
	"Fill":               func(c *trial) node { return c.op("Fill", c.ints(c.dims(0, 3)), c.real()) },
	"Range":              func(c *trial) node { return c.op("Range", c.real(), c.between(3, 5), c.positive()) },
	"BroadcastTo": func(c *trial) node {
		shape := c.dims(1, 4)
		return c.op("BroadcastTo", c.real(c.within(shape)...), c.longs(shape))
	},
	"Tile": func(c *trial) node {
		shape := c.dims(0, 4)
		return c.op("Tile", c.real(shape...), c.longs(c.dims(len(shape), len(shape))))
	},
	"Pack": func(c *trial) node {
		shape := c.dims(0, 3)
		return c.op("Pack", []node{c.real(shape...), c.real(shape...)}, attrs{"axis": c.axis(append(shape, 2))})
	},
	"Unpack": func(c *trial) node {
		return c.b.Apply("Unpack", c.real(3, 3, 3), attrs{"axis": c.IntN(6) - 3, "num": 3}).Output(c.IntN(3))
	},
	"ConcatV2": func(c *trial) node {
		shape := c.dims(1, 3)
		axis := c.IntN(len(shape))
		parts := lists.Map([]int{2, 1, 3}, func(size int) node { shape[axis] = size; return c.real(shape...) })
		return c.op("ConcatV2", parts, c.longs(c.signed(axis, len(shape))))
	},
	"Split": func(c *trial) node {
		count := pick(c, 1, 2, 4)
		return c.b.Apply("Split", c.ints(c.IntN(4)-2), c.real(4, 4), attrs{"num_split": count}).Output(c.IntN(count))
	},
	"SplitV": func(c *trial) node {
		split := c.b.Apply("SplitV", c.real(4, 4), []int{1, -1}, c.ints(c.IntN(4)-2), attrs{"num_split": 2})
		return split.Output(c.IntN(2))
	},
	"ReverseV2": func(c *trial) node {
		shape := c.dims(1, 3)
		return c.op("ReverseV2", c.real(shape...), c.ints(c.someAxes(shape)))
	},
	"ReverseSequence": func(c *trial) node {
		return c.op("ReverseSequence", c.real(3, 4), c.indices(0, 5, 3), attrs{"seq_dim": 1})
	},
	"Roll": func(c *trial) node { return c.op("Roll", c.real(3, 4), c.ints(c.IntN(7)-3), c.ints(c.IntN(4)-2)) },
	"Pad": func(c *trial) node {
		shape := c.dims(1, 3)
		return c.op("Pad", c.real(shape...), c.longs(c.paddings(shape, 3)))
	},
	"PadV2": func(c *trial) node {
		shape := c.dims(1, 3)
		return c.op("PadV2", c.real(shape...), c.ints(c.paddings(shape, 3)), c.real())
	},
	"MirrorPad": func(c *trial) node {
		shape := []int{3, 4}
		return c.op("MirrorPad",
			c.real(shape...), c.ints(c.paddings(shape, 3)), attrs{"mode": pick(c, "REFLECT", "SYMMETRIC")})
	},
	"SpaceToBatchND": func(c *trial) node { return c.op("SpaceToBatchND", c.real(2, 3, 2), []int{2}, [][]int{{1, 2}}) },
	"SpaceToDepth":   func(c *trial) node { return c.op("SpaceToDepth", c.real(1, 4, 2, 3), attrs{"block_size": 2}) },
}

// gatherArguments gives a shape, indices into it, an axis and batch_dims.
func gatherArguments(c *trial) (shape []int, indices node, axis, batchDims int) {
	shape = c.dims(1, 4)
	axis = c.IntN(len(shape))
	batchDims = c.IntN(axis + 1)
	return shape, c.longs(c.indices(0, shape[axis], slices.Concat(shape[:batchDims], c.dims(0, 2))...)), axis, batchDims
}

var indexCases = map[string]func(*trial) node{
	"Slice": func(c *trial) node {
		return c.op("Slice", c.real(4, 3), c.ints(c.indices(0, 2, 2)), c.ints([]int{2, -1}))
	},
	"StridedSlice": func(c *trial) node {
		masks := pick(c, attrs{}, attrs{"shrink_axis_mask": 1}, attrs{"new_axis_mask": 1}, attrs{"ellipsis_mask": 1},
			attrs{"begin_mask": 2, "end_mask": 3})
		x, stride := c.real(4, 5, 5), pick(c, 1, -2)
		slice := func(end int) node {
			return c.op("StridedSlice",
				x, c.ints([]int{1, -3}), c.ints([]int{end, 2 + stride}), []int{1, stride}, masks)
		}
		return c.mul(slice(3), c.sumAll(c.op("Sin", slice(1+c.IntN(3)))))
	},
	"TensorStridedSliceUpdate": func(c *trial) node {
		return c.op("TensorStridedSliceUpdate",
			c.real(4, 3), c.ints([]int{3}), []int{0}, []int{-2}, c.real(c.within([]int{2, 3})...))
	},
	"items taken one by one": func(c *trial) node {
		shape := c.dims(1, 3)
		x := c.real(shape...)
		gathered := func() node { return c.op("GatherV2", x, c.longs(c.indices(0, shape[0], c.IntN(3), 2)), 0) }
		item := func() node {
			return c.op("StridedSlice",
				x, c.ints(c.indices(-shape[0], shape[0], 1)), []int{0}, []int{1}, attrs{"shrink_axis_mask": 1})
		}
		return c.mul(item(), item(), c.plus(c.sumAll(gathered()), 1), item(), gathered())
	},
	"Gather": func(c *trial) node { return c.op("Gather", c.real(3, 2), c.longs(c.indices(0, 3, c.dims(0, 2)...))) },
	"GatherV2": func(c *trial) node {
		shape, indices, axis, batchDims := gatherArguments(c)
		return c.op("GatherV2",
			c.real(shape...), indices, c.ints(c.signed(axis, len(shape))), attrs{"batch_dims": batchDims})
	},
	"GatherV2 with negative batch_dims": func(c *trial) node {
		return c.op("GatherV2",
			c.real(2, 3, 4), c.ints(c.indices(0, 4, 2, 3, 5)), c.ints(c.signed(2, 3)), attrs{"batch_dims": -1})
	},
	"ResourceGather": func(c *trial) node {
		return c.op("ResourceGather",
			c.variable(2, 2, 3), c.longs(c.indices(0, 2, 2, 3)), attrs{"batch_dims": c.IntN(2)})
	},
	"ResourceGatherNd": func(c *trial) node { return c.op("ResourceGatherNd", c.variable(2, 3), c.ints(c.indices(0, 2, 4, 2))) },
	"a variable read in several ways": func(c *trial) node {
		v := c.variable(3, 2)
		again := c.op("ReadVariableOp", c.op("Identity", v))
		return c.mul(v.Variable().Value, again, c.op("ResourceGather", v, []int{2, 2, 0}))
	},
	"TopKV2": func(c *trial) node { return c.op("TopKV2", c.real(append(c.dims(0, 2), 4)...), c.ints(1+c.IntN(4))) },
	"GatherNd": func(c *trial) node {
		return c.op("GatherNd", c.real(2, 2, 3), c.longs(c.indices(0, 2, 5, 1+c.IntN(3))))
	},
	"ScatterNd": func(c *trial) node {
		return c.op("ScatterNd", c.ints(c.indices(0, 3, 4, 1)), c.real(4, 2), []int{3, 2})
	},
	"TensorScatterAdd": func(c *trial) node {
		return c.op("TensorScatterAdd", c.real(3, 2), c.ints(c.indices(0, 3, 4, 1)), c.real(4, 2))
	},
	"TensorScatterUpdate": func(c *trial) node {
		return c.op("TensorScatterUpdate", c.real(3, 2), c.ints([][]int{{2}, {0}}), c.real(2, 2))
	},
	"SparseToDense": func(c *trial) node {
		return c.op("SparseToDense",
			c.ints([][]int{{0, 1}, {1, 2}}), c.ints([]int{2, 3}), c.real([]int{2}[:c.IntN(2)]...), c.real())
	},
	"SegmentSum": func(c *trial) node { return c.op("SegmentSum", c.real(4, 2), c.ints([]int{0, 0, 2, 3})) },
	"UnsortedSegmentSum": func(c *trial) node {
		return c.op("UnsortedSegmentSum", c.real(4, 2, 2), c.longs(c.indices(-2, 3, []int{4, 2}[:1+c.IntN(2)]...)), 3)
	},
	"OneHot": func(c *trial) node {
		return c.op("OneHot", c.indices(0, 3, 4), 3, c.real(), c.real(), attrs{"axis": c.IntN(2) - 1})
	},
}
