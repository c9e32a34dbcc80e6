package edits

import (
	"cmp"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// An edit can make a statement write a name that it left alone when it ran. So this file goes by what code may do.

// recordSkipped gives s a definition with no value for each name that it might have set, and did not.
// So what reads loss after `if decay: loss += penalty` follows decay, also while the branch is not taken.
func (t *Tracker) recordSkipped(s *statement) {
	if !slices.ContainsFunc(s.reads, func(r *read) bool { return r.version != nil }) {
		return // it can never be stale
	}
	s.cell.statements = append(s.cell.statements, s)
	for _, d := range t.unwritten(s) {
		if d.cell != s.cell || !d.by.isOld() {
			t.define(s, d.name, nil, false)
		} else if d.updates || s.effect != Pure { // what this cell left last time goes on, as a best score does
			if s.readOf(d.name) == nil && d.updates {
				t.addRead(s, d.name, "")
			}
			t.define(s, d.name, d.version, false)
		}
	}
}

// findNewWriters finds the names that a statement has come to reach since it ran, by an edited function or an alias.
func (t *Tracker) findNewWriters() {
	clear(t.newWriters)
	for _, c := range t.cells {
		for _, s := range c.statements {
			for _, d := range t.unwritten(s) {
				t.newWriters[d.name] = append(t.newWriters[d.name], s)
			}
		}
	}
}

// unwritten gives the present definition of each name that s may write, and has no definition of.
func (t *Tracker) unwritten(s *statement) (found []*definition) {
	code := t.reachableCode(s)
	if code.ChangesAny {
		code.Changes = code.Reads
	}
	for _, g := range code.Assigns {
		if d := t.names[g.Name].top(); d != nil {
			found = union(found, d)
		}
	}
	for _, g := range code.Changes {
		changed, own := t.names[g.Name].top(), s.definitionOf(g.Name)
		isTemporary := own != nil && own.hasValue() && !own.updates // as a loop's variable is, which others use too
		if changed == nil || len(changed.version.stamps) == 0 || isTemporary {
			continue
		}
		for _, definitions := range t.names {
			if d := definitions.top(); d != nil && d.version.shares(changed.version) {
				found = union(found, d)
			}
		}
	}
	return slices.DeleteFunc(found, func(d *definition) bool { return s.definitionOf(d.name) != nil })
}

// reachableCode joins the code of s with that of every function that the names in it lead to.
func (t *Tracker) reachableCode(s *statement) (code interp.Code) {
	seen := map[*interp.Global]bool{}
	for pending := []*interp.Code{&s.code.Code}; len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		code.Assigns, code.Changes = append(code.Assigns, next.Assigns...), append(code.Changes, next.Changes...)
		code.ChangesAny = code.ChangesAny || next.ChangesAny
		for _, g := range next.Reads {
			d := t.names[g.Name].top()
			if d == nil || seen[g] {
				continue
			}
			seen[g], code.Reads = true, append(code.Reads, g)
			if d.version.code != nil { // a rebuild may put another function there, as in hook = add if use else skip
				maker := cmp.Or(t.names[g.Name].origin(), d.by)
				pending = append(append(pending, d.version.code...), &interp.Code{Reads: maker.code.Code.Reads})
			}
		}
	}
	return code
}
