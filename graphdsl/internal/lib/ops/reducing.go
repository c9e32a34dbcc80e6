package ops

import (
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
)

var reducingBuiltins = lib.PureGroup("reducing", []lib.Builtin{
	{
		Name: "reduce_sum", Params: "input_tensor, axis=None, keepdims=False, name=None", Fn: reduction(ops.ReduceSum),
		Doc:     "The sum along an axis, a list of axes, or all of them.\nWith keepdims those axes stay, with size 1.",
		Example: "reduce_sum([[1, 2], [3, 4]], axis=0)",
	},
	{
		Name: "reduce_mean", Params: "input_tensor, axis=None, keepdims=False, name=None",
		Doc:     "The mean along some axes or all. That of integers is an integer.",
		Example: "reduce_mean([[1.0, 2.0], [3.0, 5.0]])",
		Fn:      reduction(ops.ReduceMean),
	},
	{
		Name: "reduce_prod", Params: "input_tensor, axis=None, keepdims=False, name=None",
		Doc:     "The product along some axes or all.",
		Example: "reduce_prod([[1, 2], [3, 4]], axis=1)",
		Fn:      reduction(ops.ReduceProd),
	},
	{
		Name: "reduce_max", Params: "input_tensor, axis=None, keepdims=False, name=None", Fn: reduction(ops.ReduceMax),
		Doc:     "The largest element along some axes or all.",
		Example: "reduce_max([[1, 2], [3, 4]], axis=-1, keepdims=True)",
	},
	{
		Name: "reduce_min", Params: "input_tensor, axis=None, keepdims=False, name=None", Fn: reduction(ops.ReduceMin),
		Doc:     "The smallest element along some axes or all.",
		Example: "reduce_min([[1, 2], [3, 4]])",
	},
	{
		Name: "reduce_all", Params: "input_tensor, axis=None, keepdims=False, name=None", Fn: reduction(ops.ReduceAll),
		Doc:     "Whether all elements are true, along some axes or all.",
		Example: "reduce_all(tensor([1, 2]) > 0)",
	},
	{
		Name: "reduce_any", Params: "input_tensor, axis=None, keepdims=False, name=None", Fn: reduction(ops.ReduceAny),
		Doc:     "Whether any element is true, along some axes or all.",
		Example: "reduce_any(is_nan([1.0, nan]))",
	},
	{
		Name:    "allclose",
		Params:  "a, b, rtol=1e-5, atol=1e-8, name=None",
		Doc:     "Whether abs(a - b) <= atol + rtol * abs(b) everywhere, as in NumPy. In a test, assert_close says more.",
		Example: "allclose([1.0, 2.0], [1.0, 2.000001])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.AllClose(a.b, a.array(0), a.array(1), arg[float64](a, 2), arg[float64](a, 3))
		}),
	},
	{
		Name: "reduce_std", Params: "input_tensor, axis=None, keepdims=False, name=None", Fn: reduction(ops.ReduceStd),
		Doc:     "The standard deviation along some axes or all, dividing by n.",
		Example: "reduce_std([[1.0, 2.0], [3.0, 5.0]], axis=0)",
	},
	{
		Name: "reduce_variance", Params: "input_tensor, axis=None, keepdims=False, name=None",
		Doc:     "The variance along some axes or all, dividing by n.",
		Example: "reduce_variance([[1.0, 2.0], [3.0, 5.0]])",
		Fn:      reduction(ops.ReduceVariance),
	},
	{
		Name: "reduce_logsumexp", Params: "input_tensor, axis=None, keepdims=False, name=None",
		Doc:     "log(reduce_sum(exp(x))), without overflow.",
		Example: "reduce_logsumexp([1000.0, 1000.0])",
		Fn:      reduction(ops.ReduceLogSumExp),
	},
	{
		Name: "median", Params: "a, axis=None, *, keepdims=False, name=None",
		Doc:     "The middle element along some axes or all, or the mean of the middle two. It is NumPy's.",
		Example: "median([3.0, 1.0, 2.0, 10.0])",
		Fn:      op(func(a opCall) *graph.Node { return ops.Median(a.b, a.array(0), arg[[]int](a, 1), a.flag(2)) }),
	},
	{
		Name: "percentile", Params: "a, q, axis=None, *, keepdims=False, name=None",
		Doc:     "The value below which q percent of the elements lie, along some axes or all. It is NumPy's.",
		Example: "percentile([1.0, 2.0, 3.0, 4.0], [25, 75])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.Percentile(a.b, a.array(0), a.array(1), arg[[]int](a, 2), a.flag(3))
		}),
	},
	{
		Name: "argmax", Params: "input, axis=None, output_type=int64, name=None",
		Doc:     "The index of the first largest element along an axis, which is 0 unless given.",
		Example: "argmax([[1, 9], [7, 3]], axis=1)",
		Fn:      op(func(a opCall) *graph.Node { return ops.ArgMax(a.b, a.array(0), a.array(1), a.dtype(2)) }),
	},
	{
		Name: "argmin", Params: "input, axis=None, output_type=int64, name=None",
		Doc:     "The index of the first smallest element along an axis, which is 0 unless given.",
		Example: "argmin([3, 1, 2])",
		Fn:      op(func(a opCall) *graph.Node { return ops.ArgMin(a.b, a.array(0), a.array(1), a.dtype(2)) }),
	},
	{
		Name: "cumsum", Params: "x, axis=0, exclusive=False, reverse=False, name=None",
		Doc:     "Running sums along an axis. With exclusive, each leaves out its own element.",
		Example: "cumsum([1, 2, 3])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.Cumsum(a.b, a.array(0), a.array(1), a.flag(2), a.flag(3))
		}),
	},
	{
		Name: "cumprod", Params: "x, axis=0, exclusive=False, reverse=False, name=None",
		Doc:     "Running products along an axis. With exclusive, each leaves out its own element.",
		Example: "cumprod([1, 2, 3, 4], reverse=True)",
		Fn: op(func(a opCall) *graph.Node {
			return ops.Cumprod(a.b, a.array(0), a.array(1), a.flag(2), a.flag(3))
		}),
	},
	{
		Name:    "norm",
		Params:  `tensor, ord="euclidean", axis=None, keepdims=None, name=None`,
		Doc:     "The norm of the whole as one vector, of the vectors along an axis, or of the matrices in two.\nord is \"euclidean\", 1, 2 or inf; also any positive number for vectors, and \"fro\" for matrices.",
		Example: "norm([3.0, 4.0])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.Norm(a.b, a.array(0), a.normOrder(1), arg[[]int](a, 2), a.flag(3))
		}),
	},
	{
		Name: "top_k", Params: "input, k=1, sorted=True, index_type=int32, name=None", Fn: op(topK),
		Doc:     "The k largest elements along the last axis and their places, as a pair with .values and .indices.",
		Example: "values, indices = top_k([1, 9, 4, 7], 2)\nindices",
	},
	{
		Name: "sort", Params: `values, axis=-1, direction="ASCENDING", name=None`,
		Doc:     `The elements along an axis in order, which may be "DESCENDING". NaNs come last.`,
		Example: "sort([3, 1, 2])",
		Fn:      op(func(a opCall) *graph.Node { return ops.Sort(a.b, a.array(0), arg[int](a, 1), a.descending(2)) }),
	},
	{
		Name: "argsort", Params: `values, axis=-1, direction="ASCENDING", stable=False, name=None`,
		Doc:     "The indices that sort an axis. Equal elements always keep their order.",
		Example: `argsort([3, 1, 2], direction="DESCENDING")`,
		Fn: op(func(a opCall) *graph.Node {
			return ops.ArgSort(a.b, a.array(0), arg[int](a, 1), a.descending(2))
		}),
	},
})

func reduction(
	reduce func(b *graph.Builder, x, axis any, keepDims bool) *graph.Node,
) func(lib.Call) (lib.Value, error) {
	return op(func(a opCall) *graph.Node {
		return reduce(a.b, a.array(0), a.array(1), a.Args[2] != nil && a.flag(2))
	})
}

func (a opCall) normOrder(i int) float64 {
	if name, _ := a.Args[i].(string); name == "euclidean" || name == "fro" {
		return ops.Euclidean
	}
	order, ok := interp.AsFloat(a.Args[i])
	if !ok || order <= 0 {
		a.b.Check(a.ArgError(i, `"euclidean", "fro" or a positive number`))
	}
	return order
}

func (a opCall) descending(i int) bool { return a.choice(i, "ASCENDING", "DESCENDING") == 1 }

func topK(a opCall) *lib.Outputs {
	values, indices := ops.TopK(a.b, a.array(0), a.array(1), a.flag(2), a.dtype(3))
	return &lib.Outputs{Op: "top_k", Names: []string{"values", "indices"}, Items: interp.Tuple{values, indices}}
}
