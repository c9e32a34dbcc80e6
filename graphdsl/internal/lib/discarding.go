package lib

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Discarded implements [interp.Host]. An assignment or a step is only a node, so a statement that throws one away
// does nothing. Within the function of a branch or loop it is run with that function, and elsewhere it is an error.
func (st *State) Discarded(v Value, at syntax.Pos, text string) error {
	for _, n := range st.writesIn(v) {
		switch {
		case st.Tracing != nil && st.Tracing.HasBlock():
			st.Tracing.RunInBlock(n)
		case syntax.IsName(text), isMadeWithin(n, at, len(text)) && !st.keeps(n):
			return ThrownAway(text, n.Index() < 0 && IsNode(v))
		}
	}
	return nil
}

// writesIn lists the assignments and steps in the value of a statement.
// Lists are searched only if ops have been made since the last search, so a loop of host code stays cheap.
func (st *State) writesIn(v Value) (writes []*graph.Node) {
	if !IsNode(v) && st.searchedAt == graph.Now() {
		return nil
	}
	st.searchedAt = graph.Now()
	interp.Walk(v, func(part Value) bool {
		if n, isNode := part.(*graph.Node); isNode && n.IsWrite() {
			writes = append(writes, n)
		}
		return false
	})
	return writes
}

// ThrownAway is the error of a statement, with this text, whose value is a write that nothing runs.
func ThrownAway(text string, isStep bool) *interp.Error {
	err := interp.Errorf("this assignment or step is never run, so it changes nothing")
	// An optimiser that is made again for each run would start afresh each time.
	if isStep && !syntax.IsName(text) {
		return err.Hint("make it once, with step = %s, and then write run(step)", syntax.Abbreviate(text))
	}
	return err.Hint("write run(%s)", syntax.Abbreviate(text))
}

// isMadeWithin reports whether a stretch of source made n, itself or through the functions that it calls.
func isMadeWithin(n *graph.Node, start syntax.Pos, length int) bool {
	isWithin := func(pos syntax.Pos) bool {
		return pos.File == start.File && pos.Offset >= start.Offset && pos.Offset < start.Offset+length
	}
	site := SiteOf(n.Op())
	return isWithin(site.Pos) ||
		slices.ContainsFunc(site.Callers, func(c interp.Caller) bool { return isWithin(c.Pos) })
}

// keeps reports whether any of the user's names leads to n, or to a node that runs it.
func (st *State) keeps(n *graph.Node) bool {
	var held []*graph.Node
	for _, g := range st.Globals() {
		held = append(held, NodesIn(g.Value())...)
	}
	for _, v := range st.Thread.Locals() {
		held = append(held, NodesIn(v)...)
	}
	for _, pinned := range st.Names.Pinned {
		held = append(held, pinned)
	}
	isOlder := func(other *graph.Node) bool { return other.Op().ID() < n.Op().ID() }
	return slices.Contains(graph.Needed(held, isOlder), n.Op())
}
