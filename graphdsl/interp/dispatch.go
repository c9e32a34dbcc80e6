package interp

// invocation is the working space of one call of a function. It is reused.
type invocation struct {
	args, rest  row
	temporaries temporaries
	lent        Call // to a builtin that borrows; it has the receiver of a method from the start
}

// blankInvocation has so many positional arguments, for trying a signature.
func blankInvocation(positional int) *invocation {
	return &invocation{args: row{make([]val, positional)}}
}

func (in *invocation) add(args []Value) {
	for _, arg := range args {
		in.args.items = append(in.args.items, valOf(arg))
	}
}

func (t *Thread) recycleInvocation(in *invocation) {
	if max(len(in.args.items), len(in.rest.items)) > longestRow {
		return
	}
	in.args.empty()
	in.rest.empty()
	in.lent.receiver, in.temporaries = nil, nil
	if in.lent.Args != nil {
		in.lent = Call{}
	}
	t.spareInvocations.put(in)
}

// builtinOf gives nil for what is not [Callable].
func builtinOf(v Value) *Builtin {
	if callable, ok := adapted(v).(Callable); ok {
		return callable.Builtin()
	}
	return nil
}

// dispatch calls anything, with in.args as its positional arguments, and recycles in.
func (t *Thread) dispatch(at, calleeAt *site, function Value, in *invocation, keywords []Field) (v val, err error) {
	b, ok := function.(*Builtin)
	if !ok {
		if fn, ok := function.(*Function); ok {
			return fn.call(t, at, in, keywords)
		}
		b = builtinOf(function)
		if b == nil {
			return val{}, t.call(calleeAt, function).notCallable()
		}
	}
	c := &in.lent
	if !b.borrows {
		c = &Call{temporaries: in.temporaries}
	} else if b.receiver != nil {
		c.receiver = b.receiver
	}
	c.Thread, c.site, c.Name, c.signature, t.current = t, at, b.Name, b.parsed.Load(), at
	if c.signature == nil {
		c.signature = b.signature(t.Host)
	}
	if len(keywords) > 0 || !c.signature.takesExactly(len(in.args.items)) {
		if err := c.signature.bind(b.Name, in, keywords); err != nil {
			return val{}, at.place(b.withUsage(err))
		}
	}
	if b.Fn != nil {
		v.ref, err = b.Fn(c.box(in.args.items))
		v.ref = c.handOn(v.ref)
	} else {
		v, err = b.unboxed(c, in.args.items)
	}
	if err != nil {
		if b.Fn == nil {
			c.box(in.args.items) // for the host to explain
		}
		return val{}, c.fail(err)
	}
	t.recycleInvocation(in)
	return v, nil
}

// box fills Args.
func (c *Call) box(args []val) *Call {
	c.Args = c.inline[:0]
	if len(args) > len(c.inline) {
		c.Args = make([]Value, 0, len(args))
	}
	for _, arg := range args {
		c.Args = append(c.Args, arg.settled().value())
	}
	return c
}
