package interp

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/libm"
)

// intOperation applies an operator whose result is an int. It fails where the result would not be one.
func intOperation(op syntax.Kind, x, y int) (result int, ok bool) {
	switch op {
	case syntax.Plus:
		return addInts(x, y)
	case syntax.Minus:
		return subtractInts(x, y)
	case syntax.Star:
		return multiplyInts(x, y)
	case syntax.SlashSlash, syntax.Percent:
		if y == 0 {
			return 0, false
		}
		quotient, remainder := x/y, x%y
		if remainder != 0 && (remainder < 0) != (y < 0) {
			quotient, remainder = quotient-1, remainder+y
		}
		if op == syntax.Percent {
			return remainder, true
		}
		return quotient, x != math.MinInt || y != -1
	case syntax.StarStar:
		return raiseInt(x, y)
	case syntax.Amp:
		return x & y, true
	case syntax.Pipe:
		return x | y, true
	case syntax.Caret:
		return x ^ y, true
	case syntax.ShiftLeft:
		return x << uint(y), y >= 0 && x<<y>>y == x
	case syntax.ShiftRight:
		return x >> uint(y), y >= 0
	}
	return 0, false
}

// beyondInts takes over where intOperation fails.
// Like floatArithmetic, it gives None for an operator that the type lacks.
func beyondInts(op syntax.Kind, x, y int) (val, error) {
	switch {
	case op == syntax.At:
		return val{}, nil
	case y == 0:
		return val{}, divisionByZero()
	case op == syntax.Slash:
		return floatVal(divideInts(x, y)), nil
	case y < 0 && op == syntax.StarStar:
		return raiseFloat(float64(x), float64(y))
	case y < 0 && (op == syntax.ShiftLeft || op == syntax.ShiftRight):
		return val{}, Errorf("cannot shift by a negative count")
	}
	return val{}, Errorf("integer overflow: %d %v %d does not fit in 64 bits", x, op, y).
		Hint("a float goes further, with less precision")
}

func divisionByZero() error { return Errorf("division by zero") }

func addInts(x, y int) (int, bool) { return x + y, (x+y > x) == (y > 0) }

func subtractInts(x, y int) (int, bool) { return x - y, (x-y < x) == (y > 0) }

func multiplyInts(x, y int) (int, bool) {
	high, low := bits.Mul64(uint64(x), uint64(y))
	signedHigh := int(high) - x>>63&y - y>>63&x
	return int(low), signedHigh == int(low)>>63
}

func divideInts(x, y int) float64 {
	const exact = 1 << 53
	if x == 0 || max(x, y) <= exact && min(x, y) >= -exact {
		return float64(x) / float64(y)
	}
	quotient, _ := new(big.Rat).SetFrac(big.NewInt(int64(x)), big.NewInt(int64(y))).Float64()
	return quotient
}

func raiseInt(base, exponent int) (result int, ok bool) {
	for result, ok = 1, exponent >= 0; exponent > 0 && ok; {
		if exponent%2 == 1 {
			result, ok = multiplyInts(result, base)
		}
		exponent /= 2
		if exponent > 0 && ok {
			base, ok = multiplyInts(base, base)
		}
	}
	return result, ok
}

func floatArithmetic(op syntax.Kind, x, y float64) (val, error) {
	switch op {
	case syntax.Plus:
		return floatVal(x + y), nil
	case syntax.Minus:
		return floatVal(x - y), nil
	case syntax.Star:
		return floatVal(x * y), nil
	case syntax.StarStar:
		return raiseFloat(x, y)
	case syntax.Slash, syntax.SlashSlash, syntax.Percent:
	default:
		return val{}, nil
	}
	if y == 0 {
		return val{}, divisionByZero()
	}
	if op == syntax.Slash {
		return floatVal(x / y), nil
	}
	remainder := math.Mod(x, y)
	quotient := (x - remainder) / y
	if remainder == 0 {
		remainder = math.Copysign(0, y)
	} else if (remainder < 0) != (y < 0) {
		quotient, remainder = quotient-1, remainder+y
	}
	if op == syntax.Percent {
		return floatVal(remainder), nil
	}
	if quotient == 0 {
		return floatVal(math.Copysign(0, x/y)), nil
	}
	floor := math.Floor(quotient)
	if quotient-floor > 0.5 {
		floor++
	}
	return floatVal(floor), nil
}

func raiseFloat(x, y float64) (val, error) {
	result, finite := x*x, !math.IsInf(x, 0) && !math.IsInf(y, 0)
	if y != 2 {
		result = libm.Pow(x, y)
	}
	switch {
	case x == 0 && y < 0 && finite:
		return val{}, divisionByZero()
	case math.IsNaN(result) && !math.IsNaN(x) && !math.IsNaN(y):
		return val{}, Errorf("a negative number to a fractional power is not a real number")
	case math.IsInf(result, 0) && finite:
		return val{}, Errorf("float overflow: %s ** %s is too large", formatFloat(x), formatFloat(y))
	}
	return floatVal(result), nil
}
