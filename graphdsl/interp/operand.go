package interp

import "github.com/tfrepl/tfrepl/graphdsl/syntax"

// operand is an expression that, if it is a literal or a local, can be read without the call of a closure.
type operand struct {
	slot    int // of a local, or -1
	literal val // unbound{} if it is none
	eval    expr
}

func (c *compiler) operand(e syntax.Expr) operand {
	o := operand{slot: -1, literal: valOf(unbound{}), eval: c.expr(e)}
	switch e := e.(type) {
	case *syntax.Literal:
		o.literal = valOf(literalValue(e))
	case *syntax.Ident:
		if slot, hops, local := c.local(e); local && hops == 0 {
			o.slot = slot
		}
	}
	return o
}

// peek gives unbound{} where eval has to be called.
func (o *operand) peek(f *frame) val {
	if o.slot >= 0 {
		return f.slots[o.slot]
	}
	return o.literal
}

// pair is the two sides of an operator or an index.
type pair struct{ left, right operand }

func (c *compiler) pair(left, right syntax.Expr) *pair {
	return &pair{c.operand(left), c.operand(right)}
}

func (p *pair) eval(f *frame) (x, y val, err error) {
	if x = p.left.peek(f); isUnbound(x.ref) {
		if x, err = p.left.eval(f); err != nil {
			return x, y, err
		}
	}
	if y = p.right.peek(f); isUnbound(y.ref) {
		y, err = p.right.eval(f)
	}
	return x, y, err
}
