package ops

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// refuse ends the build. The function's name stands where an op's type would.
func refuse(b *graph.Builder, function, format string, args ...any) {
	b.Check(&graph.BuildError{OpType: function, Err: fmt.Errorf(format, args...)})
}

// node gives an operand as a node; a Go value takes its own dtype.
func node(b *graph.Builder, x any) *graph.Node { return b.Node(x, tensor.Invalid) }

// floats is like node, but whole numbers written as literals become float32.
func floats(b *graph.Builder, x any) *graph.Node {
	n := node(b, x)
	if n.DType().IsInteger() && graph.DTypeOf(x) == tensor.Invalid {
		return b.Const(x, tensor.Float32)
	}
	return n
}

// needFloats is floats for a function that takes nothing else.
func needFloats(b *graph.Builder, function, arg string, x any) *graph.Node {
	n := floats(b, x)
	needDType(b, function, arg, n, tensor.Float16, tensor.BFloat16, tensor.Float32, tensor.Float64)
	return n
}

func needDType(b *graph.Builder, function, arg string, n *graph.Node, want ...tensor.DType) {
	if !slices.Contains(want, n.DType()) {
		b.Check(&graph.BuildError{
			OpType: function,
			Inputs: []*graph.Node{n},
			Err:    &graph.DTypeError{Arg: arg, Got: n, Want: want},
		})
	}
}

// alike gives operands as nodes of one dtype.
func alike(b *graph.Builder, function string, operands ...any) []*graph.Node {
	dtype := graph.DTypeOf(operands)
	if dtype == tensor.Invalid {
		for _, x := range operands {
			dtype = wider(dtype, node(b, x).DType())
		}
	}
	nodes := make([]*graph.Node, len(operands))
	for i, x := range operands {
		nodes[i] = b.Node(x, dtype)
		if nodes[i].DType() != nodes[0].DType() {
			b.Check(&graph.BuildError{
				OpType: function,
				Inputs: nodes[:i+1],
				Err:    &graph.DTypeError{Got: nodes[i], Other: nodes[0]},
			})
		}
	}
	return nodes
}

// Arithmetic gives the operands of a function as nodes of one dtype. A float literal never
// becomes an integer, in which the result could wrap around.
func Arithmetic(b *graph.Builder, function string, operands ...any) []*graph.Node {
	if graph.DTypeOf(operands).IsInteger() {
		operands = slices.Clone(operands)
		for i, x := range operands {
			if isFloatLiteral(x) {
				operands[i] = node(b, x)
			}
		}
	}
	return alike(b, function, operands...)
}

func isFloatLiteral(x any) bool {
	if _, isInt := x.(int); isInt || graph.DTypeOf(x) != tensor.Invalid {
		return false
	}
	t, err := tensor.From(x, tensor.Invalid)
	return err == nil && t.Len() > 0 && t.DType().IsFloat()
}

// binary applies an op of arithmetic.
func binary(b *graph.Builder, opType string, x, y any) *graph.Node {
	if !graph.DTypeOf([]any{x, y}).IsInteger() {
		return b.Op(opType, x, y)
	}
	pair := Arithmetic(b, opType, x, y)
	return b.Op(opType, pair[0], pair[1])
}

var widening = []tensor.DType{
	tensor.Int32,
	tensor.Int64,
	tensor.Float16,
	tensor.BFloat16,
	tensor.Float32,
	tensor.Float64,
}

func wider(a, b tensor.DType) tensor.DType {
	if a == tensor.Invalid || slices.Index(widening, b) > slices.Index(widening, a) {
		return b
	}
	return a
}

// integers gives an operand that holds sizes, axes or indices.
func integers(b *graph.Builder, function, arg string, x any) *graph.Node {
	n := node(b, x)
	if !n.DType().IsInteger() && graph.DTypeOf(x) == tensor.Invalid {
		n = b.Const(x, tensor.Int32)
	}
	needDType(b, function, arg, n, tensor.Int32, tensor.Int64)
	return n
}

// vector is integers for a list, which one integer may stand for.
func vector(b *graph.Builder, function, arg string, x any) *graph.Node {
	n := integers(b, function, arg, x)
	t := n.Constant()
	switch {
	case rank(n) > 1:
		refuse(b, function, "%s must be a list of integers, not %v", arg, n.Type())
	case rank(n) == 1:
	case t != nil && !graph.HasNode(x):
		return node(b, t.Reshape(tensor.Shape{1}))
	default:
		return b.Op("Reshape", n, []int{-1})
	}
	return n
}

// sizes is vector for the shape of a new tensor.
func sizes(b *graph.Builder, function, arg string, shape any) *graph.Node {
	n := vector(b, function, arg, shape)
	if known, ok := knownInts(n); ok && len(known) > 0 && slices.Min(known) < 0 {
		refuse(b, function, "%s holds the negative size %d", arg, slices.Min(known))
	}
	return n
}

// scalar is integers for one integer.
func scalar(b *graph.Builder, function, arg string, x any) *graph.Node {
	n := integers(b, function, arg, x)
	if rank(n) > 0 {
		refuse(b, function, "%s must be one integer, not %v", arg, n.Type())
	}
	return n
}

// count is scalar for a number of things, as int32.
func count(b *graph.Builder, function, arg string, x any) *graph.Node {
	n := scalar(b, function, arg, x)
	if known, ok := knownInts(n); ok && known[0] < 0 {
		refuse(b, function, "%s cannot be negative, but is %d", arg, known[0])
	}
	return int32s(b, n)
}

// int32s narrows integers, and refuses a constant that does not fit.
func int32s(b *graph.Builder, n *graph.Node) *graph.Node {
	if t := n.Constant(); t != nil {
		_, err := tensor.Convert(t, tensor.Int32)
		b.Check(err)
	}
	return Cast(b, n, tensor.Int32)
}

// knownInts gives the elements of an integer constant. If that is the caller's node a run may feed
// it, so they serve only for checks.
func knownInts(n *graph.Node) (values []int, known bool) {
	t := n.Constant()
	if t == nil || !t.DType().IsInteger() {
		return nil, false
	}
	values = make([]int, t.Len())
	for i := range values {
		values[i] = int(t.Int(i))
	}
	return values, true
}

// zero and one give a scalar of any dtype that has such a value.
func zero(b *graph.Builder, dtype tensor.DType) *graph.Node {
	t, err := tensor.Zeros(dtype, tensor.Shape{})
	b.Check(err)
	return node(b, t)
}

func one(b *graph.Builder, dtype tensor.DType) *graph.Node {
	if dtype == tensor.Bool {
		return node(b, true)
	}
	return b.Const(1, dtype)
}

// orElse is cmp.Or for operands, which may be lists and so not comparable.
func orElse(x, absent any) any {
	if x == nil {
		return absent
	}
	return x
}

func orFloat32(dtype tensor.DType) tensor.DType { return cmp.Or(dtype, tensor.Float32) }

// Checked gives x, in runs where holds is true everywhere. Other runs fail with the message.
func Checked(b *graph.Builder, x, holds *graph.Node, message string) *graph.Node {
	if rank(holds) != 0 {
		holds = ReduceAll(b, holds, nil, false)
	}
	return b.After(b.Op("Assert", holds, []any{message})).Op("Identity", x)
}
