package edits

import (
	"fmt"
	"slices"
)

// lastResult is the name of whatever was shown last, which nobody means to replace.
const lastResult = "_"

// tellReplaced is called when s runs the graph. It says, once for each, which of the values behind the nodes
// that s has read have lost their names to another cell.
func (t *Tracker) tellReplaced(s *statement) {
	if s.searched == len(s.reads) || t.source.Unattended {
		return
	}
	var user string
	seen, told := map[*statement]bool{}, map[*definition]bool{}
	var search func(*statement, *definition)
	search = func(reader *statement, _ *definition) {
		if seen[reader] {
			return
		}
		seen[reader] = true
		for _, r := range reader.reads {
			if t.isNewlyReplaced(reader, r) {
				r.toldOf = t.names[r.name].top().version.digest
				if !told[r.from.top()] {
					told[r.from.top()] = true
					t.thread.Out.Notice(t.replacedNotice(r, user))
				}
			}
			t.eachWriter(r.from, search)
		}
	}
	for _, used := range s.reads[s.searched:] {
		if d := used.from.top(); d != nil && d.version.holdsGraph {
			user = used.name
			t.eachWriter(used.from, search)
		}
	}
	s.searched = len(s.reads)
}

func (t *Tracker) isNewlyReplaced(reader *statement, r *read) bool {
	definitions := t.names[r.name]
	old, now := r.from.top(), definitions.top()
	if old == nil || now == nil || now.cell == old.cell || r.name == lastResult || r.toldOf == now.version.digest {
		return false
	}
	if old.by.isGone() { // the new one may be its pasted copy, and due for the same rebuild
		t.refresh(definitions)
		now = definitions.top()
	}
	isEqual := now.version.digestAt(r.key) == old.version.digestAt(r.key) ||
		now.version.form == old.version.form && !now.version.hasPlaceholder
	// The cell that began the value was run again, and this update of it is kept in step.
	isUpdateOfNow := old.updates && !old.by.isGone() && !slices.Contains(definitions.inForce(), old) &&
		r.from.origin() == definitions.origin()
	// In best = h and in h = relu(h), the old value lives on by design.
	keepsIt := slices.ContainsFunc(reader.defines, func(d *definition) bool {
		return d.hasValue() && d.version.holdsGraph && d.version.digest == r.version.digest
	})
	// After model = [layers], a change to that list in place reaches model too.
	holdsNow := r.shares && now.by.changedOlder && slices.Contains(definitions.inForce(), old)
	return !isEqual && !holdsNow && !isUpdateOfNow && !keepsIt && !now.by.dependsOn(reader)
}

func (t *Tracker) replacedNotice(r *read, user string) string {
	notice := fmt.Sprintf("%s was replaced; %s still uses the old %s", r.name, user, r.version.kind)
	if t.host.Serves(r.name) {
		notice += ", and a feed for " + r.name + " serves both"
	}
	return notice
}
