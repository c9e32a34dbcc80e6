package edits

import (
	"cmp"
	"maps"
	"slices"
)

func (t *Tracker) addRead(s *statement, name, key string) *read {
	r := &read{name: name, key: key, from: t.names[name]}
	if first := t.carriedRead(name); first != nil {
		r.from, r.version, r.source = first.from, first.version, first.source
		s.effect = firstEffect(s.effect, goesOn)
	} else if d := r.from.top(); d != nil {
		r.version, r.source = d.version, d.cell
	}
	for _, d := range r.from.inForce() {
		if d.cell.id != "" && !slices.Contains(t.overtaken, d) {
			s.cell.sources[name] = union(s.cell.sources[name], d.cell)
		}
	}
	s.reads = append(s.reads, r)
	return r
}

func firstEffect(earlier, later Effect) Effect {
	if earlier == Pure {
		return later
	}
	return earlier
}

// record takes in what a statement of the running cell has done.
func (t *Tracker) record(s *statement) {
	var aliases []string
	if s.changedOlder {
		aliases = t.assignChanged(s)
	}
	versions := t.versionsOf(s)
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		t.define(s, name, versions[name], slices.Contains(aliases, name))
	}
	for name, g := range s.assigned {
		if g.Order == 0 { // deleted
			for _, d := range t.names[name] {
				d.version.release()
			}
			delete(t.names, name)
			s.effect = firstEffect(s.effect, SideEffects)
		}
	}
	if s.cell.id != "" {
		t.recordSkipped(s)
	}
	s.assigned, s.named = nil, nil
}

// assignChanged counts the names whose values s has changed in place as assigned. It lists those that s did not read.
func (t *Tracker) assignChanged(s *statement) (aliases []string) {
	for name, definitions := range t.names {
		d := definitions.top()
		if d == nil || d.global == nil || name == lastResult || d.version.isIntact() {
			continue
		}
		if r := s.readOf(name); r != nil {
			r.shares = true
		} else if s.assigned[name] == nil {
			aliases = append(aliases, name)
		}
		s.assigned[name] = d.global
	}
	return aliases
}

// define puts a definition by s on top of a name's stack, in place of those from earlier runs of its cell.
func (t *Tracker) define(s *statement, name string, v *version, isAlias bool) {
	c, before := s.cell, t.names[name].top()
	d := &definition{name: name, global: t.thread.Lookup(name), cell: c, by: s}
	d.setVersion(v, before, isAlias || s.readOf(name) != nil)
	if d.addsNodes {
		t.tellOfLeftovers(name)
	}
	if before != nil && v != nil && before.version != v && !isWorthKeeping(before, d) {
		before.version.release()
	}
	t.supersede(c, name, func(*definition) bool { return true })
	d.below = t.names[name].without(func(d *definition) bool { return d.cell.id == "" })
	if base := d.below.top(); isAlias && base != nil {
		d.aliased = cmp.Or(base.aliased, base)
		d.aliasedVersion = d.aliased.version
	}
	t.names[name] = append(d.below, d)
	c.defined[name] = append(c.defined[name], d)
	s.defines = append(s.defines, d)
}

// isWorthKeeping reports whether a value that has lost its name may yet be the input of a rebuild, or be put back.
func isWorthKeeping(d, successor *definition) bool {
	mayBePutBack := successor.updates && successor.version.nodeDigest != 0
	return d.cell.id != "" && d.version.isIntact() && (!d.version.heavy || mayBePutBack)
}

// supersede retires some of the definitions that earlier runs of a cell gave a name.
func (t *Tracker) supersede(c *notebookCell, name string, which func(*definition) bool) {
	for _, d := range c.defined[name] {
		if d.by.isOld() && which(d) {
			d.by, d.version, d.below = nil, nil, nil
		}
	}
	isSuperseded := func(d *definition) bool { return d.by == nil }
	c.defined[name], t.names[name] = c.defined[name].without(isSuperseded), t.names[name].without(isSuperseded)
}
