package interp

import (
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

func constant(v Value) expr { return func(*frame) (Value, error) { return v, nil } }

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

func (c *compiler) expr(expression syntax.Expr) expr {
	c.enter()
	defer c.leave()
	switch e := expression.(type) {
	case *syntax.Literal:
		return constant(literalValue(e))
	case *syntax.EllipsisExpr:
		return constant(Ellipsis{})
	case *syntax.Ident:
		return c.load(e, e.Name)
	case *syntax.FString:
		return c.joined(e.Parts)
	case *syntax.Field:
		return c.field(e)
	case *syntax.ListExpr:
		return wrapped(c.items(e.Items), func(items []Value) Value { return &List{Items: items} })
	case *syntax.TupleExpr:
		return wrapped(c.items(e.Items), func(items []Value) Value { return Tuple(items) })
	case *syntax.SliceExpr:
		return wrapped(c.items([]syntax.Expr{e.From, e.To, e.Step}), func(v []Value) Value { return Slice{v[0], v[1], v[2]} })
	case *syntax.DictExpr:
		return c.dict(e)
	case *syntax.Comprehension:
		return c.comprehension(e)
	case *syntax.Unary:
		return c.unary(e)
	case *syntax.Binary:
		return c.binary(e)
	case *syntax.Comparison:
		return c.comparison(e)
	case *syntax.Conditional:
		return c.conditional(e)
	case *syntax.CallExpr:
		return c.call(e)
	case *syntax.Attribute:
		return c.attribute(e, c.text(e))
	case *syntax.IndexExpr:
		return c.index(e)
	default:
		return c.function(e.(*syntax.Function))
	}
}

// condition is an expression used for its truth.
type condition func(*frame) (bool, error)

func (c *compiler) condition(e syntax.Expr) condition {
	x, at := c.expr(e), c.site(e.Extent().Start)
	return func(f *frame) (bool, error) {
		v, err := x(f)
		if holds, isBool := v.(bool); isBool || err != nil {
			return holds, err
		}
		holds, err := Truth(v)
		return holds, at.place(err)
	}
}

func (c *compiler) conditional(e *syntax.Conditional) expr {
	test, then, otherwise := c.condition(e.Test), c.expr(e.Then), c.expr(e.Else)
	return func(f *frame) (Value, error) {
		if holds, err := test(f); err != nil {
			return nil, err
		} else if holds {
			return then(f)
		}
		return otherwise(f)
	}
}

func (c *compiler) unary(e *syntax.Unary) expr {
	if e.Op == syntax.Not {
		test := c.condition(e.X)
		return func(f *frame) (Value, error) {
			holds, err := test(f)
			return !holds, err
		}
	}
	operand, op, at := c.expr(e.X), e.Op, c.site(e.Start, e.X)
	return func(f *frame) (Value, error) {
		x, err := operand(f)
		if err != nil {
			return nil, err
		}
		return f.thread.unary(at, op, x)
	}
}

func (c *compiler) binary(e *syntax.Binary) expr {
	left, right, op, at := c.expr(e.X), c.expr(e.Y), e.Op, c.site(e.At, e.X, e.Y)
	if op == syntax.And || op == syntax.Or {
		return func(f *frame) (Value, error) {
			x, err := left(f)
			if err != nil {
				return nil, err
			}
			if holds, err := Truth(x); err != nil {
				return nil, at.place(AsError(err).Hint("& and | combine bool tensors and nodes element by element"))
			} else if holds == (op == syntax.Or) {
				return x, nil
			}
			return right(f)
		}
	}
	return func(f *frame) (Value, error) {
		x, err := left(f)
		if err != nil {
			return nil, err
		}
		y, err := right(f)
		if err != nil {
			return nil, err
		}
		return f.thread.binary(at, op, x, y)
	}
}

func (c *compiler) comparison(e *syntax.Comparison) expr {
	type link struct {
		op    syntax.Kind
		at    *site
		right expr
	}
	first, links := c.expr(e.Operands[0]), make([]link, len(e.Operators))
	for i, op := range e.Operators {
		links[i] = link{op.Op, c.site(op.At, e.Operands[i:i+2]...), c.expr(e.Operands[i+1])}
	}
	return func(f *frame) (Value, error) {
		x, err := first(f)
		if err != nil {
			return nil, err
		}
		for i := 0; ; i++ {
			link := &links[i]
			y, err := link.right(f)
			if err != nil {
				return nil, err
			}
			v, err := f.thread.compare(link.at, link.op, x, y)
			if err != nil || i == len(links)-1 {
				return v, err
			}
			if holds, err := Truth(v); err != nil {
				return nil, link.at.place(AsError(err).Hint("for tensors and nodes write (a < b) & (b < c)"))
			} else if !holds {
				return v, nil
			}
			x = y
		}
	}
}

func (c *compiler) index(e *syntax.IndexExpr) expr {
	item, at := c.item(e)
	return func(f *frame) (Value, error) {
		x, key, err := item(f)
		if err != nil {
			return nil, err
		}
		return f.thread.index(at, x, key)
	}
}

// attribute compiles x.name, which is or starts the dotted name written.
func (c *compiler) attribute(e *syntax.Attribute, written string) expr {
	owner, name, at := c.owner(e, written), e.Name.Name, c.site(e.Name.Start, e.X)
	inAssert := c.inAssert
	return func(f *frame) (Value, error) {
		x, err := owner(f)
		if err != nil {
			return nil, err
		}
		if inAssert {
			if report, ok := x.(Report); ok {
				f.thread.consulted = report
			}
		}
		return f.thread.attr(at, x, name)
	}
}

// owner compiles what stands before a dot. An undefined name there is reported with the whole dotted name.
func (c *compiler) owner(e *syntax.Attribute, written string) expr {
	c.enter()
	defer c.leave()
	switch x := e.X.(type) {
	case *syntax.Attribute:
		return c.attribute(x, written)
	case *syntax.Ident:
		return c.load(x, written)
	}
	return c.expr(e.X)
}

func (c *compiler) joined(parts []syntax.Expr) expr {
	pieces, at := make([]expr, len(parts)), c.site(parts[0].Extent().Start)
	for i, part := range parts {
		pieces[i] = c.expr(part)
	}
	if len(pieces) == 1 {
		return pieces[0]
	}
	return func(f *frame) (Value, error) {
		text := make([]byte, 0, shortText)
		for _, piece := range pieces {
			v, err := piece(f)
			if err != nil {
				return nil, err
			} else if err := checkText(len(text) + len(v.(string))); err != nil {
				return nil, at.place(err)
			}
			text = append(text, v.(string)...)
		}
		return string(text), nil
	}
}

func (c *compiler) field(e *syntax.Field) expr {
	x, spec, conversion, at := c.expr(e.X), c.optional(e.Spec), e.Conversion, c.site(e.X.Extent().Start)
	return func(f *frame) (Value, error) {
		v, err := x(f)
		if err != nil {
			return nil, err
		}
		written, err := spec(f)
		if err != nil {
			return nil, err
		}
		specText, _ := written.(string)
		text, err := f.thread.formatField(v, conversion, specText)
		return text, at.place(err)
	}
}
