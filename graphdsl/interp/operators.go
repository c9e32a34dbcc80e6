package interp

import (
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Binary applies an arithmetic or bitwise operator as the language does.
func (c *Call) Binary(op syntax.Kind, x, y Value) (Value, error) {
	v, err := c.binary(c.site.withoutText(), op, valOf(x), valOf(y))
	return v.value(), err
}

func (t *Thread) binary(at *site, op syntax.Kind, x, y val) (v val, err error) {
	a, aIsInt := x.int()
	if b, bIsInt := y.int(); aIsInt && bIsInt {
		if n, ok := intOperation(op, a, b); ok {
			return intVal(n), nil
		}
		v, err = beyondInts(op, a, b)
	} else if a, ok := x.float(); ok {
		if b, ok := y.float(); ok {
			v, err = floatArithmetic(op, a, b)
		} else if _, ok := y.ref.(bool); ok { // as in count += x > 0
			return t.binary(at, op, x, boolAsInt(y))
		}
	}
	if v.ref == nil && err == nil {
		v, err = valOr(t.otherBinary(at, op, x.value(), y.value()))
	}
	return v, at.place(err)
}

func (t *Thread) otherBinary(at *site, op syntax.Kind, x, y Value) (Value, error) {
	temporaries := openTemporaries(&x, &y)
	if format, ok := x.(string); ok && op == syntax.Percent {
		return t.interpolate(format, y)
	}
	if at.inPlace {
		if done, err := t.changeInPlace(at, op, x, y); done {
			return x, err
		}
	}
	if v, err := t.sequenceArithmetic(op, x, y); v != nil || err != nil {
		return v, err
	}
	if operand, ok := operandOf(x, y); ok {
		return t.operator(at, op, x, y).applyBinary(operand, op, temporaries)
	}
	a, aIsBool := x.(bool)
	b, bIsBool := y.(bool)
	switch {
	case aIsBool && bIsBool && (op == syntax.Amp || op == syntax.Pipe || op == syntax.Caret):
		bit, _ := intOperation(op, boolToInt(a), boolToInt(b))
		return bit == 1, nil
	case aIsBool || bIsBool:
		v, err := t.binary(at, op, boolAsInt(valOf(x)), boolAsInt(valOf(y)))
		return v.value(), err
	}
	c := t.operator(at, op, x, y)
	err := Errorf("cannot use %v between %s and %s", op, c.Label(0), c.Label(1))
	_, xIsList := Items(x)
	_, yIsList := Items(y)
	if xIsText, yIsText := TypeName(x) == "str", TypeName(y) == "str"; op == syntax.Plus && xIsText != yIsText {
		err.Hint(`str(x) or f"{x}" makes text of a value`)
	} else if xIsList != yIsList || xIsList && op != syntax.Plus {
		err.Hint("a list does no arithmetic; tensor(...) makes one that does")
	}
	return nil, err
}

func (t *Thread) operator(at *site, op syntax.Kind, operands ...Value) *Call {
	c := t.call(at, operands...)
	c.Name = op.String()
	return c
}

func (c *Call) applyBinary(operand Operand, op syntax.Kind, temporaries []Value) (Value, error) {
	c.temporaries = temporaries
	v, err := operand.Binary(c, op, c.Args[0], c.Args[1])
	return c.handOn(v), c.fail(err)
}

func operandOf(x, y Value) (Operand, bool) {
	if operand, ok := As[Operand](x); ok {
		return operand, true
	}
	return As[Operand](y)
}

// sequenceArithmetic joins and repeats. It gives nil and no error for anything else.
func (t *Thread) sequenceArithmetic(op syntax.Kind, x, y Value) (Value, error) {
	switch op {
	case syntax.Plus:
		return t.concatenate(x, y)
	case syntax.Star:
		count, ok := y.(int)
		if ok {
			return t.repeat(x, max(count, 0))
		}
		if count, ok := x.(int); ok {
			return t.repeat(y, max(count, 0))
		}
	case syntax.Pipe:
		a, aIsDict := x.(*Dict)
		if b, bIsDict := y.(*Dict); aIsDict && bIsDict {
			union := a.clone()
			union.merge(b)
			return union, nil
		}
	}
	return nil, nil
}

func (t *Thread) concatenate(x, y Value) (Value, error) {
	switch a := x.(type) {
	case string:
		if b, ok := y.(string); ok {
			return t.text.join(a, b)
		}
	case Bytes:
		if b, ok := y.(Bytes); ok {
			joined, err := t.text.join(string(a), string(b))
			return Bytes(joined), err
		}
	case *List, Tuple:
		if sameType(x, y) {
			left, _ := Items(x)
			right, _ := Items(y)
			if err := checkItems(len(left) + len(right)); err != nil {
				return nil, err
			}
			if isShape(y) {
				x = y
			}
			return sameKind(x, slices.Concat(left, right)), nil
		}
	}
	return nil, nil
}

// sameKind makes a tuple if model is one, and otherwise a list.
func sameKind(model Value, items []Value) Value {
	if _, isTuple := model.(Tuple); isTuple {
		return Tuple(items)
	}
	return &List{Items: items, IsShape: isShape(model)}
}

func (t *Thread) repeat(x Value, count int) (Value, error) {
	if items, ok := Items(x); ok {
		total := saturatingProduct(len(items), count)
		if err := checkItems(total); err != nil {
			return nil, err
		}
		repeated := append(make([]Value, 0, total), items[:min(len(items), total)]...)
		chunk := len(items) * max(1, 1<<16/max(len(items), 1)) // whole copies, few enough to stay interruptible
		for len(repeated) < total {
			if err := t.Tick(); err != nil {
				return nil, err
			}
			repeated = append(repeated, repeated[:min(len(repeated), chunk, total-len(repeated))]...)
		}
		return sameKind(x, repeated), nil
	}
	text, ok := textOf(x)
	if !ok {
		return nil, nil
	}
	if err := checkText(saturatingProduct(len(text), count)); err != nil {
		return nil, err
	}
	return sameText(x, strings.Repeat(text, count)), nil
}

// changeInPlace does += and its kin to a list or dict, and reports whether the operands were of that kind.
func (t *Thread) changeInPlace(at *site, op syntax.Kind, x, y Value) (done bool, err error) {
	switch target := x.(type) {
	case *List:
		if _, isOperand := As[Operand](y); op == syntax.Plus && !isOperand && isIterable(y) {
			if err := t.willChange(target, target.stamp); err != nil {
				return true, err
			}
			items, err := t.call(at).extend(target.Items, y)
			if err == nil {
				target.Items = items
			}
			return true, err
		}
		if count, ok := y.(int); ok && op == syntax.Star {
			if err := t.willChange(target, target.stamp); err != nil {
				return true, err
			}
			repeated, err := t.repeat(target, max(count, 0))
			if err == nil {
				target.Items = repeated.(*List).Items
			}
			return true, err
		}
	case *Dict:
		if other, ok := y.(*Dict); ok && op == syntax.Pipe {
			if err := t.willChange(target, target.stamp); err != nil {
				return true, err
			}
			target.merge(other)
			return true, nil
		}
	}
	return false, nil
}

func (t *Thread) unary(at *site, op syntax.Kind, x val) (val, error) {
	n, isInt := boolAsInt(x).int()
	if isInt && op == syntax.Tilde {
		return intVal(^n), nil
	}
	if isInt {
		return t.binary(at, op, intVal(0), intVal(n))
	}
	f, isFloat := x.float()
	if isFloat && op == syntax.Minus {
		return floatVal(-f), nil
	}
	if isFloat && op == syntax.Plus {
		return x, nil
	}
	temporaries := openTemporaries(&x.ref)
	c := t.operator(at, op, x.value())
	c.temporaries = temporaries
	if operand, ok := As[Operand](x.ref); ok {
		v, err := operand.Unary(c, op, x.ref)
		return valOf(c.handOn(v)), c.fail(err)
	}
	return val{}, c.fail(Errorf("cannot use %v on %s", op, c.Label(0)))
}

func (t *Thread) compare(at *site, op syntax.Kind, x, y val) (Value, error) {
	switch {
	case op.IsComparison():
		if order, ok := orderPlain(x, y); ok {
			return satisfies(op, order), nil
		}
	case op == syntax.In || op == syntax.NotIn:
		found, err := t.contains(at, y.value(), x)
		return found == (op == syntax.In), at.place(err)
	case x.ref == nil || y.ref == nil: // is None, for which a number need not be boxed
		return (x.ref == nil && y.ref == nil) == (op == syntax.Is), nil
	}
	return t.compareOthers(at, op, x.value(), y.value())
}

func (t *Thread) compareOthers(at *site, op syntax.Kind, x, y Value) (Value, error) {
	temporaries := openTemporaries(&x, &y)
	if op == syntax.Is || op == syntax.IsNot {
		return Same(x, y) == (op == syntax.Is), nil
	}
	equality := op == syntax.Eq || op == syntax.NotEq
	if (!isPlain(x) || !isPlain(y)) && (!equality || x != nil && y != nil) {
		if operand, ok := operandOf(x, y); ok {
			return t.operator(at, op, x, y).applyBinary(operand, op, temporaries)
		}
	}
	if equality {
		equal, err := t.equal(valOf(x), valOf(y), 0)
		return equal == (op == syntax.Eq), at.place(err)
	}
	order, err := t.order(valOf(x), valOf(y), 0)
	return satisfies(op, order), at.place(err)
}

// satisfying has a bit for each order, from -1 up to unordered, with which a comparison holds.
var satisfying = [...]uint8{
	syntax.Less:      0b0001,
	syntax.LessEq:    0b0011,
	syntax.Eq:        0b0010,
	syntax.GreaterEq: 0b0110,
	syntax.Greater:   0b0100,
	syntax.NotEq:     0b1101,
}

func satisfies(op syntax.Kind, order int) bool { return satisfying[op]>>uint(order+1)&1 != 0 }

func (t *Thread) contains(at *site, container Value, wanted val) (bool, error) {
	if d, ok := container.(*Dict); ok {
		found, _, err := d.locate(wanted)
		return found >= 0, err
	} else if _, ok := Items(container); ok {
		position, err := t.find(container, wanted)
		return position >= 0, err
	}
	item := wanted.value()
	switch x := container.(type) {
	case string, Bytes:
		text, _ := textOf(x)
		part, ok := AsString(item)
		if b, isInt := item.(int); isInt && TypeName(x) == "bytes" && b >= 0 && b <= math.MaxUint8 {
			part, ok = string([]byte{byte(b)}), true
		}
		if !ok {
			return false, Errorf("cannot look for %s in a string", Describe(item))
		}
		return strings.Contains(text, part), nil
	case Range:
		if n, ok := item.(int); ok {
			i := (n - x.Start) / x.Step
			return i >= 0 && i < x.Count && x.at(i) == n, nil
		}
	}
	c := t.call(at, item, container)
	if object, ok := As[Container](container); ok {
		found, err := object.Contains(c, item)
		return found, c.fail(err)
	}
	if !isIterable(container) {
		return false, Errorf("cannot look inside %s", c.Label(1))
	}
	err := c.each(container, nil, func(_ *frame, other val) error {
		equal, err := c.equal(other, wanted, 0)
		if equal && err == nil {
			return errBreak
		}
		return err
	})
	if is(err, errBreak) {
		return true, nil
	}
	return false, err
}

// find gives the position of the first item of a list or tuple that equals want, or -1.
func (t *Thread) find(sequence Value, want val) (int, error) {
	items, _ := Items(sequence)
	for i, item := range items {
		equal, err := t.equal(valOf(item), want, 0)
		if equal || err != nil {
			return i, err
		}
		if err := t.Tick(); err != nil {
			return -1, err
		}
	}
	return -1, nil
}
