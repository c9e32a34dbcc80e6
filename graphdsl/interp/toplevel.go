package interp

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/resolve"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Statement is a top-level statement, compiled.
type Statement struct {
	Pos  syntax.Pos
	Text string

	Code Code

	run stmt
}

// Exec runs a file's statements in the global scope. With result set, the last one is the cell's result.
func (t *Thread) Exec(file *syntax.File, result bool) error {
	for i, program := range t.Resolved {
		if program.File.Name == file.Name && program.File.Code == file.Code {
			t.Resolved = slices.Delete(t.Resolved, i, i+1)
			return t.ExecProgram(program, result)
		}
	}
	return t.ExecProgram(resolve.File(file), result)
}

// ExecProgram is [Thread.Exec] for a file that has been resolved. It uses the program up,
// so that neither the tree nor the closures of a long script pile up.
func (t *Thread) ExecProgram(program *resolve.Program, result bool) error {
	if len(program.Errors) > 0 {
		return SyntaxError(program.Errors[0])
	}
	c := &compiler{thread: t, program: program}
	for i, tree := range program.Body {
		s := &Statement{Pos: c.pos(tree.Extent().Start), Text: c.text(tree)}
		if t.Observer != nil {
			s.Code = c.codeOf(tree)
		}
		s.run = c.topLevel(tree, result && i == len(program.Body)-1)
		program.Body[i] = nil
		if err := t.execute(s); err != nil {
			return err
		}
	}
	return nil
}

// SyntaxError gives a mistake of the parser's or the resolver's as the evaluator reports it.
func SyntaxError(e *syntax.Error) *Error {
	return &Error{Kind: cell.SyntaxError, Message: e.Message, Hints: e.Hints, Pos: e.Pos}
}

func (t *Thread) execute(s *Statement) error {
	if t.Observer == nil || t.stamp != 0 { // an included file counts as part of the statement that includes it
		return s.run(&t.top)
	}
	return t.Observer.Evaluate(s)
}

func (c *compiler) topLevel(s syntax.Stmt, last bool) stmt {
	at := c.site(s.Extent().Start)
	var run stmt
	if shown, ok := s.(*syntax.ExprStmt); ok {
		x, quiet, text := c.expr(shown.X), shown.Quiet, c.text(shown.X)
		_, isName := shown.X.(*syntax.Ident)
		isDiscarded := !isName && (quiet || !last)
		run = func(f *frame) error {
			v, err := x(f)
			if err != nil || v.ref == nil {
				return err
			}
			f.thread.current = at
			if isDiscarded && !v.isPlain() {
				if err := f.thread.Host.Discarded(v.value(), at.pos, text); err != nil {
					return err
				}
			}
			return f.thread.Host.Show(v.value(), last, quiet)
		}
	} else {
		run = c.stmt(s)
	}
	return func(f *frame) error {
		err := f.thread.Ctx.Err()
		f.thread.current = at
		if err == nil {
			err = run(f)
		}
		return at.place(err)
	}
}
