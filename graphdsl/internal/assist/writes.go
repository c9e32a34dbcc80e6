package assist

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/train"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// These checks find statements that seem to change a variable and do not. They report only what is certain to fail.

var (
	assignments = []string{"assign", "assign_add", "assign_sub"} // builtins and methods
	optimisers  = []string{"sgd", "adam"}
	// The functions given to these run the writes that they throw away.
	flowBuiltins = []string{"cond", "while_loop", "map_fn", "scan"}
)

// updateInPlace checks w -= g and its kin.
func (c *checker) updateInPlace(at place, s *syntax.UpdateStmt) {
	if !c.isAlwaysVariable(at, s.Target) {
		return
	}
	target := piece{at.program, s.Target}
	err := train.UpdateInPlace(s.Op, target.text(), syntax.Abbreviate(piece{at.program, s.Value}.text()))
	err.Pos = syntax.Pos{File: at.program.File, Offset: s.At}
	c.report(at, err)
}

// thrownAway checks a statement whose value is dropped.
func (c *checker) thrownAway(at place, s *syntax.ExprStmt) {
	call, isCall := s.X.(*syntax.CallExpr)
	if !isCall || !c.makesWrite(at, call) || c.mayBeInFlow(at) {
		return
	}
	if body := at.program.Body; body[len(body)-1] == syntax.Stmt(s) && !s.Quiet {
		return // it is shown, as not run
	}
	statement := piece{at.program, call}
	err := lib.ThrownAway(statement.text(), slices.Contains(optimisers, c.builtinName(at.program, call.Function)))
	err.Pos = statement.pos()
	c.report(at, err)
}

func (c *checker) makesWrite(at place, call *syntax.CallExpr) bool {
	if method, ok := call.Function.(*syntax.Attribute); ok {
		return slices.Contains(assignments, method.Name.Name) && c.isAlwaysVariable(at, method.X)
	}
	name := c.builtinName(at.program, call.Function)
	return c.certain && slices.Contains(slices.Concat(assignments, optimisers), name) && !c.mayBeHidden(name)
}

// mayBeInFlow reports whether code could run within the function of a branch or loop.
func (c *checker) mayBeInFlow(at place) bool {
	if at.scope == nil && at.program == c.main && len(c.contexts) == 1 {
		return false
	}
	mentionsFlow := func(p *project) bool {
		for _, program := range p.programs {
			if slices.ContainsFunc(flowBuiltins, func(name string) bool { return program.Globals[name] != nil }) {
				return true
			}
		}
		return false
	}
	// A function that nothing here calls may be for another file's loop.
	return c.pastWhatRuns || slices.ContainsFunc(c.contexts, mentionsFlow)
}

// isAlwaysVariable reports whether x is a name that only name = variable(...) gives a value to.
func (c *checker) isAlwaysVariable(at place, x syntax.Expr) bool {
	name, isName := x.(*syntax.Ident)
	if !isName {
		return false
	}
	makers := c.makersOf(at.program, name)
	return len(makers) > 0 && !slices.ContainsFunc(makers, func(builtin string) bool { return builtin != "variable" })
}
