package edits

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// passOn notes the names that s, which has just been evaluated, left alone because a branch was not taken or
// a loop had no turn, in it or in a helper.
// It counts as giving them the values they had, so `if decay: loss += penalty` follows decay.
func (t *Tracker) passOn(s *statement) {
	if s.effect == RunsGraph || s.effect == UsesAllNames || s.cell.id == "" {
		return
	}
	for _, target := range t.targetsOf(s) {
		g := t.thread.Lookup(target.name)
		if g == nil || slices.Contains(s.code.Defines, g) || slices.Contains(s.passed, g) ||
			target.inPlace && !isContainer(g.Value()) || !t.comesBefore(g, s) {
			continue
		}
		t.Read(g)
		s.passed = append(s.passed, g)
	}
}

// comesBefore reports whether g has a value from above s in the notebook.
func (t *Tracker) comesBefore(g *interp.Global, s *statement) bool {
	if s.repeats != nil {
		r := s.repeats.readOf(g.Name)
		return r != nil && r.definition() != nil && slices.Contains(topLevelNames(s.repeats.defines), g.Name)
	}
	d := t.bound[g.Name]
	if d == nil || d.tally || d.by.cell.order > s.cell.order {
		return false
	}
	return !d.by.superseded() || d.by.cell == s.cell && t.rewind(d) != d
}

func isContainer(v interp.Value) bool {
	switch v.(type) {
	case *interp.List, *interp.Dict:
		return true
	}
	return false
}

func isEmpty(v interp.Value) bool {
	if !isContainer(v) {
		return false
	}
	length, _ := interp.Len(v)
	return length == 0
}
