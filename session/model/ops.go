package model

import (
	"cmp"
	"slices"

	"github.com/tfrepl/tfrepl/session"
)

// opsFor lists the ops that roots need when the given nodes are fed, those nodes' own among them, oldest first.
func opsFor(roots, fed []*session.Node) []*session.Op {
	var reached []*session.Op
	ops := session.Needed(roots, func(n *session.Node) bool {
		cut := slices.Contains(fed, n)
		if cut {
			reached = append(reached, n.Op())
		}
		return cut
	})
	ops = append(ops, reached...)
	slices.SortFunc(ops, func(a, b *session.Op) int { return cmp.Compare(a.ID(), b.ID()) })
	return slices.Compact(ops)
}

// withBodies puts the ops of each function before the op that calls it.
func withBodies(ops []*session.Op) []*session.Op {
	all := make([]*session.Op, 0, len(ops))
	for _, op := range ops {
		for _, f := range op.Funcs() {
			all = append(all, withBodies(f.Ops())...)
		}
		all = append(all, op)
	}
	return all
}

// dependents marks the ops of sources, and those of ops, which are oldest first, that are computed from them.
func dependents(ops []*session.Op, sources []*session.Node) map[*session.Op]bool {
	marked := make(map[*session.Op]bool, len(ops))
	for _, n := range sources {
		marked[n.Op()] = true
	}
	// What a TensorFlow 1 loop reads comes back to its start, so that takes a second sweep.
	for again := true; again; {
		again = false
		for _, op := range ops {
			if !marked[op] && slices.ContainsFunc(op.Inputs(), func(n *session.Node) bool { return marked[n.Op()] }) {
				marked[op], again = true, again || op.Type() == "NextIteration"
			}
		}
	}
	return marked
}
