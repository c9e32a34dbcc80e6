package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// method is one of NumPy's on an array, with NumPy's parameters and dtypes.
type method struct {
	name, params, doc string
	build             methodBody
}

type (
	methodBody func(a opCall, x *graph.Node) *graph.Node
	reducer    func(b *graph.Builder, x, axis any, keepDims bool) *graph.Node
)

const (
	totalParams   = "axis=None, dtype=None, *, keepdims=False"
	spreadParams  = "axis=None, dtype=None, *, ddof=0, keepdims=False"
	extremeParams = "axis=None, *, keepdims=False"
)

var methods = []method{
	{
		"sum",
		totalParams,
		"The sum along some axes or all. Integers and bools are added in 64 bits.",
		sum,
	},
	{
		"prod",
		totalParams,
		"The product along some axes or all. Integers and bools are multiplied in 64 bits.",
		total(ops.ReduceProd),
	},
	{"mean", totalParams, "The mean along some axes or all. That of integers or bools is float64.", mean},
	{"var", spreadParams, "The variance along some axes or all, dividing by n - ddof.", variance},
	{"std", spreadParams, "The standard deviation along some axes or all, dividing by n - ddof.", deviation},
	{"min", extremeParams, "The smallest element along some axes or all.", extreme(ops.ReduceMin, ops.ReduceAll)},
	{"max", extremeParams, "The largest element along some axes or all.", extreme(ops.ReduceMax, ops.ReduceAny)},
	{"any", extremeParams, "Whether any element is true or not zero, along some axes or all.", truth(ops.ReduceAny)},
	{"all", extremeParams, "Whether all elements are true or not zero, along some axes or all.", truth(ops.ReduceAll)},
	{
		"argmax",
		extremeParams,
		"The index of the first largest element along an axis, or in the flattened array.",
		place(ops.PlaceOfMax),
	},
	{
		"argmin",
		extremeParams,
		"The index of the first smallest element along an axis, or in the flattened array.",
		place(ops.PlaceOfMin),
	},
	{
		"argsort",
		"axis=-1",
		"The indices that sort an axis. Equal elements keep their order, and NaNs come last.",
		order,
	},
	{"cumsum", "axis=None, dtype=None", "Running sums along an axis, or of the flattened array.", runningSum},
	{"reshape", "*shape", "The same elements in another shape. One size may be -1, for whatever fits.", reshaped},
	{"transpose", "*axes", "The axes in the order given, or else reversed.", transposed},
	{"flatten", "", "The elements as one vector.", flattened},
	{"ravel", "", "The same as flatten.", flattened},
	{"copy", "", "The same values. A tensor never changes, so this is never needed.", copied},
	{"dot", "b", "The product of vectors or matrices, as by @.", dotted},
	{"squeeze", "axis=None", "The same elements without some or all of the axes of size 1.", squeezed},
	{"astype", "dtype", "The values in another dtype. A float loses its fraction to become an integer.", converted},
	{"clip", "min=None, max=None", "Each element, limited to a range.", clipped},
	{"round", "decimals=0", "Each element rounded to so many digits, and to the even one of two.", rounded},
}

func arrayAttrNames() []string {
	names := []string{"T", "at", "ndim", "size"}
	for _, m := range methods {
		names = append(names, m.name)
	}
	return names
}

// arrayAttr gives what tensors and nodes both have. A number that only a run tells is a node.
func arrayAttr(x lib.Value, shape tensor.Shape, name string) (lib.Value, error) {
	property := func(build func(*graph.Builder) *graph.Node) interp.Property {
		return func(c *interp.Call) (lib.Value, error) {
			return apply(lib.Call{Call: c}, func(a opCall) *graph.Node { return build(a.b) })
		}
	}
	switch {
	case name == "T":
		return property(func(b *graph.Builder) *graph.Node { return ops.Transpose(b, x, nil) }), nil
	case name == "at":
		return updater{x}, nil
	case name == "ndim" && shape != nil:
		return len(shape), nil
	case name == "ndim":
		return property(func(b *graph.Builder) *graph.Node { return ops.Rank(b, x) }), nil
	case name == "size" && shape.Known():
		return shape.Len(), nil
	case name == "size":
		return property(func(b *graph.Builder) *graph.Node { return ops.Size(b, x, tensor.Int32) }), nil
	}
	i := slices.IndexFunc(methods, func(m method) bool { return m.name == name })
	if i < 0 {
		return nil, interp.ErrNoAttr
	}
	return methods[i].on(x), nil
}

func (m method) on(x lib.Value) *interp.Builtin {
	fn := func(c lib.Call) (lib.Value, error) {
		return applyMethod(c, []lib.Value{x}, func(a opCall) *graph.Node {
			return m.build(a, a.b.Node(x, tensor.Invalid))
		})
	}
	return lib.Builtin{Name: m.name, Params: m.params, Doc: m.doc, Effect: lib.Pure, Fn: fn}.Function()
}

// applyMethod is [apply] with more arguments than the call has, which also decide whether the result is a node.
func applyMethod(c lib.Call, operands []lib.Value, build func(a opCall) *graph.Node) (lib.Value, error) {
	written := c.Args
	defer func() { c.Args = written }()
	c.Args = slices.Concat(written, operands)
	return apply(c, build)
}

// keepDims reads a method's last parameter, after which stands the array.
func (a opCall) keepDims() bool { return a.flag(len(a.Args) - 2) }

func isWhole(dtype tensor.DType) bool { return dtype.IsInteger() || dtype == tensor.Bool }

// totalDType is that of a sum, and fractionDType that of a mean.
func totalDType(dtype tensor.DType) tensor.DType {
	switch {
	case dtype.IsUnsigned():
		return tensor.Uint64
	case isWhole(dtype):
		return tensor.Int64
	}
	return dtype
}

func fractionDType(dtype tensor.DType) tensor.DType {
	if isWhole(dtype) {
		return tensor.Float64
	}
	return dtype
}

// accumulate applies add to x in the dtype asked for, or else in its usual one. Sums of 16-bit floats are made in float32.
func accumulate(
	a opCall,
	x *graph.Node,
	usual func(tensor.DType) tensor.DType,
	add func(x *graph.Node) *graph.Node,
) *graph.Node {
	dtype := cmp.Or(a.dtype(1), usual(x.DType()))
	x = ops.Cast(a.b, x, dtype)
	if dtype == tensor.Float16 || dtype == tensor.BFloat16 {
		return ops.Cast(a.b, add(ops.Cast(a.b, x, tensor.Float32)), dtype)
	}
	return add(x)
}

func total(reduce reducer) methodBody {
	return func(a opCall, x *graph.Node) *graph.Node {
		return accumulate(a, x, totalDType, func(x *graph.Node) *graph.Node {
			return reduce(a.b, x, a.array(0), a.keepDims())
		})
	}
}

func sum(a opCall, x *graph.Node) *graph.Node {
	if isCountedInFloats(a, x) {
		return ops.Cast(a.b, countInFloats(a, x), totalDType(x.DType()))
	}
	return total(ops.ReduceSum)(a, x)
}

// isCountedInFloats reports whether x is a large mask whose sums are all exact in float32.
// TensorFlow converts bools to that several times quicker than to anything else.
func isCountedInFloats(a opCall, x *graph.Node) bool {
	const least, most = 1 << 14, 1 << 24
	return x.DType() == tensor.Bool && a.Omitted(1) && least <= x.Shape().Len() && x.Shape().Len() <= most
}

func countInFloats(a opCall, x *graph.Node) *graph.Node {
	return ops.ReduceSum(a.b, ops.Cast(a.b, x, tensor.Float32), a.array(0), a.keepDims())
}

// reducedCount is how many elements of x went into each of y, in y's dtype.
func reducedCount(b *graph.Builder, x, y *graph.Node) *graph.Node {
	return ops.Cast(b, ops.Div(b, ops.Size(b, x, tensor.Int64), ops.Size(b, y, tensor.Int64)), y.DType())
}

func mean(a opCall, x *graph.Node) *graph.Node {
	if isCountedInFloats(a, x) {
		count := ops.Cast(a.b, countInFloats(a, x), fractionDType(x.DType()))
		return ops.Div(a.b, count, reducedCount(a.b, x, count))
	}
	return accumulate(a, x, fractionDType, func(x *graph.Node) *graph.Node {
		return ops.ReduceMean(a.b, x, a.array(0), a.keepDims())
	})
}

func variance(a opCall, x *graph.Node) *graph.Node {
	return accumulate(a, x, fractionDType, func(x *graph.Node) *graph.Node { return spread(a, x) })
}

func deviation(a opCall, x *graph.Node) *graph.Node {
	return accumulate(a, x, fractionDType, func(x *graph.Node) *graph.Node { return ops.Sqrt(a.b, spread(a, x)) })
}

func spread(a opCall, x *graph.Node) *graph.Node {
	b, ddof := a.b, arg[float64](a, 2)
	y := ops.ReduceVariance(b, x, a.array(0), a.keepDims())
	if ddof == 0 {
		return y
	}
	n := reducedCount(b, x, y)
	return ops.Mul(b, y, ops.Div(b, n, ops.Maximum(b, ops.Sub(b, n, ddof), 0)))
}

func truth(reduce reducer) methodBody {
	return func(a opCall, x *graph.Node) *graph.Node {
		return reduce(a.b, ops.Cast(a.b, x, tensor.Bool), a.array(0), a.keepDims())
	}
}

// extreme refuses an empty axis, for which TensorFlow gives the dtype's other end.
func extreme(ofNumbers, ofBools reducer) methodBody {
	return func(a opCall, x *graph.Node) *graph.Node {
		reduce := ofNumbers
		if x.DType() == tensor.Bool {
			reduce = ofBools
		}
		y := reduce(a.b, x, a.array(0), a.keepDims())
		if x.Shape().Len() > 0 {
			return y
		}
		hasSource := ops.LessEqual(a.b, ops.Size(a.b, y, tensor.Int64), ops.Size(a.b, x, tensor.Int64))
		return ops.Checked(a.b, y, hasSource, "an empty axis has no "+a.Name)
	}
}

func place(find func(b *graph.Builder, x *graph.Node, axis any) *graph.Node) methodBody {
	return func(a opCall, x *graph.Node) *graph.Node {
		values, axis := alongOneAxis(a, x)
		y := find(a.b, values, axis)
		switch {
		case !a.keepDims():
			return y
		case a.Omitted(0):
			return ops.Reshape(a.b, y, ops.OnesLike(a.b, ops.Shape(a.b, x, tensor.Int32), tensor.Invalid))
		}
		return ops.ExpandDims(a.b, y, axis)
	}
}

func order(a opCall, x *graph.Node) *graph.Node {
	axis := -1
	if a.Args[0] == nil {
		x = flattened(a, x)
	} else {
		axis = arg[int](a, 0)
	}
	if x.DType() == tensor.Bool {
		x = ops.Cast(a.b, x, tensor.Int32)
	}
	return ops.Cast(a.b, ops.ArgSort(a.b, x, axis, false), tensor.Int64)
}

// alongOneAxis flattens x unless an axis is given.
func alongOneAxis(a opCall, x *graph.Node) (values *graph.Node, axis any) {
	if a.Omitted(0) {
		return flattened(a, x), 0
	}
	return x, a.array(0)
}

func runningSum(a opCall, x *graph.Node) *graph.Node {
	x, axis := alongOneAxis(a, x)
	return accumulate(a, x, totalDType, func(x *graph.Node) *graph.Node {
		return ops.Cumsum(a.b, x, axis, false, false)
	})
}

// numbers reads integers that are given one by one, or in one list.
func (a opCall) numbers(i int) any {
	if given := a.Args[i].(interp.Tuple); len(given) == 1 {
		a.Args[i] = given[0]
	}
	return a.shape(i)
}

func reshaped(a opCall, x *graph.Node) *graph.Node { return ops.Reshape(a.b, x, a.numbers(0)) }

func transposed(a opCall, x *graph.Node) *graph.Node {
	if given := a.Args[0].(interp.Tuple); len(given) == 0 || len(given) == 1 && given[0] == nil {
		return ops.Transpose(a.b, x, nil)
	}
	return ops.Transpose(a.b, x, a.numbers(0))
}

func flattened(a opCall, x *graph.Node) *graph.Node { return ops.Reshape(a.b, x, -1) }

func copied(a opCall, x *graph.Node) *graph.Node { return ops.Identity(a.b, x) }

func dotted(a opCall, x *graph.Node) *graph.Node {
	pair := ops.Arithmetic(a.b, "dot", x, a.array(0))
	for _, n := range pair {
		if rank := len(n.Shape()); rank != 1 && rank != 2 { // NumPy's dot of others is not their @
			a.b.Check(
				interp.Errorf("dot takes vectors and matrices of known rank, not %v", n.Type()).
					Hint("write *, @ or einsum"),
			)
		}
	}
	return ops.MatMul(a.b, pair[0], pair[1])
}

func squeezed(a opCall, x *graph.Node) *graph.Node {
	axes := arg[[]int](a, 0)
	if len(axes) == 0 && !a.Omitted(0) {
		return x
	}
	return ops.Squeeze(a.b, x, axes...)
}

func converted(a opCall, x *graph.Node) *graph.Node { return ops.Cast(a.b, x, a.dtype(0)) }

func clipped(a opCall, x *graph.Node) *graph.Node {
	if slices.ContainsFunc(a.Args[:2], func(bound lib.Value) bool { _, isFloat := bound.(float64); return isFloat }) {
		x = ops.Cast(a.b, x, fractionDType(x.DType()))
	}
	if !a.Omitted(0) {
		x = ops.Maximum(a.b, x, a.array(0))
	}
	if !a.Omitted(1) {
		x = ops.Minimum(a.b, x, a.array(1))
	}
	return x
}

// rounded scales in x's own precision, as NumPy does, which decides near ties.
func rounded(a opCall, x *graph.Node) *graph.Node {
	b, digits := a.b, arg[int](a, 0)
	if digits == 0 || digits > 0 && x.DType().IsInteger() {
		return ops.Round(b, x)
	}
	there, back := ops.Mul, ops.Div
	if digits < 0 {
		there, back, digits = back, there, -digits
	}
	scale := math.Pow10(digits)
	return ops.Cast(b, back(b, ops.Round(b, there(b, ops.Cast(b, x, fractionDType(x.DType())), scale)), scale),
		x.DType())
}
