package interp

import (
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/resolve"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Statement is a top-level statement, compiled.
type Statement struct {
	Pos  syntax.Pos
	Text string

	// What its latest run under [Thread.Observe] did, in the functions and files that it called too:
	Reads   []*Global // looked at before it bound them; builtins are among them
	Defines []*Global // bound or deleted

	run stmt
}

// Exec runs a file's statements in the global scope. With result set, the last one is the cell's result.
func (t *Thread) Exec(file *syntax.File, result bool) error {
	return t.ExecProgram(resolve.File(file), result)
}

// ExecProgram is [Thread.Exec] for a file that has been resolved.
func (t *Thread) ExecProgram(program *resolve.Program, result bool) error {
	if len(program.Errors) > 0 {
		return SyntaxError(program.Errors[0])
	}
	c := &compiler{thread: t, program: program}
	statements := make([]*Statement, len(program.Body))
	for i, s := range program.Body {
		statements[i] = &Statement{Pos: c.pos(s.Extent().Start), Text: c.text(s), run: c.topLevel(s, result && i == len(statements)-1)}
	}
	for _, s := range statements {
		if err := t.Rerun(s); err != nil {
			return err
		}
	}
	return nil
}

// SyntaxError gives a mistake of the parser's or the resolver's as the evaluator reports it.
func SyntaxError(e *syntax.Error) *Error {
	return &Error{Kind: cell.SyntaxError, Message: e.Message, Hints: e.Hints, Pos: e.Pos}
}

// Rerun evaluates a statement, through [Thread.Observe] unless another statement's run is under way.
func (t *Thread) Rerun(s *Statement) error {
	if t.Observe == nil || t.observed != nil {
		return s.run(&frame{thread: t})
	}
	return t.Observe(s, func() error {
		t.observations++
		t.observed, s.Reads, s.Defines = s, nil, nil
		defer func() { t.observed = nil }()
		return s.run(&frame{thread: t})
	})
}

func (t *Thread) noteRead(g *Global) {
	if g.readIn != t.observations && g.definedIn != t.observations {
		g.readIn, t.observed.Reads = t.observations, append(t.observed.Reads, g)
	}
}

func (t *Thread) noteDefinition(g *Global) {
	if t.observed != nil && g.definedIn != t.observations {
		g.definedIn, t.observed.Defines = t.observations, append(t.observed.Defines, g)
	}
}

func (c *compiler) topLevel(s syntax.Stmt, last bool) stmt {
	at := c.site(s.Extent().Start)
	var run stmt
	if shown, ok := s.(*syntax.ExprStmt); ok {
		x, quiet := c.expr(shown.X), shown.Quiet
		run = func(f *frame) error {
			v, err := x(f)
			if err != nil || v == nil {
				return err
			}
			f.thread.current = at
			return f.thread.Host.Show(v, last, quiet)
		}
	} else {
		run = c.stmt(s)
	}
	return func(f *frame) error {
		err := f.thread.Ctx.Err()
		if f.thread.current = at; err == nil {
			err = run(f)
		}
		return at.place(err)
	}
}
