package ops

import (
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
)

var countingBuiltins = lib.PureGroup("reducing", []lib.Builtin{
	{
		Name:   "unique",
		Params: "x, out_idx=int32, name=None, *, return_counts=False",
		Doc: "The distinct values of a vector, .y, in the order they first occur; and the place of each element, .idx.\n" +
			"With return_counts it is NumPy's: the sorted values of any array, and how often each occurs.",
		Example: "values, places = unique([5, 7, 5])\nplaces",
		Fn:      op(unique),
	},
	{
		Name:    "bincount",
		Params:  "arr, weights=None, minlength=None, maxlength=None, dtype=int32, name=None, axis=None, binary_output=False",
		Fn:      op(bincount),
		Doc:     "How often each whole number from 0 occurs, or the sum of its weights. axis=-1 counts each row by itself.",
		Example: "bincount([1, 1, 3])",
	},
	{
		Name:    "unsorted_segment_sum",
		Params:  "data, segment_ids, num_segments, name=None",
		Doc:     "For each of num_segments ids, the sum of the slices of data that have it. A negative id drops its slice.",
		Example: "unsorted_segment_sum([1, 2, 3], [1, 0, 1], 2)",
		Fn: op(func(a opCall) *graph.Node {
			return ops.UnsortedSegmentSum(a.b, a.array(0), a.array(1), a.array(2))
		}),
	},
	{
		Name: "confusion_matrix", Params: "labels, predictions, num_classes=None, weights=None, dtype=int32, name=None",
		Doc:     "Counts with a row for each true class and a column for each predicted one.",
		Example: "confusion_matrix([0, 1, 1], [0, 1, 0])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.ConfusionMatrix(a.b, a.array(0), a.array(1), a.array(2), a.array(3), a.dtype(4))
		}),
	},
	{
		Name: "in_top_k", Params: "targets, predictions, k, name=None",
		Doc:     "For each row of scores, whether its target class is among the k best. Ties count as in.",
		Example: "in_top_k([0, 2], [[0.5, 0.3, 0.2], [0.5, 0.3, 0.2]], 2)",
		Fn:      op(func(a opCall) *graph.Node { return ops.InTopK(a.b, a.array(0), a.array(1), a.array(2)) }),
	},
})

func unique(a opCall) lib.Value {
	if a.flag(3) {
		return pair(ops.CountDistinct(a.b, a.array(0)))
	}
	found := pair(ops.Unique(a.b, a.array(0), a.dtype(1)))
	return &lib.Outputs{Op: "unique", Names: []string{"y", "idx"}, Items: found}
}

func bincount(a opCall) *graph.Node {
	axis := a.intOr(6, 0)
	if axis != 0 && axis != -1 {
		a.b.Check(a.ArgError(6, "None, 0 or -1"))
	}
	return ops.Bincount(a.b, a.array(0), ops.BincountOptions{
		Weights:   a.array(1),
		MinLength: a.array(2),
		MaxLength: a.array(3),
		DType:     a.dtype(4),
		ByRow:     axis == -1,
		Binary:    a.flag(7),
	})
}
