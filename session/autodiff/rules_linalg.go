package autodiff

import (
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

func (rules table) addLinalg() {
	rules.define(table{
		"MatMul":        matrixProduct,
		"BatchMatMul":   batchProduct,
		"BatchMatMulV2": batchProduct,
		"BatchMatMulV3": batchProduct,

		"MatrixInverse": each(func(g *step) node {
			adjoint := g.BoolAttr("adjoint")
			return g.neg(g.matmul(g.y, g.matmul(g.dy, g.y, adjoint, !adjoint), !adjoint, false))
		}),
		"MatrixDeterminant": each(func(g *step) node { return timesInverseAdjoint(g, g.mul(g.dy, g.conj(g.y))) }),
		"LogMatrixDeterminant": each(func(g *step) node {
			if g.x.DType().IsComplex() {
				g.refuse()
			}
			return timesInverseAdjoint(g, g.allDys()[1])
		}),
		"MatrixSolve":           solved,
		"MatrixTriangularSolve": solved,
		"Cholesky":              each(cholesky),

		"MatrixBandPart": each(func(g *step) node { return g.op("MatrixBandPart", g.dy, g.in[1], g.in[2]) }),
		"MatrixDiag":     each(func(g *step) node { return g.op("MatrixDiagPart", g.dy) }),
		"MatrixDiagPart": each(func(g *step) node { return g.op("MatrixSetDiag", g.zeros(g.x, g.x.DType()), g.dy) }),
		"MatrixDiagV3":   each(func(g *step) node { return diagonals(g, g.in[1]) }, nil, nil, nil, offDiagonals),
		"MatrixDiagPartV3": each(func(g *step) node {
			return withDiagonals(g, g.zeros(g.x, g.x.DType()), g.dy, g.in[1])
		}),
		"MatrixSetDiag": each(
			func(g *step) node { return g.op("MatrixSetDiag", g.dy, g.op("ZerosLike", g.in[1])) },
			func(g *step) node { return g.op("MatrixDiagPart", g.dy) },
		),
		"MatrixSetDiagV3": each(
			func(g *step) node { return withDiagonals(g, g.dy, g.op("ZerosLike", g.in[1]), g.in[2]) },
			func(g *step) node { return diagonals(g, g.in[2]) },
		),
	})
}

func diagonals(g *step, which node) node {
	return g.op("MatrixDiagPartV3", g.dy, which, 0, g.same("align"))
}

// offDiagonals is the gradient of the value that fills the rest of the matrix.
func offDiagonals(g *step) node {
	return g.sumAll(withDiagonals(g, g.dy, g.op("ZerosLike", g.x), g.in[1]))
}

func withDiagonals(g *step, matrix, values, which node) node {
	return g.op("MatrixSetDiagV3", matrix, values, which, g.same("align"))
}

// product multiplies two matrices, either of which may first be flipped.
type product func(x, y node, flipX, flipY bool) node

func (a algebra) matmul(x, y node, adjointX, adjointY bool) node {
	return a.op("BatchMatMulV2", x, y, attrs{"adj_x": adjointX, "adj_y": adjointY})
}

// factorGradient is that of x (factor 0) or y in a product.
func factorGradient(multiply product, factor int, x, y, d node, flipX, flipY bool) node {
	switch {
	case factor == 0 && flipX:
		return multiply(y, d, flipY, true)
	case factor == 0:
		return multiply(d, y, false, !flipY)
	case flipY:
		return multiply(d, x, true, flipX)
	}
	return multiply(x, d, !flipX, false)
}

func matrixProduct(g *step) []node {
	multiply := func(x, y node, flipX, flipY bool) node {
		return g.op("MatMul", x, y, attrs{"transpose_a": flipX, "transpose_b": flipY})
	}
	return g.perInput(func(i int) node {
		return factorGradient(multiply, i, g.conj(g.x), g.conj(g.in[1]), g.dy, g.BoolAttr("transpose_a"),
			g.BoolAttr("transpose_b"))
	})
}

func batchProduct(g *step) []node {
	adjointX, adjointY := g.BoolAttr("adj_x"), g.BoolAttr("adj_y")
	return g.perInput(func(i int) node {
		if i == 1 && len(g.in[1].Shape()) == 2 && !adjointX {
			// One product of all the rows, rather than one for each item of the batch and then a sum.
			rows := func(n node) node { return g.reshape(n, []any{g.op("Prod", g.head(g.shape(n), -1), 0), g.size(n, -1)}) }
			return factorGradient(g.matmul, i, rows(g.x), nil, rows(g.dy), false, adjointY)
		}
		return unbatch(g, i, factorGradient(g.matmul, i, g.x, g.in[1], g.dy, adjointX, adjointY))
	})
}

// unbatch is unbroadcast for one of two batches of matrices.
func unbatch(g *step, input int, d node) node {
	other := g.in[1-input].Shape()
	if other != nil {
		other = slices.Concat(other[:len(other)-2], tensor.Shape{1, 1})
	}
	return g.unbroadcast(d, g.in[input], other)
}

func timesInverseAdjoint(g *step, scale node) node {
	scale = g.op("ExpandDims", g.op("ExpandDims", scale, -1), -1)
	return g.mul(scale, g.op("MatrixInverse", g.x, attrs{"adjoint": true}))
}

func solved(g *step) []node {
	adjoint := g.BoolAttr("adjoint")
	byRight := g.op(g.Type(), g.x, g.dy, attrs{"adjoint": !adjoint, "lower": g.Attr("lower")})
	return g.perInput(func(i int) node {
		if i == 1 {
			return unbatch(g, i, byRight)
		}
		left, right := byRight, g.y
		if adjoint {
			left, right = right, left
		}
		d := g.neg(g.matmul(left, right, false, true))
		if lower, triangular := g.Attr("lower").(bool); triangular {
			d = g.triangle(d, lower)
		}
		return unbatch(g, i, d)
	})
}

func (a algebra) triangle(x node, lower bool) node {
	if lower {
		return a.op("MatrixBandPart", x, -1, 0)
	}
	return a.op("MatrixBandPart", x, 0, -1)
}

// cholesky takes its input to be symmetric, and so shares each gradient between the two triangles.
func cholesky(g *step) node {
	diagonal := func(x node) node { return g.op("MatrixBandPart", x, 0, 0) }
	middle := g.matmul(g.y, g.dy, true, false)
	middle = g.minus(g.triangle(middle, true), g.mul(diagonal(middle), 0.5))
	inverse := g.op("MatrixTriangularSolve", g.y, diagonal(g.filled(g.y, 1)))
	oneWay := g.matmul(inverse, g.matmul(middle, inverse, false, false), true, false)
	otherWay := g.matmul(inverse, g.matmul(middle, inverse, true, false), true, false)
	return g.mul(g.plus(oneWay, otherWay), 0.5)
}
