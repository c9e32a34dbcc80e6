package lib

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"weak"

	"github.com/dustin/go-humanize/english"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session"
)

// replacement is a placeholder or variable whose top-level name has gone to something else.
type replacement struct {
	name      string
	old       weak.Pointer[session.Node]
	laterCell bool   // it is a placeholder, replaced by a later cell than its own
	reviewed  bool   // the user has had any notice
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
	old, _ := oldValue.(*session.Node)
	n, _ := v.(*session.Node)
	if old == n {
		return
	}
	now := st.Thread.Lookup(name).Pos
	// In a loop only the first replacement counts: the rest are of nodes that the loop itself made.
	if old != nil && (old.IsPlaceholder() || old.Variable() != nil) && !names.unreviewed[name] && !st.isAlias(name, old) {
		then, isPlaceholder := names.placeholders[name]
		r := &replacement{name: name, old: weak.Make(old), laterCell: isPlaceholder && inLaterCell(then, now)}
		names.replaced, names.unreviewed = append(names.replaced, r), with(names.unreviewed, name, true)
		st.History.startsCell = st.History.startsCell || r.laterCell
	}
	if n != nil && n.IsPlaceholder() {
		names.placeholders = with(names.placeholders, name, now)
	} else {
		delete(names.placeholders, name)
	}
}

// isAlias reports whether name was only a second name for n, which belongs to a model or to another name.
func (st *State) isAlias(name string, n *session.Node) bool {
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

// reviewReplacements tells the user which names still use what has been replaced, and forgets what none use.
// It comes after the cell, so that names which the cell goes on to rebuild are not listed.
func (st *State) reviewReplacements() {
	names := &st.Names
	if len(names.unreviewed) == 0 {
		return
	}
	clear(names.unreviewed)
	const mostNotices = 5
	graph, examined := st.heldGraph(), 0
	var unexamined []string
	names.replaced = slices.DeleteFunc(names.replaced, func(r *replacement) bool {
		old := r.old.Value()
		if old == nil || !graph.has[sourceOf(old)] {
			return true
		}
		switch {
		case r.reviewed:
		case examined == mostNotices:
			unexamined = append(unexamined, r.name)
		default:
			examined++
			if users := graph.namesUsing(old, r.name); users != nil {
				st.Thread.Out.Notice(st.replacementNotice(r, old, users))
			}
		}
		r.reviewed = true
		return !old.IsPlaceholder()
	})
	if unexamined != nil {
		st.Thread.Out.Notice("also replaced, with the old one still in use: " + ListWords(unexamined))
	}
}

func (st *State) replacementNotice(r *replacement, old *session.Node, users []string) string {
	verb := "use"
	if len(users) == 1 {
		verb = "uses"
	}
	notice := fmt.Sprintf("%s was replaced; %s still %s the old %s", r.name, ListWords(users), verb, NodeKind(old))
	if st.successor(r, old) != nil {
		return notice + ", and a feed for " + r.name + " serves both"
	}
	return notice
}

// ListWords gives "a, b and c", cut short if there are many.
func ListWords(words []string) string {
	const most = 6
	if len(words) > most {
		words = append(words[:most-1:most-1], fmt.Sprintf("%d more", len(words)-most+1))
	}
	return english.WordSeries(words, "and")
}

// heldGraph is the part of the graph that the user's names hold, back to the oldest replaced node.
type heldGraph struct {
	nodes map[*interp.Global][]*session.Node
	ops   []*session.Op // inputs first
	has   map[*session.Op]bool
}

// sourceOf gives the op that every use of a placeholder or variable leads back to.
func sourceOf(n *session.Node) *session.Op {
	if v := n.Variable(); v != nil {
		return v.Handle.Op()
	}
	return n.Op()
}

func (st *State) heldGraph() heldGraph {
	oldest := uint64(math.MaxUint64)
	for _, r := range st.Names.replaced {
		if old := r.old.Value(); old != nil {
			oldest = min(oldest, sourceOf(old).ID())
		}
	}
	tooOld := func(n *session.Node) bool { return n.Op().ID() < oldest }
	graph := heldGraph{nodes: map[*interp.Global][]*session.Node{}, has: map[*session.Op]bool{}}
	var roots []*session.Node
	for g := range st.Thread.Globals() {
		interp.Walk(g.Value, func(v Value) bool {
			if n, ok := v.(*session.Node); ok && !tooOld(n) && g.Name != LastResult {
				graph.nodes[g], roots = append(graph.nodes[g], n), append(roots, n)
			}
			return false
		})
	}
	graph.ops = session.Needed(roots, tooOld)
	for _, op := range graph.ops {
		graph.has[op] = true
	}
	return graph
}

// namesUsing lists the names, but for one, that hold n or a node built on it.
func (graph heldGraph) namesUsing(n *session.Node, except string) (names []string) {
	uses := map[*session.Op]bool{sourceOf(n): true}
	nodeUses := func(n *session.Node) bool { return uses[n.Op()] }
	for _, op := range graph.ops {
		uses[op] = uses[op] || slices.ContainsFunc(op.Inputs(), nodeUses) ||
			slices.ContainsFunc(op.Controls(), func(control *session.Op) bool { return uses[control] })
	}
	for _, g := range slices.SortedFunc(maps.Keys(graph.nodes), byDefinition) {
		if g.Name != except && slices.ContainsFunc(graph.nodes[g], nodeUses) {
			names = append(names, g.Name)
		}
	}
	return names
}

// successor gives the placeholder whose feed also serves old, or nil.
func (st *State) successor(r *replacement, old *session.Node) *session.Node {
	current := st.samePlaceholder(r.name, old)
	if current == nil || !r.laterCell || st.isHeld(r, old) {
		return nil
	}
	return current
}

// samePlaceholder gives what a name holds if that is a placeholder of old's dtype and shape.
func (st *State) samePlaceholder(name string, old *session.Node) *session.Node {
	if g := st.Thread.Lookup(name); g != nil {
		if n, ok := g.Value.(*session.Node); ok && n.IsPlaceholder() && n.DType() == old.DType() && n.Shape().Equal(old.Shape()) {
			return n
		}
	}
	return nil
}

// isHeld reports whether the user can still reach old. It asks the last holder first, so a loop of runs stays cheap.
func (st *State) isHeld(r *replacement, old *session.Node) bool {
	holds := func(g *interp.Global) bool {
		return g != nil && g.Name != LastResult && interp.Walk(g.Value, func(v Value) bool { return v == Value(old) })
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
func (st *State) Served(yield func(old, current *session.Node) bool) {
	for _, r := range st.Names.replaced {
		if old := r.old.Value(); old != nil {
			if current := st.successor(r, old); current != nil && !yield(old, current) {
				return
			}
		}
	}
}

// WithServed adds to nodes the replaced placeholders that they serve, and gives the place in nodes that each belongs to.
func (st *State) WithServed(nodes []*session.Node) (all []*session.Node, places []int) {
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
func (st *State) ExplainReplaced(missing *session.Node) string {
	for _, r := range st.Names.replaced {
		if r.old.Value() != missing || st.successor(r, missing) != nil {
			continue
		}
		why := fmt.Sprintf("%s is the %s from %v, which has been replaced", missing.Name(), r.name, missing.Op().Origin())
		if st.isHeld(r, missing) {
			return why + "; " + r.holder + " still holds it, so feed it from there or build again what uses it"
		}
		return why + "; build again what uses it"
	}
	return ""
}
