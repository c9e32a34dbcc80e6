package interp

import (
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// jump is how break, continue and return travel up through the closures.
type jump struct{ keyword string }

func (j *jump) Error() string { return j.keyword }

var errBreak, errContinue, errReturn = &jump{"break"}, &jump{"continue"}, &jump{"return"}

func is(err error, wanted *jump) bool {
	j, _ := err.(*jump) //nolint:errorlint // jumps are never wrapped
	return j == wanted
}

func isJump(err error) bool { return !is(err, nil) }

func pass(*frame) error { return nil }

func sequence(statements []stmt) stmt {
	if len(statements) == 1 {
		return statements[0]
	}
	return func(f *frame) error {
		for _, s := range statements {
			if err := s(f); err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *compiler) block(body []syntax.Stmt) stmt {
	statements := make([]stmt, len(body))
	for i, s := range body {
		statements[i] = c.stmt(s)
	}
	return sequence(statements)
}

func (c *compiler) stmt(statement syntax.Stmt) stmt {
	c.enter()
	defer c.leave()
	switch s := statement.(type) {
	case *syntax.ExprStmt:
		x, at, text := c.expr(s.X), c.site(s.Start), c.text(s.X)
		return func(f *frame) error {
			v, err := x(f)
			if err != nil || v.isPlain() {
				return err
			}
			return at.place(f.thread.Host.Discarded(v.value(), at.pos, text))
		}
	case *syntax.AssignStmt:
		return c.assign(s)
	case *syntax.UpdateStmt:
		return c.update(s)
	case *syntax.DelStmt:
		return c.del(s)
	case *syntax.IfStmt:
		return c.branches(s)
	case *syntax.ForStmt:
		return c.forLoop(s)
	case *syntax.WhileStmt:
		return c.whileLoop(s)
	case *syntax.WithStmt:
		return c.with(s)
	case *syntax.TryStmt:
		return c.try(s)
	case *syntax.AssertStmt:
		return c.assert(s)
	case *syntax.ReturnStmt:
		return c.returning(s)
	case *syntax.ScopeStmt:
		return pass
	default:
		return c.branch(s.(*syntax.BranchStmt))
	}
}

func (c *compiler) branch(s *syntax.BranchStmt) stmt {
	switch s.Keyword {
	case syntax.Pass:
		return pass
	case syntax.Break:
		return func(*frame) error { return errBreak }
	}
	c.continues = true
	return func(*frame) error { return errContinue }
}

func (c *compiler) returning(s *syntax.ReturnStmt) stmt {
	x := c.rowOrValue(s.Value)
	return func(f *frame) (err error) {
		f.result, err = x(f)
		if err != nil {
			return err
		}
		return errReturn
	}
}

func (c *compiler) branches(s *syntax.IfStmt) stmt {
	tests, bodies := make([]condition, len(s.Tests)), make([]stmt, len(s.Tests))
	for i := range tests {
		tests[i], bodies[i] = c.condition(s.Tests[i]), c.block(s.Bodies[i])
	}
	otherwise, hasElse := c.block(s.Else), len(s.Else) > 0
	return func(f *frame) error {
		for i, test := range tests {
			holds, err := test(f)
			if err != nil {
				return err
			}
			if holds {
				return bodies[i](f)
			}
		}
		if hasElse {
			return otherwise(f)
		}
		return nil
	}
}

// loopBody compiles one turn of a loop, which ends in nil, errBreak or a failure.
func (c *compiler) loopBody(statements []syntax.Stmt) stmt {
	outer := c.continues
	defer func() { c.continues = outer }()
	c.continues = false
	body := c.block(statements)
	if !c.continues {
		return body
	}
	return func(f *frame) error {
		if err := body(f); !is(err, errContinue) {
			return err
		}
		return nil
	}
}

func endLoop(f *frame, err error, otherwise stmt) error {
	if err == nil {
		return otherwise(f)
	}
	if is(err, errBreak) {
		return nil
	}
	return err
}

func (c *compiler) whileLoop(s *syntax.WhileStmt) stmt {
	test, body, otherwise := c.condition(s.Test), c.loopBody(s.Body), c.block(s.Else)
	at := c.site(s.Start)
	return func(f *frame) error {
		for {
			if err := f.thread.Tick(); err != nil {
				return at.place(err)
			}
			holds, err := test(f)
			if holds && err == nil {
				err = body(f)
			}
			if !holds || err != nil {
				return endLoop(f, err, otherwise)
			}
		}
	}
}

func (c *compiler) forLoop(s *syntax.ForStmt) stmt {
	over, loop, otherwise := c.loopedOver(s.Over), c.loop(s.Target, s.Over, c.loopBody(s.Body)), c.block(s.Else)
	return func(f *frame) error {
		items, err := over(f)
		if err != nil {
			return err
		}
		return endLoop(f, loop(f, items), otherwise)
	}
}

// loopedOver compiles what stands after the "in" of a loop.
func (c *compiler) loopedOver(e syntax.Expr) expr {
	if call, ok := e.(*syntax.CallExpr); ok {
		return c.call(call, resultLoopedOver)
	}
	c.stream(e, always)
	return c.expr(e)
}

// loop compiles "for target in over: body", which is given the value of over.
func (c *compiler) loop(target, over syntax.Expr, body stmt) binder {
	at, bind := c.site(over.Extent().Start, over), c.binder(target, false)
	slot, unpacks := c.ownSlot(target), isPattern(target)
	turn := func(f *frame, item val) error {
		if slot >= 0 {
			f.slots[slot] = item
		} else if err := bind(f, item); err != nil {
			return err
		}
		return body(f)
	}
	return func(f *frame, v val) error {
		items := v.value()
		if rows, ok := items.(*lazy); ok && unpacks {
			items = rows.inRows()
		}
		call := f.thread.call(at, items)
		err := call.each(items, f, turn)
		if isHostIterable(items) {
			call.recycle()
		}
		return at.place(err)
	}
}

func (c *compiler) with(s *syntax.WithStmt) stmt {
	head, at, body := c.expr(s.Context), c.site(s.Context.Extent().Start), c.block(s.Body)
	return func(f *frame) error {
		v, err := head(f)
		if err != nil {
			return err
		}
		context, ok := As[Context](v.ref)
		if !ok {
			return at.place(Errorf(`with takes device("..."), not %s`, Describe(v.value())))
		}
		defer context.Enter(f.thread)()
		return body(f)
	}
}

func (c *compiler) assert(s *syntax.AssertStmt) stmt {
	at, written := c.site(s.Test.Extent().Start), syntax.Abbreviate(c.text(s.Test))
	message := constant("assertion failed: " + written)
	if s.Message != nil {
		message = c.expr(s.Message)
	}
	c.inAssert = true
	test := c.witnessed(s.Test)
	c.inAssert = false
	return func(f *frame) error {
		f.thread.consulted = nil
		v, witness, err := test(f)
		report := f.thread.consulted
		f.thread.consulted = nil
		if err != nil {
			return err
		}
		passed, why, err := passes(v)
		if passed || err != nil {
			return at.place(err)
		}
		text, err := message(f)
		if err != nil {
			return err
		}
		lines := []string{Str(text.value())}
		for i := 0; witness != nil && i < len(witness.Args); i++ {
			if shown := Brief(witness.Args[i]); shown != witness.site.args[i] {
				lines = append(lines, syntax.Abbreviate(witness.site.args[i])+" is "+shown)
			}
		}
		if report != nil {
			lines = append(lines, report.Evidence())
		}
		return at.place(Failf("%s", strings.TrimSpace(strings.Join(append(lines, why), "\n"))))
	}
}

// witnessed compiles a test so that, if it is one comparison, a failure can show both sides.
func (c *compiler) witnessed(test syntax.Expr) func(*frame) (Value, *Call, error) {
	comparison, ok := test.(*syntax.Comparison)
	if !ok || len(comparison.Operators) > 1 {
		x := c.expr(test)
		return func(f *frame) (Value, *Call, error) {
			v, err := x(f)
			return v.value(), nil, err
		}
	}
	op, sides := comparison.Operators[0], c.items(comparison.Operands)
	at := c.site(op.At, comparison.Operands...)
	return func(f *frame) (Value, *Call, error) {
		values, err := sides(f)
		if err != nil {
			return nil, nil, err
		}
		v, err := f.thread.compare(at, op.Op, valOf(values[0]), valOf(values[1]))
		return v, f.thread.call(at, values...), err
	}
}

func passes(v Value) (passed bool, why string, err error) {
	if asserter, ok := As[Asserter](v); ok {
		return asserter.Assert()
	}
	passed, err = Truth(v)
	return passed, "", err
}
