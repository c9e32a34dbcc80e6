package interp

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/words"
)

// binder stores a value in a target.
type binder func(*frame, val) error

func (c *compiler) assign(s *syntax.AssignStmt) stmt {
	if len(s.Targets) == 1 && !isPattern(s.Targets[0]) {
		return c.assignment(c.expr(s.Value), s.Targets[0])
	}
	value := c.expr
	if isPattern(s.Targets[0]) {
		value = c.rowOrValue
	}
	x, statement, bind := value(s.Value), c.toGlobals(s.Targets...), c.allOrNone(s.Targets, true)
	return func(f *frame) error {
		v, err := statement.compute(f, x)
		if err != nil {
			return err
		}
		err = bind(f, v)
		if r, ok := v.ref.(*row); ok {
			f.thread.recycleRow(r)
		}
		return err
	}
}

// patternItems gives the targets within (a, b) or [a, b].
func patternItems(target syntax.Expr) ([]syntax.Expr, bool) {
	switch t := target.(type) {
	case *syntax.TupleExpr:
		return t.Items, true
	case *syntax.ListExpr:
		return t.Items, true
	}
	return nil, false
}

func isPattern(target syntax.Expr) bool {
	_, ok := patternItems(target)
	return ok
}

// assignment compiles the storing of a value in one name or item.
func (c *compiler) assignment(value expr, target syntax.Expr) stmt {
	bind, slot := c.binder(target, true), c.ownSlot(target)
	if statement := c.toGlobals(target); statement != nil {
		return func(f *frame) error {
			v, err := statement.compute(f, value)
			if err != nil {
				return err
			}
			return bind(f, v)
		}
	}
	return func(f *frame) error {
		v, err := value(f)
		if err != nil || slot >= 0 && overwrite(&f.slots[slot], v) {
			return err
		}
		return bind(f, v)
	}
}

// binder compiles a target. With announce set, the host hears of the names that it binds.
func (c *compiler) binder(target syntax.Expr, announce bool) binder {
	switch t := target.(type) {
	case *syntax.Ident:
		return c.store(t, announce)
	case *syntax.IndexExpr:
		item, at := c.item(t)
		return func(f *frame, v val) error {
			x, key, err := item.eval(f)
			if err != nil {
				return err
			}
			return f.thread.setIndex(at, x.value(), key, v)
		}
	}
	return c.allOrNone([]syntax.Expr{target}, announce)
}

// item compiles the two halves of x[key].
func (c *compiler) item(e *syntax.IndexExpr) (*pair, *site) {
	return new(c.pair(e.X, e.Index)), c.site(e.Open, e.X, e.Index)
}

// allOrNone gives one value to several targets or patterns. If any store fails, the names
// get their old values back, so a statement that fails binds nothing.
func (c *compiler) allOrNone(targets []syntax.Expr, announce bool) binder {
	leaves := make([]syntax.Expr, 0, 4)
	spreads := make([]spreader, len(targets))
	for i, target := range targets {
		spreads[i] = c.spreader(target, &leaves)
	}
	binders, slots := make([]binder, len(leaves)), make([]int, len(leaves))
	for i, leaf := range leaves {
		binders[i], slots[i] = c.binder(leaf, announce), c.ownSlot(leaf)
	}
	checkpoint := c.checkpoint(leaves)
	pattern, flat := patternItems(targets[0])
	flat = flat && len(targets) == 1 && slices.Equal(pattern, leaves)
	bindAll := func(f *frame, values []val) error {
		var restore func()
		if checkpoint != nil {
			restore = checkpoint(f)
		}
		for i, v := range values {
			if slot := slots[i]; slot >= 0 && !announce {
				f.slots[slot] = v
			} else if slot >= 0 && overwrite(&f.slots[slot], v) {
				continue
			} else if err := binders[i](f, v); err != nil {
				if restore != nil {
					restore()
				}
				return err
			}
		}
		return nil
	}
	return func(f *frame, v val) (err error) {
		if r, ok := v.ref.(*row); ok && flat && len(r.items) == len(binders) {
			return bindAll(f, r.items)
		}
		v, parts := v.settled(), f.thread.spareRows.take()
		for _, spread := range spreads {
			if err := spread(f, v, parts); err != nil {
				return err
			}
		}
		err = bindAll(f, parts.items)
		f.thread.recycleRow(parts)
		return err
	}
}

// checkpoint compiles the saving of the names among leaves. It gives nil if there is no need:
// only storing an item can fail.
func (c *compiler) checkpoint(leaves []syntax.Expr) func(*frame) (restore func()) {
	var savers []func(*frame) func()
	if slices.ContainsFunc(leaves, func(leaf syntax.Expr) bool { _, item := leaf.(*syntax.IndexExpr); return item }) {
		for _, leaf := range leaves {
			if name, ok := leaf.(*syntax.Ident); ok {
				savers = append(savers, c.saver(name))
			}
		}
	}
	if savers == nil {
		return nil
	}
	return func(f *frame) func() {
		restores := make([]func(), len(savers))
		for i, save := range savers {
			restores[i] = save(f)
		}
		return func() {
			for _, restore := range restores {
				restore()
			}
		}
	}
}

func (c *compiler) saver(name *syntax.Ident) func(*frame) (restore func()) {
	if slot, hops, local := c.local(name); local {
		return func(f *frame) func() { return saved(&f.ancestor(hops).slots[slot]) }
	}
	g := c.thread.global(name.Name)
	return func(*frame) func() { return saved(g) }
}

func saved[T any](place *T) (restore func()) {
	old := *place
	return func() { *place = old }
}

// spreader takes a value apart along a pattern and appends one part for each leaf.
type spreader func(f *frame, v val, parts *row) error

func (c *compiler) spreader(target syntax.Expr, leaves *[]syntax.Expr) spreader {
	items, ok := patternItems(target)
	if !ok {
		*leaves = append(*leaves, target)
		return func(_ *frame, v val, parts *row) error {
			parts.items = append(parts.items, v)
			return nil
		}
	}
	at, star, inner := c.site(target.Extent().Start), -1, make([]spreader, len(items))
	for i, item := range items {
		if starred, ok := item.(*syntax.Starred); ok {
			star, item = i, starred.X
		}
		inner[i] = c.spreader(item, leaves)
	}
	return func(f *frame, v val, parts *row) error {
		values, err := f.thread.unpack(at, v.value(), len(inner), star)
		for i := 0; err == nil && i < len(inner); i++ {
			err = inner[i](f, valOf(values[i]), parts)
		}
		return at.place(err)
	}
}

// unpack gives exactly count values, of which the one at star, if any, is a list of the surplus.
func (t *Thread) unpack(at *site, v Value, count, star int) ([]Value, error) {
	values, ok := Items(v)
	if !ok {
		if !isIterable(v) {
			return nil, Errorf("cannot unpack %s into %s", Describe(v), words.Count(count, "name"))
		}
		err := t.call(at).Each(v, func(item Value) (err error) {
			if star < 0 && len(values) == count {
				return Errorf("too many values to unpack into %s", words.Count(count, "name"))
			}
			values, err = appendItems(values, item)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	surplus := len(values) - count + 1
	switch {
	case star < 0 && len(values) == count:
		return values, nil
	case star < 0 || surplus < 0:
		return nil, Errorf("cannot unpack %s into %s", words.Count(len(values), "value"), words.Count(count, "name"))
	}
	rest := NewList(slices.Clone(values[star : star+surplus])...)
	return slices.Concat(values[:star], []Value{rest}, values[star+surplus:]), nil
}

func (c *compiler) update(s *syntax.UpdateStmt) stmt {
	op, at := s.Op, c.site(s.At, s.Target, s.Value)
	at.inPlace = true
	index, ok := s.Target.(*syntax.IndexExpr)
	if !ok {
		return c.assignment(c.operation(s.Target, op, s.Value, at), s.Target)
	}
	item, itemAt := c.item(index)
	operand := c.expr(s.Value)
	return func(f *frame) error {
		x, key, err := item.eval(f)
		if err != nil {
			return err
		}
		var old val
		d, _ := x.ref.(*Dict)
		position, found := d.entryOf(key)
		if found != nil {
			old = found.value
		} else {
			old, err = f.thread.index(itemAt, x, key)
			if err != nil {
				return err
			}
		}
		v, err := operand(f)
		if err != nil {
			return err
		}
		v, err = f.thread.binary(at, op, old, v)
		if err != nil {
			return err
		}
		if found == nil || !d.stillHas(position, found) {
			return f.thread.setIndex(itemAt, x.value(), key, v)
		}
		if err := f.thread.willChange(d, d.stamp); err != nil {
			return itemAt.place(err)
		}
		found.value = v
		return nil
	}
}

func (c *compiler) del(s *syntax.DelStmt) stmt {
	statements := make([]stmt, len(s.Targets))
	for i, target := range s.Targets {
		index, ok := target.(*syntax.IndexExpr)
		if !ok {
			statements[i] = c.unbind(target.(*syntax.Ident))
			continue
		}
		item, at := c.item(index)
		statements[i] = func(f *frame) error {
			x, key, err := item.eval(f)
			if err != nil {
				return err
			}
			return at.place(f.thread.call(at, x.value(), key.value()).deleteIndex())
		}
	}
	return sequence(statements)
}
