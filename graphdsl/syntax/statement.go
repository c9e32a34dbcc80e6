package syntax

import "strings"

func (p *parser) program() (body []Stmt) {
	p.startLine()
	for indent := p.indent; !p.at(EOF); {
		if strings.HasPrefix(indent, p.indent) { // pasted code may be indented as a whole
			indent, p.endsInBlock = p.indent, false
		}
		body = append(body, p.statementOrBad(indent)...)
	}
	return body
}

// startLine moves to the first token of the next line that has one.
func (p *parser) startLine() {
	last := p.last
	for p.at(Newline) {
		p.advance()
	}
	p.last, p.indent = last, indentAt(p.code, p.token.Start)
}

func (p *parser) badIndent(want string) *Error {
	switch {
	case strings.Contains(want+p.indent, "\t") && strings.Contains(want+p.indent, " "):
		return p.errorAt(p.token.Start, "the indentation mixes tabs and spaces").
			hint("indent the whole block the same way")
	case p.endsInBlock:
		return p.errorAt(p.token.Start, "this line's indentation matches no block above it")
	}
	return p.errorAt(p.token.Start, "this line is indented, but no block starts above it")
}

// block reads the colon and the body of a statement whose header has the given indentation.
func (p *parser) block(header string) (body []Stmt) {
	p.enter()
	defer p.leave()
	colon := p.expect(Colon)
	if !p.at(Newline) && !p.at(EOF) {
		return p.simpleLine()
	}
	p.startLine()
	indent := p.indent
	switch {
	case p.at(EOF):
		panic(p.errorAt(colon.Start, "expected an indented block after this colon").incomplete())
	case strings.HasPrefix(header, indent):
		panic(p.errorAt(p.token.Start, "expected an indented block"))
	case !strings.HasPrefix(indent, header):
		panic(p.badIndent(header))
	}
	for !p.at(EOF) && (p.indent == indent || !strings.HasPrefix(indent, p.indent)) {
		body = append(body, p.statementOrBad(indent)...)
	}
	p.endsInBlock = true
	return body
}

// continues moves past keyword if it starts the next clause of a statement with this indentation.
func (p *parser) continues(keyword Kind, indent string) bool {
	return p.indent == indent && p.accept(keyword)
}

func (p *parser) elseBlock(indent string) []Stmt {
	if !p.continues(Else, indent) {
		return nil
	}
	return p.block(indent)
}

func (p *parser) statement() []Stmt {
	start, indent := p.token.Start, p.indent
	switch {
	case p.accept(If):
		s := &IfStmt{}
		for more := true; more; more = p.continues(Elif, indent) {
			s.Tests = append(s.Tests, p.expr())
			s.Bodies = append(s.Bodies, p.block(indent))
		}
		s.Else, s.Span = p.elseBlock(indent), p.from(start)
		return []Stmt{s}
	case p.accept(For):
		s := &ForStmt{Target: p.loopTarget(), Over: p.exprList(), Body: p.block(indent), Else: p.elseBlock(indent)}
		s.Span = p.from(start)
		return []Stmt{s}
	case p.accept(While):
		s := &WhileStmt{Test: p.expr(), Body: p.block(indent), Else: p.elseBlock(indent)}
		s.Span = p.from(start)
		return []Stmt{s}
	case p.accept(With):
		s := &WithStmt{Context: p.context(), Body: p.block(indent)}
		s.Span = p.from(start)
		return []Stmt{s}
	case p.accept(Try):
		return []Stmt{p.try(start, indent)}
	case p.at(Def) || p.at(At):
		return []Stmt{p.def()}
	}
	return p.simpleLine()
}

func (p *parser) try(start int, indent string) Stmt {
	s := &TryStmt{Body: p.block(indent)}
	if p.continues(Except, indent) {
		s.As, s.Except, s.Else = p.exceptionName(), p.block(indent), p.elseBlock(indent)
	}
	if p.continues(Finally, indent) {
		s.Finally = p.block(indent)
	} else if s.Except == nil {
		err := p.errorAt(start, "this try has no except or finally")
		err.Incomplete = p.at(EOF)
		panic(err)
	}
	s.Span = p.from(start)
	return s
}

// exceptionName reads what may stand between "except" and its colon.
func (p *parser) exceptionName() *Ident {
	if !p.at(Name) && !p.at(LParen) {
		return nil
	}
	if p.text(p.token) != "Exception" {
		panic(
			p.errorAt(p.token.Start, "errors have no kinds but Exception").
				hint("write except Exception as e, and look at str(e)"),
		)
	}
	p.advance()
	if p.text(p.token) != "as" {
		return nil
	}
	p.advance()
	return p.ident()
}

// def reads a function definition, with any decorators, as an assignment.
func (p *parser) def() *AssignStmt {
	start, indent := p.token.Start, p.indent
	if p.accept(At) {
		p.enter()
		defer p.leave()
		decorator := p.expr()
		p.endLine()
		if p.at(EOF) {
			panic(p.errorAt(start, "expected a def after this decorator").incomplete())
		}
		s := p.def()
		s.Value = &CallExpr{Span: decorator.Extent(), Function: decorator, Args: []Expr{s.Value}}
		s.Start = start
		return s
	}
	p.expect(Def)
	name := p.ident()
	p.expect(LParen)
	function := &Function{Name: name.Name, Params: p.params(RParen)}
	if p.accept(Arrow) {
		p.expr()
	}
	function.Body = p.block(indent)
	function.Span = p.from(start)
	return &AssignStmt{function.Span, []Expr{name}, function}
}

// params reads parameters and the token that closes them. Annotations are read and dropped.
func (p *parser) params(closer Kind) (params []Param) {
	seen := map[string]bool{}
	stars, defaulted := 0, false
	p.commaList(closer, func() {
		start := p.token.Start
		var param Param
		if p.accept(Star) {
			param.Stars = 1
		} else if p.accept(StarStar) {
			param.Stars = 2
		}
		if param.Stars != 1 || p.at(Name) {
			param.Name = p.ident().Name
		}
		if closer != Colon && p.accept(Colon) {
			p.expr()
		}
		if param.Stars == 0 && p.accept(Assign) {
			param.Default = p.expr()
		}
		switch {
		case seen[param.Name]:
			panic(p.errorAt(start, "there are two parameters named %s", param.Name))
		case stars == 2 || stars == 1 && param.Stars == 1:
			panic(p.errorAt(start, "this parameter cannot follow %s", p.textOf(params[len(params)-1])))
		case stars == 0 && param.Stars == 0 && defaulted && param.Default == nil:
			panic(p.errorAt(start, "%s needs a default, since a parameter before it has one", param.Name))
		}
		seen[param.Name], stars, defaulted = true, max(stars, param.Stars), defaulted || param.Default != nil
		param.Span = p.from(start)
		params = append(params, param)
	})
	return params
}

// simpleLine reads statements separated by semicolons, up to the end of the line.
func (p *parser) simpleLine() (line []Stmt) {
	for more := true; more; more = p.accept(Semicolon) && !p.at(Newline) && !p.at(EOF) {
		line = append(line, p.simpleStatement())
	}
	if last, ok := line[len(line)-1].(*ExprStmt); ok {
		last.Quiet = p.last.Kind == Semicolon
	}
	p.endLine()
	return line
}

func (p *parser) endLine() {
	if !p.at(Newline) && !p.at(EOF) {
		panic(p.unexpected("the end of the statement"))
	}
	p.startLine()
}

func (p *parser) simpleStatement() Stmt {
	start, keyword := p.token.Start, p.token.Kind
	switch {
	case p.atNamePattern():
		for !p.at(Question) {
			p.advance()
		}
		pattern := &Literal{p.from(start), p.code[start:p.token.Start]}
		p.advance()
		return p.helpOn(start, pattern, false)
	case p.accept(Pass) || p.accept(Break) || p.accept(Continue):
		return &BranchStmt{p.from(start), keyword}
	case p.accept(Return):
		var value Expr
		if !p.atListEnd() {
			value = p.exprList()
		}
		return &ReturnStmt{p.from(start), value}
	case p.accept(Assert):
		return p.assertion(start)
	case p.accept(Del):
		targets := []Expr{p.exprList()}
		if tuple, ok := targets[0].(*TupleExpr); ok {
			targets = tuple.Items
		}
		for _, target := range targets {
			p.checkSingleTarget(target, "delete")
		}
		return &DelStmt{p.from(start), targets}
	case p.accept(Global) || p.accept(Nonlocal):
		names := []*Ident{p.ident()}
		for p.accept(Comma) {
			names = append(names, p.ident())
		}
		return &ScopeStmt{p.from(start), keyword, names}
	case p.accept(Question):
		source := p.accept(Question)
		return p.helpOn(start, p.expr(), source)
	}
	p.refuseForeignStatement()
	return p.assignment(start, p.exprList())
}

func (p *parser) assertion(start int) Stmt {
	s := &AssertStmt{Test: p.expr()}
	if tuple, ok := s.Test.(*TupleExpr); ok && len(tuple.Items) > 0 {
		panic(p.errorAt(tuple.Start, "a tuple is always true, so this assert could never fail").
			hint(`leave out the parentheses: assert condition, "message"`))
	}
	if p.accept(Comma) {
		s.Message = p.expr()
	}
	s.Span = p.from(start)
	return s
}

// atNamePattern reports whether a question such as *norm*? or reduce_*? comes next.
func (p *parser) atNamePattern() bool {
	rest := p.code[p.token.Start:]
	end := strings.IndexFunc(rest, func(r rune) bool { return r != '*' && r != '_' && (r < 'a' || r > 'z') })
	return end > 0 && rest[end] == '?' && strings.Contains(rest[:end], "*")
}

// helpOn reads topic? and topic?? as calls of help.
func (p *parser) helpOn(start int, topic Expr, source bool) Stmt {
	span := p.from(start)
	call := &CallExpr{Span: span, Function: &Ident{Span: span, Name: "help"}, Args: []Expr{topic}}
	if source {
		call.Keywords = []Keyword{{&Ident{Span: span, Name: "source"}, &Literal{span, true}}}
	}
	return &ExprStmt{Span: span, X: call}
}

// assignment reads the rest of a statement that starts with the expression first.
func (p *parser) assignment(start int, first Expr) Stmt {
	if _, named := first.(*Ident); named && p.accept(Colon) {
		p.expr()
		if !p.at(Assign) {
			panic(p.unexpected(`"="`))
		}
	}
	switch {
	case p.accept(Question):
		return p.helpOn(start, first, p.accept(Question))
	case p.at(OpAssign):
		p.checkSingleTarget(first, "update")
		token := p.advance()
		op, _ := scanOperator(strings.TrimSuffix(p.text(token), "="))
		value := p.exprList()
		return &UpdateStmt{p.from(start), Operator{op, token.Start}, first, value}
	case !p.at(Assign):
		return &ExprStmt{Span: p.from(start), X: first}
	}
	s := &AssignStmt{Value: first}
	for p.accept(Assign) {
		p.checkTarget(s.Value)
		s.Targets, s.Value = append(s.Targets, s.Value), p.exprList()
	}
	s.Span = p.from(start)
	return s
}

// loopTarget reads what stands between "for" and "in", and the "in".
func (p *parser) loopTarget() Expr {
	target := p.tupleOf(func() Expr { return p.starred(func() Expr { return p.binary(bitOrLevel) }) })
	p.checkTarget(target)
	p.expect(In)
	return target
}

func (p *parser) checkTarget(target Expr) {
	var items []Expr
	switch t := target.(type) {
	case *TupleExpr:
		items = t.Items
	case *ListExpr:
		items = t.Items
	default:
		p.checkSingleTarget(target, "assign to")
	}
	starred := false
	for _, item := range items {
		if star, ok := item.(*Starred); ok {
			if starred {
				panic(p.errorAt(star.Start, "only one name can have a * in an assignment"))
			}
			starred, item = true, star.X
		}
		p.checkTarget(item)
	}
}

func (p *parser) checkSingleTarget(target Expr, verb string) {
	switch t := target.(type) {
	case *Ident, *IndexExpr:
	case *Attribute:
		panic(p.errorAt(t.Name.Start, "cannot %s .%s: attributes are read-only", verb, t.Name.Name))
	default:
		panic(p.errorAt(t.Extent().Start, "cannot %s %s", verb, Abbreviate(p.textOf(t))).
			hint("only a name or an item such as d[key] can stand here"))
	}
}
