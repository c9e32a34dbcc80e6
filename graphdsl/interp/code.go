package interp

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/resolve"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Code is what the text of a statement or function can do to top-level names, whichever branches it takes.
// It is gathered only for a thread that has an [Observer].
type Code struct {
	Reads, Assigns []*Global
	Changes        []*Global // in place, as by terms.append(t)
	ChangesAny     bool      // it changes something in place through a parameter, an alias or a call's result
}

// codeReader gathers the Code of one tree.
type codeReader struct {
	*compiler
	Code
	changed []syntax.Expr
	isAlias map[*resolve.Binding]bool // of each variable that the tree assigns: whether it may get an older value
}

func (c *compiler) codeOf(tree syntax.Node) Code {
	r := &codeReader{compiler: c, isAlias: map[*resolve.Binding]bool{}}
	r.visit(tree)
	for _, e := range r.changed {
		r.change(e, true)
	}
	return r.Code
}

func (r *codeReader) visit(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.Ident:
		if use := r.program.Use(n); use.Binding != nil && use.Scope == nil && !use.Writes {
			r.Reads = append(r.Reads, r.thread.global(n.Name))
		}
	case *syntax.Attribute:
		if slices.Contains(changingMethods, n.Name.Name) {
			r.changed = append(r.changed, n.X)
		}
	case *syntax.AssignStmt:
		r.assign(n.Value, n.Targets...)
	case *syntax.ForStmt:
		r.assign(nil, n.Target)
	case *syntax.DelStmt:
		r.assign(nil, n.Targets...)
	case *syntax.UpdateStmt:
		r.assign(new(syntax.Literal), n.Target) // which makes it no more of an alias than it was
		if _, isLiteral := n.Value.(*syntax.Literal); n.Op == syntax.Pipe || n.Op == syntax.Plus && !isLiteral {
			r.changed = append(r.changed, n.Target)
		}
	}
	syntax.EachChild(node, r.visit)
}

// assign notes that the targets are given a value, which is nil if it is not written out.
func (r *codeReader) assign(value syntax.Expr, targets ...syntax.Expr) {
	for _, target := range targets {
		switch target := target.(type) {
		case *syntax.IndexExpr:
			r.changed = append(r.changed, target.X)
		case *syntax.Ident:
			use := r.program.Use(target)
			r.isAlias[use.Binding] = r.isAlias[use.Binding] || mayBeOlder(value)
			if use.Scope == nil {
				r.Assigns = append(r.Assigns, r.thread.global(target.Name))
			}
			r.ChangesAny = r.ChangesAny || use.Hops > 0 && use.Scope != nil // a closure's variable
		default:
			if _, isTuple := value.(*syntax.TupleExpr); !isTuple {
				value = nil
			}
			syntax.EachChild(target, func(part syntax.Node) { r.assign(value, part) })
		}
	}
}

// mayBeOlder reports whether e, or an item of it if it is a tuple, may be something that was there before.
func mayBeOlder(e syntax.Expr) bool {
	switch e := e.(type) {
	case *syntax.Literal, *syntax.ListExpr, *syntax.DictExpr, *syntax.Comprehension:
		return false
	case *syntax.TupleExpr:
		return slices.ContainsFunc(e.Items, mayBeOlder)
	}
	return true
}

// change notes a change to what e gives, or else to something within that.
func (r *codeReader) change(e syntax.Expr, isWhole bool) {
	switch e := e.(type) {
	case *syntax.IndexExpr:
		r.change(e.X, false)
	case *syntax.Ident:
		use := r.program.Use(e)
		isAlias, isAssigned := r.isAlias[use.Binding]
		_, isVariable := use.First.(*syntax.Ident) // and no parameter
		if use.Scope == nil && !isAlias {
			r.Changes = append(r.Changes, r.thread.global(e.Name))
		} else if isAlias || !isAssigned || !isVariable || !isWhole {
			r.ChangesAny = true
		}
	default:
		r.ChangesAny = true
	}
}
