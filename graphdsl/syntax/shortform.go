package syntax

// shortFormOr reads "const 2" or "placeholder float[?, 3]" as a call. Any other name is itself.
func (p *parser) shortFormOr(name *Ident) Expr {
	var args []Expr
	switch name.Name {
	case "const":
		args = p.constOperand()
	case "placeholder":
		args = p.placeholderType()
	}
	if args == nil {
		return name
	}
	return &CallExpr{Span: p.from(name.Start), Function: name, Args: args}
}

func (p *parser) constOperand() []Expr {
	first := p.token
	signed := p.accept(Minus) || p.accept(Plus)
	var operand Expr
	kind := p.token.Kind
	switch {
	case kind == Number && first.Kind == Minus:
		operand = p.number(first.Start, "-")
	case kind == Name:
		operand = p.ident()
		if signed {
			operand = &Unary{p.from(first.Start), first.Kind, operand}
		}
	case kind == Number || !signed && (kind == String || kind == True || kind == False || kind == LBracket):
		operand = p.atom()
	case signed:
		panic(p.unexpected("a number").hint("const without parentheses takes one literal or name: write const(...)"))
	default:
		return nil
	}
	written := Abbreviate(p.code[first.Start:p.last.End])
	after := p.token
	switch {
	case signed && p.accept(StarStar):
		power := Abbreviate(p.textOf(p.binary(signLevel)))
		panic(p.errorAt(after.Start, "const %s ** %s could mean two things", written, power).
			hint("write const(%[1]s) ** %[2]s or const(%[1]s ** %[2]s)", written, power))
	case p.accept(LParen):
		call := Abbreviate(p.textOf(p.call(first.Start, operand)))
		panic(p.errorAt(first.Start, "const without parentheses takes one literal or name, not a call").
			hint("write const(%s)", call))
	}
	return []Expr{operand}
}

func (p *parser) placeholderType() []Expr {
	if !p.at(Name) {
		return nil
	}
	dtype := p.ident()
	start := p.token.Start
	if !p.accept(LBracket) {
		return []Expr{dtype}
	}
	var sizes []Expr
	p.commaList(RBracket, func() {
		if at := p.token.Start; p.accept(Question) {
			sizes = append(sizes, &Literal{p.from(at), nil})
		} else {
			sizes = append(sizes, p.item())
		}
	})
	return []Expr{dtype, &ListExpr{p.from(start), sizes}}
}
