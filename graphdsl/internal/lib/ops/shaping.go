package ops

import (
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

var shapingBuiltins = lib.PureGroup("shaping", []lib.Builtin{
	{
		Name: "shape", Params: "input, out_type=None, name=None",
		Doc:     "The sizes of the axes as a vector. Unlike .shape, it has those that only a run tells.",
		Example: "x = placeholder float[?, 2]\nrun(shape(x), {x: zeros([5, 2])})",
		Fn:      op(func(a opCall) *graph.Node { return ops.Shape(a.b, a.array(0), a.dtype(1)) }),
	},
	{
		Name: "size", Params: "input, out_type=None, name=None",
		Doc:     "The number of elements.",
		Example: "size(zeros([2, 3]))",
		Fn:      op(func(a opCall) *graph.Node { return ops.Size(a.b, a.array(0), a.dtype(1)) }),
	},
	{
		Name: "rank", Params: "input, name=None", Fn: unaryOp(ops.Rank),
		Doc:     "The number of axes.",
		Example: "rank(zeros([2, 3]))",
	},
	{
		Name: "reshape", Params: "tensor, shape, name=None",
		Doc:     "The same elements in another shape. One size may be -1, for whatever fits.",
		Example: "reshape(arange(6), [-1, 3])",
		Fn:      op(func(a opCall) *graph.Node { return ops.Reshape(a.b, a.array(0), a.shape(1)) }),
	},
	{
		Name: "transpose", Params: "a, perm=None, conjugate=False, name=None", Fn: op(transpose),
		Doc:     "The axes in the order perm, or else reversed.",
		Example: "transpose([[1, 2], [3, 4]])",
	},
	{
		Name: "expand_dims", Params: "input, axis, name=None", Fn: binaryOp(ops.ExpandDims),
		Doc:     "The same elements with a new axis of size 1.",
		Example: "expand_dims([1, 2], -1)",
	},
	{
		Name: "squeeze", Params: "input, axis=None, name=None",
		Doc:     "The same elements without some or all of the axes of size 1.",
		Example: "squeeze([[1], [2]])",
		Fn:      op(func(a opCall) *graph.Node { return ops.Squeeze(a.b, a.array(0), arg[[]int](a, 1)...) }),
	},
	{
		Name: "concat", Params: "values, axis=0, name=None", Fn: op(concat),
		Doc:     "A list of values, joined along an axis that they have.",
		Example: "concat([[1, 2], [3]], 0)",
	},
	{
		Name: "stack", Params: "values, axis=0, name=None",
		Doc:     "A list of values of one shape, joined along a new axis.",
		Example: "stack([[1, 2], [3, 4]], axis=1)",
		Fn:      op(func(a opCall) *graph.Node { return ops.Stack(a.b, a.arrays(0), arg[int](a, 1)) }),
	},
	{
		Name: "unstack", Params: "value, num=None, axis=0, name=None",
		Doc:     "A list of the slices along an axis. num is needed if its size is not known.",
		Example: "unstack([[1, 2], [3, 4]], axis=1)",
		Fn: op(func(a opCall) []*graph.Node {
			return ops.Unstack(a.b, a.array(0), a.intOr(1, tensor.Unknown), arg[int](a, 2))
		}),
	},
	{
		Name:    "split",
		Params:  "value, num_or_size_splits, axis=0, num=None, name=None",
		Fn:      op(split),
		Doc:     "A list of parts along an axis: so many equal ones, or ones of the sizes listed.\nOne size may be -1, for the rest.",
		Example: "split(arange(5), [2, -1])",
	},
	{
		Name: "tile", Params: "input, multiples, name=None",
		Doc:     "The input, repeated along each axis as often as multiples says.",
		Example: "tile([[1, 2]], [2, 3])",
		Fn:      op(func(a opCall) *graph.Node { return ops.Tile(a.b, a.array(0), a.shape(1)) }),
	},
	{
		Name:    "repeat",
		Params:  "input, repeats, axis=None, name=None",
		Doc:     "Each slice along an axis, repeated in place: equally often, or as often as a list says.\nWithout an axis the input is flattened.",
		Example: "repeat([1, 2, 3], [2, 0, 1])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.Repeat(a.b, a.array(0), a.array(1), optionalArg[int](a, 2))
		}),
	},
	{
		Name: "roll", Params: "input, shift, axis, name=None",
		Doc:     "The elements moved along an axis, or along several. Those that leave one end come in at the other.",
		Example: "roll([1, 2, 3, 4], 1, 0)",
		Fn:      op(func(a opCall) *graph.Node { return ops.Roll(a.b, a.array(0), a.array(1), a.array(2)) }),
	},
	{
		Name: "pad", Params: `tensor, paddings, mode="CONSTANT", constant_values=0, name=None`,
		Doc:     `Adds [before, after] elements to each axis. The mode may also be "REFLECT" or "SYMMETRIC".`,
		Example: "pad([[1, 2]], [[1, 0], [0, 2]])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.Pad(a.b, a.array(0), a.array(1), arg[string](a, 2), a.array(3))
		}),
	},
	{
		Name: "reverse", Params: "tensor, axis, name=None", Fn: binaryOp(ops.Reverse),
		Doc:     "The elements in reverse along the axes listed.",
		Example: "reverse([[1, 2], [3, 4]], [1])",
	},
	{
		Name:    "gather",
		Params:  "params, indices, validate_indices=None, axis=None, batch_dims=0, name=None",
		Doc:     "The slices at indices along an axis. The first batch_dims axes of both correspond.\nIndices are always checked, and cannot be negative.",
		Example: "gather([[1, 2], [3, 4]], [1, 1, 0], axis=1)",
		Fn:      op(gather),
	},
	{
		Name:    "gather_nd",
		Params:  `params, indices, batch_dims=0, name=None, bad_indices_policy=""`,
		Doc:     "The elements or slices whose coordinates lie along the last axis of indices.\nWith bad_indices_policy=\"IGNORE\", coordinates out of range give zeros.",
		Example: "gather_nd([[1, 2], [3, 4]], [[0, 1], [1, 0]])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.GatherND(a.b, a.array(0), a.array(1), arg[int](a, 2),
				a.choice(4, "IGNORE", "ERROR", "DEFAULT", "") == 0)
		}),
	},
	{
		Name:    "tensor_scatter_nd_update",
		Params:  "tensor, indices, updates, name=None",
		Doc:     "A copy with updates in place of the elements or slices whose coordinates lie along the last axis of indices.",
		Example: "tensor_scatter_nd_update(zeros([2, 2]), [[0, 1]], [5.0])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.TensorScatterNDUpdate(a.b, a.array(0), a.array(1), a.array(2))
		}),
	},
	{
		Name: "boolean_mask", Params: "tensor, mask, axis=None, name=None",
		Doc:     "The slices where mask is true. t[mask] is the same.",
		Example: "boolean_mask([1, 2, 3], [True, False, True])",
		Fn:      op(func(a opCall) *graph.Node { return ops.BooleanMask(a.b, a.array(0), a.array(1), arg[int](a, 2)) }),
	},
	{
		Name: "broadcast_to", Params: "input, shape, name=None",
		Doc:     "The input, repeated to fill a shape.",
		Example: "broadcast_to([1, 2], [3, 2])",
		Fn:      op(func(a opCall) *graph.Node { return ops.BroadcastTo(a.b, a.array(0), a.shape(1)) }),
	},
})

func transpose(a opCall) *graph.Node {
	if a.flag(2) {
		return ops.ConjugateTranspose(a.b, a.array(0), a.array(1))
	}
	return ops.Transpose(a.b, a.array(0), a.array(1))
}

func concat(a opCall) *graph.Node {
	if lib.IsArray(a.Args[0]) {
		a.b.Check(a.ArgError(0, "a list").Hint("the parts go in one list: concat([a, b], axis)"))
	}
	return ops.Concat(a.b, a.arrays(0), a.array(1))
}

func split(a opCall) []*graph.Node {
	if t, isTensor := a.Args[1].(*tensor.Tensor); lib.IsHostNumber(a.Args[1]) || isTensor && t.Rank() == 0 {
		return ops.Split(a.b, a.array(0), arg[int](a, 1), a.array(2))
	}
	if n, isNode := a.Args[1].(*graph.Node); isNode && n.Shape() != nil && len(n.Shape()) == 0 {
		a.b.Check(a.ArgError(1, "a list of sizes, or a number of parts that is known before the run"))
	}
	return ops.SplitSizes(a.b, a.array(0), a.shape(1), a.intOr(3, tensor.Unknown), a.array(2))
}

func gather(a opCall) *graph.Node {
	if _, isInt := a.Args[2].(int); isInt { // TensorFlow would ignore it, and silently gather along axis 0
		a.b.Check(
			a.ArgError(2, "True, False or None").Hint("the third parameter is not the axis: write axis=%v", a.Args[2]),
		)
	}
	return ops.Gather(a.b, a.array(0), a.array(1), a.array(3), arg[int](a, 4))
}
