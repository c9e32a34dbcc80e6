package interp

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// callSite is a call, compiled.
type callSite struct {
	at, calleeAt *site
	arguments    operands // the positional ones, unless one has a star; then the keyword ones
	positional   int
	keywords     []string // "" for **
	starred      func(*frame) ([]Value, error)

	method *methodSite // nil unless the function is an attribute
	plan   *callPlan   // for the function of the user's that was called last
}

// methodSite is the name after the dot, with what it was last time for a host value.
type methodSite struct {
	name  string
	at    *site
	table *methods
	found *Builtin
}

// callPlan says where the arguments of one call go among the locals of one function.
type callPlan struct {
	code    *functionCode
	slots   []int // of each argument; nil if they have to be bound anew each time
	omitted []int // the slots that take their defaults
}

func (c *compiler) callSite(e *syntax.CallExpr) *callSite {
	s := &callSite{at: c.site(e.Start, e.Args...), plan: new(callPlan)}
	if star := slices.IndexFunc(e.Args, isStarred); star >= 0 {
		s.starred, s.at.args = c.starredItems(
			e.Args,
		), s.at.args[:star] // the rest no longer line up with the parameters
	} else {
		s.arguments, s.positional = c.operands(e.Args, resultHandedOn), len(e.Args)
	}
	for _, keyword := range e.Keywords {
		var name string
		if keyword.Name != nil {
			name = keyword.Name.Name
		}
		s.arguments, s.keywords = append(s.arguments, c.operand(keyword.Value)), append(s.keywords, name)
		s.at.args, s.at.keywords = append(s.at.args, c.text(keyword.Value)), s.keywords
	}
	if attribute, ok := e.Function.(*syntax.Attribute); ok {
		s.at.pos.Offset = attribute.Name.Start
		s.method = &methodSite{name: attribute.Name.Name, at: c.site(attribute.Name.Start, attribute.X)}
	}
	s.calleeAt = c.site(s.at.pos.Offset, e.Function)
	return s
}

func (c *compiler) call(e *syntax.CallExpr, result resultUse) expr {
	c.streamArgument(e)
	s := c.callSite(e)
	s.at.result = result
	if attribute, ok := e.Function.(*syntax.Attribute); ok {
		return s.methodCall(c.owner(attribute, c.text(attribute)), c.ownSlot(attribute.X))
	}
	callee := c.operand(e.Function)
	return func(f *frame) (_ val, err error) {
		function := callee.peek(f)
		if isUnbound(function.ref) {
			function, err = callee.eval(f)
			if err != nil {
				return val{}, err
			}
		}
		fn, ok := function.ref.(*Function)
		if ok && s.plan.code != fn.functionCode {
			s.replan(fn)
		}
		plan := s.plan // an argument may come back here with another function
		if !ok || plan.slots == nil {
			return s.dispatch(f, function.value(), nil)
		}
		inner := newFrame(f.thread, len(fn.locals), fn.parent, fn.functionCode)
		for i, slot := range plan.slots {
			v := s.arguments[i].peek(f)
			if isUnbound(v.ref) {
				v, err = s.arguments[i].eval(f)
				if err != nil {
					return val{}, err
				}
				v = v.kept()
			}
			inner.slots[slot] = v
		}
		for _, slot := range plan.omitted {
			inner.slots[slot] = fn.signature.defaults[slot]
		}
		return fn.run(inner, s.at)
	}
}

// replan binds the arguments' numbers in place of their values, and sees where they land.
func (s *callSite) replan(fn *Function) {
	type argument int
	s.plan = &callPlan{code: fn.functionCode}
	if s.starred != nil || slices.Contains(s.keywords, "") || fn.signature.rest >= 0 || fn.signature.named >= 0 {
		return
	}
	in := blankInvocation(s.positional)
	for i := range s.positional {
		in.args.items[i] = valOf(argument(i))
	}
	keywords := make([]Field, len(s.keywords))
	for i, name := range s.keywords {
		keywords[i] = Field{name, argument(s.positional + i)}
	}
	if fn.signature.bind(fn.Name, in, keywords) != nil {
		return
	}
	s.plan.slots = make([]int, len(s.arguments))
	for slot, v := range in.args.items {
		if i, given := v.ref.(argument); given {
			s.plan.slots[i] = slot
		} else {
			s.plan.omitted = append(s.plan.omitted, slot)
		}
	}
}

// methodCall is given the slot of the owner if that is a local.
//
//go:noinline // see [operation.expr]
func (s *callSite) methodCall(owner expr, slot int) expr {
	x := &operand{slot, &nowhere, owner}
	return func(f *frame) (_ val, err error) {
		v := x.peek(f)
		if isUnbound(v.ref) {
			v, err = x.eval(f)
			if err != nil {
				return val{}, err
			}
		}
		m := s.method
		if table := methodsOf(v.ref); table != m.table {
			m.table, m.found = table, table.named()[m.name]
		}
		if m.found != nil {
			return s.dispatch(f, m.found, v.ref)
		}
		function, err := f.thread.attr(m.at, v.kept().value(), m.name)
		if err != nil {
			return val{}, err
		}
		return s.dispatch(f, function, v.ref)
	}
}

// dispatch calls anything. The receiver is the owner of a method.
func (s *callSite) dispatch(f *frame, function, receiver Value) (_ val, err error) {
	in := f.thread.spareInvocations.take()
	in.lent.receiver = receiver
	if s.starred != nil {
		args, err := s.starred(f)
		if err != nil {
			return val{}, err
		}
		in.add(args)
	} else {
		in.args.items, err = s.arguments[:s.positional].appendTo(in.args.items, f)
		if err != nil {
			return val{}, err
		}
	}
	in.temporaries.open(&in.lent.receiver)
	for i := range in.args.items {
		in.temporaries.open(&in.args.items[i].ref)
	}
	if len(s.keywords) > 0 {
		return s.dispatchWithKeywords(f, function, in)
	}
	return f.thread.dispatch(s.at, s.calleeAt, function, in, nil)
}

func (s *callSite) dispatchWithKeywords(f *frame, function Value, in *invocation) (val, error) {
	keywords := make([]Field, 0, 4)
	for i, name := range s.keywords {
		v, err := s.arguments[s.positional+i].get(f)
		if err != nil {
			return val{}, err
		}
		if name != "" {
			keywords = append(keywords, Field{name, v.value()})
			continue
		}
		keywords, err = appendKeywords(keywords, v.value())
		if err != nil {
			return val{}, s.at.place(err)
		}
	}
	return f.thread.dispatch(s.at, s.calleeAt, function, in, keywords)
}

func appendKeywords(keywords []Field, v Value) ([]Field, error) {
	d, ok := v.(*Dict)
	if !ok {
		return nil, Errorf("** takes a dict, not %s", Describe(v))
	}
	for key, value := range d.All() {
		name, ok := key.(string)
		if !ok {
			return nil, Errorf("** takes a dict whose keys are strings, not %s", Describe(key))
		}
		keywords = append(keywords, Field{name, value})
	}
	return keywords, nil
}
