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
	for d := range definitions.all() {
		isReplaced := d.by.isGone() && d.by.effect != Pure && t.isTakenOver(d)
		isBeingRedone := d.cell == t.cell && d.by.isOld() && d.updates
		if !isReplaced && !isBeingRedone {
			found.add(t.checkStatement(d.by))
		}
		if d.hasValue() && d.aliased == nil {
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
