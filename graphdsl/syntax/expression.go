package syntax

// How tightly each operator binds.
const (
	orLevel = iota + 1
	andLevel
	notLevel
	compareLevel
	bitOrLevel
	bitXorLevel
	bitAndLevel
	shiftLevel
	sumLevel
	productLevel
	signLevel
	powerLevel
)

var infixLevel = [len(spellings)]int{
	Or: orLevel, And: andLevel,
	Less: compareLevel, LessEq: compareLevel, Greater: compareLevel, GreaterEq: compareLevel,
	Eq: compareLevel, NotEq: compareLevel, In: compareLevel, Is: compareLevel, Not: compareLevel,
	Pipe: bitOrLevel, Caret: bitXorLevel, Amp: bitAndLevel, ShiftLeft: shiftLevel, ShiftRight: shiftLevel,
	Plus: sumLevel, Minus: sumLevel,
	Star: productLevel, Slash: productLevel, SlashSlash: productLevel, Percent: productLevel, At: productLevel,
	StarStar: powerLevel,
}

// exprList reads an expression, or several with commas as a tuple.
func (p *parser) exprList() Expr { return p.tupleOf(p.item) }

func (p *parser) tupleOf(item func() Expr) Expr {
	start := p.token.Start
	first := item()
	if !p.at(Comma) {
		return first
	}
	items := []Expr{first}
	for p.accept(Comma) && !p.atListEnd() {
		items = append(items, item())
	}
	return &TupleExpr{p.from(start), items}
}

func (p *parser) atListEnd() bool {
	switch p.token.Kind {
	case EOF, Newline, Semicolon, Assign, In, RParen, RBracket, RBrace:
		return true
	case Colon:
		return len(p.brackets) == 0
	}
	return false
}

func (p *parser) item() Expr { return p.starred(p.expr) }

func (p *parser) starred(operand func() Expr) Expr {
	start := p.token.Start
	if !p.accept(Star) {
		return operand()
	}
	x := operand()
	return &Starred{p.from(start), x}
}

func (p *parser) expr() Expr {
	start := p.token.Start
	if p.accept(Lambda) {
		p.enter()
		params, body := p.params(Colon), p.expr()
		p.leave()
		return &Function{p.from(start), "lambda", params, []Stmt{&ReturnStmt{body.Extent(), body}}}
	}
	x := p.binary(orLevel)
	if !p.accept(If) {
		return x
	}
	test := p.binary(orLevel)
	p.expect(Else)
	p.enter()
	otherwise := p.expr()
	p.leave()
	return &Conditional{p.from(start), test, x, otherwise}
}

// binary reads an expression whose operators bind at least as tightly as level.
func (p *parser) binary(level int) Expr {
	p.enter()
	start := p.token.Start
	x := p.prefixed(level)
	for next := infixLevel[p.token.Kind]; next >= level; next = infixLevel[p.token.Kind] {
		if next == compareLevel {
			x = p.comparison(start, x)
			continue
		}
		op, right := p.advance(), next+1
		if op.Kind == StarStar {
			right = signLevel
		}
		y := p.binary(right)
		x = &Binary{p.from(start), Operator{op.Kind, op.Start}, x, y}
	}
	p.leave()
	return x
}

func (p *parser) comparison(start int, first Expr) Expr {
	chain := &Comparison{Operands: []Expr{first}}
	for infixLevel[p.token.Kind] == compareLevel {
		op := p.advance()
		if op.Kind == Not {
			p.expect(In)
			op.Kind = NotIn
		} else if op.Kind == Is && p.accept(Not) {
			op.Kind = IsNot
		}
		chain.Operators = append(chain.Operators, Operator{op.Kind, op.Start})
		chain.Operands = append(chain.Operands, p.binary(bitOrLevel))
	}
	chain.Span = p.from(start)
	return chain
}

func (p *parser) prefixed(level int) Expr {
	op := p.token
	var x Expr
	switch {
	case op.Kind == Minus && p.after(op).Kind == Number && p.after(p.after(op)).Kind != StarStar:
		p.advance()
		return p.suffixes(op.Start, p.number(op.Start, "-"))
	case p.accept(Minus) || p.accept(Plus) || p.accept(Tilde):
		x = p.binary(signLevel)
	case level <= notLevel && p.accept(Not):
		x = p.binary(notLevel)
	default:
		return p.suffixes(op.Start, p.atom())
	}
	return &Unary{p.from(op.Start), op.Kind, x}
}

// suffixes reads the calls, indexes and attributes after x.
func (p *parser) suffixes(start int, x Expr) Expr {
	for {
		open := p.token.Start
		switch {
		case p.accept(LParen):
			x = p.call(start, x)
		case p.accept(LBracket):
			index := p.tupleOf(p.subscript)
			p.expect(RBracket)
			x = &IndexExpr{p.from(start), x, index, open}
		case p.accept(Dot):
			name := p.ident()
			x = &Attribute{p.from(start), x, name}
		default:
			return x
		}
	}
}

func (p *parser) subscript() Expr {
	start := p.token.Start
	bound := func() Expr {
		if p.at(Colon) || p.at(Comma) || p.at(RBracket) {
			return nil
		}
		return p.expr()
	}
	slice := &SliceExpr{}
	if !p.at(Colon) {
		slice.From = p.expr()
	}
	if !p.accept(Colon) {
		return slice.From
	}
	slice.To = bound()
	if p.accept(Colon) {
		slice.Step = bound()
	}
	slice.Span = p.from(start)
	return slice
}

func (p *parser) call(start int, function Expr) Expr {
	call := &CallExpr{Function: function}
	p.commaList(RParen, func() {
		at := p.token.Start
		switch {
		case p.accept(StarStar):
			call.Keywords = append(call.Keywords, Keyword{nil, p.expr()})
		case p.at(Name) && p.after(p.token).Kind == Assign:
			name := p.ident()
			p.advance()
			call.Keywords = append(call.Keywords, Keyword{name, p.expr()})
		case len(call.Keywords) > 0 && !p.at(EOF):
			panic(p.errorAt(at, "a positional argument cannot follow a keyword argument"))
		default:
			call.Args = append(call.Args, p.comprehensionOr(at, p.item()))
		}
	})
	call.Span = p.from(start)
	return call
}

func (p *parser) atom() Expr {
	start := p.token.Start
	switch kind := p.token.Kind; kind {
	case Name:
		return p.shortFormOr(p.ident())
	case Number:
		return p.number(start, "")
	case String:
		return p.strings()
	case True, False:
		p.advance()
		return &Literal{p.from(start), kind == True}
	case None:
		p.advance()
		return &Literal{p.from(start), nil}
	case Ellipsis:
		p.advance()
		return &EllipsisExpr{p.from(start)}
	case LParen:
		return p.parenthesised()
	case LBracket:
		return p.list()
	case LBrace:
		return p.dict()
	}
	panic(p.unexpected("a value"))
}

func (p *parser) parenthesised() Expr {
	start := p.advance().Start
	if p.accept(RParen) {
		return &TupleExpr{p.from(start), nil}
	}
	inner := p.token.Start
	x := p.comprehensionOr(start, p.exprList())
	if !p.accept(RParen) {
		panic(p.unexpected(`"," or ")"`))
	}
	if tuple, ok := x.(*TupleExpr); ok && tuple.Start == inner {
		tuple.Span = p.from(start)
	}
	return x
}

func (p *parser) list() Expr {
	start := p.advance().Start
	items := make([]Expr, 0, 4)
	var comprehension *Comprehension
	p.commaList(RBracket, func() {
		items = append(items, p.item())
		if len(items) == 1 && p.at(For) {
			comprehension = p.comprehension(start, nil, items[0])
			p.requireNext(RBracket)
		} else if p.at(Colon) {
			panic(p.errorAt(p.token.Start, "a list cannot hold key: value pairs").
				hint("a dict takes braces: {%s: ...}", Abbreviate(p.textOf(items[len(items)-1]))))
		}
	})
	if comprehension != nil {
		comprehension.Span = p.from(start)
		return comprehension
	}
	return &ListExpr{p.from(start), items}
}

func (p *parser) dict() Expr {
	start := p.advance().Start
	dict := &DictExpr{}
	var comprehension *Comprehension
	p.commaList(RBrace, func() {
		var key Expr
		if !p.accept(StarStar) {
			key = p.expr()
			if p.at(Comma) || p.at(RBrace) || p.at(For) {
				panic(p.unexpected(`":"`).hint("braces make a dict, {key: value}; there are no sets, so use a list"))
			}
			p.expect(Colon)
		}
		dict.Keys, dict.Values = append(dict.Keys, key), append(dict.Values, p.expr())
		if len(dict.Keys) == 1 && key != nil && p.at(For) {
			comprehension = p.comprehension(start, key, dict.Values[0])
			p.requireNext(RBrace)
		}
	})
	dict.Span = p.from(start)
	if comprehension != nil {
		comprehension.Span = dict.Span
		return comprehension
	}
	return dict
}

func (p *parser) requireNext(kind Kind) {
	if !p.at(kind) {
		panic(p.unexpected(quoted(kind)))
	}
}

// comprehensionOr reads a generator expression if a "for" follows value.
func (p *parser) comprehensionOr(start int, value Expr) Expr {
	if !p.at(For) {
		return value
	}
	generator := p.comprehension(start, nil, value)
	generator.Generator = true
	return generator
}

func (p *parser) comprehension(start int, key, value Expr) *Comprehension {
	c := &Comprehension{Key: key, Value: value}
	for p.accept(For) {
		p.enter()
		clause := Clause{Target: p.loopTarget(), Over: p.binary(orLevel)}
		for p.accept(If) {
			clause.Conditions = append(clause.Conditions, p.binary(orLevel))
		}
		c.Clauses = append(c.Clauses, clause)
	}
	p.nesting -= len(c.Clauses)
	c.Span = p.from(start)
	return c
}
