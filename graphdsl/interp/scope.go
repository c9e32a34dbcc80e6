package interp

import (
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// frame holds the locals of one call or comprehension.
type frame struct {
	thread *Thread
	slots  []Value
	parent *frame // where the function was defined, if it uses names from there
	result Value
}

func newFrame(t *Thread, size int, parent *frame) *frame {
	f := t.spareFrames.take()
	if cap(f.slots) < size {
		f.slots = make([]Value, size)
	}
	f.thread, f.slots, f.parent = t, f.slots[:size], parent
	for i := range f.slots {
		f.slots[i] = unbound{}
	}
	return f
}

// recycle lets go of what f holds and keeps it for another call. Nothing may have captured it.
func (f *frame) recycle() {
	for i := range f.slots {
		f.slots[i] = unbound{}
	}
	f.parent, f.result = nil, nil
	f.thread.spareFrames.put(f)
}

// spares keeps objects for reuse, since allocating them is most of the cost of a call.
type spares[T any] []*T

func (s *spares[T]) take() *T {
	last := len(*s) - 1
	if last < 0 {
		return new(T)
	}
	spare := (*s)[last]
	*s = (*s)[:last]
	return spare
}

func (s *spares[T]) put(spare *T) { *s = append(*s, spare) }

func (f *frame) ancestor(hops int) *frame {
	for range hops {
		f = f.parent
	}
	return f
}

// scope is what the compiler knows of a frame. The top level has none.
type scope struct {
	parent     *scope
	slots      map[string]int
	declared   map[string]syntax.Kind // global or nonlocal
	usesParent bool
	captured   bool // a function made in it may outlive the frame
}

func newScope(parent *scope) *scope {
	return &scope{parent: parent, slots: map[string]int{}, declared: map[string]syntax.Kind{}}
}

// resolve finds a name's slot and how many frames up it is. It fails for a global.
func (s *scope) resolve(name string) (slot, hops int, ok bool) {
	if s == nil || s.declared[name] == syntax.Global {
		return 0, 0, false
	}
	if slot, ok = s.slots[name]; ok {
		return slot, 0, true
	}
	slot, hops, ok = s.parent.resolve(name)
	s.usesParent = s.usesParent || ok
	return slot, hops + 1, ok
}

func (s *scope) visibleNames() (names []string) {
	for ; s != nil; s = s.parent {
		names = slices.AppendSeq(names, maps.Keys(s.slots))
	}
	return names
}

func (s *scope) add(name string) {
	if _, known := s.slots[name]; !known && s.declared[name] == syntax.EOF {
		s.slots[name] = len(s.slots)
	}
}

func (s *scope) addTargets(targets ...syntax.Expr) {
	for _, target := range targets {
		switch t := target.(type) {
		case *syntax.Ident:
			s.add(t.Name)
		case *syntax.Starred:
			s.addTargets(t.X)
		case *syntax.TupleExpr:
			s.addTargets(t.Items...)
		case *syntax.ListExpr:
			s.addTargets(t.Items...)
		}
	}
}

// addAssigned makes a local of every name that the blocks bind.
func (s *scope) addAssigned(blocks ...[]syntax.Stmt) {
	for _, statement := range slices.Concat(blocks...) {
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
			s.addAssigned(st.Body, st.Else)
		case *syntax.WhileStmt:
			s.addAssigned(st.Body, st.Else)
		case *syntax.TryStmt:
			if st.As != nil {
				s.add(st.As.Name)
			}
			s.addAssigned(st.Body, st.Except, st.Else, st.Finally)
		case *syntax.WithStmt:
			s.addAssigned(st.Body)
		case *syntax.IfStmt:
			s.addAssigned(st.Bodies...)
			s.addAssigned(st.Else)
		}
	}
}

// NameError is the cause of an error about an undefined name.
type NameError struct {
	Name    string
	Written string // the name with the attributes that follow it, such as "tf.nn.relu"
}

func (e *NameError) Error() string { return e.Name + " is not defined" }

func (c *compiler) load(name *syntax.Ident, written string) expr {
	at, scope, text := c.site(name.Start), c.scope, name.Name
	slot, hops, local := scope.resolve(text)
	if local {
		return func(f *frame) (Value, error) {
			v := f.ancestor(hops).slots[slot]
			if isUnbound(v) {
				return nil, f.thread.unboundLocal(at, text)
			}
			return v, nil
		}
	}
	g := c.thread.global(text)
	return func(f *frame) (Value, error) {
		if g.Order > 0 {
			return g.Value, nil
		} else if !isUnbound(g.predeclared) {
			return g.predeclared, nil
		}
		known := append(scope.visibleNames(), f.thread.Host.PredeclaredNames()...)
		for other := range f.thread.Globals() {
			known = append(known, other.Name)
		}
		return nil, f.thread.call(at).fail(Errorf("%w", &NameError{text, written}).Suggest(text, known))
	}
}

func (t *Thread) unboundLocal(at *site, name string) error {
	err := Errorf("%s is used before it has a value", name)
	if t.Lookup(name) != nil {
		err.Hint("assigning to %[1]s makes it local to the function; for the top-level one, write global %[1]s first", name)
	}
	return at.place(err)
}

func (c *compiler) store(name *syntax.Ident, announce bool) binder {
	text := name.Name
	if slot, hops, local := c.scope.resolve(text); local {
		return func(f *frame, v Value) error {
			if f.ancestor(hops).slots[slot] = v; announce && !isPlain(v) {
				f.thread.Host.Assigned(text, nil, v, false)
			}
			return nil
		}
	}
	g, at := c.thread.global(text), c.pos(name.Start)
	return func(f *frame, v Value) error {
		old := g.Value
		if f.thread.bindGlobal(g, v, at); announce && (!isPlain(v) || !isPlain(old)) {
			f.thread.Host.Assigned(text, old, v, true)
		}
		return nil
	}
}

func (c *compiler) unbind(name *syntax.Ident) stmt {
	at, text := c.site(name.Start), name.Name
	if slot, hops, local := c.scope.resolve(text); local {
		load := c.load(name, text)
		return func(f *frame) error {
			_, err := load(f)
			f.ancestor(hops).slots[slot] = unbound{}
			return err
		}
	}
	g := c.thread.global(text)
	return func(*frame) error {
		if g.Order == 0 {
			return at.place(Errorf("cannot delete %s: it is not a name that you defined", text))
		}
		g.unbind()
		return nil
	}
}
