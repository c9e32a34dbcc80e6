package ops

import (
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Add is x + y. It joins strings.
func Add(b *graph.Builder, x, y any) *graph.Node {
	pair := Arithmetic(b, "AddV2", x, y)
	if pair[0].DType() == tensor.String {
		return b.Op("Add", pair[0], pair[1])
	}
	return b.Op("AddV2", pair[0], pair[1])
}

// Sub is x - y.
func Sub(b *graph.Builder, x, y any) *graph.Node { return binary(b, "Sub", x, y) }

// Mul is x * y.
func Mul(b *graph.Builder, x, y any) *graph.Node { return binary(b, "Mul", x, y) }

// Div is x / y. Integers of up to 16 bits give float32, and larger ones float64, as does a float literal beside them.
func Div(b *graph.Builder, x, y any) *graph.Node {
	switch dtype := graph.DTypeOf([]any{x, y}); {
	case !dtype.IsInteger():
	case isFloatLiteral(x):
		y = Cast(b, y, quotientDType(dtype))
	case isFloatLiteral(y):
		x = Cast(b, x, quotientDType(dtype))
	}
	x, y = widened(b, x, y)
	pair := alike(b, "RealDiv", x, y)
	dtype := quotientDType(pair[0].DType())
	return b.Op("RealDiv", Cast(b, pair[0], dtype), Cast(b, pair[1], dtype))
}

func quotientDType(dtype tensor.DType) tensor.DType {
	switch {
	case !dtype.IsInteger():
		return dtype
	case dtype.Size() <= 2:
		return tensor.Float32
	}
	return tensor.Float64
}

// FloorDiv is x // y, rounded towards minus infinity.
func FloorDiv(b *graph.Builder, x, y any) *graph.Node { return binary(b, "FloorDiv", x, y) }

// Mod is x % y, with the sign of y.
func Mod(b *graph.Builder, x, y any) *graph.Node { return binary(b, "FloorMod", x, y) }

// Pow is x ** y. As in NumPy, a float to the literal power of 2 is its square, which is exact and many times quicker.
func Pow(b *graph.Builder, x, y any) *graph.Node {
	if (y == 2 || y == 2.0) && graph.DTypeOf(x).IsFloat() {
		return b.Op("Square", x)
	}
	return binary(b, "Pow", x, y)
}

// Neg is -x.
func Neg(b *graph.Builder, x any) *graph.Node { return b.Op("Neg", x) }

// Equal is x == y. Shapes that cannot be broadcast are an error.
func Equal(b *graph.Builder, x, y any) *graph.Node { return compare(b, "Equal", x, y) }

// NotEqual is x != y. Shapes that cannot be broadcast are an error.
func NotEqual(b *graph.Builder, x, y any) *graph.Node { return compare(b, "NotEqual", x, y) }

// Less is x < y.
func Less(b *graph.Builder, x, y any) *graph.Node { return compare(b, "Less", x, y) }

// LessEqual is x <= y.
func LessEqual(b *graph.Builder, x, y any) *graph.Node { return compare(b, "LessEqual", x, y) }

// Greater is x > y.
func Greater(b *graph.Builder, x, y any) *graph.Node { return compare(b, "Greater", x, y) }

// GreaterEqual is x >= y.
func GreaterEqual(b *graph.Builder, x, y any) *graph.Node {
	return compare(b, "GreaterEqual", x, y)
}

func compare(b *graph.Builder, opType string, x, y any) *graph.Node {
	x, y = widened(b, x, y)
	return b.Op(opType, x, y)
}

// widened lets integers of different dtypes meet where the result is no integer, and so nothing is lost:
// labels and an argmax in a comparison, or a count and a size in a quotient.
func widened(b *graph.Builder, x, y any) (any, any) {
	fits := func(dtype tensor.DType) bool { return dtype.IsInteger() && dtype != tensor.Uint64 }
	if left, right := graph.DTypeOf(x), graph.DTypeOf(y); left != right && fits(left) && fits(right) {
		return Cast(b, x, tensor.Int64), Cast(b, y, tensor.Int64)
	}
	return x, y
}

// And is x & y: logical for bools, and bit by bit for integers.
func And(b *graph.Builder, x, y any) *graph.Node {
	return logic(b, "LogicalAnd", "BitwiseAnd", x, y)
}

// Or is x | y: logical for bools, and bit by bit for integers.
func Or(b *graph.Builder, x, y any) *graph.Node { return logic(b, "LogicalOr", "BitwiseOr", x, y) }

// Xor is x ^ y: logical for bools, and bit by bit for integers.
func Xor(b *graph.Builder, x, y any) *graph.Node { return logic(b, "NotEqual", "BitwiseXor", x, y) }

// Not is ~x: logical for bools, and bit by bit for integers.
func Not(b *graph.Builder, x any) *graph.Node { return logic(b, "LogicalNot", "Invert", x) }

func logic(b *graph.Builder, onBools, onIntegers string, operands ...any) *graph.Node {
	nodes := alike(b, onBools, operands...)
	for i, n := range nodes {
		operands[i] = n
	}
	dtype := nodes[0].DType()
	if dtype.IsInteger() {
		return b.Op(onIntegers, operands...)
	}
	if dtype != tensor.Bool {
		refuse(b, onBools,
			"it takes bools or integers, not %v; a comparison needs parentheses, as in (a > 0) & (b > 0)", dtype)
	}
	return b.Op(onBools, operands...)
}
