package autodiff

func (rules table) addBinary() {
	add := broadcasting(unchanged, unchanged)
	negated := func(g *step) node { return g.neg(g.dy) }
	rules.define(table{
		"Add":   add,
		"AddV2": add,
		"AddN":  func(g *step) []node { return g.perInput(func(int) node { return g.dy }) },
		"Sub":   broadcasting(unchanged, negated),
		"Mul": broadcasting(func(g *step) node { return g.mul(g.dy, g.conj(g.in[1])) }, func(g *step) node {
			return g.mul(g.dy, g.conj(g.x))
		}),
		"MulNoNan": broadcasting(
			func(g *step) node { return g.op("MulNoNan", g.dy, g.conj(g.in[1])) },
			func(g *step) node { return g.op("MulNoNan", g.conj(g.x), g.dy) },
		),
		"Div":      quotient("RealDiv"),
		"RealDiv":  quotient("RealDiv"),
		"DivNoNan": quotient("DivNoNan"),
		"FloorMod": broadcasting(unchanged, func(g *step) node {
			return g.mul(negated(g), g.op("FloorDiv", g.x, g.in[1]))
		}),
		"Pow": broadcasting(powerByBase, powerByExponent),
		"SquaredDifference": broadcasting(
			func(g *step) node { return g.mul(g.minus(g.x, g.in[1]), g.mul(g.dy, 2)) },
			func(g *step) node { return g.mul(g.minus(g.x, g.in[1]), g.mul(g.dy, -2)) },
		),
		"Atan2": broadcasting(
			func(g *step) node { return g.div(g.mul(g.dy, g.in[1]), squaredRadius(g)) },
			func(g *step) node { return g.div(g.mul(negated(g), g.x), squaredRadius(g)) },
		),
		"Xlogy": broadcasting(
			func(g *step) node { return g.op("Xlogy", whereNonZero(g), g.conj(g.in[1])) },
			func(g *step) node { return g.mul(g.dy, g.conj(g.op("Xdivy", g.x, g.in[1]))) },
		),
		"Xdivy": broadcasting(
			func(g *step) node { return g.op("Xdivy", whereNonZero(g), g.conj(g.in[1])) },
			func(g *step) node { return g.mul(negated(g), g.conj(g.op("Xdivy", g.y, g.in[1]))) },
		),
		"Polygamma": broadcasting(nil, func(g *step) node {
			return g.mul(g.dy, g.op("Polygamma", g.plus(g.x, 1), g.in[1]))
		}),

		"Maximum": extreme("GreaterEqual"),
		"Minimum": extreme("LessEqual"),
		"SelectV2": broadcasting(nil,
			func(g *step) node { return g.where(g.x, g.dy, 0) },
			func(g *step) node { return g.where(g.x, 0, g.dy) },
		),
		"Select": each(nil,
			func(g *step) node { return g.op("Select", g.x, g.dy, g.op("ZerosLike", g.dy)) },
			func(g *step) node { return g.op("Select", g.x, g.op("ZerosLike", g.dy), g.dy) },
		),
		"ClipByValue": broadcasting(
			func(g *step) node { return g.where(g.op("Equal", g.x, g.y), g.dy, 0) },
			func(g *step) node { return g.where(g.op("Less", g.x, g.in[1]), g.dy, 0) },
			func(g *step) node { return g.where(g.op("Greater", g.x, g.in[2]), g.dy, 0) },
		),
	})
}

func quotient(divide string) rule {
	return broadcasting(func(g *step) node { return g.op(divide, g.dy, g.conj(g.in[1])) }, func(g *step) node {
		return g.mul(g.neg(g.dy), g.conj(g.op(divide, g.y, g.in[1])))
	})
}

// extreme gives a tie to the first operand.
func extreme(firstWins string) rule {
	return broadcasting(
		func(g *step) node { return g.where(g.op(firstWins, g.x, g.in[1]), g.dy, 0) },
		func(g *step) node { return g.where(g.op(firstWins, g.x, g.in[1]), 0, g.dy) },
	)
}

// powerByBase gives 0 for an exponent of 0 even at a base of 0, so that a polynomial's higher derivatives are finite.
func powerByBase(g *step) node {
	exponent := g.in[1]
	return g.mul(g.dy, g.conj(g.op("MulNoNan", g.op("Pow", g.x, g.minus(exponent, 1)), exponent)))
}

// powerByExponent gives 0 where the base has no logarithm.
func powerByExponent(g *step) node {
	hasLog := "Greater"
	if g.x.DType().IsComplex() {
		hasLog = "NotEqual"
	}
	return g.mul(g.dy, g.conj(g.mul(g.y, g.op("Log", g.where(g.op(hasLog, g.x, 0), g.x, 1)))))
}

func squaredRadius(g *step) node { return g.plus(g.square(g.x), g.square(g.in[1])) }

func whereNonZero(g *step) node { return g.where(g.op("NotEqual", g.x, 0), g.dy, 0) }
