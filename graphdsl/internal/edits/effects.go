package edits

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/words"
)

// Effect is what a statement does besides building nodes, in words. One that has any is never evaluated again unasked.
type Effect string

// The effects of builtins.
const (
	Pure         Effect = "only builds nodes or computes values"
	RunsGraph    Effect = "runs the graph"
	MakesState   Effect = "makes a variable"
	UsesFiles    Effect = "reads or writes a file"
	UsesAllNames Effect = "saves or restores what the names hold"
	SideEffects  Effect = "does more than build nodes"
)

const (
	makesTable  Effect = "makes a table, queue or variable"
	sharesLists Effect = "changes a list or dict that several names hold"
	deletes     Effect = "deletes a name"
)

// doubt is a name that the running statement has read, and that is out of date.
type doubt struct {
	name      string
	graph     bool // it holds nodes
	obstacles []obstacle
}

// Allow is called before a builtin with an effect, and gives the error if it must not go ahead with these arguments.
func (t *Tracker) Allow(effect Effect, args []interp.Value) error {
	s, effect := t.running, cmp.Or(effect, SideEffects)
	if s == nil || effect == Pure {
		return nil
	} else if s.effect == "" || effect == RunsGraph {
		s.effect = effect
	}
	switch {
	case s.repeats != nil:
		return errors.New("it " + string(effect))
	case effect == UsesAllNames:
		t.rebuildAll()
	case effect == RunsGraph:
		s.cell.ranGraph = true
		t.vet(s)
		for _, d := range s.doubts {
			if d.graph || !s.untouched(interp.Tuple(args), 0) {
				return cmp.Or(t.thread.Ctx.Err(), outOfDate(d.name, s)) // an interrupt may be what stopped a rebuild
			}
		}
	}
	return nil
}

func (t *Tracker) rebuildAll() {
	for _, name := range slices.Sorted(maps.Keys(t.bound)) {
		if d := t.bound[name]; d.by.effect == "" && holdsGraph(d.value) {
			t.checkDefinition(d)
		}
	}
	t.remark()
}

// vet looks at what s has read since its last run.
func (t *Tracker) vet(s *statement) {
	if s.vetted == len(s.reads) {
		return
	}
	fresh := s.reads[s.vetted:]
	s.vetted = len(s.reads)
	for _, r := range fresh {
		changed, obstacles := t.checkRead(s, r)
		if changed {
			obstacles = blocked(r.name+" could not be rebuilt at the point where this cell used it", s.cell)
		}
		if d := t.bound[r.name]; obstacles != nil {
			s.doubts = append(s.doubts, doubt{r.name, d == nil || d.global == nil || holdsGraph(d.value), obstacles})
		}
	}
	t.remark()
	t.tellReplacements(fresh)
}

// untouched reports whether v is made of nothing but the values of names that are up to date.
// That lets print(before, run(loss, feed)) go ahead when only before is old.
func (s *statement) untouched(v interp.Value, depth int) bool {
	const deepest = 4
	if isEmpty(v) { // it may be one that should have been filled
		return s.holdsSoundly(v)
	}
	switch x := v.(type) {
	case nil:
		return true
	case int, float64, bool, string:
		return false
	case *interp.Dict:
		if s.holdsSoundly(v) {
			return true
		}
		for key, item := range x.All() {
			if _, isName := key.(string); depth == deepest || !isName && !s.holdsSoundly(key) ||
				!s.untouched(item, depth+1) {
				return false
			}
		}
		return true
	case sequence:
		return s.holdsSoundly(v) || depth < deepest &&
			!slices.ContainsFunc(x.Elements(), func(item interp.Value) bool { return !s.untouched(item, depth+1) })
	}
	return s.holdsSoundly(v)
}

func (s *statement) holdsSoundly(v interp.Value) bool {
	return slices.ContainsFunc(s.reads, func(r *read) bool {
		d := r.definition()
		return d != nil && identical(d.value, v) &&
			!slices.ContainsFunc(s.doubts, func(d doubt) bool { return d.name == r.name })
	})
}

// outOfDate words the error of a run that would use what is out of date.
func outOfDate(name string, s *statement) error {
	var obstacles []obstacle
	for _, d := range s.doubts {
		obstacles = merged(obstacles, d.obstacles)
	}
	var cells []string
	for _, o := range obstacles {
		for _, c := range o.cells {
			if c != nil && !c.deleted && !slices.Contains(cells, c.label) {
				cells = append(cells, c.label)
			}
		}
	}
	if len(cells) > 1 { // that this one must follow goes without saying
		cells = slices.DeleteFunc(cells, func(label string) bool { return label == s.cell.label })
	}
	err := interp.Errorf("%s is out of date", name)
	if cells != nil {
		err.Message += fmt.Sprintf(": run %s again", words.List(cells))
	}
	const mostReasons = 5
	for _, o := range obstacles[:min(len(obstacles), mostReasons)] {
		err.Hint("%s", o.why)
	}
	return err
}
