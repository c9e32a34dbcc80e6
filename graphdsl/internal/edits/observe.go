package edits

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Effect is what a statement does besides giving values, in the words of a warning.
type Effect string

// The effects that builtins declare.
const (
	Pure         Effect = "only builds nodes or computes values"
	MakesState   Effect = "makes a variable or table"
	RunsGraph    Effect = "runs the graph"
	UsesFiles    Effect = "reads or writes a file"
	UsesAllNames Effect = "saves or restores what the names hold"
	SideEffects  Effect = "does more than build nodes"
)

// The effects that the tracker sees for itself.
const (
	changesOlder Effect = "changes an older list, dict or closure"
	goesOn       Effect = "goes on from its own earlier run"
)

// Declare is called before a builtin has an effect. It fails only to stop a rebuild.
func (t *Tracker) Declare(effect Effect) error {
	s, effect := t.running, cmp.Or(effect, SideEffects)
	if s == nil || effect == Pure {
		return nil
	}
	if s.effect == Pure || effect == RunsGraph {
		s.effect = effect
	}
	switch {
	case s.rebuild != nil:
		return errors.New(string(effect))
	case effect == RunsGraph:
		t.tellReplaced(s)
	case effect == UsesAllNames:
		for _, name := range slices.Sorted(maps.Keys(t.names)) {
			if name != lastResult && t.isAbove(name) && t.names[name].top().version.holdsGraph {
				t.warn(name, t.refresh(t.names[name]))
			}
		}
	}
	return nil
}

// isAbove reports whether a name has its value from a cell that first ran before this one.
// The others may be about to be run again, by Run All.
func (t *Tracker) isAbove(name string) bool {
	d := t.names[name].top()
	return d != nil && d.cell.firstRun < t.cell.firstRun
}

// BeginBuild is called before ops are built, and EndBuild after. Nothing is rebuilt in between, since it would land
// inside a branch or loop. So the names that the statement may go on to read are brought up to date now.
func (t *Tracker) BeginBuild() {
	if s := t.running; s != nil && s.rebuild == nil && !s.built {
		s.built = true
		for _, g := range t.reachableCode(s).Reads {
			if t.isAbove(g.Name) && s.assigned[g.Name] == nil {
				t.refresh(t.names[g.Name])
			}
		}
	}
	t.builds++
}

// EndBuild follows [Tracker.BeginBuild].
func (t *Tracker) EndBuild() { t.builds-- }

// Read implements [interp.Observer].
func (t *Tracker) Read(g *interp.Global, key string) error {
	if s := t.running; s != nil && s.assigned[g.Name] == nil {
		return t.read(s, g.Name, key, g)
	}
	return nil
}

// ReadNode is [Tracker.Read] for a node that is about to be looked up by a name of its own.
func (t *Tracker) ReadNode(name string) error {
	if s := t.running; s != nil && s.named[nodeKey(name)] == nil {
		return t.read(s, nodeKey(name), "", nil)
	}
	return nil
}

func (t *Tracker) read(s *statement, name, key string, g *interp.Global) error {
	if slices.ContainsFunc(s.reads, func(r *read) bool { return r.name == name && r.key == key }) {
		return nil
	}
	if s.rebuild != nil {
		return t.readAgain(s, name, key, g)
	}
	var found, lost staleness
	if first := t.carriedRead(name); first != nil {
		found = t.refresh(first.from)
		if first.hasChanged() {
			found.add(staleness{first.causes(), []obstacle{{first.from.top().by, ""}, {s, goesOn}}})
		}
	} else {
		lost = t.lostUpdates(name)
		found = t.refresh(t.names[name])
		found.add(lost)
	}
	t.warn(name, found)
	t.addRead(s, name, key).lacks = lost.obstacles
	return t.thread.Ctx.Err() // an interrupt may have stopped a rebuild
}

// Assign implements [interp.Observer].
func (t *Tracker) Assign(g *interp.Global) {
	if s := t.running; s != nil {
		s.assigned[g.Name] = g
		s.rebuild.save(g)
	}
}

// NameNode notes that the running statement has given a node a name that is not a top-level one.
func (t *Tracker) NameNode(name string, n *graph.Node) {
	if s := t.running; s != nil {
		s.named[nodeKey(name)] = n
	}
}

// nodeKey keeps the names of nodes apart from top-level names.
func nodeKey(name string) string { return `"` + name + `"` }

// Change implements [interp.Observer].
func (t *Tracker) Change(interp.Mutable) error {
	if t.running == nil {
		return nil
	}
	t.running.changedOlder = true
	return t.Declare(changesOlder)
}
