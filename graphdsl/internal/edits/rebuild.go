package edits

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/words"
)

// rebuild is the evaluation of a stale statement on the latest forms of its inputs.
// It may happen in the middle of another statement, so it leaves every name as it found it.
type rebuild struct {
	of      *statement
	saved   map[*interp.Global]interp.Global
	missing []*statement // that would give the inputs which are no longer kept
}

func (r *rebuild) save(g *interp.Global) {
	if r == nil {
		return
	}
	if _, isSaved := r.saved[g]; !isSaved {
		r.saved[g] = *g
	}
}

// readAgain gives a name the value that it would have for the statement that is being rebuilt.
func (t *Tracker) readAgain(s *statement, name, key string, g *interp.Global) error {
	original := s.rebuild.of
	r := &read{name: name, key: key, from: t.names[name]}
	isAmbiguous := false
	if before := original.readOf(name); before != nil {
		r.from, r.lacks = before.from, before.lacks
	} else if own := original.definitionOf(name); own != nil {
		r.from = own.below
	} else if d := r.from.top(); d != nil {
		isAmbiguous = len(r.from) > 1 && d.by.at > s.at // which of them would it have seen?
	}
	t.check(r.from)
	d := r.from.top()
	if d != nil {
		r.version, r.source = d.version, d.cell
	}
	s.reads = append(s.reads, r)
	if g == nil {
		return nil
	}
	s.rebuild.save(g)
	if d == nil {
		g.Unbind() // it may be a builtin, which a later statement has hidden
		return nil
	}
	if isAmbiguous || d.cell == s.cell && d.by.at >= s.at || !d.version.isIntact() {
		s.effect = Effect("reads " + name + ", which has since had another value")
		if !isAmbiguous {
			s.rebuild.missing = append(s.rebuild.missing, cmp.Or(r.from.origin(), d.by))
		}
		return errors.New(string(s.effect))
	}
	g.Set(d.version.value)
	return nil
}

// evaluateAgain rebuilds s, and gives Pure. Or it changes nothing, and gives the reason and what to run first.
func (t *Tracker) evaluateAgain(s *statement, causes []string) (Effect, []*statement) {
	if t.builds > 0 {
		return "cannot be evaluated inside a branch or loop", nil
	}
	if slices.ContainsFunc(s.reads, s.isFeedback) {
		return goesOn, nil
	}
	again := t.newStatement(s.code, s.cell)
	again.at, again.rebuild = s.at, &rebuild{of: s, saved: map[*interp.Global]interp.Global{}}
	restoreNodeNames := t.host.SaveNodeNames()
	versions, err := t.evaluateSilently(again)
	if err != nil {
		headline, _, _ := strings.Cut(err.Error(), "\n")
		again.effect = firstEffect(again.effect, Effect("now fails ("+headline+")"))
	}
	for _, d := range s.defines {
		base := d.below.top()
		if d.global != nil && d.hasValue() && versions[d.name] == nil && (base == nil || !base.version.isIntact()) {
			again.effect = firstEffect(again.effect, Effect("no longer defines "+d.name))
		}
	}
	for name := range versions {
		if slices.Contains(t.newWriters[name], s) {
			again.effect = firstEffect(again.effect, Effect("now assigns "+name))
		}
	}
	if again.effect != Pure {
		restoreNodeNames(func(string) bool { return false })
		return again.effect, again.rebuild.missing
	}

	s.reads, s.causes = again.reads, causes
	for _, d := range s.defines {
		if d.global != nil && (d.hasValue() || versions[d.name] != nil) {
			t.rebuilt.names = union(t.rebuilt.names, d.name)
		}
		d.setVersion(versions[d.name], d.below.top(), s.readOf(d.name) != nil)
	}
	restoreNodeNames(func(name string) bool {
		holder := cmp.Or(t.names[name].top(), t.names[nodeKey(name)].top())
		return holder == nil || holder.by == s
	})
	report := &t.rebuilt
	report.cells, report.causes, report.untold = union(report.cells, s.label()), union(report.causes, causes...), true
	return Pure, nil
}

func (t *Tracker) evaluateSilently(s *statement) (map[string]*version, error) {
	outer, out := t.running, t.thread.Out
	t.running, t.thread.Out = s, silence{}
	defer func() {
		t.running, t.thread.Out = outer, out
		for g, was := range s.rebuild.saved {
			*g = was
		}
	}()
	if err := t.thread.Evaluate(s.code, s.stamp); err != nil {
		return nil, err
	}
	return t.versionsOf(s), nil
}

// silence is the output of a rebuild.
type silence struct{}

func (silence) Format() cell.Format { return cell.Format{Width: 80} }
func (silence) Print(string)        {}
func (silence) Notice(string)       {}
func (silence) Show(cell.Display)   {}

// rebuildReport is what has been rebuilt for the running cell.
type rebuildReport struct {
	names, cells, causes []string
	untold               bool
}

// refresh is [Tracker.check], after which the names that were rebuilt get their values, and a line says so.
func (t *Tracker) refresh(definitions stack) staleness {
	found, r := t.check(definitions), &t.rebuilt
	if !r.untold {
		return found
	}
	r.untold = false
	for _, name := range r.names {
		if d := t.names[name].top(); d != nil && !d.version.released && t.last.assigned[name] == nil {
			d.global.Set(d.version.value)
		}
	}
	names := cmp.Or(words.List(r.names), "nodes")
	t.host.Remark(fmt.Sprintf("rebuilt %s (%s), since %s changed", names, words.List(r.cells), words.List(r.causes)))
	return found
}
