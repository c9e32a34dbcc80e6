package ops

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
)

var normalizingBuiltins = lib.PureGroup("networks", []lib.Builtin{
	{
		Name:    "moments",
		Params:  "x, axes, shift=None, keepdims=False, name=None",
		Doc:     "The mean and the variance along some axes. As in TensorFlow, shift changes nothing.",
		Example: "mean, variance = moments([[1.0, 2.0], [3.0, 6.0]], [0])\nvariance",
		Fn: op(
			func(a opCall) interp.Tuple { return pair(ops.Moments(a.b, a.array(0), a.nullable(1), a.flag(3))) },
		),
	},
	{
		Name:    "batch_normalization",
		Params:  "x, mean, variance, offset, scale, variance_epsilon, name=None",
		Doc:     "scale * (x - mean) / sqrt(variance + variance_epsilon) + offset. offset and scale may be None.",
		Example: "x = tensor([[1.0], [3.0]])\nmean, variance = moments(x, [0])\nbatch_normalization(x, mean, variance, None, None, 0.001)",
		Fn: op(func(a opCall) *graph.Node {
			return ops.BatchNormalization(a.b, a.array(0), a.array(1), a.array(2), a.nullable(3), a.nullable(4),
				a.array(5))
		}),
	},
	{
		Name: "l2_normalize", Params: "x, axis=None, epsilon=1e-12, name=None",
		Doc:     "x scaled to length 1 along some axes, or as one vector.",
		Example: "l2_normalize([[3.0, 4.0]], -1)",
		Fn:      op(func(a opCall) *graph.Node { return ops.L2Normalize(a.b, a.array(0), a.array(1), a.array(2)) }),
	},
	{
		Name: "clip_by_norm", Params: "t, clip_norm, axes=None, name=None",
		Doc:     "t scaled down to a length of at most clip_norm, along some axes or as one vector.",
		Example: "clip_by_norm([3.0, 4.0], 1)",
		Fn:      op(func(a opCall) *graph.Node { return ops.ClipByNorm(a.b, a.array(0), a.array(1), a.array(2)) }),
	},
	{
		Name:    "clip_by_global_norm",
		Params:  "t_list, clip_norm, use_norm=None, name=None",
		Fn:      op(clipByGlobalNorm),
		Doc:     "A list of values scaled alike, so that their length as one vector is at most clip_norm; and that length as it was.\nNone stays None.",
		Example: "clipped, length = clip_by_global_norm([[3.0], [4.0]], 1)\nclipped",
	},
})

func clipByGlobalNorm(a opCall) interp.Tuple {
	items := a.arrays(0)
	given := slices.DeleteFunc(slices.Clone(items), func(item any) bool { return item == nil })
	clipped, length := ops.ClipByGlobalNorm(a.b, given, a.array(1), a.array(2))
	for i, item := range items {
		if item != nil {
			items[i], clipped = clipped[0], clipped[1:]
		}
	}
	return interp.Tuple{interp.NewList(items...), a.result(length)}
}
