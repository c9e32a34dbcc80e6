package autodiff

import (
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

func (rules table) addDecomposition() {
	rules.define(table{"Svd": each(svd), "SelfAdjointEigV2": each(eigh), "Qr": each(qr)})
}

func (a algebra) transposed(x node) node { return a.einsum("...ij", "...ji", x) }

// timesColumns is x @ diag(scales).
func (a algebra) timesColumns(x, scales node) node { return a.mul(x, a.op("ExpandDims", scales, -2)) }

// overGaps divides element i, j of x by values[j] - values[i], and gives 0 where the two are equal.
func (a algebra) overGaps(x, values node) node {
	return a.op("DivNoNan", x, a.minus(a.op("ExpandDims", values, -2), a.op("ExpandDims", values, -1)))
}

func isSquare(x node) bool {
	shape := x.Shape()
	return len(shape) >= 2 && shape[len(shape)-1] != tensor.Unknown && shape[len(shape)-1] == shape[len(shape)-2]
}

// needUniqueVectors refuses factors that are not fixed by the matrix: complex ones, and those that only fill out a basis.
func needUniqueVectors(g *step) {
	if g.x.DType().IsComplex() || g.BoolAttr("full_matrices") && !isSquare(g.x) {
		g.refuse()
	}
}

func svd(g *step) node {
	thin := g.Op
	if !g.BoolAttr("compute_uv") || g.BoolAttr("full_matrices") && !isSquare(g.x) {
		thin = g.b.Apply("Svd", g.x)
	}
	s, u, v := thin.Output(0), thin.Output(1), thin.Output(2)
	// turned gives the part that one side's vectors add, as a factor of the other side's.
	turned := func(vectors, d node) node {
		needUniqueVectors(g)
		along := g.matmul(vectors, d, true, false)
		factor := g.matmul(vectors, g.timesColumns(g.overGaps(g.minus(along, g.transposed(along)), g.square(s)), s),
			false, false)
		if isSquare(vectors) {
			return factor
		}
		across := g.minus(d, g.matmul(vectors, along, false, false))
		return g.plus(factor, g.op("DivNoNan", across, g.op("ExpandDims", s, -2)))
	}
	var terms []node
	if g.dy != nil {
		terms = append(terms, g.matmul(g.timesColumns(u, g.dy), v, false, true))
	}
	if du := g.dys[1]; du != nil {
		terms = append(terms, g.matmul(turned(u, du), v, false, true))
	}
	if dv := g.dys[2]; dv != nil {
		terms = append(terms, g.matmul(u, turned(v, dv), false, true))
	}
	return g.op("AddN", terms)
}

// eigh gives the whole gradient to the lower triangle, which is all that the op reads.
func eigh(g *step) node {
	vectors := g.Output(1)
	if !g.BoolAttr("compute_v") {
		vectors = g.b.Apply("SelfAdjointEigV2", g.x).Output(1)
	}
	middle := g.op("MatrixDiag", g.allDys()[0])
	if d := g.dys[1]; d != nil {
		needUniqueVectors(g)
		middle = g.plus(middle, g.overGaps(g.matmul(vectors, d, true, false), g.y))
	}
	d := g.matmul(vectors, g.matmul(middle, vectors, false, true), false, false)
	return g.plus(g.triangle(d, true), g.conj(g.transposed(g.aboveDiagonal(d))))
}

func (a algebra) aboveDiagonal(x node) node { return a.minus(x, a.triangle(x, true)) }

// qr takes a wide matrix for a square one, whose factor q also serves the further columns.
func qr(g *step) node {
	needUniqueVectors(g)
	dys := g.allDys()
	q, r, dq, dr := g.y, g.Output(1), dys[0], dys[1]
	ofSquare := func(r, dq, dr node) node {
		lower := g.triangle(g.minus(g.matmul(r, dr, false, true), g.matmul(dq, q, true, false)), true)
		mirrored := g.plus(lower, g.aboveDiagonal(g.transposed(lower)))
		d := g.transposed(g.plus(dq, g.matmul(q, mirrored, false, false)))
		return g.transposed(g.op("MatrixTriangularSolve", r, d, attrs{"lower": false}))
	}
	if isSquare(r) {
		return ofSquare(r, dq, dr)
	}
	side := g.size(r, -2)
	left := func(x node) node { return ops.Index(g.b, x, ops.Ellipsis, ops.Slice{Stop: side}) }
	right := func(x node) node { return ops.Index(g.b, x, ops.Ellipsis, ops.Slice{Start: side}) }
	dq = g.plus(dq, g.matmul(right(g.x), right(dr), false, true))
	return g.op("ConcatV2", []node{ofSquare(left(r), dq, left(dr)), g.matmul(q, right(dr), false, false)}, -1)
}
