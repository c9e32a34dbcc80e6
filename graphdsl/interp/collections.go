package interp

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

func wrapped(items func(*frame) ([]Value, error), wrap func([]Value) Value) expr {
	return func(f *frame) (Value, error) {
		values, err := items(f)
		if err != nil {
			return nil, err
		}
		return wrap(values), nil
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
		value expr
	}
	var rest []computed
	template := make([]Value, len(items))
	for i, item := range items {
		if literal, ok := item.(*syntax.Literal); ok {
			template[i] = literalValue(literal)
		} else if item != nil {
			rest = append(rest, computed{i, c.expr(item)})
		}
	}
	return func(f *frame) (values []Value, err error) {
		values = make([]Value, len(template))
		copy(values, template)
		for _, item := range rest {
			if values[item.index], err = item.value(f); err != nil {
				return nil, err
			}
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
				values = append(values, v)
			} else if values, err = f.thread.call(stars[i]).extend(values, v); err != nil {
				return nil, stars[i].place(err)
			}
		}
		return values, nil
	}
}

func (c *compiler) dict(e *syntax.DictExpr) expr {
	adders := make([]func(*frame, *Dict) error, len(e.Keys))
	for i, key := range e.Keys {
		if key == nil {
			adders[i] = c.mergedEntries(e.Values[i])
		} else {
			adders[i] = c.entry(key, e.Values[i])
		}
	}
	return func(f *frame) (Value, error) {
		d := &Dict{entries: make([]entry, 0, len(adders))}
		for _, add := range adders {
			if err := add(f, d); err != nil {
				return nil, err
			}
		}
		return d, nil
	}
}

func (c *compiler) entry(keyExpr, valueExpr syntax.Expr) func(*frame, *Dict) error {
	key, value, at := c.expr(keyExpr), c.expr(valueExpr), c.site(keyExpr.Extent().Start)
	return func(f *frame, d *Dict) error {
		k, err := key(f)
		if err != nil {
			return err
		}
		v, err := value(f)
		if err != nil {
			return err
		}
		return at.place(d.Set(k, v))
	}
}

func (c *compiler) mergedEntries(e syntax.Expr) func(*frame, *Dict) error {
	source, at := c.expr(e), c.site(e.Extent().Start)
	return func(f *frame, d *Dict) error {
		v, err := source(f)
		if err != nil {
			return err
		}
		other, ok := v.(*Dict)
		if !ok {
			return at.place(Errorf("** takes a dict, not %s", Describe(v)))
		}
		d.merge(other)
		return nil
	}
}

// comprehension runs in a frame of its own, whose result is the list or dict being built.
func (c *compiler) comprehension(e *syntax.Comprehension) expr {
	outermost, isDict := c.expr(e.Clauses[0].Over), e.Key != nil
	c.scope = c.program.Scopes[e]
	loop, size := c.clause(e, 0), len(c.scope.Locals)
	c.scope = c.scope.Parent
	return func(f *frame) (Value, error) {
		items, err := outermost(f)
		if err != nil {
			return nil, err
		}
		inner := newFrame(f.thread, size, f)
		if inner.result = Value(new(List)); isDict {
			inner.result = new(Dict)
		}
		return inner.result, loop(inner, items)
	}
}

// clause compiles the loop of clause i, over items that its caller has worked out.
func (c *compiler) clause(e *syntax.Comprehension, i int) func(f *frame, items Value) error {
	c.enter()
	defer c.leave()
	clause := e.Clauses[i]
	at, bind := c.site(clause.Over.Extent().Start, clause.Over), c.binder(clause.Target, false)
	tests := make([]condition, len(clause.Conditions))
	for j, test := range clause.Conditions {
		tests[j] = c.condition(test)
	}
	body := c.clauseBody(e, i)
	return func(f *frame, items Value) error {
		return at.place(f.thread.call(at, items).Each(items, func(item Value) error {
			if err := bind(f, item); err != nil {
				return err
			}
			for _, test := range tests {
				if holds, err := test(f); !holds || err != nil {
					return err
				}
			}
			return body(f)
		}))
	}
}

func (c *compiler) clauseBody(e *syntax.Comprehension, i int) stmt {
	if e.Key != nil && i == len(e.Clauses)-1 {
		add := c.entry(e.Key, e.Value)
		return func(f *frame) error { return add(f, f.result.(*Dict)) }
	}
	source, use := e.Value, func(f *frame, v Value) error { return f.result.(*List).append(v) }
	if i < len(e.Clauses)-1 {
		source, use = e.Clauses[i+1].Over, c.clause(e, i+1)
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
