package ops

import (
	"cmp"
	"math"
	"math/big"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/libm"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
)

// Of host numbers alone, the functions in this file give what Python gives. As tensors those numbers
// would have 32 bits, and ceil(100000001 / 2) would be off by one.

type builtinFunc = func(lib.Call) (lib.Value, error)

// orOnHost calls onHost if the first count arguments are real host numbers, and else onArrays.
func orOnHost(count int, onArrays, onHost builtinFunc) builtinFunc {
	return func(c lib.Call) (lib.Value, error) {
		for _, arg := range c.Args[:count] {
			if _, isComplex := arg.(complex128); isComplex || !lib.IsHostNumber(arg) {
				return onArrays(c)
			}
		}
		return onHost(c)
	}
}

func floatArg(c lib.Call, i int) float64 {
	x, _ := interp.AsFloat(c.Args[i]) // orOnHost has seen that it is a number
	return x
}

// mathOp is a function that Python's math module has.
func mathOp(build func(*graph.Builder, any) *graph.Node, compute func(float64) float64) builtinFunc {
	return orOnHost(1, unaryOp(build), func(c lib.Call) (lib.Value, error) {
		return withinDomain(c, floatArg(c, 0), compute)
	})
}

// withinDomain refuses, as math does, a NaN made of a number and an infinity made of a finite one.
func withinDomain(c lib.Call, x float64, compute func(float64) float64) (float64, error) {
	y := compute(x)
	madeNaN := math.IsNaN(y) && !math.IsNaN(x)
	madeInfinity := math.IsInf(y, 0) && !math.IsInf(x, 0)
	if madeNaN || madeInfinity {
		return 0, interp.Errorf("%s of the host number %s is not a finite number", c.Name, interp.Repr(x)).
			Hint("%s(tensor(%s)) gives %s, as TensorFlow does", c.Name, interp.Repr(x), interp.Repr(y))
	}
	return y, nil
}

// wholeOp is floor or ceil, which give an int.
func wholeOp(build func(*graph.Builder, any) *graph.Node, compute func(float64) float64) builtinFunc {
	return orOnHost(1, unaryOp(build), func(c lib.Call) (lib.Value, error) {
		if x, isFloat := c.Args[0].(float64); isFloat {
			return c.Invoke(interp.ToInt, compute(x))
		}
		return c.Invoke(interp.ToInt, c.Args[0])
	})
}

// testOp is is_nan or its kin.
func testOp(build func(*graph.Builder, any) *graph.Node, holds func(float64) bool) builtinFunc {
	return orOnHost(1, unaryOp(build), func(c lib.Call) (lib.Value, error) { return holds(floatArg(c, 0)), nil })
}

func isInf(x float64) bool { return math.IsInf(x, 0) }

func isFinite(x float64) bool { return !isInf(x) && !math.IsNaN(x) }

func inverseRoot(x float64) float64 { return 1 / math.Sqrt(x) }

func hostAtan2(c lib.Call) (lib.Value, error) { return libm.Atan2(floatArg(c, 0), floatArg(c, 1)), nil }

func hostSquare(c lib.Call) (lib.Value, error) { return c.Binary(syntax.Star, c.Args[0], c.Args[0]) }

func hostAbs(c lib.Call) (lib.Value, error) {
	if x, isFloat := c.Args[0].(float64); isFloat {
		return math.Abs(x), nil
	}
	x, _ := interp.AsInt(c.Args[0])
	return c.Binary(syntax.Star, x, cmp.Compare(x, 0)) // which reports an overflow
}

func hostSign(c lib.Call) (lib.Value, error) {
	x := floatArg(c, 0)
	if _, isFloat := c.Args[0].(float64); !isFloat {
		return cmp.Compare(x, 0), nil
	}
	if x == 0 || math.IsNaN(x) {
		return x, nil
	}
	return math.Copysign(1, x), nil
}

// hostExtreme is maximum or minimum. Unlike Python's max, they give NaN if either number is one.
func hostExtreme(ofInts func(x, y int) int, ofFloats func(x, y float64) float64) builtinFunc {
	return func(c lib.Call) (lib.Value, error) {
		x, xIsInt := c.Args[0].(int)
		y, yIsInt := c.Args[1].(int)
		if xIsInt && yIsInt {
			return ofInts(x, y), nil
		}
		return ofFloats(floatArg(c, 0), floatArg(c, 1)), nil
	}
}

var (
	hostMaximum = hostExtreme(func(x, y int) int { return max(x, y) }, math.Max)
	hostMinimum = hostExtreme(func(x, y int) int { return min(x, y) }, math.Min)
)

// takePythonsArgument reads a number in the place of TensorFlow's name as the argument that Python's
// function has there, which is the keyword parameter after it.
func takePythonsArgument(c lib.Call, name int) {
	if lib.IsHostNumber(c.Args[name]) && c.Omitted(name+1) {
		c.Args[name], c.Args[name+1] = nil, c.Args[name]
	}
}

func logarithm(c lib.Call) (lib.Value, error) {
	const name, base = 1, 2
	takePythonsArgument(c, name)
	natural, err := mathOp(ops.Log, libm.Log)(c)
	if err != nil || c.Omitted(base) {
		return natural, err
	}
	var radix float64
	if err := c.UnpackArg(base, &radix); err != nil {
		return nil, err
	}
	if radix <= 0 || radix == 1 {
		return nil, c.ArgError(base, "a positive number other than 1")
	}
	return c.WithName(c.Binary(syntax.Slash, natural, libm.Log(radix)))
}

func power(c lib.Call) (lib.Value, error) {
	const name, mod = 2, 3
	takePythonsArgument(c, name)
	if !c.Omitted(mod) {
		return modularPower(c, c.Args[0], c.Args[1], c.Args[mod])
	}
	if lib.IsHostNumber(c.Args[0]) && lib.IsHostNumber(c.Args[1]) {
		return c.Binary(syntax.StarStar, c.Args[0], c.Args[1])
	}
	return binaryOp(ops.Pow)(c)
}

func modularPower(c lib.Call, operands ...lib.Value) (lib.Value, error) {
	var numbers []*big.Int
	for _, operand := range operands {
		n, isInt := operand.(int)
		if !isInt {
			return nil, interp.Errorf("pow with a modulus takes three ints, not %s", interp.Describe(operand))
		}
		numbers = append(numbers, big.NewInt(int64(n)))
	}
	base, exponent, modulus := numbers[0], numbers[1], numbers[2]
	if modulus.Sign() == 0 {
		return nil, interp.Errorf("pow: the modulus cannot be 0")
	}
	size := new(big.Int).Abs(modulus)
	result := new(big.Int).Exp(new(big.Int).Mod(base, size), exponent, size)
	if result == nil {
		return nil, interp.Errorf("pow: %v has no inverse modulo %v", base, modulus)
	}
	return c.Binary(syntax.Percent, int(result.Int64()), operands[2]) // for the sign of the modulus
}

func round(c lib.Call) (lib.Value, error) {
	const name, ndigits = 1, 2
	takePythonsArgument(c, name)
	var digits int
	if err := c.Unpack(nil, nil, &digits); err != nil {
		return nil, err
	}
	if !lib.IsHostNumber(c.Args[0]) {
		return op(func(a opCall) *graph.Node { return ops.RoundTo(a.b, a.array(0), digits) })(c)
	}
	rounded, err := interp.Round(c.Args[0], digits)
	if err != nil || !c.Omitted(ndigits) {
		return rounded, err
	}
	return c.Invoke(interp.ToInt, rounded)
}
