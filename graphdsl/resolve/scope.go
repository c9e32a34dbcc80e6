package resolve

import "github.com/tfrepl/tfrepl/graphdsl/syntax"

// Scope is a function or a comprehension. The top level is the nil Scope.
type Scope struct {
	Parent       *Scope
	Locals       []*Binding // by slot, the parameters first
	UsesParent   bool       // it, or a scope within it, uses a local of a scope around it
	Captured     bool       // a function made in it may outlive it and still use its locals
	HasNonlocals bool       // such a function can also assign them

	named    map[string]*Binding
	declared map[string]syntax.Kind // global or nonlocal
}

// Binding is one variable.
type Binding struct {
	Name  string
	Scope *Scope      // nil for a global or a builtin
	Slot  int         // among the scope's locals
	First syntax.Node // the first name or parameter that gives it a value; nil if nothing in this file does
}

// Use is what a name means where it is written.
type Use struct {
	*Binding
	Hops   int  // how many scopes out a local is
	Writes bool // it is given a value here, and not read
}

func newScope(parent *Scope) *Scope {
	return &Scope{Parent: parent, named: map[string]*Binding{}, declared: map[string]syntax.Kind{}}
}

// Visible lists the locals of s and of the scopes around it.
func (s *Scope) Visible() (names []string) {
	for ; s != nil; s = s.Parent {
		for _, local := range s.Locals {
			names = append(names, local.Name)
		}
	}
	return names
}

// find gives a local and how many scopes out it is, or nil for a global.
func (s *Scope) find(name string) (local *Binding, hops int) {
	if s == nil || s.declared[name] == syntax.Global {
		return nil, 0
	}
	local = s.named[name]
	if local != nil {
		return local, 0
	}
	local, hops = s.Parent.find(name)
	if local == nil {
		return nil, 0
	}
	s.UsesParent = true
	return local, hops + 1
}

func (s *Scope) add(name string) {
	if _, declared := s.declared[name]; !declared && s.named[name] == nil {
		s.named[name] = &Binding{Name: name, Scope: s, Slot: len(s.Locals)}
		s.Locals = append(s.Locals, s.named[name])
	}
}

func (s *Scope) addTargets(targets ...syntax.Expr) {
	for _, target := range targets {
		switch t := target.(type) {
		case *syntax.Ident:
			s.add(t.Name)
		case *syntax.Starred, *syntax.TupleExpr, *syntax.ListExpr:
			syntax.EachChild(t, func(item syntax.Node) { s.addTargets(item) })
		}
	}
}

// addAssigned makes a local of every name that a statement binds.
func (s *Scope) addAssigned(statement syntax.Node) {
	switch st := statement.(type) {
	case *syntax.ScopeStmt:
		for _, name := range st.Names {
			s.declared[name.Name] = st.Keyword
		}
	case *syntax.AssignStmt:
		s.addTargets(st.Targets...)
	case *syntax.UpdateStmt:
		s.addTargets(st.Target)
	case *syntax.DelStmt:
		s.addTargets(st.Targets...)
	case *syntax.ForStmt:
		s.addTargets(st.Target)
		syntax.EachChild(st, s.addAssigned)
	case *syntax.TryStmt:
		if st.As != nil {
			s.add(st.As.Name)
		}
		syntax.EachChild(st, s.addAssigned)
	case *syntax.IfStmt, *syntax.WhileStmt, *syntax.WithStmt:
		syntax.EachChild(st, s.addAssigned)
	}
}
