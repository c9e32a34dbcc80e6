package lib

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"weak"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
)

// replacement is a placeholder whose top-level name has gone to something else.
type replacement struct {
	name      string
	old       weak.Pointer[graph.Node]
	laterCell bool   // than its own replaced it
	released  bool   // no name or container holds it
	holder    string // the name that held it when that was last checked
}

// cellMarker starts a new cell within a script, as it does in editors.
const cellMarker = "# %%"

func inLaterCell(earlier, later syntax.Pos) bool {
	return earlier.File != later.File ||
		earlier.Offset < later.Offset && strings.Contains(later.File.Code[earlier.Offset:later.Offset], "\n"+cellMarker)
}

func (st *State) noteReplacement(name string, oldValue, v Value) {
	names := &st.Names
	old, _ := oldValue.(*graph.Node)
	n, _ := v.(*graph.Node)
	if old == n {
		return
	}
	now := st.Thread.Lookup(name).Pos
	if then, isPlaceholder := names.placeholders[name]; isPlaceholder && old != nil && !st.isAlias(name, old) {
		r := &replacement{name: name, old: weak.Make(old), laterCell: inLaterCell(then, now)}
		// Within a cell only the first replacement counts: the rest may be those of a long loop.
		if r.laterCell ||
			!slices.ContainsFunc(names.replaced, func(r *replacement) bool { return r.name == name && !r.laterCell }) {
			names.replaced, names.unreviewed = append(names.replaced, r), true
		}
		st.History.startsCell = st.History.startsCell || r.laterCell
	}
	if n != nil && n.IsPlaceholder() {
		names.placeholders = with(names.placeholders, name, now)
	} else {
		delete(names.placeholders, name)
	}
}

// isAlias reports whether name was only a second name for n, which belongs to a model or to another name.
func (st *State) isAlias(name string, n *graph.Node) bool {
	owner := st.Thread.Lookup(n.Name())
	return IsFromFile(n.Op()) || owner != nil && owner.Name != name && interp.Same(owner.Value, n)
}

// with sets a key in a map that may not have been made yet.
func with[V any](m map[string]V, key string, v V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = v
	return m
}

// forgetUnusedPlaceholders keeps a feed from serving, and so keeping alive, what nothing is built on.
func (st *State) forgetUnusedPlaceholders() {
	names := &st.Names
	if !names.unreviewed {
		return
	}
	names.unreviewed = false
	oldest := uint64(math.MaxUint64)
	names.replaced = slices.DeleteFunc(names.replaced, func(r *replacement) bool {
		old := r.old.Value()
		if old == nil || st.samePlaceholder(r.name, old) == old { // an edited cell has kept it
			return true
		}
		oldest = min(oldest, old.Op().ID())
		return false
	})
	if len(names.replaced) == 0 {
		return
	}
	var roots []*graph.Node
	for _, g := range st.Globals() {
		interp.Walk(g.Value(), func(v Value) bool {
			if n, ok := v.(*graph.Node); ok {
				roots = append(roots, n)
			}
			return false
		})
	}
	used := map[*graph.Node]bool{}
	for _, op := range graph.Needed(roots, func(n *graph.Node) bool { return n.Op().ID() < oldest }) {
		used[op.Node()] = true
	}
	names.replaced = slices.DeleteFunc(names.replaced, func(r *replacement) bool { return !used[r.old.Value()] })
}

// successor gives the placeholder whose feed also serves old, or nil.
func (st *State) successor(r *replacement, old *graph.Node) *graph.Node {
	current := st.samePlaceholder(r.name, old)
	if current == nil || !r.laterCell || st.isHeld(r, old) {
		return nil
	}
	return current
}

// samePlaceholder gives what a name holds if that is a placeholder of old's dtype and shape.
func (st *State) samePlaceholder(name string, old *graph.Node) *graph.Node {
	if g := st.Thread.Lookup(name); g != nil {
		if n, ok := g.Value().(*graph.Node); ok && n.IsPlaceholder() && n.DType() == old.DType() &&
			n.Shape().Equal(old.Shape()) {
			return n
		}
	}
	return nil
}

// isHeld reports whether the user can still reach old. It asks the last holder first, so a loop of runs stays cheap.
func (st *State) isHeld(r *replacement, old *graph.Node) bool {
	holds := func(g *interp.Global) bool {
		return g != nil && g.Name != LastResult && interp.Walk(g.Value(), func(v Value) bool { return v == Value(old) })
	}
	if r.released || holds(st.Thread.Lookup(r.holder)) {
		return !r.released
	}
	for g := range st.Thread.Globals() {
		if holds(g) {
			r.holder = g.Name
			return true
		}
	}
	r.released = true
	return false
}

// Served yields each replaced placeholder with the one whose feed serves it.
func (st *State) Served(yield func(old, current *graph.Node) bool) {
	for _, r := range st.Names.replaced {
		if old := r.old.Value(); old != nil {
			if current := st.successor(r, old); current != nil && !yield(old, current) {
				return
			}
		}
	}
}

// WithServed adds to nodes the replaced placeholders that they serve, and gives the place in nodes that each belongs to.
func (st *State) WithServed(nodes []*graph.Node) (all []*graph.Node, places []int) {
	for i, n := range nodes {
		all, places = append(all, n), append(places, i)
		for old, current := range st.Served {
			if current == n {
				all, places = append(all, old), append(places, i)
			}
		}
	}
	return all, places
}

// Serves implements [edits.Host].
func (st *State) Serves(name string) bool {
	return slices.ContainsFunc(st.Names.replaced, func(r *replacement) bool {
		old := r.old.Value()
		return r.name == name && old != nil && st.successor(r, old) != nil
	})
}

func (st *State) serveReplaced(feeds session.Feeds) {
	for old, current := range st.Served {
		_, alreadyFed := feeds[old]
		if v, fed := feeds[current]; fed && !alreadyFed {
			feeds[old] = v
		}
	}
}

// HolderOfReplaced gives a name that still holds a placeholder which once had this name, or "".
func (st *State) HolderOfReplaced(name string) string {
	for _, r := range st.Names.replaced {
		if old := r.old.Value(); old != nil && r.name == name && st.isHeld(r, old) {
			return r.holder
		}
	}
	return ""
}

// ExplainReplaced says why a missing placeholder is not the one that its old name now holds, or gives "".
func (st *State) ExplainReplaced(missing *graph.Node) string {
	for _, r := range st.Names.replaced {
		if r.old.Value() != missing || st.successor(r, missing) != nil {
			continue
		}
		why := fmt.Sprintf(
			"%s is the %s from %v, which has been replaced",
			missing.Name(),
			r.name,
			missing.Op().Origin(),
		)
		if st.isHeld(r, missing) {
			return why + "; " + r.holder + " still holds it, so feed it from there or build again what uses it"
		}
		return why + "; build again what uses it"
	}
	return ""
}
