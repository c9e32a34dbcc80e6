package edits

import (
	"fmt"
	"slices"
)

// A cell such as loss = loss + penalty or epochs += 1 updates a name that another cell began.
// When it is run again, an update of nodes is undone first. Any other goes on, as in Python.

// inForce is the end of a stack that makes up the value: the definition that began it, and the updates since.
func (s stack) inForce() stack {
	for i, d := range slices.Backward(s) {
		if d.hasValue() && !d.updates {
			return s[i:]
		}
	}
	return s
}

// ownUpdate is the first update of a name by an earlier run of this cell.
// It is nil unless another cell began the value, and the update is still in force.
func (t *Tracker) ownUpdate(name string) *definition {
	inForce := t.names[name].inForce()
	i := slices.IndexFunc(inForce, func(d *definition) bool { return d.hasValue() && d.cell == t.cell })
	if i <= 0 || !inForce[i].by.isOld() {
		return nil
	}
	return inForce[i]
}

// carriedRead is for a name whose value the running cell left last time. It gives the read that the cell
// started from, on which the value still depends, or nil for any other name.
func (t *Tracker) carriedRead(name string) *read {
	if own := t.ownUpdate(name); own != nil && t.names[name].top().cell == t.cell {
		return own.by.readOf(name)
	}
	return nil
}

// undoUpdate gives a name back the nodes that it had before this cell updated it.
func (t *Tracker) undoUpdate(name string) {
	own := t.ownUpdate(name)
	addedNodes := slices.ContainsFunc(t.cell.defined[name], func(d *definition) bool { return d.addsNodes })
	if own == nil || own.global == nil || !addedNodes {
		return
	}
	i := slices.Index(t.names[name], own)
	below, undone := t.names[name][:i], t.names[name][i:]
	base := below.top()
	// A change in place is never undone, since it may have put trained variables there.
	if base == nil || !base.version.isIntact() {
		t.tellOfLeftovers(name)
		return
	}
	t.names[name], t.undone = slices.Concat(undone, below), append(t.undone, name)
	own.global.Set(base.version.value)
}

// dropUndone ends the updates that the cell has not made again. It says so, since half of a split cell looks the same.
func (t *Tracker) dropUndone() {
	for _, name := range t.undone {
		if own := t.cell.defined[name].top(); own == nil || own.by.isOld() {
			t.supersede(t.cell, name, func(*definition) bool { return true })
			t.notify(name, name+" is as it was before this cell, which no longer updates it")
		}
	}
}

// tellOfLeftovers says so if a name has nodes that a fresh run would not have put there yet: those of this
// cell's earlier run, of a later cell, or of a cell that this may be a copy of.
func (t *Tracker) tellOfLeftovers(name string) {
	for _, d := range t.names[name].inForce() {
		if d.addsNodes && (d.by.isGone() || slices.Contains(t.overtaken, d)) {
			const format = "%s still has the nodes that %s put in it; to start afresh, first run what made %[1]s"
			t.notify(name, fmt.Sprintf(format, name, d.by.label()))
		}
	}
}

// origin is the statement that began the value, which later ones may have updated, or nil.
func (s stack) origin() *statement {
	for d := range s.all() {
		if d.hasValue() && !d.updates {
			return d.by
		}
	}
	return nil
}

// lostUpdates finds the cells that updated a name before it was last begun, and have not run since.
// It leaves out those that the running cell went without last time, unwarned: in Run All, they are still to come.
func (t *Tracker) lostUpdates(name string) (found staleness) {
	definitions := t.names[name]
	origin := definitions.origin()
	for _, d := range definitions[:len(definitions)-len(definitions.inForce())] {
		if d.by.isGone() || d.cell == t.cell || origin.cell == t.cell {
			continue
		}
		first, sources := d.below.origin(), t.formerSources[name]
		isOfThisValue := first == nil || first.cell == origin.cell || first.isGone()
		isBelow := sources != nil && !slices.Contains(sources, d.cell) && !slices.Contains(d.missedBy, t.cell)
		// A name that only held a list for another may hold the same list again, or none.
		isHeldAgain := d.aliased != nil && (len(definitions.top().version.stamps) == 0 || origin.dependsOn(d.by))
		if !isOfThisValue || isBelow || isHeldAgain {
			continue
		}
		onlySkips := !slices.ContainsFunc(d.cell.defined[name], func(d *definition) bool { return d.version != nil })
		if onlySkips {
			t.refresh(stack{d})
		}
		if d.updates {
			d.missedBy = union(d.missedBy, t.cell)
			found.obstacles = append(found.obstacles,
				obstacle{d.by, Effect("updates " + name + ", and has not run since")})
		} else if onlySkips { // it still skips its update, so it is as good as run
			t.names[name] = append(t.names[name].without(func(other *definition) bool { return other == d }), d)
		}
	}
	return found
}
