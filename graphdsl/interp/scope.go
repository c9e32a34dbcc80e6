package interp

import "github.com/tfrepl/tfrepl/graphdsl/syntax"

// frame holds the locals of one call or comprehension.
type frame struct {
	thread   *Thread
	slots    []val
	parent   *frame // where the function was defined, if it uses names from there
	result   val
	code     *functionCode // nil for a comprehension
	caller   *frame        // while it runs
	calledAt *site         // likewise
	stamp    Stamp
	room     [2]val // for few slots, so that a new frame is one allocation
}

func newFrame(t *Thread, size int, parent *frame, code *functionCode) *frame {
	f := t.spareFrames.take()
	if cap(f.slots) < size || f.thread == nil {
		f.thread, f.slots = t, f.room[:]
		if size > len(f.room) {
			f.slots = make([]val, size)
		}
		f.clear()
	}
	f.slots, f.parent, f.code = f.slots[:size], parent, code
	return f
}

func (f *frame) clear() {
	for i := range f.slots {
		f.slots[i].ref = unbound{}
	}
}

// recycle lets go of what f holds and keeps it for another call. Nothing may have captured it.
func (f *frame) recycle() {
	f.clear()
	f.parent, f.result.ref = nil, nil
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

// local gives the slot of a name and how many frames up it is. It fails for a global.
func (c *compiler) local(name *syntax.Ident) (slot, hops int, ok bool) {
	use := c.program.Use(name)
	if use.Binding == nil || use.Scope == nil {
		return 0, 0, false
	}
	return use.Slot, use.Hops, true
}

// ownSlot gives the slot of e if that is a local of the innermost frame, and otherwise -1.
func (c *compiler) ownSlot(e syntax.Expr) int {
	if name, ok := e.(*syntax.Ident); ok {
		if slot, hops, local := c.local(name); local && hops == 0 {
			return slot
		}
	}
	return -1
}

// NameError is the cause of an error about an undefined name.
type NameError struct {
	Name    string
	Written string // the name with the attributes that follow it, such as "tf.nn.relu"
}

func (e *NameError) Error() string { return e.Name + " is not defined" }

// load compiles the reading of a name, which is or starts the dotted name written. A key is all that is wanted of it.
func (c *compiler) load(name *syntax.Ident, written, key string) expr {
	at, scope, text := c.site(name.Start), c.scope, name.Name
	slot, hops, local := c.local(name)
	if local {
		return func(f *frame) (val, error) {
			v := f.ancestor(hops).slots[slot]
			if isUnbound(v.ref) {
				return val{}, f.thread.unboundLocal(at, text)
			}
			return v, nil
		}
	}
	if path, ok := c.program.Constant(text); ok {
		return constant(path)
	}
	g := c.thread.global(text)
	return c.observedLoad(g, key, at, func(f *frame) (val, error) {
		if g.Order > 0 {
			return g.value, nil
		}
		if !isUnbound(g.predeclared) {
			return valOf(g.predeclared), nil
		}
		return val{}, f.thread.Undefined(at.pos, &NameError{text, written}, scope.Visible())
	})
}

// Undefined words the error for a name that has no value. Of names that are as near, it suggests
// the user's own: the globals and the others given.
func (t *Thread) Undefined(at syntax.Pos, cause *NameError, others []string) *Error {
	for g := range t.Globals() {
		others = append(others, g.Name)
	}
	err := Errorf("%w", cause).Suggest(cause.Name, others, t.Host.PredeclaredNames())
	return AsError(t.call(&site{pos: at}).fail(err))
}

func (t *Thread) unboundLocal(at *site, name string) error {
	err := Errorf("%s is used before it has a value", name)
	if t.Lookup(name) != nil {
		err.Hint("assigning to %[1]s makes it local to the function; for the top-level one, write global %[1]s first",
			name)
	}
	return at.place(err)
}

func (c *compiler) store(name *syntax.Ident, announce bool) binder {
	text := name.Name
	if slot, hops, local := c.local(name); local {
		return func(f *frame, v val) error {
			owner := f.ancestor(hops)
			if err := f.thread.willChange(owner, owner.stamp); err != nil {
				return err
			}
			place := &owner.slots[slot]
			old := *place
			*place = v
			if announce && (!v.isPlain() || !old.isPlain()) {
				f.thread.Host.Assigned(text, old.orNone(), v.value(), false)
			}
			return nil
		}
	}
	g, at := c.thread.global(text), c.pos(name.Start)
	return func(f *frame, v val) error {
		old := g.value
		f.thread.bindGlobal(g, v, at)
		if announce && (!v.isPlain() || !old.isPlain()) {
			f.thread.Host.Assigned(text, old.orNone(), v.value(), true)
		}
		return nil
	}
}

func (c *compiler) unbind(name *syntax.Ident) stmt {
	at, text := c.site(name.Start), name.Name
	if _, _, local := c.local(name); local {
		load, store := c.load(name, text, ""), c.store(name, false)
		return func(f *frame) error {
			if _, err := load(f); err != nil {
				return err
			}
			return store(f, valOf(unbound{}))
		}
	}
	g := c.thread.global(text)
	return func(f *frame) error {
		if g.Order == 0 {
			return at.place(Errorf("cannot delete %s: it is not a name that you defined", text))
		}
		f.thread.willAssign(g)
		g.Unbind()
		return nil
	}
}
