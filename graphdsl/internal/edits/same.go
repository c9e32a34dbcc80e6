package edits

import (
	"maps"
	"reflect"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// keepWhatIsSame gives each of a statement's definitions that equals its older form that form's version and nodes,
// so that what is built on it stays up to date. Ops in claimed have been kept by another statement.
func (t *Tracker) keepWhatIsSame(made []*definition, older map[string]*definition, claimed map[*graph.Op]bool) {
	if len(older) == 0 {
		return
	}
	pairs := map[*graph.Op]*graph.Op{}
	var sameNodes, different []*definition
	for _, d := range made {
		old := older[d.name]
		if d.global == nil {
			continue
		}
		m := matcher{built: &d.contents, pairs: maps.Clone(pairs), claimed: claimed, placeholders: true}
		switch {
		case old == nil || !m.definitions(d, old):
			different = append(different, d)
		case m.usesPairs:
			pairs, sameNodes = m.pairs, append(sameNodes, d)
		default:
			d.version = old.version
		}
	}
	// In x, y = build(), the old x cannot stay if the new y is built on the new one.
	for _, d := range different {
		if ops, all := d.ownOps(); !all ||
			slices.ContainsFunc(ops, func(op *graph.Op) bool { return pairs[op] != nil }) {
			return
		}
	}
	for _, d := range sameNodes {
		old := older[d.name]
		d.set(copyOf(d.value, pairs))
		d.version, d.from, d.to = old.version, old.from, old.to
	}
	for built, kept := range pairs {
		claimed[kept] = true
		for i := -1; i < built.NumOutputs(); i++ {
			t.host.Kept(outputOf(built, i), outputOf(kept, i))
		}
	}
}

// matcher compares a value just built with an older one.
type matcher struct {
	built, old   *contents
	pairs        map[*graph.Op]*graph.Op // from new ops to old ones
	claimed      map[*graph.Op]bool
	paired       map[*graph.Op]bool // the old ops in pairs
	placeholders bool               // a new one may match an old one
	repeats      bool               // functions and other objects match, since they were made in the same way
	usesPairs    bool
}

func (m *matcher) definitions(d, old *definition) bool {
	if old.dropped || old.isVast() || d.isVast() {
		return false
	}
	m.old, m.paired = &old.contents, map[*graph.Op]bool{}
	for _, op := range m.pairs {
		m.paired[op] = true
	}
	m.repeats = d.repeatsExactly(old)
	return alike(d.original, old.original, m.leaves)
}

// repeatsExactly reports whether the same code made d from the same inputs without building anything.
func (d *definition) repeatsExactly(old *definition) bool {
	s, before := d.by, old.by
	return s.effect == "" && d.from == d.to && s.code.Text == before.code.Text &&
		slices.EqualFunc(s.reads, before.reads, func(a, b *read) bool {
			return a.name == b.name && a.version == b.version
		})
}

func (m *matcher) leaves(a, b interp.Value) bool {
	switch x := a.(type) {
	case *tensor.Tensor:
		y, ok := b.(*tensor.Tensor)
		return ok && sameBits(x, y)
	case *graph.Node:
		y, ok := b.(*graph.Node)
		return ok && m.nodes(x, y)
	case interp.Object:
		return m.repeats || identical(a, b)
	}
	return identical(a, b)
}

func (m *matcher) nodes(a, b *graph.Node) bool {
	return a.Index() == b.Index() && m.ops(a.Op(), b.Op())
}

// ops never pairs those with state: a new variable, table or random stream starts afresh.
func (m *matcher) ops(a, b *graph.Op) bool {
	if a == b {
		return true
	} else if m.usesPairs = true; m.pairs[a] != nil {
		return m.pairs[a] == b
	}
	if !m.built.owns(a) || !m.old.owns(b) || m.paired[b] || m.claimed[b] || a.Stateful() || a.Node().IsPlaceholder() && !m.placeholders ||
		a.Type() != b.Type() || a.Device() != b.Device() ||
		a.NumOutputs() != b.NumOutputs() {
		return false
	}
	m.pairs[a], m.paired[b] = b, true
	return slices.EqualFunc(a.Inputs(), b.Inputs(), m.nodes) && slices.EqualFunc(a.Controls(), b.Controls(), m.ops) &&
		maps.EqualFunc(a.Attrs(), b.Attrs(), m.attrs)
}

func (m *matcher) attrs(a, b any) bool {
	switch x := a.(type) {
	case *tensor.Tensor:
		return m.leaves(a, b)
	case *graph.Func:
		y, ok := b.(*graph.Func)
		return ok && m.functions(x, y)
	case []*graph.Func:
		y, ok := b.([]*graph.Func)
		return ok && slices.EqualFunc(x, y, m.functions)
	}
	return reflect.DeepEqual(a, b)
}

func (m *matcher) functions(a, b *graph.Func) bool {
	return slices.EqualFunc(a.Params, b.Params, m.nodes) && slices.EqualFunc(a.Results, b.Results, m.nodes) &&
		slices.EqualFunc(a.Effects, b.Effects, m.nodes) && maps.EqualFunc(a.Attrs, b.Attrs, m.attrs)
}
