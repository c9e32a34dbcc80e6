package ops

import (
	"cmp"
	"slices"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// MatMul is x @ y: the product of the matrices in the last two axes. The other axes are broadcast.
// As in NumPy, a vector serves as a row on the left and a column on the right.
func MatMul(b *graph.Builder, x, y any) *graph.Node {
	pair := Arithmetic(b, "MatMul", x, y)
	if areFloatVectors(pair[0], pair[1]) {
		// A product's kernel adds one term after another, and over 100,000 of them loses four of seven digits.
		return ReduceSum(b, Mul(b, pair[0], pair[1]), 0, false)
	}
	var added []int
	if rank(pair[0]) == 1 {
		pair[0], added = ExpandDims(b, pair[0], 0), append(added, -2)
	}
	if rank(pair[1]) == 1 {
		pair[1], added = ExpandDims(b, pair[1], 1), append(added, -1)
	}
	product := MatMulWith(b, pair[0], pair[1], MatMulOptions{})
	if added == nil {
		return product
	}
	return Squeeze(b, product, added...)
}

// MatMulOptions are the optional arguments of [MatMulWith].
type MatMulOptions struct {
	TransposeA, TransposeB bool
	AdjointA, AdjointB     bool         // transpose and conjugate
	OutputType             tensor.DType // a wider one for 8-bit integers
}

// MatMulWith is tf.matmul: [MatMul] with options, and of matrices alone.
func MatMulWith(b *graph.Builder, x, y any, o MatMulOptions) *graph.Node {
	if o.TransposeA && o.AdjointA || o.TransposeB && o.AdjointB {
		refuse(b, "MatMul", "an operand cannot be both transposed and adjoint")
	}
	pair := Arithmetic(b, "MatMul", x, y)
	left, right := pair[0], pair[1]
	flipLeft, flipRight := o.TransposeA || o.AdjointA, o.TransposeB || o.AdjointB
	checkMatMul(b, left, right, flipLeft, flipRight)
	conjIf := func(wanted bool, n *graph.Node) *graph.Node {
		if wanted {
			return conj(b, n)
		}
		return n
	}
	widens := o.OutputType != tensor.Invalid && o.OutputType != left.DType()
	if rank(left) == 2 && rank(right) == 2 && !widens {
		return b.Op("MatMul", conjIf(o.AdjointA, left), conjIf(o.AdjointB, right),
			graph.Attrs{"transpose_a": flipLeft, "transpose_b": flipRight})
	}
	opType, attrs := "BatchMatMulV2", graph.Attrs{"adj_x": flipLeft, "adj_y": flipRight}
	if widens {
		opType, attrs["Tout"] = "BatchMatMulV3", o.OutputType
	}
	return b.Op(opType, conjIf(o.TransposeA, left), conjIf(o.TransposeB, right), attrs)
}

func checkMatMul(b *graph.Builder, left, right *graph.Node, flipLeft, flipRight bool) {
	if rank(left) == 0 || rank(right) == 0 {
		refuse(b, "MatMul", "a scalar is no matrix; * scales one")
	}
	if rank(left) == 1 || rank(right) == 1 {
		refuse(b, "MatMul", "a vector is no matrix; @ takes one, v[None, :] makes it a row and v[:, None] a column")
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

func matrices(b *graph.Builder, function string, x any) *graph.Node {
	n := floats(b, x)
	needRank(b, function, "a matrix", n, 2)
	return n
}

// square gives an operand that must hold square matrices.
func square(b *graph.Builder, function string, x any) *graph.Node {
	n := matrices(b, function, x)
	if rows, columns := knownSize(n, -2), knownSize(n, -1); differ(rows, columns) {
		refuse(b, function, "the matrix must be square, but has %s and %s", words.Count(rows, "row"),
			words.Count(columns, "column"))
	}
	return n
}

// Inv inverts square matrices, or with adjoint their conjugate transposes.
func Inv(b *graph.Builder, x any, adjoint bool) *graph.Node {
	return b.Op("MatrixInverse", square(b, "MatrixInverse", x), graph.Attrs{"adjoint": adjoint})
}

// Det is the determinant of square matrices.
func Det(b *graph.Builder, x any) *graph.Node {
	return b.Op("MatrixDeterminant", square(b, "MatrixDeterminant", x))
}

// Solve gives the x for which matrix @ x is rhs. With adjoint it uses the matrix's conjugate transpose.
func Solve(b *graph.Builder, matrix, rhs any, adjoint bool) *graph.Node {
	operands := []any{matrix, rhs}
	if graph.DTypeOf(operands) == tensor.Invalid {
		operands[0] = floats(b, matrix)
	}
	pair := alike(b, "MatrixSolve", operands...)
	if rank(pair[1]) == 1 {
		return Squeeze(b, Solve(b, pair[0], ExpandDims(b, pair[1], -1), adjoint), -1) // as in NumPy
	}
	if rows, given := knownSize(pair[0], -2), knownSize(pair[1], -2); differ(rows, given) {
		refuse(b, "MatrixSolve", "the matrix has %s, but rhs has %d", words.Count(rows, "row"), given)
	}
	return b.Op("MatrixSolve", square(b, "MatrixSolve", pair[0]), pair[1], graph.Attrs{"adjoint": adjoint})
}

// Cholesky gives the lower triangular L for which L @ Lᵀ is x, from x's lower triangle.
func Cholesky(b *graph.Builder, x any) *graph.Node {
	// A failure gives NaNs, and leaves the upper triangle as it was allocated.
	return b.Op("MatrixBandPart", b.Op("Cholesky", square(b, "Cholesky", x)), -1, 0)
}

// SVD factors matrices as u @ diag(s) @ vᴴ, with the largest singular value first. With full, u and v are square.
func SVD(b *graph.Builder, x any, full bool) (s, u, v *graph.Node) {
	op := b.Apply("Svd", matrices(b, "Svd", x), graph.Attrs{"full_matrices": full})
	return Real(b, op.Output(0)), op.Output(1), op.Output(2)
}

// SingularValues is the s of [SVD], which is quicker alone.
func SingularValues(b *graph.Builder, x any) *graph.Node {
	return Real(b, b.Op("Svd", matrices(b, "Svd", x), graph.Attrs{"compute_uv": false}))
}

// Eigh gives the rising eigenvalues of symmetric matrices, from their lower triangles, and a column of vectors for each.
func Eigh(b *graph.Builder, x any) (values, vectors *graph.Node) {
	op := b.Apply("SelfAdjointEigV2", square(b, "SelfAdjointEigV2", x))
	return op.Output(0), op.Output(1)
}

// QR factors matrices as q @ r, where q has orthonormal columns and r is upper triangular. With full, q is square.
func QR(b *graph.Builder, x any, full bool) (q, r *graph.Node) {
	op := b.Apply("Qr", matrices(b, "Qr", x), graph.Attrs{"full_matrices": full})
	return op.Output(0), op.Output(1)
}

// BandPart zeroes all but so many diagonals below and above the main one. A negative number keeps that whole triangle.
func BandPart(b *graph.Builder, x, lower, upper any) *graph.Node {
	n := node(b, x)
	needRank(b, "MatrixBandPart", "a matrix", n, 2)
	return b.Op("MatrixBandPart", n, int32s(b, scalar(b, "MatrixBandPart", "num_lower", lower)),
		int32s(b, scalar(b, "MatrixBandPart", "num_upper", upper)))
}

// DiagOptions are the optional arguments of [Diag].
type DiagOptions struct {
	K             any    // which diagonal, counted upwards from the main one; or the lowest and highest of several
	Rows, Columns any    // as few as will do, if nil or -1
	Padding       any    // zero unless given
	Align         string // of the shorter among several diagonals; "RIGHT_LEFT" unless given
}

// Diag gives matrices that have the vectors along x's last axis as their diagonals.
func Diag(b *graph.Builder, x any, o DiagOptions) *graph.Node {
	const opType = "MatrixDiagV3"
	n := node(b, x)
	needRank(b, opType, "the diagonal", n, 1)
	if o.Padding == nil || isLiteral(o.Padding, 0) {
		o.Padding = zero(b, n.DType())
	}
	k := int32s(b, integers(b, opType, "k", orElse(o.K, 0)))
	spec := graph.OpSpec{
		Type:  opType,
		Attrs: graph.Attrs{"align": cmp.Or(o.Align, "RIGHT_LEFT")},
		Inputs: []*graph.Node{
			n,
			k,
			int32s(b, scalar(b, opType, "num_rows", orElse(o.Rows, -1))),
			int32s(b, scalar(b, opType, "num_cols", orElse(o.Columns, -1))),
			b.Node(o.Padding, n.DType()),
		},
	}
	// TensorFlow's inference takes an unknown size for -1.
	if rank(n) != tensor.Unknown && (knownSize(n, -1) == tensor.Unknown || rank(k) != 0 && !n.Shape().Known()) {
		spec.Outputs = []graph.Type{{DType: n.DType()}}
		if rank(k) == 0 {
			spec.Outputs[0].Shape = slices.Concat(n.Shape()[:rank(n)-1], tensor.Shape{tensor.Unknown, tensor.Unknown})
		}
	}
	return b.Add(spec).Node()
}

// DiagPart gives diagonal k of each matrix, counted upwards from the main one; nil is 0. For a pair k it gives
// the band between the two, whose shorter diagonals are padded as align says.
func DiagPart(b *graph.Builder, x, k, padding any, align string) *graph.Node {
	const opType = "MatrixDiagPartV3"
	n := node(b, x)
	needRank(b, opType, "the input", n, 2)
	if padding == nil || isLiteral(padding, 0) {
		padding = zero(b, n.DType())
	}
	which := int32s(b, integers(b, opType, "k", orElse(k, 0)))
	return b.Op(opType, n, which, b.Node(padding, n.DType()), graph.Attrs{"align": cmp.Or(align, "RIGHT_LEFT")})
}

// areFloatVectors reports whether x and y are float32 vectors of one known length, so that neither could be broadcast.
func areFloatVectors(x, y *graph.Node) bool {
	return x.DType() == tensor.Float32 && rank(x) == 1 && x.Shape().Known() && x.Shape().Equal(y.Shape())
}
