package edits

import (
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// recordSkipped gives s a definition with no value for each name that it might have set, and did not.
// So what reads loss after `if decay: loss += penalty` follows decay, also while the branch is not taken.
func (t *Tracker) recordSkipped(s *statement) {
	if !slices.ContainsFunc(s.reads, func(r *read) bool { return r.version != nil }) {
		return // it can never be stale
	}
	code := t.reachableCode(s)
	mayAssign, mayChange := map[string]bool{}, summary{stamps: map[interp.Mutable]interp.Stamp{}}
	reaches := func(g *interp.Global) {
		if d := t.names[g.Name].top(); d != nil {
			maps.Copy(mayChange.stamps, d.version.stamps)
		}
	}
	// A write through a local may reach whatever the code mentions, unless both the write and the read were seen.
	var indirect, skippedIndirect bool
	for _, w := range code.Writes {
		switch {
		case w.Global == nil:
			indirect, skippedIndirect = true, skippedIndirect || w.RanIn != s.stamp
		case w.InPlace:
			reaches(w.Global)
		default:
			mayAssign[w.Global.Name] = true
		}
	}
	for _, g := range code.Reads {
		if skippedIndirect || indirect && s.readOf(g.Name) == nil {
			reaches(g)
		}
	}
	for name, definitions := range t.names {
		switch d := definitions.top(); {
		case d == nil || s.definitionOf(name) != nil || !mayAssign[name] && !mayChange.shares(&d.version.summary):
		case d.cell != s.cell || !d.by.isOld():
			t.define(s, name, nil, false)
		case d.updates || s.effect != Pure: // what this cell left last time goes on, as a best score does
			if s.readOf(d.name) == nil && d.updates {
				t.addRead(s, d.name, "")
			}
			t.define(s, name, d.version, false)
		}
	}
}

// reachableCode joins the code of s with that of every function that the names in it lead to.
func (t *Tracker) reachableCode(s *statement) (code interp.Code) {
	seen := map[*interp.Global]bool{}
	for pending := []*interp.Code{&s.code.Code}; len(pending) > 0; pending = pending[1:] {
		code.Writes = append(code.Writes, pending[0].Writes...)
		for _, g := range pending[0].Reads {
			if d := t.names[g.Name].top(); d != nil && !seen[g] {
				seen[g], code.Reads = true, append(code.Reads, g)
				pending = append(pending, d.version.code...)
			}
		}
	}
	return code
}
