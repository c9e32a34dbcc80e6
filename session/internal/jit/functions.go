package jit

import "math"

// function is how one of TensorFlow's ops is computed.
type function struct {
	arity   int
	isExact bool // it gives the bits that TensorFlow's kernel does
	write   func(e *expression, x, y value) value
}

var functions = map[string]function{
	"Add":     {2, true, (*expression).add},
	"AddV2":   {2, true, (*expression).add},
	"BiasAdd": {2, true, (*expression).add},
	"Sub":     {2, true, (*expression).sub},
	"Mul":     {2, true, (*expression).mul},
	"RealDiv": {2, true, (*expression).div},
	"SquaredDifference": {2, true, func(e *expression, x, y value) value {
		difference := e.sub(x, y)
		return e.mul(difference, difference)
	}},
	"Square":  unary(true, func(e *expression, x value) value { return e.mul(x, x) }),
	"Neg":     unary(true, (*expression).neg),
	"Relu":    unary(true, (*expression).relu),
	"Relu6":   unary(true, func(e *expression, x value) value { return e.atMost(e.relu(x), 6) }),
	"Sigmoid": unary(false, (*expression).sigmoid),
	"Tanh":    unary(false, (*expression).tanh),
	"Erfc":    unary(false, (*expression).erfc),
}

func unary(isExact bool, write func(*expression, value) value) function {
	return function{1, isExact, func(e *expression, x, _ value) value { return write(e, x) }}
}

// Computes reports whether an op can be a step, and whether it then gives the bits that TensorFlow's kernel
// does. The others are as near to the true value as that, but round differently.
func Computes(op string) (found, exactly bool) {
	function, found := functions[op]
	return found, function.isExact
}

func (e *expression) add(x, y value) value { return e.apply(vaddps, x, y) }
func (e *expression) sub(x, y value) value { return e.apply(vsubps, x, y) }
func (e *expression) mul(x, y value) value { return e.apply(vmulps, x, y) }
func (e *expression) div(x, y value) value { return e.apply(vdivps, x, y) }

// mulAdd is x*y + z, rounded once.
func (e *expression) mulAdd(x, y, z value) value { return e.apply(vfmadd213ps, x, y, z) }

const signBit = 1 << 31

func (e *expression) neg(x value) value  { return e.apply(vxorps, x, e.bits(signBit)) }
func (e *expression) abs(x value) value  { return e.apply(vandps, x, e.bits(signBit-1)) }
func (e *expression) sign(x value) value { return e.apply(vandps, x, e.bits(signBit)) }

// atLeast and atMost keep a NaN, since their instructions give the second operand if either is one.
func (e *expression) atLeast(x value, least float32) value {
	return e.apply(vmaxps, e.number(least), x)
}
func (e *expression) atMost(x value, most float32) value { return e.apply(vminps, e.number(most), x) }

// relu adds 0, which takes the sign off a zero.
func (e *expression) relu(x value) value { return e.add(e.atLeast(x, 0), e.number(0)) }

// polynomial takes the coefficient of the highest power first.
func (e *expression) polynomial(x value, coefficients ...float32) value {
	sum := e.number(coefficients[0])
	for _, coefficient := range coefficients[1:] {
		sum = e.mulAdd(sum, x, e.number(coefficient))
	}
	return sum
}

// At these arguments the power of two in [expression.splitExp] has become zero and infinity.
const minExp, maxExp = -88, 88.8

// splitExp gives exp(x) as power * (1 + rest), for x from minExp to maxExp.
func (e *expression) splitExp(x value) (power, rest value) {
	const (
		fractionBits = 23
		rounder      = 3<<(fractionBits-1) + 127 // adding it leaves a whole number's biased exponent in the last bits
		ln2High      = 0.693359375               // short enough that its multiples are exact
	)
	rounded := e.mulAdd(x, e.number(math.Log2E), e.number(rounder))
	exponent := e.sub(rounded, e.number(rounder))
	x = e.mulAdd(exponent, e.number(-ln2High), x)
	x = e.mulAdd(exponent, e.number(ln2High-math.Ln2), x)
	taylor := e.polynomial(x, 1.0/5040, 1.0/720, 1.0/120, 1.0/24, 1.0/6, 1.0/2, 1)
	rest = e.mul(taylor, x)
	return e.apply(vpsllvd, rounded, e.bits(fractionBits)), rest
}

func (e *expression) exp(x value) value {
	power, rest := e.splitExp(e.atMost(e.atLeast(x, minExp), maxExp))
	return e.mul(power, e.add(rest, e.number(1)))
}

func (e *expression) sigmoid(x value) value {
	divisor := e.add(e.exp(e.neg(x)), e.number(1))
	return e.div(e.number(1), divisor)
}

// tanh is q / (q + 2) with q = exp(2|x|) - 1, which loses no digits near 0.
func (e *expression) tanh(x value) value {
	const saturated = 10
	size := e.atMost(e.abs(x), saturated)
	power, rest := e.splitExp(e.add(size, size))
	q := e.mulAdd(power, rest, e.sub(power, e.number(1)))
	return e.apply(vorps, e.div(q, e.add(q, e.number(2))), e.sign(x))
}

// erfc is exp(-z²) * t * p(t) for z = |x| and t = 1 / (z + 2), and 2 less that for a negative x.
// The polynomial p is a least-squares fit of the relative error, at Chebyshev's points for z from 0 to 10.
func (e *expression) erfc(x value) value {
	const vanished = 10
	z := e.atMost(e.abs(x), vanished)
	negativeSquare := e.mul(e.neg(z), z)
	tail := e.exp(negativeSquare)
	lost := e.mulAdd(z, z, negativeSquare) // in rounding the square, which exp would magnify
	tail = e.sub(tail, e.mul(tail, lost))
	t := e.add(z, e.number(2))
	t = e.div(e.number(1), t)
	p := e.polynomial(t,
		-30.775658, 74.0982, -63.594185, 18.46497, -1.0687686, 3.2857668, 1.9398351, 1.1298153, 0.5641647)
	tail = e.mul(tail, e.mul(t, p))
	sign := e.sign(x)
	tail = e.apply(vxorps, tail, sign)
	unit := e.apply(vorps, e.number(1), sign)
	return e.add(e.sub(e.number(1), unit), tail)
}
