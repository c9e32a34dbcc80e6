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

// A placeholder that is defined again in a later cell leaves the nodes built on the old one with no way to be fed.
// So the old one takes the feed of the new one, which is said to serve it.

// replacement is a placeholder whose top-level name has gone to something else.
type replacement struct {
	name        string
	old         weak.Pointer[graph.Node]
	inLaterCell bool
	unreachable bool   // no name or container holds it, and so none ever will
	holder      string // the name that held it when that was last checked
}

// cellMarker starts a new cell within a script, as it does in editors.
const cellMarker = "# %%"

func inLaterCell(earlier, later syntax.Pos) bool {
	if earlier.File != later.File {
		return true
	}
	return earlier.Offset < later.Offset &&
		strings.Contains(later.File.Code[earlier.Offset:later.Offset], "\n"+cellMarker)
}

// definedAs gives the place of the statement that made the placeholder n and assigned it to name.
// It reports false if name is only a second name for n, or if n belongs to a model.
func definedAs(name string, n *graph.Node) (statement syntax.Pos, ok bool) {
	site := SiteOf(n.Op())
	if !n.IsPlaceholder() || IsFromFile(n.Op()) || site.Assigning == nil {
		return statement, false
	}
	statement = site.Pos
	if len(site.Callers) > 0 {
		statement = site.Callers[len(site.Callers)-1].Pos
	}
	return statement, slices.Contains(site.Assigning.Names, name)
}

// noteReplacement follows each assignment to a top-level name. It reports whether that replaced
// the placeholder of an earlier cell.
func (names *Names) noteReplacement(name string, oldValue, v Value) (byLaterCell bool) {
	old, wasNode := oldValue.(*graph.Node)
	if !wasNode || interp.Same(oldValue, v) {
		return false
	}
	definition, ok := definedAs(name, old)
	if !ok {
		return false
	}
	later := inLaterCell(definition, names.thread.Lookup(name).Pos)
	// Within a cell only the first replacement counts: the rest may be those of a long loop.
	isOfThisCell := func(r *replacement) bool { return r.name == name && !r.inLaterCell }
	if !later && slices.ContainsFunc(names.replaced, isOfThisCell) {
		return false
	}
	names.replaced = append(names.replaced, &replacement{name: name, old: weak.Make(old), inLaterCell: later})
	names.unreviewed = true
	return later
}

// with sets a key in a map that may not have been made yet.
func with[K comparable, V any](m map[K]V, key K, v V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = v
	return m
}

// forgetUnusedPlaceholders keeps a feed from serving, and so keeping alive, what nothing is built on.
func (names *Names) forgetUnusedPlaceholders() {
	if !names.unreviewed {
		return
	}
	names.unreviewed = false
	oldest := uint64(math.MaxUint64)
	names.replaced = slices.DeleteFunc(names.replaced, func(r *replacement) bool {
		old := r.old.Value()
		if old == nil || names.samePlaceholder(r.name, old) == old { // an edited cell has kept it
			return true
		}
		oldest = min(oldest, old.Op().ID())
		return false
	})
	if len(names.replaced) == 0 {
		return
	}
	var roots []*graph.Node
	for _, g := range globalsOf(names.thread) {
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
func (names *Names) successor(r *replacement, old *graph.Node) *graph.Node {
	current := names.samePlaceholder(r.name, old)
	if current == nil || !r.inLaterCell || names.holderOf(r, old) != "" {
		return nil
	}
	if _, isDefinedAgain := definedAs(r.name, current); !isDefinedAgain {
		return nil
	}
	return current
}

// samePlaceholder gives what a name holds if that is a placeholder of old's dtype and shape.
func (names *Names) samePlaceholder(name string, old *graph.Node) *graph.Node {
	g := names.thread.Lookup(name)
	if g == nil {
		return nil
	}
	n, isNode := g.Value().(*graph.Node)
	if !isNode || !n.IsPlaceholder() || n.DType() != old.DType() || !n.Shape().Equal(old.Shape()) {
		return nil
	}
	return n
}

// holderOf gives a name through which the user can still reach old, or "".
// It asks the last holder first, so that a loop of runs stays cheap.
func (names *Names) holderOf(r *replacement, old *graph.Node) string {
	holds := func(g *interp.Global) bool {
		return g != nil && g.Name != LastResult && interp.Walk(g.Value(), func(v Value) bool { return v == Value(old) })
	}
	if r.unreachable || holds(names.thread.Lookup(r.holder)) {
		return r.holder
	}
	for g := range names.thread.Globals() {
		if holds(g) {
			r.holder = g.Name
			return r.holder
		}
	}
	r.unreachable, r.holder = true, ""
	return ""
}

// Served yields each replaced placeholder with the one whose feed serves it.
func (names *Names) Served(yield func(old, current *graph.Node) bool) {
	for _, r := range names.replaced {
		if old := r.old.Value(); old != nil {
			if current := names.successor(r, old); current != nil && !yield(old, current) {
				return
			}
		}
	}
}

// WithServed adds to nodes the replaced placeholders that they serve, and gives the place in nodes
// that each belongs to.
func (names *Names) WithServed(nodes []*graph.Node) (all []*graph.Node, places []int) {
	for i, n := range nodes {
		all, places = append(all, n), append(places, i)
		for old, current := range names.Served {
			if current == n {
				all, places = append(all, old), append(places, i)
			}
		}
	}
	return all, places
}

// Serves implements [edits.Host].
func (names *Names) Serves(name string) bool {
	return slices.ContainsFunc(names.replaced, func(r *replacement) bool {
		old := r.old.Value()
		return r.name == name && old != nil && names.successor(r, old) != nil
	})
}

func (names *Names) serveReplaced(feeds session.Feeds) {
	for old, current := range names.Served {
		_, alreadyFed := feeds[old]
		if v, fed := feeds[current]; fed && !alreadyFed {
			feeds[old] = v
		}
	}
}

// HolderOfReplaced gives a name that still holds a placeholder which once had this name, or "".
func (names *Names) HolderOfReplaced(name string) string {
	for _, r := range names.replaced {
		if old := r.old.Value(); old != nil && r.name == name && names.holderOf(r, old) != "" {
			return r.holder
		}
	}
	return ""
}

// ExplainReplaced says why a missing placeholder is not the one that its old name now holds, or gives "".
func (names *Names) ExplainReplaced(missing *graph.Node) string {
	if lost, ok := names.nameLostBy(missing); ok {
		return lost.String() + "; " + lost.advice()
	}
	for _, r := range names.replaced {
		if r.old.Value() != missing || names.successor(r, missing) != nil {
			continue
		}
		why := fmt.Sprintf("%s is the %s from %v, which has been replaced",
			missing.Name(), r.name, Origin(missing.Op()))
		if holder := names.holderOf(r, missing); holder != "" {
			return why + "; " + holder + " still holds it, so feed it from there or build again what uses it"
		}
		return why + "; build again what uses it"
	}
	return ""
}
