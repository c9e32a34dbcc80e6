package ops

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

var makingBuiltins = lib.PureGroup("making", []lib.Builtin{
	{
		Name: "zeros", Params: "shape, dtype=float32, name=None",
		Doc:     "Zeros in a shape.",
		Example: "zeros([2, 3])",
		Fn:      op(func(a opCall) *graph.Node { return ops.Zeros(a.b, a.shape(0), a.dtype(1)) }),
	},
	{
		Name: "ones", Params: "shape, dtype=float32, name=None",
		Doc:     "Ones in a shape.",
		Example: "ones([2, 3], int)",
		Fn:      op(func(a opCall) *graph.Node { return ops.Ones(a.b, a.shape(0), a.dtype(1)) }),
	},
	{
		Name: "zeros_like", Params: "input, dtype=None, name=None",
		Doc:     "Zeros with the shape and dtype of input.",
		Example: "zeros_like([[1, 2], [3, 4]])",
		Fn:      op(func(a opCall) *graph.Node { return ops.ZerosLike(a.b, a.array(0), a.dtype(1)) }),
	},
	{
		Name: "ones_like", Params: "input, dtype=None, name=None",
		Doc:     "Ones with the shape and dtype of input.",
		Example: "ones_like([1, 2], float)",
		Fn:      op(func(a opCall) *graph.Node { return ops.OnesLike(a.b, a.array(0), a.dtype(1)) }),
	},
	{
		Name: "fill", Params: "dims, value, name=None",
		Doc:     "One value, repeated in the shape dims.",
		Example: "fill([2, 3], 0.5)",
		Fn:      op(func(a opCall) *graph.Node { return ops.Fill(a.b, a.shape(0), a.array(1)) }),
	},
	{
		Name: "eye", Params: "num_rows, num_columns=None, batch_shape=None, dtype=float32, name=None",
		Doc:     "An identity matrix, or a batch of them.",
		Example: "eye(3)",
		Fn:      op(func(a opCall) *graph.Node { return ops.Eye(a.b, a.array(0), a.array(1), a.shape(2), a.dtype(3)) }),
	},
	{
		Name: "linspace", Params: "start, stop, num, name=None, axis=0",
		Doc:     "num evenly spaced values from start to stop, both included.\nInteger ends give float64, as / does.",
		Example: "linspace(0.0, 1.0, 5)",
		Fn: op(func(a opCall) *graph.Node {
			return ops.Linspace(a.b, a.array(0), a.array(1), a.array(2), arg[int](a, 4))
		}),
	},
	{
		Name:    "meshgrid",
		Params:  `*args, indexing="xy", name=None`,
		Doc:     "A list of grids, each of which repeats one of the vectors along the others' axes.\nThe first vector runs along a row, or with indexing=\"ij\" down a column.",
		Example: "x, y = meshgrid([1, 2, 3], [10, 20])\nx + y",
		Fn: op(
			func(a opCall) []*graph.Node { return ops.Meshgrid(a.b, a.arrays(0), a.choice(1, "xy", "ij") == 0) },
		),
	},
	{
		Name:    "one_hot",
		Params:  "indices, depth, on_value=None, off_value=None, axis=None, dtype=None, name=None",
		Doc:     "For each index, depth values that are 1 at that index and 0 elsewhere.\nAn index out of range gives 0 everywhere.",
		Example: "one_hot([0, 2], 3)",
		Fn: op(func(a opCall) *graph.Node {
			return ops.OneHot(a.b, a.array(0), a.array(1), ops.OneHotOptions{
				On: a.array(2), Off: a.array(3), Axis: optionalArg[int](a, 4), DType: a.dtype(5),
			})
		}),
	},
	{
		Name: "arange", Params: "start, limit=None, delta=1, dtype=None, name=None",
		Doc:     "Numbers from start up to limit, which is left out; arange(n) starts from 0. It is tf.range.",
		Example: "arange(0, 1, 0.25)",
		Fn: op(func(a opCall) *graph.Node {
			return ops.Range(a.b, a.array(0), a.array(1), a.array(2), a.dtype(3))
		}),
	},
})

var randomBuiltins = lib.PureGroup("random", []lib.Builtin{
	{
		Name: "random_normal", Params: "shape, mean=0.0, stddev=1.0, dtype=float32, seed=None, name=None",
		Doc:     "A node that draws from a normal distribution, anew in each run.",
		Example: "run(random_normal([2, 3], stddev=0.1))",
		Fn: statefulOp(func(a opCall) *graph.Node {
			return ops.RandomNormal(a.Ctx, a.b, a.shape(0), a.array(1), a.array(2), a.dtype(3), a.seed(4))
		}),
	},
	{
		Name:    "random_uniform",
		Params:  "shape, minval=0, maxval=None, dtype=float32, seed=None, name=None",
		Doc:     "A node that draws from minval up to maxval, which is left out, anew in each run.\nmaxval is 1 for floats, and must be given for integers.",
		Example: "run(random_uniform([5], 1, 7, int))",
		Fn: statefulOp(func(a opCall) *graph.Node {
			return ops.RandomUniform(a.Ctx, a.b, a.shape(0), a.array(1), a.array(2), a.dtype(3), a.seed(4))
		}),
	},
	{
		Name: "truncated_normal", Params: "shape, mean=0.0, stddev=1.0, dtype=float32, seed=None, name=None",
		Doc:     "Like random_normal, but no value is more than two standard deviations from the mean.",
		Example: "run(truncated_normal([2, 3], stddev=0.1))",
		Fn: statefulOp(func(a opCall) *graph.Node {
			return ops.TruncatedNormal(a.Ctx, a.b, a.shape(0), a.array(1), a.array(2), a.dtype(3), a.seed(4))
		}),
	},
	{
		Name: "random_shuffle", Params: "value, seed=None, name=None",
		Doc:     "A node that gives the rows in a random order, anew in each run.",
		Example: "run(random_shuffle(arange(5)))",
		Fn:      statefulOp(func(a opCall) *graph.Node { return ops.RandomShuffle(a.Ctx, a.b, a.array(0), a.seed(1)) }),
	},
	{
		Name: "random_categorical", Params: "logits, num_samples, dtype=None, seed=None, name=None",
		Doc:     "A node that draws num_samples class numbers for each row of scores, anew in each run.",
		Example: "run(random_categorical(log([[0.1, 0.9]]), 5))",
		Fn: statefulOp(func(a opCall) *graph.Node {
			return ops.RandomCategorical(a.Ctx, a.b, a.array(0), a.array(1), a.dtype(2), a.seed(3))
		}),
	},
	{
		Name:    "dropout",
		Params:  "x, rate, noise_shape=None, seed=None, name=None",
		Doc:     "A node that zeroes each element with probability rate, anew in each run, and scales up the rest.\nMake rate a placeholder with default=0 to drop only while training.",
		Example: "run(dropout(ones([2, 4]), 0.5))",
		Fn: statefulOp(func(a opCall) *graph.Node {
			return ops.Dropout(a.Ctx, a.b, a.array(0), a.array(1), a.noiseShape(2), a.seed(3))
		}),
	},
	{
		Name: "set_seed", Effect: lib.SideEffects, Params: "seed", Fn: setSeed,
		Doc:     "Makes the random nodes built from now on draw the same values each time the script is run.",
		Example: "set_seed(1)\nrun(random_uniform([3]))",
	},
})

func (a opCall) seed(i int) *int64 {
	if a.Omitted(i) {
		return nil
	}
	return new(int64(arg[int](a, i)))
}

// noiseShape reads None in a list of sizes as the size of that axis of the first argument.
func (a opCall) noiseShape(i int) any {
	sizes, isList := interp.Items(a.Args[i])
	if !isList {
		return a.array(i)
	}
	sizes = slices.Clone(sizes)
	for axis, size := range sizes {
		if size == nil {
			sizes[axis] = ops.Index(a.b, ops.Shape(a.b, a.array(0), tensor.Invalid), axis-len(sizes))
		}
	}
	return sizes
}

func setSeed(c lib.Call) (lib.Value, error) {
	var seed int
	if err := c.Unpack(&seed); err != nil {
		return nil, err
	}
	s, err := c.Session()
	if err == nil {
		s.SetSeed(int64(seed))
	}
	return nil, err
}
