package interp

import (
	"cmp"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

func constant(v Value) expr { return constantVal(valOf(v)) }

func constantVal(v val) expr { return func(*frame) (val, error) { return v, nil } }

// literalVal is ready for arithmetic, and for use as a key.
func literalVal(literal *syntax.Literal) val {
	switch v := literal.Value.(type) {
	case int:
		return intVal(v)
	case string:
		return val{literal.Value, hashText(v)}
	}
	return valOf(literalValue(literal))
}

func literalValue(literal *syntax.Literal) Value {
	if bytes, ok := literal.Value.(syntax.Bytes); ok {
		return Bytes(bytes)
	}
	return literal.Value
}

// optional compiles an expression that is None when left out.
func (c *compiler) optional(e syntax.Expr) expr {
	if e == nil {
		return constant(nil)
	}
	return c.expr(e)
}

func (c *compiler) expr(e syntax.Expr) expr { return c.exprFor(e, resultKept) }

func (c *compiler) exprFor(expression syntax.Expr, result resultUse) expr {
	c.enter()
	defer c.leave()
	switch e := expression.(type) {
	case *syntax.Literal:
		return constantVal(literalVal(e))
	case *syntax.EllipsisExpr:
		return constant(Ellipsis{})
	case *syntax.Ident:
		return c.load(e, e.Name, "")
	case *syntax.FString:
		text := c.joined(e.Parts)
		return func(f *frame) (val, error) { return valOr(text(f)) }
	case *syntax.ListExpr:
		return c.list(e)
	case *syntax.TupleExpr:
		return c.tuple(e)
	case *syntax.SliceExpr:
		return c.slice(e)
	case *syntax.DictExpr:
		return c.dict(e)
	case *syntax.Comprehension:
		return c.comprehension(e)
	case *syntax.Unary:
		return c.unary(e, result)
	case *syntax.Binary:
		return c.binary(e, result)
	case *syntax.Comparison:
		return c.comparison(e, result)
	case *syntax.Conditional:
		return c.conditional(e)
	case *syntax.CallExpr:
		return c.call(e, result)
	case *syntax.Attribute:
		return c.attribute(e, c.text(e), result)
	case *syntax.IndexExpr:
		return c.index(e)
	default:
		return c.function(e.(*syntax.Function))
	}
}

// condition is an expression used for its truth.
type condition func(*frame) (bool, error)

func (c *compiler) condition(e syntax.Expr) condition {
	at := c.site(e.Extent().Start)
	if test, ok := e.(*syntax.Comparison); ok && len(test.Operators) == 1 {
		return c.comparisonHolds(test, at)
	}
	x := c.expr(e)
	return func(f *frame) (bool, error) {
		v, err := x(f)
		if err != nil {
			return false, err
		}
		holds, err := v.truth()
		return holds, at.place(err)
	}
}

// comparisonHolds spares the commonest condition the making of a value.
func (c *compiler) comparisonHolds(e *syntax.Comparison, whole *site) condition {
	c.streamContainer(e)
	sides := new(c.pair(e.Operands[0], e.Operands[1]))
	op, at := e.Operators[0].Op, c.site(e.Operators[0].At, e.Operands...)
	ordered := op.IsComparison()
	return func(f *frame) (_ bool, err error) {
		x, y := sides.left.peek(f), sides.right.peek(f)
		if isUnbound(x.ref) || isUnbound(y.ref) {
			x, y, err = sides.eval(f)
			if err != nil {
				return false, err
			}
		}
		if x.isIntInBits() && y.isIntInBits() && ordered {
			return satisfies(op, cmp.Compare(int(x.bits), int(y.bits))), nil
		}
		v, err := f.thread.compare(at, op, x, y)
		if holds, isBool := v.(bool); isBool || err != nil {
			return holds, err
		}
		holds, err := Truth(v)
		return holds, whole.place(err)
	}
}

func (c *compiler) conditional(e *syntax.Conditional) expr {
	test, then, otherwise := c.condition(e.Test), c.expr(e.Then), c.expr(e.Else)
	return func(f *frame) (val, error) {
		holds, err := test(f)
		if err != nil {
			return val{}, err
		}
		if holds {
			return then(f)
		}
		return otherwise(f)
	}
}

func (c *compiler) unary(e *syntax.Unary, result resultUse) expr {
	if e.Op == syntax.Not {
		test := c.condition(e.X)
		return func(f *frame) (val, error) {
			holds, err := test(f)
			return valOf(!holds), err
		}
	}
	operand, op, at := c.exprFor(e.X, resultHandedOn), e.Op, c.site(e.Start, e.X)
	at.result = result
	return func(f *frame) (val, error) {
		x, err := operand(f)
		if err != nil {
			return val{}, err
		}
		return f.thread.unary(at, op, x)
	}
}

func (c *compiler) binary(e *syntax.Binary, result resultUse) expr {
	op, at := e.Op, c.site(e.At, e.X, e.Y)
	if op == syntax.And || op == syntax.Or {
		left, right := c.expr(e.X), c.expr(e.Y)
		return func(f *frame) (val, error) {
			x, err := left(f)
			if err != nil {
				return val{}, err
			}
			if holds, err := x.truth(); err != nil {
				return val{}, at.place(AsError(err).Hint("& and | combine bool tensors and nodes element by element"))
			} else if holds == (op == syntax.Or) {
				return x, nil
			}
			return right(f)
		}
	}
	at.result = result
	return c.operation(e.X, op, e.Y, at)
}

func (c *compiler) operation(x syntax.Expr, op syntax.Kind, y syntax.Expr, at *site) expr {
	sides := resultOperatedOn
	if op == syntax.Percent { // which may format its operand
		sides = resultHandedOn
	}
	return (&operation{pair{c.operandFor(x, sides), c.operandFor(y, sides)}, op, at}).expr()
}

// operation is an arithmetic operator, compiled.
type operation struct {
	pair
	op syntax.Kind
	at *site
}

// expr makes as few calls as it can for two ints in bits, and leaves all else to [Thread.binary].
//
//go:noinline // in an inlined copy of the closure Go inlines nothing, which costs a third
func (o *operation) expr() expr {
	return func(f *frame) (_ val, err error) {
		x := o.left.peek(f)
		if isUnbound(x.ref) {
			x, err = o.left.eval(f)
			if err != nil {
				return val{}, err
			}
		}
		y := o.right.peek(f)
		if isUnbound(y.ref) {
			y, err = o.right.eval(f)
			if err != nil {
				return val{}, err
			}
		}
		if x.isIntInBits() && y.isIntInBits() {
			a, b := int(x.bits), int(y.bits)
			var n int
			var ok bool
			switch o.op {
			case syntax.Plus:
				n, ok = addInts(a, b)
			case syntax.Minus:
				n, ok = subtractInts(a, b)
			default:
				n, ok = intOperation(o.op, a, b)
			}
			if ok {
				return intVal(n), nil
			}
			x, y = intVal(a), intVal(b) // so that less is saved around the call above
		}
		return f.thread.binary(o.at, o.op, x, y)
	}
}

func (c *compiler) comparison(e *syntax.Comparison, result resultUse) expr {
	c.streamContainer(e)
	type link struct {
		op    syntax.Kind
		at    *site
		right operand
	}
	operands := resultHandedOn
	if len(e.Operators) > 1 || !e.Operators[0].Op.IsComparison() { // a chain uses its operands twice
		operands, result = resultKept, resultKept
	}
	first, links := c.operandFor(e.Operands[0], operands), make([]link, len(e.Operators))
	for i, op := range e.Operators {
		links[i] = link{op.Op, c.site(op.At, e.Operands[i:i+2]...), c.operandFor(e.Operands[i+1], operands)}
		links[i].at.result = result
	}
	return func(f *frame) (val, error) {
		x, err := first.get(f)
		if err != nil {
			return val{}, err
		}
		for i := 0; ; i++ {
			link := &links[i]
			y, err := link.right.get(f)
			if err != nil {
				return val{}, err
			}
			v, err := f.thread.compare(link.at, link.op, x, y)
			if err != nil || i == len(links)-1 {
				return valOf(v), err
			}
			if holds, err := Truth(v); err != nil {
				return val{}, link.at.place(AsError(err).Hint("for tensors and nodes write (a < b) & (b < c)"))
			} else if !holds {
				return valOf(v), nil
			}
			x = y
		}
	}
}

func (c *compiler) index(e *syntax.IndexExpr) expr {
	item, at := c.item(e)
	name, isName := e.X.(*syntax.Ident)
	if literal, isLiteral := e.Index.(*syntax.Literal); isName && isLiteral {
		key, _ := literal.Value.(string)
		item.left.eval = c.load(name, name.Name, key)
	}
	return func(f *frame) (_ val, err error) {
		x, key := item.left.peek(f), item.right.peek(f)
		if isUnbound(x.ref) || isUnbound(key.ref) {
			x, key, err = item.eval(f)
			if err != nil {
				return val{}, err
			}
		}
		return f.thread.index(at, x, key)
	}
}

// attribute compiles x.name, which is or starts the dotted name written.
func (c *compiler) attribute(e *syntax.Attribute, written string, result resultUse) expr {
	owner, name, at := c.owner(e, written), e.Name.Name, c.site(e.Name.Start, e.X)
	at.result = result
	inAssert := c.inAssert
	return func(f *frame) (val, error) {
		x, err := owner(f)
		if err != nil {
			return val{}, err
		}
		if inAssert {
			if report, ok := x.ref.(Report); ok {
				f.thread.consulted = report
			}
		}
		return valOr(f.thread.attr(at, x.value(), name))
	}
}

// owner compiles what stands before a dot. An undefined name there is reported with the whole dotted name.
func (c *compiler) owner(e *syntax.Attribute, written string) expr {
	c.enter()
	defer c.leave()
	switch x := e.X.(type) {
	case *syntax.Attribute:
		return c.attribute(x, written, resultHandedOn)
	case *syntax.Ident:
		return c.load(x, written, "")
	}
	return c.exprFor(e.X, resultHandedOn)
}
