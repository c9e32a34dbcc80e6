package autodiff

import "math"

// slope is the rule of an elementwise function, given its derivative.
func slope(derivative partial) rule {
	return each(func(g *step) node { return g.mul(g.dy, g.conj(derivative(g))) })
}

// inverseSlope is [slope] given the reciprocal of the derivative.
func inverseSlope(reciprocal partial) rule {
	return each(func(g *step) node { return g.div(g.dy, g.conj(reciprocal(g))) })
}

// fromOutput is the rule of a function whose gradient kernel takes its output.
func fromOutput(kernel string) rule {
	return each(func(g *step) node { return g.op(kernel, g.y, g.dy) })
}

// outputKernel is the rule of such a kernel, which computes upstream * conj(f(y)), given the derivative of f.
func outputKernel(derivative partial) rule {
	return each(func(g *step) node { return g.mul(g.conj(g.dy), g.in[1], g.conj(derivative(g))) }, kernelByUpstream)
}

// fromConjugate is [fromOutput] for the kernels that leave it to the caller to conjugate y.
func fromConjugate(kernel string) rule {
	return each(func(g *step) node { return g.op(kernel, g.conj(g.y), g.dy) })
}

// conjugateKernel is [outputKernel] for those kernels.
func conjugateKernel(derivative partial) rule {
	return each(func(g *step) node { return g.mul(g.dy, g.conj(g.mul(g.in[1], derivative(g)))) }, kernelByUpstream)
}

func kernelByUpstream(g *step) node { return g.op(g.Type(), g.conj(g.x), g.dy) }

func (rules table) addUnary() {
	const erfScale = 2 / math.SqrtPi
	bell := func(g *step) node { return g.op("Exp", g.neg(g.square(g.x))) }
	circle := func(g *step) node { return g.op("Sqrt", g.minus(1, g.square(g.x))) }
	reciprocalKernel := outputKernel(func(g *step) node { return g.mul(g.x, -2) })
	rules.define(table{
		"Neg":     each(func(g *step) node { return g.neg(g.dy) }),
		"Abs":     slope(func(g *step) node { return g.op("Sign", g.x) }),
		"Sign":    each(signGradient),
		"Square":  slope(func(g *step) node { return g.mul(g.x, 2) }),
		"Exp":     slope(func(g *step) node { return g.y }),
		"Expm1":   slope(func(g *step) node { return g.op("Exp", g.x) }),
		"Log":     inverseSlope(func(g *step) node { return g.x }),
		"Log1p":   inverseSlope(func(g *step) node { return g.plus(g.x, 1) }),
		"Sin":     slope(func(g *step) node { return g.op("Cos", g.x) }),
		"Cos":     slope(func(g *step) node { return g.neg(g.op("Sin", g.x)) }),
		"Tan":     slope(func(g *step) node { return g.plus(g.square(g.y), 1) }),
		"Asin":    inverseSlope(circle),
		"Acos":    inverseSlope(func(g *step) node { return g.neg(circle(g)) }),
		"Atan":    inverseSlope(func(g *step) node { return g.plus(g.square(g.x), 1) }),
		"Sinh":    slope(func(g *step) node { return g.op("Cosh", g.x) }),
		"Cosh":    slope(func(g *step) node { return g.op("Sinh", g.x) }),
		"Asinh":   inverseSlope(func(g *step) node { return g.op("Cosh", g.y) }),
		"Acosh":   inverseSlope(func(g *step) node { return g.op("Sinh", g.y) }),
		"Atanh":   inverseSlope(func(g *step) node { return g.minus(1, g.square(g.x)) }),
		"Erf":     slope(func(g *step) node { return g.mul(bell(g), erfScale) }),
		"Erfc":    slope(func(g *step) node { return g.mul(bell(g), -erfScale) }),
		"Erfinv":  slope(func(g *step) node { return g.mul(g.op("Exp", g.square(g.y)), 1/erfScale) }),
		"Lgamma":  slope(func(g *step) node { return g.op("Digamma", g.x) }),
		"Digamma": slope(func(g *step) node { return g.op("Polygamma", 1, g.x) }),

		"Sqrt":       fromOutput("SqrtGrad"),
		"Rsqrt":      fromOutput("RsqrtGrad"),
		"Reciprocal": fromOutput("ReciprocalGrad"),
		"Inv":        fromOutput("ReciprocalGrad"),
		"Tanh":       fromConjugate("TanhGrad"),
		"Sigmoid":    fromConjugate("SigmoidGrad"),

		"SqrtGrad":       outputKernel(func(g *step) node { return g.div(-0.5, g.square(g.x)) }),
		"RsqrtGrad":      outputKernel(func(g *step) node { return g.mul(g.square(g.x), -1.5) }),
		"ReciprocalGrad": reciprocalKernel,
		"InvGrad":        reciprocalKernel,
		"TanhGrad":       conjugateKernel(func(g *step) node { return g.mul(g.x, -2) }),
		"SigmoidGrad":    conjugateKernel(func(g *step) node { return g.minus(1, g.mul(g.x, 2)) }),
	})
}

// signGradient is zero for real numbers. The sign of a complex one turns with it.
func signGradient(g *step) node {
	if !g.x.DType().IsComplex() {
		return g.zeros(g.x, g.x.DType())
	}
	across := g.minus(g.dy, g.mul(g.square(g.y), g.conj(g.dy)))
	return g.op("DivNoNan", across, g.mul(g.conj(g.y), g.x, 2))
}
