package ops

import (
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// MatMul is x @ y: the product of the matrices in the last two axes. The other axes are broadcast.
func MatMul(b *session.Builder, x, y any) *session.Node { return MatMulWith(b, x, y, MatMulOptions{}) }

// MatMulOptions are the optional arguments of [MatMulWith].
type MatMulOptions struct {
	TransposeA, TransposeB bool
	AdjointA, AdjointB     bool         // transpose and conjugate
	OutputType             tensor.DType // a wider one for 8-bit integers
}

// MatMulWith is [MatMul] with options.
func MatMulWith(b *session.Builder, x, y any, o MatMulOptions) *session.Node {
	if o.TransposeA && o.AdjointA || o.TransposeB && o.AdjointB {
		refuse(b, "MatMul", "an operand cannot be both transposed and adjoint")
	}
	pair := alike(b, "MatMul", x, y)
	left, right := pair[0], pair[1]
	flipLeft, flipRight := o.TransposeA || o.AdjointA, o.TransposeB || o.AdjointB
	checkMatMul(b, left, right, flipLeft, flipRight)
	conjIf := func(wanted bool, n *session.Node) *session.Node {
		if wanted {
			return conj(b, n)
		}
		return n
	}
	widens := o.OutputType != tensor.Invalid && o.OutputType != left.DType()
	if rank(left) == 2 && rank(right) == 2 && !widens {
		return b.Op("MatMul", conjIf(o.AdjointA, left), conjIf(o.AdjointB, right), session.Attrs{"transpose_a": flipLeft, "transpose_b": flipRight})
	}
	opType, attrs := "BatchMatMulV2", session.Attrs{"adj_x": flipLeft, "adj_y": flipRight}
	if widens {
		opType, attrs["Tout"] = "BatchMatMulV3", o.OutputType
	}
	return b.Op(opType, conjIf(o.TransposeA, left), conjIf(o.TransposeB, right), attrs)
}

func checkMatMul(b *session.Builder, left, right *session.Node, flipLeft, flipRight bool) {
	if rank(left) == 0 || rank(right) == 0 {
		refuse(b, "MatMul", "a scalar is no matrix; * scales one")
	} else if rank(left) == 1 || rank(right) == 1 {
		refuse(b, "MatMul", "a vector is no matrix; v[None, :] makes it a row and v[:, None] a column")
	}
	across, down := -1, -2
	if flipLeft {
		across = -2
	}
	if flipRight {
		down = -1
	}
	if columns, rows := knownSize(left, across), knownSize(right, down); differ(columns, rows) {
		refuse(b, "MatMul", "%s against %s", words.Count(columns, "column"), words.Count(rows, "row"))
	}
	for axis := -3; axis >= -min(rank(left), rank(right)); axis-- {
		if x, y := knownSize(left, axis), knownSize(right, axis); differ(x, y) && x != 1 && y != 1 {
			refuse(b, "MatMul", "batches of %d and %d matrices do not match", x, y)
		}
	}
}

// square gives an operand that must hold square matrices.
func square(b *session.Builder, function string, x any) *session.Node {
	n := floats(b, x)
	needRank(b, function, "a matrix", n, 2)
	if rows, columns := knownSize(n, -2), knownSize(n, -1); differ(rows, columns) {
		refuse(b, function, "the matrix must be square, but has %s and %s", words.Count(rows, "row"), words.Count(columns, "column"))
	}
	return n
}

// Inv inverts square matrices, or with adjoint their conjugate transposes.
func Inv(b *session.Builder, x any, adjoint bool) *session.Node {
	return b.Op("MatrixInverse", square(b, "MatrixInverse", x), session.Attrs{"adjoint": adjoint})
}

// Det is the determinant of square matrices.
func Det(b *session.Builder, x any) *session.Node {
	return b.Op("MatrixDeterminant", square(b, "MatrixDeterminant", x))
}

// Solve gives the x for which matrix @ x is rhs. With adjoint it uses the matrix's conjugate transpose.
func Solve(b *session.Builder, matrix, rhs any, adjoint bool) *session.Node {
	operands := []any{matrix, rhs}
	if session.DTypeOf(operands) == tensor.Invalid {
		operands[0] = floats(b, matrix)
	}
	pair := alike(b, "MatrixSolve", operands...)
	if rank(pair[1]) == 1 {
		refuse(b, "MatrixSolve", "rhs must be a matrix; v[:, None] makes a vector a column")
	} else if rows, given := knownSize(pair[0], -2), knownSize(pair[1], -2); differ(rows, given) {
		refuse(b, "MatrixSolve", "the matrix has %s, but rhs has %d", words.Count(rows, "row"), given)
	}
	return b.Op("MatrixSolve", square(b, "MatrixSolve", pair[0]), pair[1], session.Attrs{"adjoint": adjoint})
}

// Cholesky gives the lower triangular L for which L @ Lᵀ is x, from x's lower triangle.
func Cholesky(b *session.Builder, x any) *session.Node {
	// A failure gives NaNs, and leaves the upper triangle as it was allocated.
	return b.Op("MatrixBandPart", b.Op("Cholesky", square(b, "Cholesky", x)), -1, 0)
}
