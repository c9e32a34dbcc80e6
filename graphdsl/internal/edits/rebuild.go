package edits

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// verdict is what is known of whether a statement is up to date.
type verdict struct {
	soundAt   int        // it is, until Tracker.edits passes this
	blockedAt int        // it is not, as found while the statement of this time ran
	obstacles []obstacle // then
	checking  bool
}

// obstacle is a reason why something cannot be brought up to date, and the cells that the user could run to mend that.
type obstacle struct {
	why   string
	cells []*notebookCell
}

func blocked(why string, cells ...*notebookCell) []obstacle { return []obstacle{{why, cells}} }

func merged(obstacles, more []obstacle) []obstacle {
	for _, o := range more {
		if !slices.ContainsFunc(obstacles, func(known obstacle) bool { return known.why == o.why }) {
			obstacles = append(obstacles, o)
		}
	}
	return obstacles
}

// checkDefinition brings d up to date, or says why it cannot be.
func (t *Tracker) checkDefinition(d *definition) []obstacle {
	s := d.by
	switch {
	case d.tally:
		changed, obstacles := t.checkRead(s, d.base)
		if changed {
			return blocked(
				fmt.Sprintf("%s has been made anew in %s since %s updated it", d.name, d.base.cell.label, s.cell.label),
				d.base.cell,
			)
		}
		return obstacles
	case s.superseded():
		return t.gone(d.name, s.cell, t.cell)
	case s.soundAt == t.edits:
		return nil
	case s.checking:
		return blocked(fmt.Sprintf("%s is built on an earlier form of itself", d.name), d.firstCell(), s.cell)
	case s.blockedAt == t.outermost.at:
		return s.obstacles
	}
	s.checking = true
	defer func() { s.checking = false }()
	if s.obstacles = t.checkStatement(s); s.obstacles == nil {
		s.soundAt = t.edits
	} else {
		s.blockedAt = t.outermost.at
	}
	return s.obstacles
}

func (t *Tracker) checkStatement(s *statement) (obstacles []obstacle) {
	var changed []string
	for _, r := range s.reads {
		differs, more := t.checkRead(s, r)
		if obstacles = merged(obstacles, more); differs {
			changed = append(changed, r.name)
		}
	}
	if obstacles == nil && changed == nil {
		return nil
	}
	if s.effect == "" && slices.ContainsFunc(s.defines, (*definition).makesState) {
		s.effect = makesTable
	}
	switch {
	case s.effect != "" && changed != nil:
		why := fmt.Sprintf("%s changed, and %s, which uses that, %s", words.List(changed), s.cell.label, s.effect)
		return merged(obstacles, blocked(why, s.cell))
	case s.effect != "":
		return merged(obstacles, blocked(fmt.Sprintf("%s follows from that, and %s", s.cell.label, s.effect), s.cell))
	case obstacles != nil:
		return obstacles
	}
	return t.rebuild(s, changed)
}

// checkRead brings what s read up to date if it can, and reports whether that is not what s saw.
func (t *Tracker) checkRead(s *statement, r *read) (changed bool, obstacles []obstacle) {
	d, now := r.definition(), t.bound[r.name]
	switch {
	case r.leftover != nil:
		return false, blocked(
			fmt.Sprintf("%s started from the %s that its own earlier run had left", s.cell.label, r.name),
			r.leftover,
			s.cell,
		)
	case now != nil && now.addedAt > s.at && now.by.cell.order < s.cell.order && (r.cell == nil || r.cell.order < now.by.cell.order):
		return false, blocked(
			fmt.Sprintf("%s now defines %s, which %s had from elsewhere", now.by.cell.label, r.name, s.cell.label),
			s.cell,
		)
	case r.cell == nil:
		return false, nil
	case d == nil && now != nil && now.by.cell != r.cell:
		return false, blocked(
			fmt.Sprintf(
				"the %s that %s used is gone, and %s has the name now",
				r.name,
				s.cell.label,
				now.by.cell.label,
			),
			s.cell,
		)
	case d == nil:
		return false, t.gone(r.name, r.cell, s.cell)
	}
	d.wasRead = true
	obstacles = t.checkDefinition(d)
	return obstacles == nil && d.version != r.version, obstacles
}

// gone is the obstacle of a name that the cell c defined once, and does no longer.
func (t *Tracker) gone(name string, c, reader *notebookCell) []obstacle {
	why := fmt.Sprintf("%s no longer defines %s", c.label, name)
	switch {
	case c.deleted:
		why = fmt.Sprintf("%s came from %s, which has been deleted", name, c.label)
	case c == t.cell:
		why = fmt.Sprintf("%s has not yet defined %s this time", c.label, name)
	case c.failed:
		return blocked(fmt.Sprintf("%s stopped before it defined %s", c.label, name), c)
	}
	var latest *notebookCell
	for _, other := range t.cells {
		if other.defined[name] != nil && (latest == nil || other.order > latest.order) {
			latest = other
		}
	}
	if latest == nil {
		return blocked(why + "; define it again, or take it out of " + reader.label)
	}
	return blocked(why+"; "+latest.label+" defines it too", latest, reader)
}

// makesState reports whether d has a table, queue or variable of its own that is not an optimiser's or a random stream.
func (d *definition) makesState() bool {
	ops, _ := d.ownOps()
	return slices.ContainsFunc(ops, func(op *graph.Op) bool {
		v := op.Node().Variable()
		return op.Stateful() && op.Node().DType() == tensor.Resource && (v == nil || v.Role == "")
	})
}

// rebuild evaluates s again, whose inputs are up to date.
func (t *Tracker) rebuild(s *statement, changed []string) []obstacle {
	if t.Building > 0 {
		return blocked(
			fmt.Sprintf(
				"%s changed, and %s cannot be built again inside a branch or loop",
				words.List(changed),
				s.cell.label,
			),
			s.cell,
		)
	}
	for _, r := range s.reads {
		switch d, now := r.definition(), t.bound[r.name]; {
		case now == d || r.global == nil:
		case now != nil && now.by.cell != s.cell:
			why := fmt.Sprintf(
				"%s changed, but %s reads %s, which %s has since taken",
				words.List(changed),
				s.cell.label,
				r.name,
				now.by.cell.label,
			)
			return blocked(why, r.cell, s.cell)
		case d != nil && d.dropped:
			return blocked(
				fmt.Sprintf("%s changed, but the %s that %s reads is gone", words.List(changed), r.name, s.cell.label),
				r.cell,
				s.cell,
			)
		}
	}
	again, made, err := t.evaluateAgain(s)
	failure := string(again.effect)
	if failure == "" && err != nil {
		failure = "fails: " + strings.SplitN(err.Error(), "\n", 2)[0]
	} else if failure == "" && !slices.Equal(topLevelNames(made), topLevelNames(s.defines)) {
		failure = "defines other names"
	}
	if failure == "" {
		t.renew(s, again, made)
		t.rebuilt.add(s, changed)
		return nil
	}
	t.restoreNodeNames(s.defines)
	return blocked(fmt.Sprintf("%s changed, and %s now %s", words.List(changed), s.cell.label, failure), s.cell)
}

func topLevelNames(definitions []*definition) (names []string) {
	for _, d := range definitions {
		if d.global != nil {
			names = append(names, d.name)
		}
	}
	slices.Sort(names)
	return names
}

// evaluateAgain runs the code of s on the latest forms of its inputs, silently, and leaves every name as it was.
func (t *Tracker) evaluateAgain(s *statement) (again *statement, made []*definition, err error) {
	thread := t.thread
	saved := map[*interp.Global]interp.Global{}
	for _, g := range append(slices.Clip(s.code.Defines), thread.Lookup(lastResult)) {
		if g != nil {
			saved[g] = *g
		}
	}
	inputs := map[string]*contents{}
	for _, r := range s.reads {
		if r.global == nil {
			continue
		}
		saved[r.global] = *r.global
		d := r.definition()
		if d == nil {
			r.global.Set(nil)
			r.global.Order = 0 // the builtin, which the cell has gone on to hide
			continue
		}
		input := d.contents
		if t.bound[r.name] != d {
			input.value = d.freshCopy()
		}
		r.global.Set(input.value)
		inputs[r.name], r.global.Order = &input, max(r.global.Order, 1)
	}
	outer, out, device := t.running, thread.Out, thread.Device
	defer func() {
		t.running, thread.Out, thread.Device = outer, out, device
		for g, was := range saved {
			*g = was
		}
	}()
	again = t.newStatement(s.code, s.cell)
	again.repeats = s
	t.running, thread.Out, thread.Device = again, silence{}, ""
	err = thread.Rerun(s.code)
	return again, t.made(again, inputs), err
}

// renew puts what s has made again in the place of what it made before.
func (t *Tracker) renew(s, again *statement, made []*definition) {
	older := map[string]*definition{}
	for _, d := range s.defines {
		older[d.name] = d
	}
	t.keepWhatIsSame(made, older, map[*graph.Op]bool{})
	for _, fresh := range made {
		d := older[fresh.name]
		if d == nil {
			continue
		}
		// The running statement may have taken the name, as the variable of its loop.
		isBound := t.bound[d.name] == d && d.isBound()
		if d.contents, d.version = fresh.contents, fresh.version; isBound {
			t.bind(d)
		}
	}
	s.reads, s.at = again.reads, again.at
	t.restoreNodeNames(s.defines)
}

// restoreNodeNames gives back to the nodes that top-level names hold the names that a rebuild took from them.
func (t *Tracker) restoreNodeNames(definitions []*definition) {
	for _, d := range definitions {
		if g := t.thread.Lookup(d.name); g != nil {
			if n, ok := g.Value().(*graph.Node); ok && n.GivenName() == d.name && n.Name() != d.name {
				n.SetName(d.name)
			}
		}
	}
}

// silence is the output of a statement that is evaluated again.
type silence struct{}

func (silence) Format() cell.Format { return cell.Format{Width: 80} }
func (silence) Print(string)        {}
func (silence) Notice(string)       {}
func (silence) Show(cell.Display)   {}

// rebuilt is what the running cell has had evaluated again.
type rebuilt struct {
	causes, names, cells []string
	seen                 map[string]bool // among names
	untold               bool
}

func (r *rebuilt) add(s *statement, changed []string) {
	if r.untold = true; r.seen == nil {
		r.seen = map[string]bool{}
	}
	for _, name := range changed {
		if !r.seen[name] && !slices.Contains(r.causes, name) {
			r.causes = append(r.causes, name)
		}
	}
	for _, d := range s.defines {
		if !r.seen[d.name] && d.global != nil {
			r.names = append(r.names, d.name)
		}
		r.seen[d.name] = true
	}
	if !slices.Contains(r.cells, s.cell.label) {
		r.cells = append(r.cells, s.cell.label)
	}
}

func (t *Tracker) remark() {
	if r := &t.rebuilt; r.untold && t.running.repeats == nil {
		r.untold = false
		t.host.Remark(
			fmt.Sprintf(
				"rebuilt %s (%s), since %s changed",
				cmp.Or(words.List(r.names), "nodes"),
				words.List(r.cells),
				words.List(r.causes),
			),
		)
	}
}
