package autodiff

import "github.com/tfrepl/tfrepl/tensor"

func (rules table) addComplex() {
	rules.define(table{
		"Cast": each(func(g *step) node {
			if g.dy.DType().IsComplex() && !g.x.DType().IsComplex() {
				return g.cast(g.part("Real", g.dy), g.x.DType())
			}
			return g.cast(g.dy, g.x.DType())
		}),
		"Complex": broadcasting(func(g *step) node { return g.part("Real", g.dy) }, func(g *step) node {
			return g.part("Imag", g.dy)
		}),
		"Conj":       each(func(g *step) node { return g.conj(g.dy) }),
		"Real":       each(func(g *step) node { return g.cast(g.dy, g.x.DType()) }),
		"Imag":       each(imaginary),
		"ComplexAbs": each(func(g *step) node { return g.mul(g.cast(g.dy, g.x.DType()), g.op("Sign", g.x)) }),
		"Angle":      each(func(g *step) node { return g.div(imaginary(g), g.conj(g.x)) }),
	})
}

// part is the Real or Imag of z.
func (a algebra) part(opType string, z node) node {
	if z.DType() == tensor.Complex128 {
		return a.op(opType, z, attrs{"Tout": tensor.Float64})
	}
	return a.op(opType, z)
}

// imaginary is i times the output's gradient.
func imaginary(g *step) node { return g.op("Complex", 0, g.dy, attrs{"Tout": g.x.DType()}) }
