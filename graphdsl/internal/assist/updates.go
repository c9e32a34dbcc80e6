package assist

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// itemUpdate is a statement such as t[i] = v or t[i] += v, which no tensor or node allows.
type itemUpdate struct {
	file   *syntax.File
	target *syntax.IndexExpr
	op     syntax.Kind // Assign, or the operator of += and its kin
	value  syntax.Expr
}

// asItemUpdate gives nil for any other statement.
func asItemUpdate(file *syntax.File, statement syntax.Node) *itemUpdate {
	switch s := statement.(type) {
	case *syntax.AssignStmt:
		if target, ok := s.Targets[0].(*syntax.IndexExpr); ok && len(s.Targets) == 1 {
			return &itemUpdate{file, target, syntax.Assign, s.Value}
		}
	case *syntax.UpdateStmt:
		if target, ok := s.Target.(*syntax.IndexExpr); ok {
			return &itemUpdate{file, target, s.Op, s.Value}
		}
	}
	return nil
}

// itemUpdateAt finds the update whose target's bracket opens at a position, or gives nil.
func itemUpdateAt(at syntax.Pos) (found *itemUpdate) {
	if at.File == nil {
		return nil
	}
	var visit func(syntax.Node)
	visit = func(node syntax.Node) {
		if update := asItemUpdate(at.File, node); update != nil && update.target.Open == at.Offset {
			found = update
		}
		syntax.EachChild(node, visit)
	}
	body, _ := syntax.Parse(at.File) // it has run, so it has no mistakes
	for _, statement := range body {
		visit(statement)
	}
	return found
}

func (u *itemUpdate) text(node syntax.Node) string {
	return u.file.Code[node.Extent().Start:node.Extent().End]
}

// operand gives the value as it must be written after an operator.
func (u *itemUpdate) operand() string {
	switch u.value.(type) {
	case *syntax.Ident, *syntax.Literal, *syntax.CallExpr, *syntax.IndexExpr, *syntax.Attribute:
		return u.text(u.value)
	}
	return "(" + u.text(u.value) + ")"
}

// rewritten gives the line that does what the update was meant to.
func (u *itemUpdate) rewritten(ofVariable bool) string {
	array := u.text(u.target.X)
	index := u.file.Code[u.target.Open:u.target.End]
	value := u.text(u.value)
	if _, isTuple := u.value.(*syntax.TupleExpr); isTuple {
		value = u.operand()
	}
	var change string
	switch u.op {
	case syntax.Assign:
		change = "set(" + value + ")"
	case syntax.Plus:
		change = "add(" + value + ")"
	case syntax.Minus:
		change = "add(-" + u.operand() + ")"
	default:
		change = fmt.Sprintf("set(%s%s %v %s)", array, index, u.op, u.operand())
	}
	if ofVariable {
		return fmt.Sprintf("run(assign(%s, %[1]s.at%s.%s))", array, index, change)
	}
	return fmt.Sprintf("%s = %[1]s.at%s.%s", array, index, change)
}

// adviseOnItemUpdate adds the line to write. The update is nil if the store is one of several in its statement.
func adviseOnItemUpdate(err *interp.Error, update *itemUpdate, ofVariable bool) *interp.Error {
	if update == nil {
		return err.Hint("t.at[index].set(v) and t.at[index].add(v) give a changed copy")
	}
	return err.Hint("write %s", update.rewritten(ofVariable))
}

// arrayMakers are the builtins that always give one tensor or node.
var arrayMakers = []string{
	"tensor", "const", "placeholder", "variable", "zeros", "ones", "zeros_like", "ones_like", "fill", "eye",
	"arange", "linspace", "one_hot", "random_normal", "random_uniform", "truncated_normal",
}

// checkItemUpdate reports a store into a name that can only hold an array.
func (c *checker) checkItemUpdate(at place, statement syntax.Node) {
	update := asItemUpdate(at.program.File, statement)
	if update == nil {
		return
	}
	name, isName := update.target.X.(*syntax.Ident)
	if !isName {
		return
	}
	makers := c.makersOf(at.program, name)
	isNoMaker := func(builtin string) bool { return !slices.Contains(arrayMakers, builtin) }
	if makers == nil || slices.ContainsFunc(makers, isNoMaker) {
		return
	}
	err := interp.Errorf("cannot assign into %s: %w", name.Name, interp.ErrImmutable)
	err.Pos = syntax.Pos{File: at.program.File, Offset: update.target.Open}
	c.report(at, adviseOnItemUpdate(err, update, slices.Contains(makers, "variable")))
}
