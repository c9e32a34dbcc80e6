package ops

import (
	"math"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/libm"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
)

var elementwiseBuiltins = lib.PureGroup("elementwise", []lib.Builtin{
	{
		Name: "abs", Params: "x, name=None", Fn: orOnHost(1, unaryOp(ops.Abs), hostAbs),
		Doc:     "The magnitude of each element.",
		Example: "abs(tensor([-1, 2]))",
	},
	{
		Name: "sign", Params: "x, name=None", Fn: orOnHost(1, unaryOp(ops.Sign), hostSign),
		Doc:     "-1, 0 or 1, by the sign of each element.",
		Example: "sign([-2.5, 0, 3])",
	},
	{
		Name: "exp", Params: "x, name=None", Fn: mathOp(ops.Exp, libm.Exp),
		Doc:     "e to the power of each element.",
		Example: "exp([0.0, 1.0])",
	},
	{
		Name: "expm1", Params: "x, name=None", Fn: mathOp(ops.Expm1, libm.Expm1),
		Doc:     "exp(x) - 1, accurate for small x.",
		Example: "expm1(1e-10)",
	},
	{
		Name: "log", Params: "x, name=None, *, base=None", Fn: logarithm,
		Doc:     "The natural logarithm of each element. As in Python, log(x, 3) is that to base 3.",
		Example: "log([1.0, 10.0])",
	},
	{
		Name: "log2", Params: "x, name=None", Fn: mathOp(ops.Log2, libm.Log2),
		Doc:     "The logarithm to base 2 of each element.",
		Example: "log2([1.0, 8.0])",
	},
	{
		Name: "log10", Params: "x, name=None", Fn: mathOp(ops.Log10, libm.Log10),
		Doc:     "The logarithm to base 10 of each element.",
		Example: "log10([1.0, 1000.0])",
	},
	{
		Name: "log1p", Params: "x, name=None", Fn: mathOp(ops.Log1p, libm.Log1p),
		Doc:     "log(1 + x), accurate for small x.",
		Example: "log1p(1e-10)",
	},
	{
		Name: "sqrt", Params: "x, name=None", Fn: mathOp(ops.Sqrt, math.Sqrt),
		Doc:     "The square root of each element.",
		Example: "sqrt([4.0, 2.0])",
	},
	{
		Name: "rsqrt", Params: "x, name=None", Fn: mathOp(ops.Rsqrt, inverseRoot),
		Doc:     "1 / sqrt(x).",
		Example: "rsqrt([4.0, 16.0])",
	},
	{
		Name: "square", Params: "x, name=None", Fn: orOnHost(1, unaryOp(ops.Square), hostSquare),
		Doc:     "x * x.",
		Example: "square([1, 2, 3])",
	},
	{
		Name: "pow", Params: "x, y, name=None, *, mod=None", Fn: power,
		Doc:     "x ** y. As in Python, pow(2, 5, 7) of ints is the power modulo 7.",
		Example: "pow(tensor([2, 3]), 2)",
	},
	{
		Name: "sin", Params: "x, name=None", Fn: mathOp(ops.Sin, libm.Sin),
		Doc:     "The sine of each element, in radians.",
		Example: "sin([0, pi / 2])",
	},
	{
		Name: "cos", Params: "x, name=None", Fn: mathOp(ops.Cos, libm.Cos),
		Doc:     "The cosine of each element, in radians.",
		Example: "cos([0, pi])",
	},
	{
		Name: "tan", Params: "x, name=None", Fn: mathOp(ops.Tan, libm.Tan),
		Doc:     "The tangent of each element, in radians.",
		Example: "tan(pi / 4)",
	},
	{
		Name: "asin", Params: "x, name=None", Fn: mathOp(ops.Asin, libm.Asin),
		Doc:     "The inverse sine, from -pi/2 to pi/2.",
		Example: "asin([0.0, 1.0])",
	},
	{
		Name: "acos", Params: "x, name=None", Fn: mathOp(ops.Acos, libm.Acos),
		Doc:     "The inverse cosine, from 0 to pi.",
		Example: "acos([1.0, -1.0])",
	},
	{
		Name: "atan", Params: "x, name=None", Fn: mathOp(ops.Atan, libm.Atan),
		Doc:     "The inverse tangent, from -pi/2 to pi/2.",
		Example: "atan(1.0)",
	},
	{
		Name: "atan2", Params: "y, x, name=None", Fn: orOnHost(2, binaryOp(ops.Atan2), hostAtan2),
		Doc:     "The angle of the point (x, y), from -pi to pi.",
		Example: "atan2(1.0, -1.0)",
	},
	{
		Name: "sinh", Params: "x, name=None", Fn: mathOp(ops.Sinh, libm.Sinh),
		Doc:     "The hyperbolic sine of each element.",
		Example: "sinh([0.0, 1.0])",
	},
	{
		Name: "cosh", Params: "x, name=None", Fn: mathOp(ops.Cosh, libm.Cosh),
		Doc:     "The hyperbolic cosine of each element.",
		Example: "cosh([0.0, 1.0])",
	},
	{
		Name: "tanh", Params: "x, name=None", Fn: mathOp(ops.Tanh, libm.Tanh),
		Doc:     "The hyperbolic tangent of each element.",
		Example: "tanh([-1.0, 0.0, 1.0])",
	},
	{
		Name: "erf", Params: "x, name=None", Fn: mathOp(ops.Erf, libm.Erf),
		Doc:     "Gauss's error function of each element.",
		Example: "erf([0.0, 1.0])",
	},
	{
		Name: "floor", Params: "x, name=None", Fn: wholeOp(ops.Floor, math.Floor),
		Doc:     "Each element rounded down, in the same dtype. A host number gives an int.",
		Example: "floor([-1.5, 1.5])",
	},
	{
		Name: "ceil", Params: "x, name=None", Fn: wholeOp(ops.Ceil, math.Ceil),
		Doc:     "Each element rounded up, in the same dtype. A host number gives an int.",
		Example: "ceil([-1.5, 1.5])",
	},
	{
		Name:    "round",
		Params:  "x, name=None, *, ndigits=None",
		Fn:      round,
		Doc:     "The nearest whole number to each element, and the even one of two.\nAs in Python, round(x, 2) keeps two digits.",
		Example: "round(tensor([0.5, 1.5, 2.6]))",
	},
	{
		Name: "complex", Params: "real, imag, name=None", Fn: binaryOp(ops.Complex),
		Doc:     "Complex numbers from their two parts, which are both float32 or both float64.",
		Example: "complex([3.0, 0.0], [4.0, 1.0])",
	},
	{
		Name: "real", Params: "input, name=None", Fn: unaryOp(ops.Real),
		Doc:     "The real part of each element.",
		Example: "real(complex([3.0], [4.0]))",
	},
	{
		Name: "imag", Params: "input, name=None", Fn: unaryOp(ops.Imag),
		Doc:     "The imaginary part of each element, which is 0 for real numbers.",
		Example: "imag(complex([3.0], [4.0]))",
	},
	{
		Name: "maximum", Params: "x, y, name=None", Fn: orOnHost(2, binaryOp(ops.Maximum), hostMaximum),
		Doc:     "The larger of x and y, element by element.",
		Example: "maximum([1, 5], 3)",
	},
	{
		Name: "minimum", Params: "x, y, name=None", Fn: orOnHost(2, binaryOp(ops.Minimum), hostMinimum),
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
		Name: "is_nan", Params: "x, name=None", Fn: testOp(ops.IsNaN, math.IsNaN),
		Doc:     "True where an element is NaN.",
		Example: "is_nan([1.0, nan])",
	},
	{
		Name: "is_inf", Params: "x, name=None", Fn: testOp(ops.IsInf, isInf),
		Doc:     "True where an element is infinite.",
		Example: "is_inf([1.0, -inf])",
	},
	{
		Name: "is_finite", Params: "x, name=None", Fn: testOp(ops.IsFinite, isFinite),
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

func where(a opCall) *graph.Node {
	if a.Omitted(1) != a.Omitted(2) {
		a.b.Check(interp.Errorf("where takes both x and y, or neither"))
	}
	if a.Omitted(1) {
		return ops.NonZero(a.b, a.array(0))
	}
	return ops.Where(a.b, a.array(0), a.array(1), a.array(2))
}
