package edits

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// passOn notes the names that s, which has just been evaluated, left alone because a branch was not taken or
// a loop had no turn. It counts as giving them the values they had, so `if decay: loss += penalty` follows decay.
func (t *Tracker) passOn(s *statement) {
	if s.effect != "" || s.cell.id == "" {
		return
	}
	for _, target := range targetsIn(s.code.Text) {
		g := t.thread.Lookup(target.name)
		if g == nil || slices.Contains(s.code.Defines, g) || slices.Contains(s.passed, g) ||
			target.inPlace && !isContainer(g.Value()) || !t.comesBefore(g, s) {
			continue
		}
		t.Read(g)
		s.passed = append(s.passed, g)
	}
}

// comesBefore reports whether g has a value from above s in the notebook.
func (t *Tracker) comesBefore(g *interp.Global, s *statement) bool {
	if s.repeats != nil {
		r := s.repeats.readOf(g.Name)
		return r != nil && r.definition() != nil && slices.Contains(topLevelNames(s.repeats.defines), g.Name)
	}
	d := t.bound[g.Name]
	if d == nil || d.tally || d.by.cell.order > s.cell.order {
		return false
	}
	return !d.by.superseded() || d.by.cell == s.cell && t.rewind(d) != d
}

func isContainer(v interp.Value) bool {
	switch v.(type) {
	case *interp.List, *interp.Dict:
		return true
	}
	return false
}

// target is a name that a statement assigns, or whose list or dict it may change in place.
type target struct {
	name    string
	inPlace bool
}

// targetsIn lists the targets within a statement that may skip some, leaving out the variables of its loops.
func targetsIn(code string) (targets []target) {
	if !slices.ContainsFunc([]string{"if", "for", "while", "try", "with"}, func(word string) bool { return strings.HasPrefix(code, word) }) {
		return nil
	}
	var add func(x syntax.Node, inPlace bool)
	add = func(x syntax.Node, inPlace bool) {
		switch x := x.(type) {
		case *syntax.Ident:
			targets = append(targets, target{x.Name, inPlace})
		case *syntax.IndexExpr:
			add(x.X, true)
		case *syntax.TupleExpr, *syntax.ListExpr, *syntax.Starred:
			syntax.EachChild(x, func(item syntax.Node) { add(item, inPlace) })
		}
	}
	var visit func(syntax.Node)
	visit = func(node syntax.Node) {
		switch n := node.(type) {
		case *syntax.AssignStmt:
			for _, x := range n.Targets {
				add(x, false)
			}
		case *syntax.UpdateStmt:
			add(n.Target, false)
		case *syntax.ExprStmt:
			if call, ok := n.X.(*syntax.CallExpr); ok {
				if method, ok := call.Function.(*syntax.Attribute); ok {
					add(method.X, true)
				}
			}
		case *syntax.IfStmt, *syntax.ForStmt, *syntax.WhileStmt, *syntax.TryStmt, *syntax.WithStmt:
			syntax.EachChild(n, visit)
		}
	}
	body, _ := syntax.Parse(&syntax.File{Source: cell.Source{Code: code}}) // it has been parsed before
	for _, s := range body {
		visit(s)
	}
	return targets
}
