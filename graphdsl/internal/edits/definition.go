package edits

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// definition is a statement's say in the value of a name.
type definition struct {
	name      string
	global    *interp.Global // nil for the name of a node
	cell      *notebookCell
	by        *statement // nil once a later run of the cell has superseded it
	version   *version   // nil if the statement skipped the code that would have set the name
	below     stack      // the name's definitions before this one
	updates   bool       // it was made from the value before, as by n += 1 or terms.append(t)
	addsNodes bool       // it is an update that gave the value other nodes

	// If the statement never read the name, and changed its value through another: the definition whose value
	// that was, and its version then. When that is made anew, this one has no value any more.
	of        *definition
	ofVersion *version
}

func (d *definition) hasValue() bool {
	return d.version != nil && (d.of == nil || d.of.version == d.ofVersion)
}

func (d *definition) setVersion(v *version, before *definition, isFromBefore bool) {
	d.version, d.updates = v, v != nil && before != nil && isFromBefore
	d.addsNodes = d.updates && v.nodeDigest != before.version.nodeDigest
}

// stack is the definitions of one name, oldest first. It is never changed in place, so a read can keep it.
type stack []*definition

// all yields the definitions, newest first, with what their cells now give in place of superseded ones.
func (s stack) all() iter.Seq[*definition] {
	return func(yield func(*definition) bool) {
		for _, d := range slices.Backward(s) {
			latest := stack{d}
			if d.by == nil {
				latest = d.cell.defined[d.name]
			}
			for _, d := range slices.Backward(latest) {
				if !yield(d) {
					return
				}
			}
		}
	}
}

// top is the definition that gives the value, or nil.
func (s stack) top() *definition {
	for d := range s.all() {
		if d.hasValue() {
			return d
		}
	}
	return nil
}

func (s stack) without(drop func(*definition) bool) stack {
	return slices.Clip(slices.DeleteFunc(slices.Clone(s), drop))
}

// read is a statement's use of a name, or of one key of the dict that it holds.
type read struct {
	name, key string
	from      stack    // empty for a builtin
	version   *version // that it saw
	shares    bool     // the statement's results hold the very lists or dicts, so equal ones will not do
	toldOf    uint64   // the digest of the replacement that a run has last spoken of
}

// differsFrom reports whether the reader would have seen something else in v.
func (r *read) differsFrom(v *version) bool {
	return v != r.version && (r.shares || v.digestAt(r.key) != r.version.digestAt(r.key))
}

func (r *read) hasChanged() bool {
	d := r.from.top()
	return d != nil && r.differsFrom(d.version)
}

// causes names the edits behind a change in what was read.
func (r *read) causes() []string {
	if causes := r.from.top().by.causes; causes != nil {
		return causes
	}
	return []string{r.name}
}

func (s *statement) readOf(name string) *read {
	if i := slices.IndexFunc(s.reads, func(r *read) bool { return r.name == name }); i >= 0 {
		return s.reads[i]
	}
	return nil
}

func (s *statement) definitionOf(name string) *definition {
	if i := slices.IndexFunc(s.defines, func(d *definition) bool { return d.name == name }); i >= 0 {
		return s.defines[i]
	}
	return nil
}

func (t *Tracker) addRead(s *statement, name, key string) {
	r := &read{name: name, key: key, from: t.names[name]}
	if first := t.carriedRead(name); first != nil {
		r.from, r.version = first.from, first.version
		s.effect = firstEffect(s.effect, goesOn)
	} else if d := r.from.top(); d != nil {
		r.version = d.version
	}
	for _, d := range r.from.inForce() {
		if d.cell.id != "" {
			s.cell.sources[name] = union(s.cell.sources[name], d.cell)
		}
	}
	s.reads = append(s.reads, r)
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
		if d == nil || d.global == nil || d.version.isIntact() {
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
	// An update that holds nodes may be undone, and a light value may be the input of a rebuild.
	if before != nil && v != nil && before.version != v {
		mayBeUndone := d.updates && v.nodeDigest != 0
		if before.cell.id == "" || before.version.heavy && !mayBeUndone {
			before.version.release()
		}
	}
	t.supersede(c, name, func(*definition) bool { return true })
	d.below = t.names[name].without(func(d *definition) bool { return d.cell.id == "" })
	if of := d.below.top(); isAlias && of != nil {
		d.of = cmp.Or(of.of, of)
		d.ofVersion = d.of.version
	}
	t.names[name] = append(d.below, d)
	c.defined[name] = append(slices.Clip(c.defined[name]), d)
	s.defines = append(s.defines, d)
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
