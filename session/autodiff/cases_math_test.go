package autodiff

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
)

func init() {
	maps.Copy(cases, decompositionCases)
	unary := func(low, high float64, opTypes string) {
		for opType := range strings.FieldsSeq(opTypes) {
			cases[opType] = func(c *trial) node { return c.op(opType, c.between(low, high, c.dims(0, 3)...)) }
		}
	}
	unary(-2, 2, `Neg Abs Square Exp Expm1 Sin Cos Atan Sinh Cosh Asinh Erf Erfc Tanh Sigmoid
		Relu Elu Selu Softplus Softsign L2Loss Identity Snapshot`)
	unary(0.5, 3, "Log Log1p Sqrt Rsqrt Reciprocal Inv Lgamma Digamma")
	unary(-0.8, 0.8, "Tan Asin Acos Atanh Erfinv")
	unary(1.2, 3, "Acosh")
	unary(-3, 9, "Relu6")

	for opType := range strings.FieldsSeq(`Add AddV2 Sub Mul MulNoNan Div RealDiv DivNoNan FloorMod Pow
		SquaredDifference Atan2 Xlogy Xdivy Maximum Minimum`) {
		cases[opType] = func(c *trial) node {
			shape := c.dims(0, 4)
			return c.op(opType, c.positive(c.within(shape)...), c.positive(c.within(shape)...))
		}
	}
	for opType := range strings.FieldsSeq("Neg Sign Square Exp Log Sqrt Rsqrt Reciprocal Sin Tanh Sigmoid Conj") {
		cases["complex "+opType] = func(c *trial) node { return c.parts(c.op(opType, c.complex(c.dims(0, 2)...))) }
	}
	for opType := range strings.FieldsSeq("Mul RealDiv Pow MatMul BatchMatMulV2 MatrixSolve") {
		cases["complex "+opType] = func(c *trial) node { return c.parts(c.op(opType, c.complex(2, 2), c.complex(2, 2))) }
	}
	for _, opType := range []string{"ComplexAbs", "Angle"} {
		cases[opType] = func(c *trial) node { return c.part(opType, c.complex(c.dims(0, 2)...)) }
	}
	for opType := range strings.FieldsSeq("Sum Mean Max Min Prod EuclideanNorm") {
		cases[opType] = func(c *trial) node {
			shape := c.dims(0, 4)
			return c.op(opType, c.real(shape...), c.longs(c.someAxes(shape)), attrs{"keep_dims": c.coin()})
		}
		cases[opType+" of one axis"] = func(c *trial) node {
			shape := c.dims(1, 4)
			return c.op(opType, c.real(shape...), c.ints(c.axis(shape)))
		}
	}
	for _, opType := range []string{"Cumsum", "Cumprod"} {
		cases[opType] = func(c *trial) node {
			shape := c.dims(1, 3)
			return c.op(opType, c.positive(shape...), c.ints(c.axis(shape)),
				attrs{"exclusive": c.coin(), "reverse": c.coin()})
		}
	}
	maps.Copy(cases, mathCases)
	maps.Copy(cases, linearCases)
	for _, equation := range []string{
		"ab,bc->ac", "abc,cd->ad", "ab,ab->", "a,b->ba", "abc->ca", "aa->a", "aa->", "aab,bc->c", "a,a->a", ",ab->ba",
		"...ab,...bc->...ac", "...a,ab->...b", "a...b,b->...a", "ab...,...b->a...", "...ab->...a", "a...b,...c->c...",
	} {
		cases["Einsum "+equation] = func(c *trial) node { return einsumCase(c, equation) }
	}
}

func withZeros() *tensor.Tensor {
	return tensor.Of(tensor.Shape{3, 4}, []float64{1.5, 0, 2, -1, 0, 3, 0, 2, 2, -1, 0.5, 0})
}

var mathCases = map[string]func(*trial) node{
	"LeakyRelu":                         func(c *trial) node { return c.op("LeakyRelu", c.real(c.dims(0, 3)...), attrs{"alpha": c.Float64()}) },
	"Sign":                              func(c *trial) node { x := c.real(2, 3); return c.mul(x, c.op("Sign", x)) },
	"ReluGrad":                          func(c *trial) node { return c.op("ReluGrad", c.real(3), c.real(3)) },
	"Sum over every other of many axes": func(c *trial) node { return c.sum(c.real(2, 2, 2, 2, 2, 2, 2), []int{0, 2, 4, -1}, c.coin()) },
	"InvGrad":                           func(c *trial) node { return c.op("InvGrad", c.real(3), c.real(3)) },
	"Softmax":                           func(c *trial) node { return c.op("Softmax", c.real(append(c.dims(0, 3), 3)...)) },
	"LogSoftmax":                        func(c *trial) node { return c.op("LogSoftmax", c.real(append(c.dims(0, 3), 3)...)) },
	"AddN":                              func(c *trial) node { x := c.real(2, 3); return c.op("AddN", []node{x, c.real(2, 3), x}) },
	"a square":                          func(c *trial) node { x := c.real(2, 3); return c.mul(x, x) },
	"a polynomial":                      func(c *trial) node { return c.op("Pow", c.input(withZeros()), 2) },
	"Cast":                              func(c *trial) node { return c.single(c.real(2, 3)) },
	"Prod with zero":                    func(c *trial) node { return c.op("Prod", c.input(withZeros()), c.ints(-c.IntN(2))) },
	"Cumprod with zero": func(c *trial) node {
		c.orders = 1
		return c.op("Cumprod", c.input(withZeros()), c.ints(1), attrs{"exclusive": c.coin(), "reverse": c.coin()})
	},
	"SelectV2": func(c *trial) node {
		shape := c.dims(0, 3)
		return c.where(c.op("Greater", c.real(c.within(shape)...), 0), c.real(c.within(shape)...),
			c.real(c.within(shape)...))
	},
	"Select": func(c *trial) node {
		return c.op("Select", c.op("Greater", c.real([]int{4, 2}[:c.IntN(3)]...), 0), c.real(4, 2), c.real(4, 2))
	},
	"ClipByValue": func(c *trial) node {
		shape := pick(c, []int{}, []int{3, 4})
		return c.op("ClipByValue", c.real(3, 4), c.between(-1, 0, shape...), c.between(0, 1, shape...))
	},
	"SoftmaxCrossEntropyWithLogits": func(c *trial) node {
		return c.op("SoftmaxCrossEntropyWithLogits", c.real(3, 4), c.op("Softmax", c.real(3, 4)))
	},
	"SparseSoftmaxCrossEntropyWithLogits": func(c *trial) node {
		return c.op("SparseSoftmaxCrossEntropyWithLogits", c.real(3, 4), c.longs(c.indices(0, 4, 3)))
	},
}

// invertible is a batch of matrices far from singular.
func (c *trial) invertible(batch ...int) node {
	return c.plus(c.between(-1, 1, append(slices.Clip(batch), 3, 3)...),
		c.b.Const([][]float64{{4, 0, 0}, {0, -4, 0}, {0, 0, 4}}, 0))
}

func (c *trial) matrices(batch []int, rows, columns int, flipped bool) node {
	if flipped {
		rows, columns = columns, rows
	}
	return c.real(append(slices.Clip(batch), rows, columns)...)
}

func batchProductCase(opType string) func(*trial) node {
	return func(c *trial) node {
		flipX, flipY := c.coin(), c.coin()
		left := c.dims(0, 2)
		right := left
		if opType != "BatchMatMul" {
			left, right = c.within(left), pick(c, c.within(left), nil)
		}
		return c.op(opType, c.matrices(left, 2, 3, flipX), c.matrices(right, 3, 4, flipY),
			attrs{"adj_x": flipX, "adj_y": flipY, "Tout": map[string]any{"BatchMatMulV3": tensor.Float64}[opType]})
	}
}

var linearCases = map[string]func(*trial) node{
	"MatMul": func(c *trial) node {
		flipX, flipY := c.coin(), c.coin()
		return c.op("MatMul", c.matrices(nil, 2, 3, flipX), c.matrices(nil, 3, 4, flipY),
			attrs{"transpose_a": flipX, "transpose_b": flipY})
	},
	"BatchMatMul":   batchProductCase("BatchMatMul"),
	"BatchMatMulV2": batchProductCase("BatchMatMulV2"),
	"BatchMatMulV3": batchProductCase("BatchMatMulV3"),
	"MatrixInverse": func(c *trial) node {
		return c.op("MatrixInverse", c.invertible(c.dims(0, 2)...), attrs{"adjoint": c.coin()})
	},
	"MatrixDeterminant": func(c *trial) node { return c.op("MatrixDeterminant", c.invertible(c.dims(0, 2)...)) },
	"LogMatrixDeterminant": func(c *trial) node {
		return c.b.Apply("LogMatrixDeterminant", c.invertible(c.dims(0, 2)...)).Output(1)
	},
	"MatrixSolve": func(c *trial) node {
		batch := c.dims(0, 2)
		return c.op("MatrixSolve", c.invertible(batch...), c.matrices(batch, 3, 2, false), attrs{"adjoint": c.coin()})
	},
	"MatrixTriangularSolve": func(c *trial) node {
		batch := c.dims(0, 2)
		return c.op("MatrixTriangularSolve", c.invertible(c.within(batch)...), c.matrices(c.within(batch), 3, 2, false),
			attrs{"adjoint": c.coin(), "lower": c.coin()})
	},
	"Cholesky": func(c *trial) node {
		root := c.invertible(c.dims(0, 2)...)
		return c.op("Cholesky", c.matmul(root, root, false, true))
	},
	"Svd": func(c *trial) node {
		c.orders = 1
		return c.op("Svd", c.matrices(c.dims(0, 1), 2, 3, c.coin()), attrs{"compute_uv": false})
	},
	"MatrixBandPart": func(c *trial) node { return c.op("MatrixBandPart", c.real(2, 3, 4), c.IntN(3)-1, c.IntN(3)-1) },
	"MatrixDiag":     func(c *trial) node { return c.op("MatrixDiag", c.real(c.dims(1, 2)...)) },
	"MatrixDiagPart": func(c *trial) node { return c.op("MatrixDiagPart", c.real(c.dims(2, 3)...)) },
	"MatrixSetDiag":  func(c *trial) node { return c.op("MatrixSetDiag", c.real(2, 3, 4), c.real(2, 3)) },
	"MatrixDiagV3":   func(c *trial) node { return c.op("MatrixDiagV3", c.sized(2, 3), c.IntN(3)-1, -1, -1, 0) },
	"MatrixDiagPartV3": func(c *trial) node {
		return c.op("MatrixDiagPartV3",
			c.sized(2, 3, 4), []int{-1, c.IntN(2)}, 0, attrs{"align": pick(c, "LEFT_RIGHT", "RIGHT_LEFT")})
	},
	"MatrixSetDiagV3": func(c *trial) node { return c.op("MatrixSetDiagV3", c.real(2, 3, 4), c.real(2, 3), c.IntN(2)) },
}

func einsumCase(c *trial, equation string) node {
	left, _, _ := strings.Cut(equation, "->")
	batch := c.dims(0, 2)
	operands := lists.Map(strings.Split(left, ","), func(subscripts string) node {
		var shape []int
		for _, label := range strings.Replace(subscripts, ellipsis, ".", 1) {
			if label == '.' {
				shape = append(shape, c.within(batch)...)
			} else {
				shape = append(shape, 2+int(label-'a'))
			}
		}
		return c.real(shape...)
	})
	return c.op("Einsum", operands, attrs{"equation": equation})
}

// Squares hide the signs of the vectors, which are free.
var decompositionCases = map[string]func(*trial) node{
	"Svd with vectors": func(c *trial) node {
		op := c.b.Apply("Svd", c.spread(pick(c, 2, 3), pick(c, 2, 3)))
		return c.allSquared(op.Outputs()...)
	},
	"SelfAdjointEigV2":          func(c *trial) node { return c.allSquared(c.b.Apply("SelfAdjointEigV2", c.spread(3, 3)).Outputs()...) },
	"the padding of a diagonal": func(c *trial) node { return c.op("MatrixDiagV3", c.sized(2, 3), 1, -1, -1, c.real()) },
	"eigenvalues alone": func(c *trial) node {
		return c.op("SelfAdjointEigV2", c.spread(3, 3), attrs{"compute_v": false})
	},
	"Qr": func(c *trial) node {
		return c.allSquared(c.b.Apply("Qr", c.spread(pick(c, 2, 3), pick(c, 2, 3))).Outputs()...)
	},
	"a custom gradient": func(c *trial) node {
		x, unused := c.real(3), c.real(2)
		y := c.op("Exp", x)
		return WithGradient(c.b, []node{y, unused}, []node{unused, x}, func(dys []node) []node { return []node{dys[1], c.mul(dys[0], y)} })[0]
	},
}

// spread is a pair of matrices whose singular values lie well apart.
func (c *trial) spread(rows, columns int) node {
	diagonal := c.op("OneHot", axesBelow(rows), columns, c.b.Const(1, tensor.Float64), 0)
	return c.plus(c.real(2, rows, columns), c.mul(diagonal, []float64{18, 12, 6}[:columns]))
}

func (c *trial) allSquared(parts ...node) node {
	return c.op("ConcatV2", lists.Map(parts, func(part node) node { return c.reshape(c.square(part), []int{-1}) }), 0)
}
