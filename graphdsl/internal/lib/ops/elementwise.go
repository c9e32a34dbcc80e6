package ops

import (
	"cmp"
	"math"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
)

var elementwiseBuiltins = lib.PureGroup("elementwise", []lib.Builtin{
	{
		Name: "abs", Params: "x, name=None", Fn: absolute,
		Doc:     "The magnitude of each element. A host number gives a host number.",
		Example: "abs(tensor([-1, 2]))",
	},
	{
		Name: "sign", Params: "x, name=None", Fn: unaryOp(ops.Sign),
		Doc:     "-1, 0 or 1, by the sign of each element.",
		Example: "sign([-2.5, 0, 3])",
	},
	{
		Name: "exp", Params: "x, name=None", Fn: unaryOp(ops.Exp),
		Doc:     "e to the power of each element.",
		Example: "exp([0.0, 1.0])",
	},
	{
		Name: "expm1", Params: "x, name=None", Fn: unaryOp(ops.Expm1),
		Doc:     "exp(x) - 1, accurate for small x.",
		Example: "expm1(1e-10)",
	},
	{
		Name: "log", Params: "x, name=None", Fn: unaryOp(ops.Log),
		Doc:     "The natural logarithm of each element.",
		Example: "log([1.0, 10.0])",
	},
	{
		Name: "log1p", Params: "x, name=None", Fn: unaryOp(ops.Log1p),
		Doc:     "log(1 + x), accurate for small x.",
		Example: "log1p(1e-10)",
	},
	{
		Name: "sqrt", Params: "x, name=None", Fn: unaryOp(ops.Sqrt),
		Doc:     "The square root of each element.",
		Example: "sqrt([4.0, 2.0])",
	},
	{
		Name: "rsqrt", Params: "x, name=None", Fn: unaryOp(ops.Rsqrt),
		Doc:     "1 / sqrt(x).",
		Example: "rsqrt([4.0, 16.0])",
	},
	{
		Name: "square", Params: "x, name=None", Fn: unaryOp(ops.Square),
		Doc:     "x * x.",
		Example: "square([1, 2, 3])",
	},
	{
		Name: "pow", Params: "x, y, name=None", Fn: power,
		Doc:     "x ** y. Host numbers give a host number.",
		Example: "pow(tensor([2, 3]), 2)",
	},
	{
		Name: "sin", Params: "x, name=None", Fn: unaryOp(ops.Sin),
		Doc:     "The sine of each element, in radians.",
		Example: "sin([0, pi / 2])",
	},
	{
		Name: "cos", Params: "x, name=None", Fn: unaryOp(ops.Cos),
		Doc:     "The cosine of each element, in radians.",
		Example: "cos([0, pi])",
	},
	{
		Name: "tan", Params: "x, name=None", Fn: unaryOp(ops.Tan),
		Doc:     "The tangent of each element, in radians.",
		Example: "tan(pi / 4)",
	},
	{
		Name: "asin", Params: "x, name=None", Fn: unaryOp(ops.Asin),
		Doc:     "The inverse sine, from -pi/2 to pi/2.",
		Example: "asin([0.0, 1.0])",
	},
	{
		Name: "acos", Params: "x, name=None", Fn: unaryOp(ops.Acos),
		Doc:     "The inverse cosine, from 0 to pi.",
		Example: "acos([1.0, -1.0])",
	},
	{
		Name: "atan", Params: "x, name=None", Fn: unaryOp(ops.Atan),
		Doc:     "The inverse tangent, from -pi/2 to pi/2.",
		Example: "atan(1.0)",
	},
	{
		Name: "atan2", Params: "y, x, name=None", Fn: binaryOp(ops.Atan2),
		Doc:     "The angle of the point (x, y), from -pi to pi.",
		Example: "atan2(1.0, -1.0)",
	},
	{
		Name: "sinh", Params: "x, name=None", Fn: unaryOp(ops.Sinh),
		Doc:     "The hyperbolic sine of each element.",
		Example: "sinh([0.0, 1.0])",
	},
	{
		Name: "cosh", Params: "x, name=None", Fn: unaryOp(ops.Cosh),
		Doc:     "The hyperbolic cosine of each element.",
		Example: "cosh([0.0, 1.0])",
	},
	{
		Name: "tanh", Params: "x, name=None", Fn: unaryOp(ops.Tanh),
		Doc:     "The hyperbolic tangent of each element.",
		Example: "tanh([-1.0, 0.0, 1.0])",
	},
	{
		Name: "erf", Params: "x, name=None", Fn: unaryOp(ops.Erf),
		Doc:     "Gauss's error function of each element.",
		Example: "erf([0.0, 1.0])",
	},
	{
		Name: "floor", Params: "x, name=None", Fn: unaryOp(ops.Floor),
		Doc:     "Each element rounded down, in the same dtype.",
		Example: "floor([-1.5, 1.5])",
	},
	{
		Name: "ceil", Params: "x, name=None", Fn: unaryOp(ops.Ceil),
		Doc:     "Each element rounded up, in the same dtype.",
		Example: "ceil([-1.5, 1.5])",
	},
	{
		Name:    "round",
		Params:  "x, name=None, *, ndigits=None",
		Fn:      round,
		Doc:     "The nearest whole number to each element, and the even one of two.\nAs in Python, round(x, 2) keeps two digits, and a host number gives a host number.",
		Example: "round(tensor([0.5, 1.5, 2.6]))",
	},
	{
		Name: "maximum", Params: "x, y, name=None", Fn: binaryOp(ops.Maximum),
		Doc:     "The larger of x and y, element by element.",
		Example: "maximum([1, 5], 3)",
	},
	{
		Name: "minimum", Params: "x, y, name=None", Fn: binaryOp(ops.Minimum),
		Doc:     "The smaller of x and y, element by element.",
		Example: "minimum([1, 5], 3)",
	},
	{
		Name: "clip_by_value", Params: "t, clip_value_min, clip_value_max, name=None",
		Doc:     "Each element, limited to a range.",
		Example: "clip_by_value([-2.0, 0.5, 2.0], 0, 1)",
		Fn:      op(func(a opCall) *graph.Node { return ops.ClipByValue(a.b, a.array(0), a.array(1), a.array(2)) }),
	},
	{
		Name: "where", Params: "condition, x=None, y=None, name=None", Fn: op(where),
		Doc:     "x where condition is true and y elsewhere. Without them, the indices where it is true, one to a row.",
		Example: "t = tensor([-1, 2, -3])\nwhere(t > 0, t, 0)",
	},
	{
		Name: "is_nan", Params: "x, name=None", Fn: unaryOp(ops.IsNaN),
		Doc:     "True where an element is NaN.",
		Example: "is_nan([1.0, nan])",
	},
	{
		Name: "is_inf", Params: "x, name=None", Fn: unaryOp(ops.IsInf),
		Doc:     "True where an element is infinite.",
		Example: "is_inf([1.0, -inf])",
	},
	{
		Name: "is_finite", Params: "x, name=None", Fn: unaryOp(ops.IsFinite),
		Doc:     "True where an element is neither NaN nor infinite.",
		Example: "is_finite([1.0, nan, inf])",
	},
	{
		Name: "cast", Params: "x, dtype, name=None",
		Doc:     "x in another dtype. A float loses its fraction to become an integer.",
		Example: "cast([1.7, -1.7], int)",
		Fn:      op(func(a opCall) *graph.Node { return ops.Cast(a.b, a.array(0), a.dtype(1)) }),
	},
	{
		Name: "add_n", Params: "inputs, name=None",
		Doc:     "The sum of a list of values that have one shape.",
		Example: "add_n([[1, 2], [3, 4], [5, 6]])",
		Fn:      op(func(a opCall) *graph.Node { return ops.AddN(a.b, a.arrays(0)...) }),
	},
	{
		Name: "identity", Params: "input, name=None", Fn: unaryOp(ops.Identity),
		Doc:     "The same value, as a new node.",
		Example: "y = identity(const 2, name=\"out\")\nrun(\"out\")",
	},
	{
		Name: "stop_gradient", Params: "input, name=None", Fn: unaryOp(ops.StopGradient),
		Doc:     "The same value, which gradients treat as a constant.",
		Example: "x = const 3.0\nrun(x * stop_gradient(x))",
	},
})

func absolute(c lib.Call) (lib.Value, error) {
	switch x := c.Args[0].(type) {
	case float64:
		return math.Abs(x), nil
	case int:
		return c.Binary(syntax.Star, x, cmp.Compare(x, 0)) // which reports an overflow
	}
	return unaryOp(ops.Abs)(c)
}

func power(c lib.Call) (lib.Value, error) {
	if lib.IsHostNumber(c.Args[0]) && lib.IsHostNumber(c.Args[1]) {
		return c.Binary(syntax.StarStar, c.Args[0], c.Args[1])
	}
	return binaryOp(ops.Pow)(c)
}

func round(c lib.Call) (lib.Value, error) {
	const name, ndigits = 1, 2
	if _, isCount := c.Args[name].(int); isCount && c.Omitted(ndigits) { // Python's second parameter, not TensorFlow's
		c.Args[name], c.Args[ndigits] = nil, c.Args[name]
	}
	var digits int
	if err := c.Unpack(nil, nil, &digits); err != nil {
		return nil, err
	}
	if lib.IsHostNumber(c.Args[0]) {
		rounded, err := interp.Round(c.Args[0], digits)
		if err != nil || !c.Omitted(ndigits) {
			return rounded, err
		}
		return c.Invoke(interp.ToInt, rounded)
	}
	return op(func(a opCall) *graph.Node { return ops.RoundTo(a.b, a.array(0), digits) })(c)
}

func where(a opCall) *graph.Node {
	if a.Omitted(1) != a.Omitted(2) {
		a.b.Check(interp.Errorf("where takes both x and y, or neither"))
	} else if a.Omitted(1) {
		return ops.NonZero(a.b, a.array(0))
	}
	return ops.Where(a.b, a.array(0), a.array(1), a.array(2))
}
