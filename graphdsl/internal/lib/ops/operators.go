package ops

import (
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

func (tensorValue) Binary(c *interp.Call, op syntax.Kind, x, y lib.Value) (lib.Value, error) {
	return binaryOperator(lib.Call{Call: c}, op, x, y)
}

func (nodeValue) Binary(c *interp.Call, op syntax.Kind, x, y lib.Value) (lib.Value, error) {
	return binaryOperator(lib.Call{Call: c}, op, x, y)
}

func (tensorValue) Unary(c *interp.Call, op syntax.Kind, x lib.Value) (lib.Value, error) {
	return unaryOperator(lib.Call{Call: c}, op, x)
}

func (nodeValue) Unary(c *interp.Call, op syntax.Kind, x lib.Value) (lib.Value, error) {
	return unaryOperator(lib.Call{Call: c}, op, x)
}

func (v tensorValue) Index(c *interp.Call, key lib.Value) (lib.Value, error) {
	if part, ok := rowAt(v.t, indexKeys(key)); ok {
		return part, nil
	}
	return index(lib.Call{Call: c}, v.t, key)
}

func (v nodeValue) Index(c *interp.Call, key lib.Value) (lib.Value, error) {
	return index(lib.Call{Call: c}, v.n, key)
}

// binaryOperators are keyed by spelling.
var binaryOperators = map[string]func(*graph.Builder, any, any) *graph.Node{
	"+":  ops.Add,
	"-":  ops.Sub,
	"*":  ops.Mul,
	"/":  ops.Div,
	"//": ops.FloorDiv,
	"%":  ops.Mod,
	"**": ops.Pow,
	"@":  ops.MatMul,
	"<":  ops.Less,
	"<=": ops.LessEqual,
	">":  ops.Greater,
	">=": ops.GreaterEqual,
	"==": ops.Equal,
	"!=": ops.NotEqual,
	"&":  ops.And,
	"|":  ops.Or,
	"^":  ops.Xor,
}

func binaryOperator(c lib.Call, op syntax.Kind, x, y lib.Value) (lib.Value, error) {
	spelling := op.String()
	build, fits := binaryOperators[spelling], isOperand(x) && isOperand(y)
	switch {
	case !fits && (spelling == "==" || spelling == "!="):
		return spelling == "!=", nil
	case !fits || build == nil:
		err := interp.Errorf("cannot use %v between %s and %s", op, c.Label(0), c.Label(1))
		if x == nil && strings.Contains(c.Text(0), ".shape[") || y == nil && strings.Contains(c.Text(1), ".shape[") {
			err.Hint(unknownSizeAdvice)
		}
		return nil, err
	}
	return apply(c, func(a opCall) *graph.Node {
		x, y := a.array(0), a.array(1)
		return build(a.b, widened(a.b, spelling, x, y), widened(a.b, spelling, y, x))
	})
}

var comparisons = []string{"<", "<=", ">", ">=", "==", "!="}

// widened converts an operand in the two cases where dtypes may mix, as they do in NumPy: a size that only a run tells
// stands for a plain int, and integers can be compared with a fraction.
func widened(b *graph.Builder, operator string, x, other any) any {
	if fraction, ok := other.(float64); ok && fraction != math.Trunc(fraction) &&
		lib.IsArray(x) && graph.DTypeOf(x).IsInteger() && slices.Contains(comparisons, operator) {
		return ops.Cast(b, x, tensor.Float64)
	}
	if n, ok := x.(*graph.Node); ok && n.Op().Type() == "Size" && lib.IsArray(other) {
		if dtype := graph.DTypeOf(other); dtype == tensor.Float32 || dtype == tensor.Float64 || dtype == tensor.Int64 {
			return ops.Cast(b, x, dtype)
		}
	}
	return x
}

func unaryOperator(c lib.Call, op syntax.Kind, x lib.Value) (lib.Value, error) {
	build := ops.Identity
	switch op.String() {
	case "-":
		build = ops.Neg
	case "~":
		build = ops.Not
	}
	return c.Apply(func(b *graph.Builder) lib.Value { return build(b, x) })
}

func indexKeys(key lib.Value) []lib.Value {
	if several, ok := key.(interp.Tuple); ok {
		return several
	}
	return []lib.Value{key}
}

// rowAt shares the elements that plain ints pick, so that t[i, j] in a host loop needs no run.
func rowAt(t *tensor.Tensor, keys []lib.Value) (*tensor.Tensor, bool) {
	for _, key := range keys {
		i, isInt := key.(int)
		if !isInt || t.Rank() == 0 || t.DType().IsOpaque() {
			return nil, false
		}
		rows := t.Shape()[0]
		if i < 0 {
			i += rows
		}
		if i < 0 || i >= rows {
			return nil, false
		}
		t = t.Row(i)
	}
	return t, true
}

func index(c lib.Call, x, key lib.Value) (lib.Value, error) {
	written := indexKeys(key)
	return apply(c, func(a opCall) *graph.Node {
		keys := make([]any, len(written))
		for i, key := range written {
			keys[i] = a.indexKey(key)
		}
		return ops.Index(a.b, x, keys...)
	})
}

func (a opCall) indexKey(key lib.Value) any {
	isIndex := func(v lib.Value) bool {
		_, isInt := v.(int)
		return isInt || lib.IsArray(v)
	}
	isNoBound := func(v lib.Value) bool { return v != nil && !isIndex(v) }
	switch k := key.(type) {
	case nil:
		return ops.NewAxis
	case interp.Ellipsis:
		return ops.Ellipsis
	case tensor.Sequence, interp.Range:
		indices, err := a.Literal(k)
		a.b.Check(err)
		return indices
	case interp.Slice:
		bounds := []lib.Value{k.Start, k.Stop, k.Step}
		wrong := slices.IndexFunc(bounds, isNoBound)
		if wrong < 0 {
			return ops.Slice(k)
		}
		key = bounds[wrong]
	}
	if !isIndex(key) {
		err := interp.Errorf("cannot index %s with %s", a.Label(0), interp.Describe(key))
		if _, isFloat := key.(float64); isFloat {
			err.Hint("an index is an int: // divides to give one, and int(x) makes one")
		}
		a.b.Check(err)
	}
	return key
}
