package ops

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/train"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

func (tensorValue) Binary(c *interp.Call, op syntax.Kind, x, y lib.Value) (lib.Value, error) {
	return binaryOperator(lib.Call{Call: c}, op, x, y)
}

func (v nodeValue) Binary(c *interp.Call, op syntax.Kind, x, y lib.Value) (lib.Value, error) {
	if c.InPlace() && x == lib.Value(v.n) && v.variable() != nil {
		return nil, train.UpdateInPlace(op, c.Text(0), c.Text(1))
	}
	return binaryOperator(lib.Call{Call: c}, op, x, y)
}

func (tensorValue) Unary(c *interp.Call, op syntax.Kind, x lib.Value) (lib.Value, error) {
	return unaryOperator(lib.Call{Call: c}, op, x)
}

func (nodeValue) Unary(c *interp.Call, op syntax.Kind, x lib.Value) (lib.Value, error) {
	return unaryOperator(lib.Call{Call: c}, op, x)
}

func (v tensorValue) Index(c *interp.Call, key lib.Value) (lib.Value, error) {
	if part, ok := rowAt(v.t, splitKey(key)); ok {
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
	if n := buildOnLarge(c, op, x, y); n != nil {
		return computeUnlessIntermediate(c, n)
	}
	if err := computeIntermediates(c); err != nil {
		return nil, err
	}
	x, y = c.Args[0], c.Args[1]
	spelling, fits := op.String(), isOperand(x) && isOperand(y)
	switch {
	case !fits && (spelling == "==" || spelling == "!="):
		return spelling == "!=", nil
	case !fits || binaryOperators[spelling] == nil:
		err := interp.Errorf("cannot use %v between %s and %s", op, c.Label(0), c.Label(1))
		if x == nil && strings.Contains(c.Text(0), ".shape[") || y == nil && strings.Contains(c.Text(1), ".shape[") {
			err.Hint(unknownSizeAdvice)
		}
		return nil, err
	}
	if op == syntax.Star && mayMeanRepetition(x, y) {
		return nil, interp.Errorf("cannot tell whether %s is to be repeated or multiplied by %s",
			c.Label(0), c.Label(1)).
			Hint("%s * int(%s) repeats it, and tensor(%[1]s) * %[2]s multiplies its items", textOf(c, 0), textOf(c, 1))
	}
	return apply(c, func(a opCall) *graph.Node { return operate(a.b, op, a.array(0), a.array(1)) })
}

func operate(b *graph.Builder, op syntax.Kind, x, y any) *graph.Node {
	return binaryOperators[op.String()](b, promoted(b, op, x, y), promoted(b, op, y, x))
}

func textOf(c lib.Call, arg int) string { return cmp.Or(c.Text(arg), "...") }

// mayMeanRepetition reports whether x * y is a list times a tensor that can stand for an int.
func mayMeanRepetition(x, y lib.Value) bool {
	_, isList := interp.Items(x)
	count, isTensor := y.(*tensor.Tensor)
	return isList && isTensor && count.Rank() == 0 && count.DType().IsInteger()
}

// promoted converts an operand in the cases where dtypes may mix, as they do in NumPy.
func promoted(b *graph.Builder, op syntax.Kind, x, other any) any {
	dtype := graph.DTypeOf(x)
	isLogic := op == syntax.Amp || op == syntax.Pipe || op == syntax.Caret
	switch {
	case isBool(x) && !isLogic: // it counts as 0 or 1 beside a number
		beside := b.Node(other, tensor.Invalid).DType()
		if beside.IsInteger() || beside.IsFloat() || beside.IsComplex() {
			return ops.Cast(b, x, beside)
		}
	case dtype.IsInteger() && op.IsComparison() && isFraction(other):
		return ops.Cast(b, x, tensor.Float64)
	case isRunTimeSize(x): // it stands for a plain int
		beside := graph.DTypeOf(other)
		if beside == tensor.Float32 || beside == tensor.Float64 || beside == tensor.Int64 {
			return ops.Cast(b, x, beside)
		}
	}
	return x
}

func isBool(x any) bool {
	_, isHostBool := x.(bool)
	return isHostBool || graph.DTypeOf(x) == tensor.Bool
}

func isFraction(x any) bool {
	f, isFloat := x.(float64)
	return isFloat && f != math.Trunc(f)
}

func isRunTimeSize(x any) bool {
	n, isNode := x.(*graph.Node)
	return isNode && n.Op().Type() == "Size"
}

// Contains asks whether any element equals item.
func (v tensorValue) Contains(c *interp.Call, item lib.Value) (bool, error) {
	call := lib.Call{Call: c}
	call.Name = "in"
	if !isOperand(item) {
		return false, nil
	}
	found, err := apply(call, func(a opCall) *graph.Node {
		wanted := a.array(0)
		if a.b.Node(wanted, tensor.Invalid).Shape().Len() != 1 {
			a.b.Check(interp.Errorf("in looks for one element of a tensor, not for %s", c.Label(0)).
				Hint("(%s == %s).all(-1).any() looks for a row", textOf(call, 1), textOf(call, 0)))
		}
		equal := ops.Equal(a.b, promoted(a.b, syntax.Eq, v.t, wanted), promoted(a.b, syntax.Eq, wanted, v.t))
		return ops.ReduceAny(a.b, equal, nil, false)
	})
	if err != nil {
		return false, err
	}
	return interp.Truth(found)
}

// Contains refuses, since the answer is needed now.
func (nodeValue) Contains(c *interp.Call, _ lib.Value) (bool, error) {
	call := lib.Call{Call: c}
	return false, interp.Errorf("cannot look inside %s, a node, which has no value until it is run", c.Label(1)).
		Hint("(%s == %s).any() is a node that asks it", textOf(call, 1), textOf(call, 0))
}

func unaryOperator(c lib.Call, op syntax.Kind, x lib.Value) (lib.Value, error) {
	build := ops.Identity
	switch op.String() {
	case "-":
		build = ops.Neg
	case "~":
		build = ops.Not
	}
	return apply(c, func(a opCall) *graph.Node { return build(a.b, x) })
}

func splitKey(key lib.Value) []lib.Value {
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
	return apply(c, func(a opCall) *graph.Node { return ops.Index(a.b, x, a.indexKeys(key)...) })
}

// indexKeys gives what stands between the brackets as keys for package ops.
func (a opCall) indexKeys(key lib.Value) []any {
	var keys []any
	for _, key := range splitKey(key) {
		keys = append(keys, a.indexKey(key))
	}
	return keys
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
		array := "an array"
		if a.Name == "[]" { // and not a method of .at, whose first argument is the values
			array = a.Label(0)
		}
		err := interp.Errorf("cannot index %s with %s", array, interp.Describe(key))
		if _, isFloat := key.(float64); isFloat {
			err.Hint("an index is an int: // divides to give one, and int(x) makes one")
		}
		a.b.Check(err)
	}
	return key
}
