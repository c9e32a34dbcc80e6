package interp

import (
	"github.com/tfrepl/tfrepl/graphdsl/resolve"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// The compiler turns each piece of syntax into a closure. Closures never hold the tree, so it is freed.
type (
	expr func(*frame) (val, error)
	stmt func(*frame) error
)

// compiler takes a program that has no errors, so it cannot fail.
type compiler struct {
	thread  *Thread
	program *resolve.Program
	scope   *resolve.Scope

	streamed map[*syntax.Comprehension]func() bool // see [compiler.stream]

	inAssert       bool // what is being compiled is the test of an assert statement
	continues      bool // the innermost loop has a continue
	depth, deepest int  // of closures within closures, which is what takes Go's stack
}

// site is where a call or operator is written, and how.
type site struct {
	pos      syntax.Pos
	args     []string // the text of the positional arguments, then of the keyword ones
	keywords []string
	bare     *site
	result   resultUse
	inPlace  bool // the operator is += or its kin
}

// resultUse is what becomes of the result of a call, which may spare the making of it.
type resultUse uint8

const (
	resultKept       resultUse = iota
	resultUnpacked             // so it may be a [row]
	resultLoopedOver           // so it may be [lazy]
	resultHandedOn             // so it may be a [temporary]
	resultOperatedOn           // likewise, and see [Call.IsIntermediate]
)

// withoutText is the site of what a builtin calls or computes here, to whose arguments the text does not apply.
func (s *site) withoutText() *site {
	if s.bare == nil {
		s.bare = &site{pos: s.pos}
		s.bare.bare = s.bare
	}
	return s.bare
}

// place gives err this position unless it has one.
func (s *site) place(err error) error {
	if err == nil { // apart, so that this much is inlined
		return nil
	}
	return s.placeFailure(err)
}

func (s *site) placeFailure(err error) error {
	if isJump(err) {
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

func (c *compiler) pos(offset int) syntax.Pos {
	return syntax.Pos{File: c.program.File, Offset: offset}
}

func (c *compiler) text(node syntax.Node) string {
	return c.program.File.Code[node.Extent().Start:node.Extent().End]
}

func (c *compiler) site(offset int, args ...syntax.Expr) *site {
	s := &site{pos: c.pos(offset)}
	s.args = make([]string, len(args))
	for i, arg := range args {
		s.args[i] = c.text(arg)
	}
	return s
}

func (c *compiler) enter() {
	c.depth++
	c.deepest = max(c.deepest, c.depth)
}

func (c *compiler) leave() { c.depth-- }
