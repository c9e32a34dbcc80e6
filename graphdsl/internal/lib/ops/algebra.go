package ops

import (
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
)

var algebraBuiltins = lib.PureGroup("linear algebra", []lib.Builtin{
	{
		Name:    "matmul",
		Params:  "a, b, transpose_a=False, transpose_b=False, adjoint_a=False, adjoint_b=False, a_is_sparse=False, b_is_sparse=False, output_type=None, grad_a=False, grad_b=False, name=None",
		Doc:     "a @ b: the product of the matrices in the last two axes. The other axes are broadcast.\nThe hints a_is_sparse, b_is_sparse, grad_a and grad_b change nothing.",
		Example: "matmul([[1, 2], [3, 4]], [[1, 1]], transpose_b=True)",
		Fn: op(func(a opCall) *graph.Node {
			return ops.MatMulWith(a.b, a.array(0), a.array(1), ops.MatMulOptions{
				TransposeA: a.flag(2),
				TransposeB: a.flag(3),
				AdjointA:   a.flag(4),
				AdjointB:   a.flag(5),
				OutputType: a.dtype(8),
			})
		}),
	},
	{
		Name:    "einsum",
		Params:  `equation, *inputs, optimize="greedy", name=None`,
		Doc:     "A sum of products, with a letter for each axis: \"ij,jk->ik\" is a matrix product.\nThree or more inputs are always multiplied in a greedy order.",
		Example: `einsum("ij,j->i", [[1, 2], [3, 4]], [1, 1])`,
		Fn:      op(func(a opCall) *graph.Node { return ops.Einsum(a.b, arg[string](a, 0), a.arrays(1)...) }),
	},
	{
		Name: "inv", Params: "input, adjoint=False, name=None",
		Doc:     "The inverse of a square matrix, or of each in a batch.",
		Example: "inv([[1.0, 2.0], [3.0, 5.0]])",
		Fn:      op(func(a opCall) *graph.Node { return ops.Inv(a.b, a.array(0), a.flag(1)) }),
	},
	{
		Name: "det", Params: "input, name=None", Fn: unaryOp(ops.Det),
		Doc:     "The determinant of a square matrix, or of each in a batch.",
		Example: "det([[1.0, 2.0], [3.0, 5.0]])",
	},
	{
		Name: "solve", Params: "matrix, rhs, adjoint=False, name=None",
		Doc:     "The x for which matrix @ x equals rhs. For a vector rhs it is a vector.",
		Example: "solve([[1.0, 2.0], [3.0, 5.0]], [[1.0], [2.0]])",
		Fn:      op(func(a opCall) *graph.Node { return ops.Solve(a.b, a.array(0), a.array(1), a.flag(2)) }),
	},
	{
		Name:    "svd",
		Params:  "tensor, full_matrices=False, compute_uv=True, name=None",
		Fn:      op(svd),
		Doc:     "s, u and v, for which u @ diag(s) @ v.T is the matrix. The singular values s fall.\nWithout compute_uv it gives s alone.",
		Example: "s, u, v = svd([[3.0, 0.0], [4.0, 5.0]])\ns",
	},
	{
		Name:    "eigh",
		Params:  "tensor, name=None",
		Doc:     "The rising eigenvalues of a symmetric matrix, and a matrix with an eigenvector in each column.\nOnly the lower triangle is read.",
		Example: "values, vectors = eigh([[2.0, 1.0], [1.0, 2.0]])\nvalues",
		Fn:      op(func(a opCall) interp.Tuple { return pair(ops.Eigh(a.b, a.array(0))) }),
	},
	{
		Name: "qr", Params: "input, full_matrices=False, name=None",
		Doc:     "The factors .q, with orthonormal columns, and .r, which is upper triangular.",
		Example: "q, r = qr([[3.0, 1.0], [4.0, 2.0]])\nq @ r",
		Fn: op(func(a opCall) *lib.Outputs {
			return &lib.Outputs{Op: "qr", Names: []string{"q", "r"}, Items: pair(ops.QR(a.b, a.array(0), a.flag(1)))}
		}),
	},
	{
		Name:    "band_part",
		Params:  "input, num_lower, num_upper, name=None",
		Doc:     "A matrix with zeros outside so many diagonals below and above the main one. -1 keeps that whole triangle.",
		Example: "band_part(ones([3, 3]), -1, 0)",
		Fn:      op(func(a opCall) *graph.Node { return ops.BandPart(a.b, a.array(0), a.array(1), a.array(2)) }),
	},
	{
		Name: "diag", Params: `diagonal, name=None, k=0, num_rows=-1, num_cols=-1, padding_value=0, align="RIGHT_LEFT"`,
		Doc:     "A matrix with this diagonal, k places above the main one; or a batch of them. It is tf.linalg.diag.",
		Example: "diag([1, 2], k=1)",
		Fn: op(func(a opCall) *graph.Node {
			return ops.Diag(a.b, a.array(0), ops.DiagOptions{
				K: a.array(2), Rows: a.array(3), Columns: a.array(4), Padding: a.array(5), Align: arg[string](a, 6),
			})
		}),
	},
	{
		Name:    "diag_part",
		Params:  `input, name=None, k=0, padding_value=0, align="RIGHT_LEFT"`,
		Doc:     "The diagonal of a matrix, or of each in a batch, k places above the main one. It is tf.linalg.diag_part.",
		Example: "diag_part([[1, 2], [3, 4]])",
		Fn: op(func(a opCall) *graph.Node {
			return ops.DiagPart(a.b, a.array(0), a.array(2), a.array(3), arg[string](a, 4))
		}),
	},
	{
		Name: "cholesky", Params: "input, name=None", Fn: unaryOp(ops.Cholesky),
		Doc:     "The lower triangular L for which L @ transpose(L) is the input, which must be positive definite.",
		Example: "cholesky([[4.0, 2.0], [2.0, 2.0]])",
	},
})

func svd(a opCall) lib.Value {
	if !a.flag(2) {
		return ops.SingularValues(a.b, a.array(0))
	}
	s, u, v := ops.SVD(a.b, a.array(0), a.flag(1))
	return interp.Tuple{s, u, v}
}
