package lib

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
)

// After x = x / 255 the name x means the quotient, and the placeholder has no name left.
// A feed for x would then skip the division in silence, so it is refused.

// lostName records that a placeholder's only name was given to another node.
type lostName struct {
	name        string
	placeholder uint64     // its ID, which does not keep it alive
	at          syntax.Pos // where the first such node was made
}

func (l lostName) String() string {
	return fmt.Sprintf("the placeholder %s lost its name to a result computed from it, at %v", l.name, l.at)
}

func (l lostName) advice() string {
	return fmt.Sprintf("give that result a name of its own, as in scaled = %s / 255", l.name)
}

// noteLostName follows each assignment. In a chain such as x = f(x); x = g(x), the record moves on with the name.
func (names *Names) noteLostName(name string, oldValue, v Value) {
	old, wasNode := oldValue.(*graph.Node)
	n, isNode := v.(*graph.Node)
	if !wasNode || !isNode || n.IsPlaceholder() {
		return
	}
	lost, isChain := names.lost[old.ID()]
	switch {
	case isChain && lost.name == name:
		delete(names.lost, old.ID())
	case old.IsPlaceholder() && !IsFromFile(old.Op()) && !names.hasName(old):
		lost = lostName{name: name, placeholder: old.ID(), at: Origin(n.Op())}
	default:
		return
	}
	names.lost = with(names.lost, n.ID(), lost)
}

// hasName reports whether a top-level name, or a local of a running function, is n itself.
func (names *Names) hasName(n *graph.Node) bool {
	for _, v := range names.thread.Locals() {
		if v == Value(n) {
			return true
		}
	}
	for g := range names.thread.Globals() {
		if g.Name != LastResult && g.Value() == Value(n) {
			return true
		}
	}
	return false
}

// nameLostBy gives the record for a placeholder whose name is now that of a node computed from it.
func (names *Names) nameLostBy(placeholder *graph.Node) (lostName, bool) {
	for g := range names.thread.Globals() {
		if n, isNode := g.Value().(*graph.Node); isNode {
			if lost, ok := names.nameTakenBy(n); ok && lost.placeholder == placeholder.ID() {
				return lost, true
			}
		}
	}
	return lostName{}, false
}

// nameTakenBy gives the record for a node that has the name of a placeholder which it is computed from.
func (names *Names) nameTakenBy(n *graph.Node) (lostName, bool) {
	lost, ok := names.lost[n.ID()]
	if !ok {
		return lost, false
	}
	isPlaceholder := func(op *graph.Op) bool { return op.Node().ID() == lost.placeholder }
	if !slices.ContainsFunc(graph.Needed([]*graph.Node{n}, nil), isPlaceholder) {
		delete(names.lost, n.ID())
		return lost, false
	}
	return lost, true
}

// CheckInput refuses, as a feed or as an export's input, a node that the user takes for a placeholder.
func (names *Names) CheckInput(n *graph.Node) error {
	lost, ok := names.nameTakenBy(n)
	if !ok {
		return nil
	}
	return interp.Errorf("%s is no longer the placeholder, so a value for it would skip the steps between them",
		lost.name).
		Hint("%v", lost).
		Hint("%s", lost.advice())
}
