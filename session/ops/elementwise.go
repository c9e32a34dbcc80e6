package ops

import (
	"math"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Exp is e to the power x.
func Exp(b *graph.Builder, x any) *graph.Node { return b.Op("Exp", floats(b, x)) }

// Expm1 is exp(x) - 1, accurate near 0.
func Expm1(b *graph.Builder, x any) *graph.Node { return b.Op("Expm1", floats(b, x)) }

// Log is the natural logarithm.
func Log(b *graph.Builder, x any) *graph.Node { return b.Op("Log", floats(b, x)) }

// Log2 is the logarithm to base 2.
func Log2(b *graph.Builder, x any) *graph.Node { return logTo(b, "Log2", x, 2) }

// Log10 is the logarithm to base 10.
func Log10(b *graph.Builder, x any) *graph.Node { return logTo(b, "Log10", x, 10) }

// logTo is exact for the powers of base, which a quotient of logarithms alone can miss: floor(log2(x)) relies on that.
func logTo(b *graph.Builder, function string, x any, base float64) *graph.Node {
	n := needFloats(b, function, "x", x)
	wide := Cast(b, n, tensor.Float64)
	y := Div(b, Log(b, wide), math.Log(base))
	whole := Round(b, y)
	isPower := And(b, IsFinite(b, y), Equal(b, Pow(b, base, whole), wide))
	correction := StopGradient(b, Where(b, isPower, Sub(b, whole, y), 0))
	return Cast(b, Add(b, y, correction), n.DType())
}

// Log1p is log(1 + x), accurate near 0.
func Log1p(b *graph.Builder, x any) *graph.Node { return b.Op("Log1p", floats(b, x)) }

// Sqrt is the square root.
func Sqrt(b *graph.Builder, x any) *graph.Node { return b.Op("Sqrt", floats(b, x)) }

// Rsqrt is 1 / sqrt(x).
func Rsqrt(b *graph.Builder, x any) *graph.Node { return b.Op("Rsqrt", floats(b, x)) }

// Square is x * x.
func Square(b *graph.Builder, x any) *graph.Node { return b.Op("Square", x) }

// Sin is the sine.
func Sin(b *graph.Builder, x any) *graph.Node { return b.Op("Sin", floats(b, x)) }

// Cos is the cosine.
func Cos(b *graph.Builder, x any) *graph.Node { return b.Op("Cos", floats(b, x)) }

// Tan is the tangent.
func Tan(b *graph.Builder, x any) *graph.Node { return b.Op("Tan", floats(b, x)) }

// Asin is the inverse sine.
func Asin(b *graph.Builder, x any) *graph.Node { return b.Op("Asin", floats(b, x)) }

// Acos is the inverse cosine.
func Acos(b *graph.Builder, x any) *graph.Node { return b.Op("Acos", floats(b, x)) }

// Atan is the inverse tangent.
func Atan(b *graph.Builder, x any) *graph.Node { return b.Op("Atan", floats(b, x)) }

// Sinh is the hyperbolic sine.
func Sinh(b *graph.Builder, x any) *graph.Node { return b.Op("Sinh", floats(b, x)) }

// Cosh is the hyperbolic cosine.
func Cosh(b *graph.Builder, x any) *graph.Node { return b.Op("Cosh", floats(b, x)) }

// Tanh is the hyperbolic tangent.
func Tanh(b *graph.Builder, x any) *graph.Node { return b.Op("Tanh", floats(b, x)) }

// Erf is Gauss's error function.
func Erf(b *graph.Builder, x any) *graph.Node { return b.Op("Erf", floats(b, x)) }

// Floor is x rounded down.
func Floor(b *graph.Builder, x any) *graph.Node { return b.Op("Floor", floats(b, x)) }

// Ceil is x rounded up.
func Ceil(b *graph.Builder, x any) *graph.Node { return b.Op("Ceil", floats(b, x)) }

// IsNaN is true where x is NaN.
func IsNaN(b *graph.Builder, x any) *graph.Node { return b.Op("IsNan", floats(b, x)) }

// IsInf is true where x is infinite.
func IsInf(b *graph.Builder, x any) *graph.Node { return b.Op("IsInf", floats(b, x)) }

// IsFinite is true where x is neither NaN nor infinite.
func IsFinite(b *graph.Builder, x any) *graph.Node { return b.Op("IsFinite", floats(b, x)) }

// Identity is a new node with x's value.
func Identity(b *graph.Builder, x any) *graph.Node { return b.Op("Identity", x) }

// StopGradient is x, as a constant to gradients.
func StopGradient(b *graph.Builder, x any) *graph.Node { return b.Op("StopGradient", x) }

// Atan2 is the angle of the point (x, y), from -π to π.
func Atan2(b *graph.Builder, y, x any) *graph.Node { return b.Op("Atan2", y, x) }

// Maximum is the larger of x and y.
func Maximum(b *graph.Builder, x, y any) *graph.Node { return binary(b, "Maximum", x, y) }

// Minimum is the smaller of x and y.
func Minimum(b *graph.Builder, x, y any) *graph.Node { return binary(b, "Minimum", x, y) }

// Abs is the magnitude, which is real for a complex x.
func Abs(b *graph.Builder, x any) *graph.Node {
	n := node(b, x)
	if n.DType().IsComplex() {
		return b.Op("ComplexAbs", n, graph.Attrs{"Tout": realDType(n.DType())})
	}
	return b.Op("Abs", n)
}

func realDType(dtype tensor.DType) tensor.DType {
	if dtype == tensor.Complex64 {
		return tensor.Float32
	}
	return tensor.Float64
}

func conj(b *graph.Builder, x *graph.Node) *graph.Node {
	if x.DType().IsComplex() {
		return b.Op("Conj", x)
	}
	return x
}

// Complex joins two parts, which are both float32 or both float64.
func Complex(b *graph.Builder, realPart, imaginaryPart any) *graph.Node {
	if graph.DTypeOf([]any{realPart, imaginaryPart}) == tensor.Invalid {
		realPart = floats(b, realPart)
	}
	parts := alike(b, "Complex", realPart, imaginaryPart)
	needDType(b, "Complex", "real", parts[0], tensor.Float32, tensor.Float64)
	dtype := tensor.Complex64
	if parts[0].DType() == tensor.Float64 {
		dtype = tensor.Complex128
	}
	return b.Op("Complex", parts[0], parts[1], graph.Attrs{"Tout": dtype})
}

// Real is the real part.
func Real(b *graph.Builder, x any) *graph.Node {
	n := node(b, x)
	if !n.DType().IsComplex() {
		return n
	}
	return b.Op("Real", n, graph.Attrs{"Tout": realDType(n.DType())})
}

// Imag is the imaginary part, which is zero for real numbers.
func Imag(b *graph.Builder, x any) *graph.Node {
	n := node(b, x)
	if !n.DType().IsComplex() {
		return ZerosLike(b, n, tensor.Invalid)
	}
	return b.Op("Imag", n, graph.Attrs{"Tout": realDType(n.DType())})
}

// squaredMagnitude is real for a complex x too.
func squaredMagnitude(b *graph.Builder, x *graph.Node) *graph.Node {
	if x.DType().IsComplex() {
		return Real(b, Mul(b, conj(b, x), x))
	}
	return Square(b, x)
}

// Sign is -1, 0 or 1, or for a complex x its direction.
func Sign(b *graph.Builder, x any) *graph.Node {
	n := node(b, x)
	if n.DType().IsComplex() {
		return b.Op("DivNoNan", n, Cast(b, Abs(b, n), n.DType()))
	}
	return b.Op("Sign", n)
}

// Round is the nearest whole number, and the even one of two.
func Round(b *graph.Builder, x any) *graph.Node {
	n := node(b, x)
	if n.DType().IsInteger() {
		return n
	}
	return b.Op("Round", n)
}

// ClipByValue limits x to the range from low to high.
func ClipByValue(b *graph.Builder, x, low, high any) *graph.Node {
	n := Arithmetic(b, "ClipByValue", x, low, high)
	return sameShape(b, "ClipByValue", "a limit", Maximum(b, Minimum(b, n[0], n[2]), n[1]), n[0])
}

// sameShape gives result, and refuses it if broadcasting with some argument has made it larger than x.
func sameShape(b *graph.Builder, function, arg string, result, x *graph.Node) *graph.Node {
	if !result.Shape().Compatible(x.Shape()) {
		refuse(b, function, "%s would change the shape from %v to %v", arg, x.Shape(), result.Shape())
	}
	return result
}

// Where takes x where condition is true and y elsewhere. All three are broadcast.
func Where(b *graph.Builder, condition, x, y any) *graph.Node {
	return b.Op("SelectV2", condition, x, y)
}

// NonZero lists the indices of x's true or non-zero elements, one to a row. It is tf.where with one argument.
func NonZero(b *graph.Builder, x any) *graph.Node { return b.Op("Where", node(b, x)) }

// Cast converts x to dtype. A float loses its fraction to become an integer.
func Cast(b *graph.Builder, x any, dtype tensor.DType) *graph.Node {
	n := node(b, x)
	switch {
	case n.DType() == dtype:
		return n
	case n.DType() == tensor.String:
		refuse(b, "Cast", "strings cannot be cast; the op StringToNumber reads numbers from them")
	case dtype == tensor.String:
		refuse(b, "Cast", "nothing can be cast to string; the op AsString writes numbers as text")
	}
	return b.Op("Cast", n, graph.Attrs{"DstT": dtype})
}

// AddN adds operands of one shape.
func AddN(b *graph.Builder, inputs ...any) *graph.Node {
	if len(inputs) == 0 {
		refuse(b, "AddN", "there is nothing to add")
	}
	return b.Op("AddN", Arithmetic(b, "AddN", inputs...))
}

// RoundTo is [Round] to so many decimal digits. Only floats can be rounded to fewer than none.
func RoundTo(b *graph.Builder, x any, digits int) *graph.Node {
	n := node(b, x)
	if digits == 0 || digits > 0 && n.DType().IsInteger() {
		return Round(b, n)
	}
	wide, scale := Cast(b, needFloats(b, "Round", "x", n), tensor.Float64), math.Pow10(min(max(digits, -308), 308))
	scaled := Mul(b, wide, scale)
	return Cast(b, Where(b, IsFinite(b, scaled), Div(b, Round(b, scaled), scale), wide), n.DType())
}
