package autodiff

import (
	"slices"

	"github.com/tfrepl/tfrepl/internal/lists"
)

func (rules table) addShape() {
	reshaped := each(func(g *step) node { return g.reshape(g.dy, shapeToRestore(g)) })
	for _, opType := range []string{
		"Identity", "Snapshot", "EnsureShape", "PlaceholderWithDefault", "CheckNumerics", "ReadVariableOp",
	} {
		rules[opType] = each(unchanged)
	}
	transposed := each(func(g *step) node { return g.op(g.Type(), g.dy, inversePermutation(g)) })
	rules.define(table{
		"Reshape":            reshaped,
		"ExpandDims":         reshaped,
		"Squeeze":            reshaped,
		"Transpose":          transposed,
		"ConjugateTranspose": transposed,
		"Fill":               each(nil, func(g *step) node { return g.sumAll(g.dy) }),
		"Range": each(func(g *step) node { return g.sumAll(g.dy) }, flat, func(g *step) node {
			return g.sumAll(g.mul(g.dy, g.cast(g.upTo(g.size(g.y, 0)), g.y.DType())))
		}),
		"BroadcastTo": each(func(g *step) node { return g.unbroadcast(g.dy, g.x, g.y.Shape()) }),
		"Tile":        each(sumOfTiles),

		"Pack": func(g *step) []node {
			return g.b.Apply("Unpack", g.dy, attrs{"axis": g.Attr("axis"), "num": len(g.in)}).Outputs()
		},
		"Unpack":   each(func(g *step) node { return g.op("Pack", g.allDys(), g.same("axis")) }),
		"ConcatV2": concatenated,
		"Split":    each(nil, func(g *step) node { return rejoined(g, g.x) }),
		"SplitV":   each(func(g *step) node { return rejoined(g, g.in[2]) }),

		"ReverseV2": each(func(g *step) node { return g.op("ReverseV2", g.dy, g.in[1]) }),
		"ReverseSequence": each(func(g *step) node {
			return g.op("ReverseSequence", g.dy, g.in[1], g.same("seq_dim", "batch_dim"))
		}),
		"Roll": each(func(g *step) node { return g.op("Roll", g.dy, g.neg(g.in[1]), g.in[2]) }),

		"Pad":           each(unpadded),
		"PadV2":         each(unpadded, nil, padValue),
		"MirrorPad":     each(func(g *step) node { return g.op("MirrorPadGrad", g.dy, g.in[1], g.same("mode")) }),
		"MirrorPadGrad": each(func(g *step) node { return g.op("MirrorPad", g.dy, g.in[1], g.same("mode")) }),

		"SpaceToBatchND": each(func(g *step) node { return g.op("BatchToSpaceND", g.dy, g.in[1], g.in[2]) }),
		"BatchToSpaceND": each(func(g *step) node { return g.op("SpaceToBatchND", g.dy, g.in[1], g.in[2]) }),
		"SpaceToDepth": each(func(g *step) node {
			return g.op("DepthToSpace", g.dy, g.same("block_size", "data_format"))
		}),
		"DepthToSpace": each(func(g *step) node {
			return g.op("SpaceToDepth", g.dy, g.same("block_size", "data_format"))
		}),
	})
}

// shapeToRestore is the input's shape. Reshape can work out one unknown size for itself.
func shapeToRestore(g *step) any {
	shape := g.x.Shape()
	first := slices.Index(shape, -1)
	hasOneUnknown := first >= 0 && !slices.Contains(shape[first+1:], -1)
	if hasOneUnknown && !slices.Contains(shape, 0) {
		return []int(shape)
	}
	return g.shape(g.x)
}

func inversePermutation(g *step) any {
	order, known := g.fixedInts(g.in[1])
	if !known {
		return g.op("InvertPermutation", g.op("FloorMod", g.index(g.in[1]), g.rank(g.x)))
	}
	inverse := make([]int, len(order))
	for i, axis := range order {
		inverse[(axis+len(order))%len(order)] = i
	}
	return inverse
}

// sumOfTiles splits each axis in two, for the tile and the place within it.
func sumOfTiles(g *step) node {
	split := g.reshape(g.op("Pack", []node{g.index(g.in[1]), g.shape(g.x)}, attrs{"axis": 1}), []int{-1})
	return g.sum(g.reshape(g.dy, split), g.mul(g.axes(g.x), 2), false)
}

func concatenated(g *step) []node {
	parts, axis := g.in[:len(g.in)-1], g.index(g.in[len(g.in)-1])
	static, isStatic := g.fixedInts(g.in[len(parts)])
	sizes := lists.Map(parts, func(part node) any {
		if !isStatic {
			return g.op("GatherV2", g.shape(part), g.op("FloorMod", axis, g.rank(part)), 0)
		}
		size := g.size(part, static[0])
		if size.Constant() == nil {
			return size
		} else {
			return size.Constant()
		}
	})
	return g.b.Apply("SplitV", g.dy, sizes, axis, attrs{"num_split": len(parts)}).Outputs()
}

func rejoined(g *step, axis node) node {
	if len(g.dys) == 1 {
		return g.dy
	}
	return g.op("ConcatV2", g.allDys(), axis)
}

func unpadded(g *step) node {
	before := g.op("Unpack", g.index(g.in[1]), attrs{"axis": 1, "num": 2})
	return g.op("Slice", g.dy, before, g.shape(g.x))
}

func padValue(g *step) node {
	return g.sumAll(g.mul(g.dy, g.op("PadV2", g.zeros(g.x, g.x.DType()), g.in[1], 1)))
}
