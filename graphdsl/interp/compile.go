package interp

import (
	"fmt"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// The compiler turns each piece of syntax into a closure. Closures never hold the tree, so it is freed.
type (
	expr func(*frame) (Value, error)
	stmt func(*frame) error
)

// compiler fails by panicking with a *syntax.Error.
type compiler struct {
	thread *Thread
	file   *syntax.File
	scope  *scope
	inLoop bool

	depth, deepest int // of closures within closures, which is what takes Go's stack
}

// site is where a call or operator is written, and how.
type site struct {
	pos      syntax.Pos
	args     []string // the text of the positional arguments, then of the keyword ones
	keywords []string
}

// place gives err this position unless it has one.
func (s *site) place(err error) error {
	if err == nil || isJump(err) {
		return err
	}
	e := AsError(err)
	if e.Pos.File == nil {
		placed := *e // the original may be a shared variable
		placed.Pos = s.pos
		return &placed
	}
	return e
}

func (t *Thread) compileFile(file *syntax.File, result bool) (program stmt, err error) {
	body, err := syntax.Parse(file)
	if err != nil {
		return nil, err
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *syntax.Error:
			err = failure
		default:
			panic(failure)
		}
	}()
	c := &compiler{thread: t, file: file}
	statements := make([]stmt, len(body))
	for i, s := range body {
		statements[i] = c.topLevel(s, result && i == len(body)-1)
	}
	return sequence(statements), nil
}

func (c *compiler) topLevel(s syntax.Stmt, last bool) stmt {
	at := c.site(s.Extent().Start)
	var run stmt
	if shown, ok := s.(*syntax.ExprStmt); ok {
		x := c.expr(shown.X)
		run = func(f *frame) error {
			v, err := x(f)
			if err != nil || v == nil {
				return err
			}
			f.thread.current = at
			return f.thread.Host.Show(v, last)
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

func (c *compiler) pos(offset int) syntax.Pos { return syntax.Pos{File: c.file, Offset: offset} }

func (c *compiler) text(node syntax.Node) string {
	return c.file.Code[node.Extent().Start:node.Extent().End]
}

func (c *compiler) site(offset int, args ...syntax.Expr) *site {
	s := &site{pos: c.pos(offset)}
	for _, arg := range args {
		s.args = append(s.args, c.text(arg))
	}
	return s
}

func (c *compiler) errorAt(node syntax.Node, format string, args ...any) *syntax.Error {
	return &syntax.Error{Pos: c.pos(node.Extent().Start), Message: fmt.Sprintf(format, args...)}
}

func (c *compiler) enter(node syntax.Node) {
	if c.depth++; c.depth > MaxOperators {
		panic(c.errorAt(node, "this expression has more than %d operators in a row", MaxOperators))
	}
	c.deepest = max(c.deepest, c.depth)
}

func (c *compiler) leave() { c.depth-- }
