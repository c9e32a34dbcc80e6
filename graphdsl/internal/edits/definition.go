package edits

import (
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
)

// definition is a value that a statement gave a name, by assigning it or by changing its list or dict in place.
type definition struct {
	name    string
	global  *interp.Global // nil for the name of a node, whose value is not kept here
	by      *statement
	version int // changes unless a later run gives the same
	contents

	// base is what another cell had given the name, if this was made from it, as by n += 1 or layers.append(h).
	base *read
	// A tally is a count, log or state that a cell updates as it runs the graph. Like a variable, it goes on when that cell is run again.
	tally, mayBeTally bool

	addedAt int // when an edit put this name into a cell that lacked it
	wasRead bool
	fate    *fate
}

// contents is a definition's value.
type contents struct {
	value    interp.Value
	original interp.Value // a copy of value's lists and dicts as they were made; nil if there is too much of them
	length   int          // of value, to tell at least if it grows then
	dropped  bool         // neither is kept
	from, to graph.Mark   // between which its own ops were built
}

func contentsOf(s *statement, g *interp.Global) contents {
	c := contents{from: s.start, to: graph.Now(), dropped: g == nil}
	if g != nil {
		c.set(g.Value())
	}
	return c
}

func (c *contents) set(v interp.Value) {
	if c.value, c.original = v, copyOf(v, nil); c.isVast() {
		c.length, _ = interp.Len(v)
	}
}

func (c *contents) isVast() bool { return c.original == nil && c.value != nil }

func (c *contents) freshCopy() interp.Value { return copyOf(c.original, nil) }

func (c *contents) changedInPlace() bool {
	if c.isVast() {
		length, _ := interp.Len(c.value)
		return length != c.length
	}
	return !alike(c.value, c.original, identical)
}

func (c *contents) drop() { *c = contents{dropped: true} }

// isBound reports whether the name still has this value.
func (d *definition) isBound() bool { return d.global == nil || identical(d.global.Value(), d.value) }

// firstCell is the cell that d's value was begun in.
func (d *definition) firstCell() *notebookCell {
	if d.base != nil {
		return d.base.cell
	}
	return d.by.cell
}

// bind makes d what its name stands for.
func (t *Tracker) bind(d *definition) {
	if t.bound[d.name] = d; d.global != nil {
		d.global.Set(d.value)
	}
}

// made lists what s, which has just been evaluated, has defined. Their versions are new.
func (t *Tracker) made(s *statement, inputs map[string]*contents) (made []*definition) {
	seen := map[string]bool{lastResult: true}
	add := func(name string, g *interp.Global) {
		if !seen[name] {
			seen[name] = true
			made = append(
				made,
				&definition{name: name, global: g, by: s, version: t.tick(), contents: contentsOf(s, g)},
			)
		}
	}
	for _, g := range s.code.Defines {
		add(g.Name, g)
	}
	for _, name := range slices.Sorted(maps.Keys(s.nodeNames)) {
		add(name, nil)
	}
	if t.thread.Changes != s.changes {
		t.eachChangedInPlace(s, inputs, seen, add)
	}
	for _, g := range s.passed {
		add(g.Name, g)
	}
	return made
}

// eachChangedInPlace adds the names, other than those seen, whose lists or dicts s has changed.
func (t *Tracker) eachChangedInPlace(
	s *statement,
	inputs map[string]*contents,
	seen map[string]bool,
	add func(string, *interp.Global),
) {
	assigned := len(seen)
	for _, r := range s.reads {
		c := inputs[r.name]
		if d := t.bound[r.name]; c == nil && d != nil {
			c = &d.contents
		}
		if c != nil && c.changedInPlace() && !seen[r.name] {
			add(r.name, r.global)
		}
	}
	if len(seen) == assigned {
		return
	}
	for name, d := range t.bound {
		if !seen[name] && inputs[name] == nil && d.changedInPlace() {
			if s.reads = append(s.reads, s.reading(name, d.global, d)); s.effect == "" {
				s.effect = sharesLists
			}
			add(name, d.global)
		}
	}
}

// record takes in what a statement of the running cell has done.
func (t *Tracker) record(s *statement) {
	c := s.cell
	for _, d := range t.made(s, nil) {
		if d.global == nil || d.global.Order > 0 {
			s.defines = append(s.defines, d)
		} else {
			t.unbind(d.name)
			s.effect = deletes
		}
	}
	if len(s.reads) == 1 && len(s.defines) == 1 {
		d := s.reads[0].definition()
		s.reads[0].copied = d != nil && holdsGraph(d.value) && identical(d.value, s.defines[0].value)
	}
	if c.id != "" {
		if c.claimed == nil {
			c.claimed = map[*graph.Op]bool{}
		}
		t.keepWhatIsSame(s.defines, c.earlier, c.claimed)
	}
	for _, d := range s.defines {
		before, sibling, earlier := t.bound[d.name], c.defined[d.name], c.earlier[d.name]
		switch {
		case earlier != nil:
			d.addedAt = earlier.addedAt
		case c.runs > 1:
			d.addedAt = s.at
		}
		// Another cell may have been found up to date with a definition that is now not this cell's last.
		if d.addedAt == s.at || sibling != nil && sibling.wasRead && c.runs > 1 {
			t.edits++
		}
		if before != nil {
			d.follow(before)
			t.noteReplacement(before, d)
			if before != earlier && (before.by.cell.id == "" || before.isHeavy()) {
				before.drop()
			}
		}
		c.defined[d.name] = d
		t.bind(d)
	}
}

// follow works out whether d is an update of the definition that its name had before.
func (d *definition) follow(before *definition) {
	r := d.by.readOf(d.name)
	if r == nil || r.cell == nil {
		return
	}
	graph := graphIn(d.value)
	mayGetGraph := graph != nil || isEmpty(d.value)
	d.mayBeTally = slices.Equal(graph, graphIn(before.original)) &&
		(!mayGetGraph || !slices.Contains(d.by.passed, d.global))
	if d.base = r; before.tally || before.by.cell == d.by.cell {
		d.base, d.mayBeTally = before.base, d.mayBeTally && before.mayBeTally
	}
}

// unbind lets go of all that a deleted name has stood for.
func (t *Tracker) unbind(name string) {
	if d := t.bound[name]; d != nil {
		d.drop()
		delete(t.bound, name)
	}
	for _, c := range t.cells {
		if d := c.defined[name]; d != nil {
			d.drop()
		}
	}
}
