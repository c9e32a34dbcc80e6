package edits

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/internal/words"
)

// lastResult is the name of whatever was shown last, which nobody means to replace.
const lastResult = "_"

// tellReplaced is called when s runs the graph. It says, once for each, which of the values behind the nodes
// that s has read have lost their names to another cell.
func (t *Tracker) tellReplaced(s *statement) {
	if s.searched == len(s.reads) || t.source.Unattended {
		return
	}
	const maxNotices = 5
	var told []*definition
	var others []string
	seen := map[*statement]bool{}
	for _, used := range s.reads[s.searched:] {
		d := used.from.top()
		if d == nil || !d.version.holdsGraph {
			continue
		}
		d.by.walk(seen, func(reader *statement) {
			for _, r := range reader.reads {
				if !t.isNewlyReplaced(reader, r) {
					continue
				}
				r.toldOf = t.names[r.name].top().version.digest
				switch {
				case slices.Contains(told, r.from.top()):
				case len(told) < maxNotices:
					t.thread.Out.Notice(t.replacedNotice(r, used.name))
				default:
					others = union(others, r.name)
				}
				told = union(told, r.from.top())
			}
		})
	}
	s.searched = len(s.reads)
	if others != nil {
		t.thread.Out.Notice("also replaced, with the old one still in use: " + words.List(others))
	}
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
	return !isEqual && !isUpdateOfNow && !keepsIt && !now.by.dependsOn(reader)
}

func (t *Tracker) replacedNotice(r *read, user string) string {
	notice := fmt.Sprintf("%s was replaced; %s still uses the old %s", r.name, user, r.version.kind)
	if t.host.Serves(r.name) {
		notice += ", and a feed for " + r.name + " serves both"
	}
	return notice
}
