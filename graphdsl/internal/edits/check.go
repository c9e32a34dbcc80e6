package edits

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/words"
)

// staleness says why a value is out of date. It is empty for one that is not.
type staleness struct {
	causes    []string // the names that were edited
	obstacles []obstacle
}

// obstacle is a statement that only the user can run again.
type obstacle struct {
	*statement
	why Effect // "" if it is only there for the sake of a later one
}

func (s *staleness) add(more staleness) {
	s.causes, s.obstacles = union(s.causes, more.causes...), union(s.obstacles, more.obstacles...)
}

func union[T comparable](set []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(set, item) {
			set = append(slices.Clip(set), item)
		}
	}
	return set
}

// check brings the value of a stack up to date as far as is harmless, and says what remains.
func (t *Tracker) check(definitions stack) (found staleness) {
	for d := range definitions.all() {
		isReplaced := d.by.isGone() && d.by.effect != Pure && t.isTakenOver(d)
		isBeingRedone := d.cell == t.cell && d.by.isOld() && d.updates
		if !isReplaced && !isBeingRedone {
			found.add(t.checkStatement(d.by))
		}
		if d.hasValue() && d.of == nil {
			break
		}
	}
	return found
}

// isTakenOver reports whether another cell has given d's name another value, of which a run will tell.
func (t *Tracker) isTakenOver(d *definition) bool {
	inForce := t.names[d.name].inForce()
	now := inForce.top()
	return now != nil && d.hasValue() && now.version.digest != d.version.digest &&
		inForce[0].cell != d.cell && !slices.Contains(inForce, d)
}

func (t *Tracker) checkStatement(s *statement) staleness {
	if s.checkedIn == t.epoch { // which also ends a cycle
		return s.staleness
	}
	s.checkedIn, s.staleness = t.epoch, staleness{}
	found, edited := t.checkReads(s)
	why, first := s.effect, []*statement(nil)
	if edited != nil && why == Pure {
		why, first = t.evaluateAgain(s, edited)
		if why == Pure {
			found, edited = t.checkReads(s) // it may have read other names this time
		}
	}
	if why != Pure && (edited != nil || found.obstacles != nil) {
		found.causes = union(found.causes, edited...)
		for _, origin := range append(first, t.restart(s)...) {
			found.obstacles = union(found.obstacles, obstacle{origin, ""})
		}
		found.obstacles = union(found.obstacles, obstacle{s, why})
	}
	s.staleness = found
	return found
}

// restart lists what begins and updates the values that s would go on from, if it alone were run again.
// Going on is expected only of the logs and counts of a statement that runs the graph.
func (t *Tracker) restart(s *statement) (steps []*statement) {
	var updaters []*statement
	for _, d := range s.defines {
		r := s.readOf(d.name)
		if d.updates && (s.changedOlder && s.effect != RunsGraph || s.effect == goesOn || r != nil && r.hasChanged()) {
			updaters = []*statement{s}
		}
	}
	for i := 0; i < len(updaters); i++ { //nolint:intrange // it grows
		for _, d := range updaters[i].defines {
			origin := d.below.origin()
			for _, update := range t.names[d.name] {
				if d.updates && origin != nil && update.updates && !update.by.isGone() &&
					update.below.origin() == origin {
					steps, updaters = union(steps, origin, update.by), union(updaters, update.by)
				}
			}
		}
	}
	return steps
}

// checkReads checks the inputs of s, and names the edits behind those that are no longer what it saw.
func (t *Tracker) checkReads(s *statement) (found staleness, edited []string) {
	for _, r := range s.reads {
		if s.isFeedback(r) {
			continue
		}
		found.add(t.check(r.from))
		if r.hasChanged() {
			edited = union(edited, r.causes()...)
		}
	}
	return found, edited
}

// isFeedback reports whether what s read has changed because of s, as when two cells are run in turn. That is no edit.
func (s *statement) isFeedback(r *read) bool {
	if !r.hasChanged() {
		return false
	}
	writer := r.from.top().by
	isLaterInRun := writer.cell == s.cell && writer.at > s.at && writer.isOld() == s.isOld()
	return isLaterInRun || writer.dependsOn(s)
}

func (s *statement) dependsOn(other *statement) (found bool) {
	s.walk(map[*statement]bool{}, func(behind *statement) { found = found || behind == other })
	return found
}

// walk visits s and the statements behind it that have not been seen.
func (s *statement) walk(seen map[*statement]bool, visit func(*statement)) {
	if seen[s] {
		return
	}
	seen[s] = true
	visit(s)
	for _, r := range s.reads {
		if d := r.from.top(); d != nil {
			d.by.walk(seen, visit)
		}
	}
}

// warn says, once in a cell, that a name is out of date.
func (t *Tracker) warn(name string, found staleness) {
	if found.obstacles == nil || t.thread.Ctx.Err() != nil {
		return
	}
	cells := cellsToRun(found.obstacles)
	var reasons []string
	for _, o := range found.obstacles {
		if o.why != "" {
			reasons = union(reasons, fmt.Sprintf("\n  %s %s: %s", o.label(), o.why, syntax.Abbreviate(o.code.Text)))
		}
	}
	// What this cell has just made from a name that it was warned of needs no second warning.
	d := t.names[name].top()
	if d.cell == t.cell && !d.by.isOld() && len(union(t.warned, cells...)) == len(t.warned) {
		return
	}
	t.warned = union(t.warned, cells...)
	headline := name + " is out of date"
	if found.causes != nil {
		headline += ", since " + words.List(found.causes) + " changed"
	}
	const maxReasons = 5
	reasons = reasons[:min(len(reasons), maxReasons)]
	t.notify(name,
		fmt.Sprintf("%s: run %s again%s", headline, english.WordSeries(cells, "and"), strings.Join(reasons, "")))
}

// cellsToRun puts each obstacle after those that it reads from or goes on from.
func cellsToRun(obstacles []obstacle) (labels []string) {
	seen := map[*statement]bool{nil: true}
	var visit func(s *statement)
	visit = func(s *statement) {
		if seen[s] {
			return
		}
		seen[s] = true
		for _, r := range s.reads {
			if d := r.from.top(); d != nil {
				visit(d.by)
			}
		}
		for _, d := range s.defines {
			if d.updates {
				visit(d.below.origin())
			}
		}
		if slices.ContainsFunc(obstacles, func(o obstacle) bool { return o.statement == s }) {
			labels = union(labels, s.label())
		}
	}
	for _, o := range obstacles {
		visit(o.statement)
	}
	return labels
}

// notify gives a notice about a name, unless this cell has had one.
func (t *Tracker) notify(name, text string) {
	if !slices.Contains(t.warned, name) {
		t.warned = append(t.warned, name)
		t.thread.Out.Notice(text)
	}
}
