package interp

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

func (c *compiler) list(e *syntax.ListExpr) expr {
	items := c.items(e.Items)
	return func(f *frame) (val, error) {
		values, err := items(f)
		return valOf(&List{Items: values}), err
	}
}

// tuple makes a tuple of literals only once.
func (c *compiler) tuple(e *syntax.TupleExpr) expr {
	items := c.items(e.Items)
	if !slices.ContainsFunc(e.Items, func(item syntax.Expr) bool {
		_, literal := item.(*syntax.Literal)
		return !literal
	}) {
		values, _ := items(nil)
		return constant(Tuple(values))
	}
	return func(f *frame) (val, error) {
		values, err := items(f)
		return valOf(Tuple(values)), err
	}
}

func (c *compiler) slice(e *syntax.SliceExpr) expr {
	parts := [...]expr{c.optional(e.From), c.optional(e.To), c.optional(e.Step)}
	return func(f *frame) (_ val, err error) {
		var v [len(parts)]val
		for i := 0; i < len(parts) && err == nil; i++ {
			v[i], err = parts[i](f)
		}
		return valOf(Slice{v[0].value(), v[1].value(), v[2].value()}), err
	}
}

// items compiles the contents of a list into something that gives a new slice each time.
func (c *compiler) items(items []syntax.Expr) func(*frame) ([]Value, error) {
	if slices.ContainsFunc(items, isStarred) {
		return c.starredItems(items)
	}
	// Literals go in a template, so a table of a million numbers needs no closures.
	type computed struct {
		index int
		value operand
	}
	var rest []computed
	template := make([]Value, len(items))
	for i, item := range items {
		if literal, ok := item.(*syntax.Literal); ok {
			template[i] = literalValue(literal)
		} else {
			rest = append(rest, computed{i, c.operand(item)})
		}
	}
	return func(f *frame) (values []Value, err error) {
		values = make([]Value, len(template))
		if len(rest) < len(template) {
			copy(values, template)
		}
		for i := range rest {
			item := &rest[i]
			v := item.value.peek(f)
			if isUnbound(v.ref) {
				v, err = item.value.eval(f)
				if err != nil {
					return nil, err
				}
			}
			values[item.index] = v.value()
		}
		return values, nil
	}
}

func isStarred(e syntax.Expr) bool {
	_, starred := e.(*syntax.Starred)
	return starred
}

func (c *compiler) starredItems(items []syntax.Expr) func(*frame) ([]Value, error) {
	parts, stars := make([]expr, len(items)), make([]*site, len(items))
	for i, item := range items {
		if starred, ok := item.(*syntax.Starred); ok {
			item, stars[i] = starred.X, c.site(starred.Start)
		}
		parts[i] = c.expr(item)
	}
	return func(f *frame) (values []Value, err error) {
		for i, part := range parts {
			v, err := part(f)
			if err != nil {
				return nil, err
			}
			if stars[i] == nil {
				values = append(values, v.value())
				continue
			}
			values, err = f.thread.call(stars[i]).extend(values, v.value())
			if err != nil {
				return nil, stars[i].place(err)
			}
		}
		return values, nil
	}
}

func (c *compiler) dict(e *syntax.DictExpr) expr {
	if keys := literalKeys(e); keys != nil {
		return c.record(keys, e.Values)
	}
	adders := make([]func(*frame, *Dict) error, len(e.Keys))
	for i, key := range e.Keys {
		if key == nil {
			adders[i] = c.mergedEntries(e.Values[i])
		} else {
			adders[i] = c.entry(key, e.Values[i])
		}
	}
	return func(f *frame) (val, error) {
		d := new(newDict(len(adders)))
		for _, add := range adders {
			if err := add(f, d); err != nil {
				return val{}, err
			}
		}
		return valOf(d), nil
	}
}

// literalKeys gives a dict of the keys of e, if they are all literals and all differ, and otherwise nil.
func literalKeys(e *syntax.DictExpr) *Dict {
	keys := new(newDict(len(e.Keys)))
	for i, key := range e.Keys {
		literal, ok := key.(*syntax.Literal)
		if !ok || keys.Set(literalValue(literal), nil) != nil || keys.Len() <= i {
			return nil
		}
	}
	return keys
}

// record compiles a dict whose keys are known, and so need no looking up.
func (c *compiler) record(keys *Dict, values []syntax.Expr) expr {
	parts := make([]expr, len(values))
	for i, value := range values {
		parts[i] = c.expr(value)
	}
	return func(f *frame) (_ val, err error) {
		d := keys.clone()
		for i, part := range parts {
			d.entries[i].value, err = part(f)
			if err != nil {
				return val{}, err
			}
		}
		return valOf(d), nil
	}
}

func (c *compiler) entry(keyExpr, valueExpr syntax.Expr) func(*frame, *Dict) error {
	sides, at := new(c.pair(keyExpr, valueExpr)), c.site(keyExpr.Extent().Start)
	return func(f *frame, d *Dict) error {
		key, v, err := sides.eval(f)
		if err != nil {
			return err
		}
		return at.place(d.set(key, v))
	}
}

func (c *compiler) mergedEntries(e syntax.Expr) func(*frame, *Dict) error {
	source, at := c.expr(e), c.site(e.Extent().Start)
	return func(f *frame, d *Dict) error {
		v, err := source(f)
		if err != nil {
			return err
		}
		other, ok := v.ref.(*Dict)
		if !ok {
			return at.place(Errorf("** takes a dict, not %s", Describe(v.value())))
		}
		d.merge(other)
		return nil
	}
}

// comprehension runs in a frame of its own, whose result is the list or dict being built, or a generator.
func (c *compiler) comprehension(e *syntax.Comprehension) expr {
	outermost, isDict := c.loopedOver(e.Clauses[0].Over), e.Key != nil
	oneEach := len(e.Clauses) == 1 && len(e.Clauses[0].Conditions) == 0
	c.scope = c.program.Scopes[e]
	loop, size, captured := c.clause(e, 0), len(c.scope.Locals), c.scope.Captured
	c.scope = c.scope.Parent
	isStreamed := c.streamed[e]
	return func(f *frame) (val, error) {
		items, err := outermost(f)
		if err != nil {
			return val{}, err
		}
		inner := newFrame(f.thread, size, f, nil)
		if isStreamed != nil && isStreamed() {
			g := &generator{run: func() error { return loop(inner, items) }}
			inner.result = valOf(g)
			return valOf(g), nil
		}
		var made Value
		if isDict {
			made = new(Dict)
		} else if length, err := Len(items.value()); oneEach && err == nil {
			made = &List{Items: make([]Value, 0, min(length, smallBytes/itemBytes))}
		} else {
			made = new(List)
		}
		inner.result = valOf(made)
		err = loop(inner, items)
		if !captured {
			inner.recycle()
		}
		return valOf(made), err
	}
}

// clause compiles the loop of clause i, over the items that it is given.
func (c *compiler) clause(e *syntax.Comprehension, i int) binder {
	c.enter()
	defer c.leave()
	clause := e.Clauses[i]
	tests := make([]condition, len(clause.Conditions))
	for j, test := range clause.Conditions {
		tests[j] = c.condition(test)
	}
	body := c.clauseBody(e, i)
	if len(tests) == 0 {
		return c.loop(clause.Target, clause.Over, body)
	}
	return c.loop(clause.Target, clause.Over, func(f *frame) error {
		for _, test := range tests {
			if holds, err := test(f); !holds || err != nil {
				return err
			}
		}
		return body(f)
	})
}

func (c *compiler) clauseBody(e *syntax.Comprehension, i int) stmt {
	if e.Key != nil && i == len(e.Clauses)-1 {
		add := c.entry(e.Key, e.Value)
		return func(f *frame) error { return add(f, f.result.ref.(*Dict)) }
	}
	source, use := e.Value, binder(func(f *frame, v val) error {
		if list, ok := f.result.ref.(*List); ok {
			return list.append(v.value())
		}
		return f.result.ref.(*generator).yield(v.value())
	})
	if i < len(e.Clauses)-1 {
		source, use = e.Clauses[i+1].Over, c.clause(e, i+1)
		c.stream(source, always)
	}
	value := c.expr(source)
	return func(f *frame) error {
		v, err := value(f)
		if err != nil {
			return err
		}
		return use(f, v)
	}
}
