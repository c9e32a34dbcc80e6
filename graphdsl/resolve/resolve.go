// Package resolve stands between syntax and evaluation. It works out which variable each name means,
// and finds the statements that are out of place. It runs nothing, and knows no builtins.
package resolve

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// MaxOperators is how many operators or suffixes may stand in a row. It bounds the depth of a [Program].
const MaxOperators = 10_000

// Program is a parsed file with its names resolved. It can run only if it has no Errors.
type Program struct {
	File    *syntax.File
	Body    []syntax.Stmt
	Errors  []*syntax.Error        // in the order of the text
	Scopes  map[syntax.Expr]*Scope // of each function and comprehension
	Globals map[string]*Binding    // every name that is no local

	uses []Use // in the order of the names' numbers
}

// Use tells what a name of the program means. That of an attribute or a keyword has no Binding.
func (p *Program) Use(name *syntax.Ident) Use {
	if name.Number == 0 {
		return Use{}
	}
	return p.uses[name.Number-1]
}

// File parses and resolves a cell or script, going on after each error.
func File(file *syntax.File) *Program {
	p := &Program{File: file, Scopes: map[syntax.Expr]*Scope{}, Globals: map[string]*Binding{}}
	p.Body, p.Errors = syntax.Parse(file)
	r := &resolver{Program: p}
	for i, statement := range p.Body {
		r.node(statement)
		if r.tooDeep {
			p.Body[i], r.tooDeep = &syntax.BadStmt{Span: statement.Extent()}, false
		}
	}
	slices.SortStableFunc(p.Errors, func(a, b *syntax.Error) int { return cmp.Compare(a.Pos.Offset, b.Pos.Offset) })
	return p
}

// Constant gives the value of a global name that depends on the file alone: __file__, unless the file assigns to it.
func (p *Program) Constant(name string) (value string, ok bool) {
	if name != "__file__" || !p.File.File || p.Assigns(name) {
		return "", false
	}
	path, err := filepath.Abs(p.File.Name)
	return path, err == nil
}

// Assigns reports whether the file gives a value to a global of this name.
func (p *Program) Assigns(name string) bool {
	binding := p.Globals[name]
	return binding != nil && binding.First != nil
}

type resolver struct {
	*Program
	scope   *Scope
	inLoop  bool
	depth   int
	tooDeep bool
}

func (r *resolver) errorAt(node syntax.Node, format string, args ...any) {
	at := syntax.Pos{File: r.File, Offset: node.Extent().Start}
	r.Errors = append(r.Errors, &syntax.Error{Pos: at, Message: fmt.Sprintf(format, args...)})
}

func (r *resolver) nodes(nodes ...syntax.Node) {
	for _, node := range nodes {
		if node != nil {
			r.node(node)
		}
	}
}

func (r *resolver) node(node syntax.Node) {
	if r.depth == MaxOperators && !r.tooDeep {
		r.errorAt(node, "this expression has more than %d operators in a row", MaxOperators)
		r.tooDeep = true
	}
	if r.tooDeep {
		return
	}
	r.depth++
	switch n := node.(type) {
	case *syntax.Literal:
	case *syntax.Ident:
		r.use(n, false)
	case *syntax.Function:
		r.function(n)
	case *syntax.Comprehension:
		r.comprehension(n)
	case *syntax.ListExpr, *syntax.TupleExpr, *syntax.CallExpr:
		syntax.EachChild(n, r.item)
	case *syntax.Starred:
		r.errorAt(n, "a * can unpack only into a list, a tuple or a call")
		r.node(n.X)
	default:
		r.statement(node)
	}
	r.depth--
}

// item resolves what may have a * before it.
func (r *resolver) item(node syntax.Node) {
	if starred, ok := node.(*syntax.Starred); ok {
		node = starred.X
	}
	r.node(node)
}

// statement resolves a statement, or an expression that needs no care of its own.
func (r *resolver) statement(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.AssignStmt:
		r.node(n.Value)
		for _, target := range n.Targets {
			r.target(target)
		}
	case *syntax.ForStmt:
		r.node(n.Over)
		r.target(n.Target)
		r.loop(n.Body, n.Else)
	case *syntax.WhileStmt:
		r.node(n.Test)
		r.loop(n.Body, n.Else)
	case *syntax.TryStmt:
		syntax.EachChild(n, r.node)
		if n.As != nil {
			r.target(n.As)
		}
	case *syntax.ScopeStmt:
		r.declaration(n)
	case *syntax.BranchStmt:
		if n.Keyword != syntax.Pass && !r.inLoop {
			r.errorAt(n, "%v is outside any loop", n.Keyword)
		}
	case *syntax.ReturnStmt:
		r.nodes(n.Value)
		if r.scope == nil {
			r.errorAt(n, "return is outside any function")
		}
	default:
		syntax.EachChild(n, r.node)
	}
}

func (r *resolver) use(name *syntax.Ident, writes bool) {
	binding, hops := r.scope.find(name.Name)
	if binding == nil {
		binding = r.Globals[name.Name]
		if binding == nil {
			binding = &Binding{Name: name.Name}
			r.Globals[name.Name] = binding
		}
	}
	if writes && binding.First == nil {
		binding.First = name
	}
	r.uses = append(r.uses, Use{binding, hops, writes})
	name.Number = len(r.uses)
}

func (r *resolver) target(target syntax.Node) {
	switch t := target.(type) {
	case *syntax.Ident:
		r.use(t, true)
	case *syntax.IndexExpr:
		r.node(t)
	default:
		syntax.EachChild(t, r.target)
	}
}

func (r *resolver) loop(body, otherwise []syntax.Stmt) {
	outer := r.inLoop
	r.inLoop = true
	r.nodes(body...)
	r.inLoop = outer
	r.nodes(otherwise...)
}

func (r *resolver) declaration(s *syntax.ScopeStmt) {
	for _, name := range s.Names {
		r.use(name, false)
		switch {
		case r.scope != nil && r.scope.named[name.Name] != nil:
			r.errorAt(name, "%s is already a local name here", name.Name)
		case s.Keyword == syntax.Nonlocal && r.Use(name).Scope == nil:
			r.errorAt(name, "no enclosing function has a name %s", name.Name)
		case s.Keyword == syntax.Nonlocal:
			r.Use(name).Scope.HasNonlocals = true
		}
	}
}

func (r *resolver) function(f *syntax.Function) {
	scope := newScope(r.scope)
	for _, param := range f.Params {
		r.nodes(param.Default)
		if param.Name != "" {
			scope.add(param.Name)
			scope.named[param.Name].First = param
		}
	}
	for _, statement := range f.Body {
		scope.addAssigned(statement)
	}
	inLoop := r.inLoop
	r.Scopes[f], r.scope, r.inLoop = scope, scope, false
	r.nodes(f.Body...)
	r.scope, r.inLoop = scope.Parent, inLoop
	for outer := r.scope; scope.UsesParent && outer != nil; outer = outer.Parent {
		outer.Captured = true
	}
}

// comprehension resolves the first iterable outside the new scope, as Python does.
func (r *resolver) comprehension(c *syntax.Comprehension) {
	r.node(c.Clauses[0].Over)
	r.scope = newScope(r.scope)
	r.Scopes[c] = r.scope
	for _, clause := range c.Clauses {
		r.scope.addTargets(clause.Target)
	}
	for i, clause := range c.Clauses {
		if i > 0 {
			r.node(clause.Over)
		}
		r.target(clause.Target)
		r.nodes(clause.Conditions...)
	}
	r.nodes(c.Key, c.Value)
	r.scope = r.scope.Parent
}
