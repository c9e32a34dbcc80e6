package interp

import "github.com/tfrepl/tfrepl/graphdsl/syntax"

// operand is an expression that, if it is a literal or a name, can be read without the call of a closure.
type operand struct {
	slot  int  // of a local, or -1
	place *val // of anything else
	eval  expr // nil for a literal
}

var nowhere = valOf(unbound{})

func (c *compiler) operand(e syntax.Expr) operand { return c.operandFor(e, resultKept) }

func (c *compiler) operandFor(e syntax.Expr, result resultUse) operand {
	if literal, ok := e.(*syntax.Literal); ok {
		return operand{slot: -1, place: new(literalVal(literal))}
	}
	o := operand{slot: -1, place: &nowhere, eval: c.exprFor(e, result)}
	if name, ok := e.(*syntax.Ident); ok {
		o.slot = c.ownSlot(e)
		_, _, local := c.local(name)
		_, isConstant := c.program.Constant(name.Name)
		if !local && !isConstant && c.thread.Observer == nil { // an observer has to hear of each read
			o.place = &c.thread.global(name.Name).value
		}
	}
	return o
}

// get is peek and, if need be, eval. Go does not inline it, so the busiest closures spell it out.
func (o *operand) get(f *frame) (val, error) {
	if v := o.peek(f); !isUnbound(v.ref) {
		return v, nil
	}
	return o.eval(f)
}

// peek gives unbound{} where eval has to be called.
func (o *operand) peek(f *frame) val {
	if o.slot >= 0 {
		return f.slots[o.slot]
	}
	return *o.place
}

// pair is the two sides of an operator or an index.
type pair struct{ left, right operand }

func (c *compiler) pair(left, right syntax.Expr) pair {
	return pair{c.operand(left), c.operand(right)}
}

func (p *pair) eval(f *frame) (x, y val, err error) {
	x = p.left.peek(f)
	if isUnbound(x.ref) {
		x, err = p.left.eval(f)
		if err != nil {
			return x, y, err
		}
	}
	y = p.right.peek(f)
	if isUnbound(y.ref) {
		y, err = p.right.eval(f)
	}
	return x, y, err
}

// operands are the items of a row, or the arguments of a call.
type operands []operand

func (c *compiler) operands(items []syntax.Expr, result resultUse) operands {
	list := make(operands, len(items))
	for i, item := range items {
		list[i] = c.operandFor(item, result)
	}
	return list
}

func (list operands) appendTo(values []val, f *frame) (_ []val, err error) {
	for i := range list {
		v := list[i].peek(f)
		if isUnbound(v.ref) {
			v, err = list[i].eval(f)
			if err != nil {
				return values, err
			}
		}
		values = append(values, v)
	}
	return values, nil
}
