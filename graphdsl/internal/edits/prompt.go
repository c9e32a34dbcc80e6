package edits

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/graph"
)

// fate is what became of a definition at a prompt. Equal definitions of a name share one.
type fate struct {
	replacedAt int // by the statement of this time
	kind       string
	told       bool
}

// noteReplacement is called when d takes the name of before.
func (t *Tracker) noteReplacement(before, d *definition) {
	if d.by.cell.id != "" || t.source.Unattended || before.by.cell == d.by.cell || d.global == nil {
		return
	}
	if before.fate == nil {
		before.fate = new(fate)
	}
	m := matcher{built: &d.contents, pairs: map[*graph.Op]*graph.Op{}}
	if m.definitions(d, before) {
		d.fate = before.fate
		return
	}
	t.replacements++
	before.fate.replacedAt, before.fate.kind = d.by.at, "one"
	if n, ok := before.value.(*graph.Node); ok && n.IsPlaceholder() {
		before.fate.kind = "placeholder"
	} else if ok && n.Variable() != nil {
		before.fate.kind = "variable"
	}
}

// tellReplacements says, once for each, which replaced definitions the nodes that a run has read are built on.
func (t *Tracker) tellReplacements(reads []*read) {
	const mostNotices = 5
	if t.replacements == 0 {
		return
	}
	notices := 0
	var others []string
	for _, r := range reads {
		d := r.definition()
		if d == nil || d.by.told == t.replacements || !holdsGraph(d.value) {
			continue
		}
		for _, old := range t.untoldBehind(d.by, nil) {
			if notices++; notices > mostNotices {
				others = append(others, old.name)
				continue
			}
			notice := fmt.Sprintf("%s was replaced; %s still uses the old %s", old.name, r.name, old.fate.kind)
			if t.host.Serves(old.name) {
				notice += ", and a feed for " + old.name + " serves both"
			}
			t.thread.Out.Notice(notice)
		}
	}
	if others != nil {
		t.thread.Out.Notice("also replaced, with the old one still in use: " + words.List(slices.Compact(others)))
	}
}

// untoldBehind adds to found the replaced definitions that s was built on. The result of a run is a value of its own.
func (t *Tracker) untoldBehind(s *statement, found []*definition) []*definition {
	if s.told == t.replacements || s.effect == RunsGraph {
		return found
	}
	s.told = t.replacements
	for _, r := range s.reads {
		d := r.definition()
		if d == nil {
			continue
		}
		// In h = relu(h) and in best = h, the old h lives on by design.
		if f := d.fate; f != nil && f.replacedAt != 0 && f.replacedAt != s.at && !f.told && !r.copied {
			f.told, found = true, append(found, d)
		}
		found = t.untoldBehind(d.by, found)
	}
	return found
}
