package edits

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/words"
)

// warn says, once in a cell, that a name is out of date.
func (t *Tracker) warn(name string, found staleness) {
	if found.obstacles == nil || t.thread.Ctx.Err() != nil {
		return
	}
	cells := cellsToRun(found.obstacles)
	// What this cell has just made from a name that it was warned of needs no second warning.
	d := t.names[name].top()
	if d.cell == t.cell && !d.by.isOld() && len(union(t.warned, cells...)) == len(t.warned) {
		return
	}
	var reasons []string
	for _, o := range found.obstacles {
		reason := fmt.Sprintf("\n  %s %s: %s", o.label(), o.why, syntax.Abbreviate(o.code.Text))
		if o.why != "" && !slices.Contains(t.warned, reason) {
			reasons = union(reasons, reason)
		}
	}
	t.warned = union(t.warned, slices.Concat(cells, reasons)...)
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
