package edits

import (
	"slices"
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
	t.eachWriter(definitions, func(s *statement, d *definition) {
		isReplaced := s.isGone() && s.effect != Pure && t.isTakenOver(d)
		isBeingRedone := s.cell == t.cell && s.isOld() && d.updates
		if !isReplaced && !isBeingRedone {
			found.add(t.checkStatement(s))
		}
	})
	return found
}

// eachWriter visits the statements that have a say in the value of a stack, or may have if they are run again.
func (t *Tracker) eachWriter(definitions stack, visit func(*statement, *definition)) {
	for d := range definitions.all() {
		visit(d.by, d)
		if d.hasValue() && d.aliased == nil {
			for _, s := range t.newWriters[d.name] {
				if !s.isOld() {
					visit(s, d)
				}
			}
			return
		}
	}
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
		if s.wouldGoOn() {
			first = t.restart(s, first)
		}
		for _, step := range first {
			found.obstacles = union(found.obstacles, obstacle{step, ""})
		}
		found.obstacles = union(found.obstacles, obstacle{s, why})
	}
	s.staleness = found
	return found
}

// wouldGoOn reports whether s, run again by itself, would add to what it did before.
// That is expected only of the logs and counts of a statement that runs the graph.
func (s *statement) wouldGoOn() bool {
	if s.effect == goesOn || s.changedOlder && s.effect != RunsGraph {
		return true
	}
	return slices.ContainsFunc(s.reads, func(r *read) bool {
		d := s.definitionOf(r.name)
		return d != nil && d.updates && r.hasChanged()
	})
}

// restart adds to steps all that begins or updates the values that s updates, and so on for those statements.
func (t *Tracker) restart(s *statement, steps []*statement) []*statement {
	for _, d := range s.defines {
		origin := d.below.origin()
		if !d.updates || origin == nil {
			continue
		}
		steps = union(steps, origin)
		for _, other := range t.names[d.name] {
			isOfSameValue := other.updates && other.below.origin() == origin
			if isOfSameValue && !other.by.isGone() && !slices.Contains(steps, other.by) {
				steps = t.restart(other.by, append(steps, other.by))
			}
		}
	}
	return steps
}

// checkReads checks the inputs of s, and names the edits behind those that are no longer what it saw.
func (t *Tracker) checkReads(s *statement) (found staleness, edited []string) {
	for _, r := range s.reads {
		if s.isFeedback(r) && r.from.top().cell != r.source { // a cell that skipped its update now makes it, after s
			later := r.from.top().cell
			r.from = r.from.without(func(d *definition) bool { return d.cell == later })
		}
		if s.isFeedback(r) {
			continue
		}
		found.add(t.check(r.from))
		for _, lost := range r.lacks {
			if !lost.isOld() && !lost.isGone() {
				found.obstacles = union(found.obstacles, lost)
			}
		}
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

func (s *statement) dependsOn(other *statement) bool {
	seen := map[*statement]bool{}
	var leadsThere func(r *read) bool
	leadsThere = func(r *read) bool {
		d := r.from.top()
		if d == nil || seen[d.by] {
			return false
		}
		seen[d.by] = true
		return d.by == other || slices.ContainsFunc(d.by.reads, leadsThere)
	}
	return s == other || slices.ContainsFunc(s.reads, leadsThere)
}
