// Package work is what one run must do, and what that is expected to cost.
//
// All of it follows from ops and shapes, never from timings, so a request is always run the same way.
package work

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Request is a run but for the values fed.
type Request struct {
	Fetches, Targets, Feeds []*graph.Node
}

// Roots lists the fetches, then the targets.
func (r Request) Roots() []*graph.Node { return slices.Concat(r.Fetches, r.Targets) }

// WithRoots gives r with other nodes in the places of its Roots. Any further ones are targets.
func (r Request) WithRoots(roots []*graph.Node) Request {
	r.Fetches, r.Targets = roots[:len(r.Fetches):len(r.Fetches)], roots[len(r.Fetches):]
	return r
}

// Run is a request and the ops between its feeds and its roots.
type Run struct {
	Request
	*graph.Subgraph
	Traits opinfo.Traits // that any op has, those in functions too
}

// Walk finds the ops that r needs.
func (r Request) Walk() *Run {
	run := &Run{Request: r, Subgraph: graph.Walk(r.Roots(), graph.MemberOf(r.Feeds))}
	for op := range graph.WithBodies(run.Ops) {
		run.Traits |= TraitsOf(op)
	}
	return run
}

// TraitsOf gives the traits of an op as it is used.
func TraitsOf(op *graph.Op) opinfo.Traits {
	traits := opinfo.Of(op.Def())
	switch {
	case traits.Is(opinfo.Portable) && !op.HoldsState():
		traits &^= opinfo.Portable
	case traits.Is(opinfo.Calls) && op.Compiled():
		traits |= opinfo.FindsByName
	}
	return traits
}

// Is reports whether op has any of the traits.
func Is(op *graph.Op, traits opinfo.Traits) bool { return TraitsOf(op).Is(traits) }

// Following tells for each of g's ops whether it, or any op that it waits for, is one that picks chooses.
func Following(g *graph.Subgraph, picks func(*graph.Op) bool) map[*graph.Op]bool {
	follows := make(map[*graph.Op]bool, len(g.Ops))
	isLater := func(n *graph.Node) bool { return follows[g.Needs(n)] }
	for _, op := range g.Ops {
		follows[op] = picks(op) || slices.ContainsFunc(op.Inputs(), isLater) ||
			slices.ContainsFunc(op.Controls(), func(c *graph.Op) bool { return isLater(c.Done()) })
	}
	return follows
}

// OnlyReads reports whether making the run twice is the same as making it once.
func (r *Run) OnlyReads() bool {
	for op := range graph.WithBodies(r.Ops) {
		if traits := TraitsOf(op); traits.Effect() > opinfo.Reads || traits.Is(opinfo.Seeded|opinfo.SessionBound) {
			return false
		}
	}
	return true
}

// Check refuses a run that lacks a feed, or that reaches an op which may not run.
func (r *Run) Check() error {
	for op := range graph.WithBodies(r.Ops) {
		if refusal := op.Refusal(); refusal != nil {
			return op.Blame(refusal)
		}
	}
	for _, fetch := range r.Fetches {
		if fetch.Index() >= 0 && fetch.Op().InVersion1Loop() {
			return &graph.RunError{
				Err: fmt.Errorf("cannot fetch %s: it is inside a TensorFlow 1 loop; fetch one of the loop's Exit nodes",
					fetch.Op().Source().Node().Name()),
			}
		}
	}
	var missing []*graph.Node
	for _, op := range r.Ops {
		if op.IsParam() {
			return &graph.RunError{Err: errors.New("a node from inside a loop or function cannot be run outside it")}
		}
		if op.Source().IsPending() {
			return &graph.RunError{Err: errPendingWrite}
		}
		if Is(op, opinfo.NeedsFeed) {
			missing = append(missing, op.Node())
		}
	}
	if missing != nil {
		slices.SortFunc(missing, graph.ByAge)
		return &graph.MissingFeedsError{Nodes: missing}
	}
	return nil
}

var errPendingWrite = errors.New("this cannot be computed at once: it needs a write in a loop or branch that is " +
	"still being built; that write runs when the loop or branch does")
