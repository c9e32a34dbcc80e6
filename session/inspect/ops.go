package inspect

import (
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/internal/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
)

// opsFor lists the ops of a run in the order that they were built.
func opsFor(roots []*session.Node, feeds session.Feeds) []*session.Op {
	return (&session.Func{Params: slices.Collect(maps.Keys(feeds)), Effects: roots}).Ops()
}

// conduct is what some ops do besides computing, with the functions that they call.
type conduct struct {
	effect opinfo.Effect
	prints bool
	varies bool // two runs from the same variables may differ
}

func conductOf(ops ...*session.Op) (c conduct) {
	for op := range graph.WithBodies(ops) {
		traits := opinfo.Of(op.Def())
		c.effect = max(c.effect, traits.Effect())
		c.prints = c.prints || traits.Is(opinfo.Prints)
		c.varies = c.varies || traits.Is(opinfo.Seeded) || op.Type() == "Timestamp"
	}
	return c
}

// leavesNoMark is true where a [rehearsal] would.
func (c conduct) leavesNoMark() bool { return c.effect < opinfo.WritesOther && !c.prints }

// flow places the outputs of ops within TensorFlow 1's branches and loops.
type flow map[*session.Op]place

type place struct {
	depth     int // of loops
	mayBeDead bool
}

// flowOf takes ops oldest first, so that a loop's back edge is not yet known when it is met.
func flowOf(ops []*session.Op) flow {
	f := flow{}
	for _, op := range ops {
		var here place
		for _, source := range sourcesOf(op) {
			here = place{max(here.depth, f[source].depth), here.mayBeDead || f[source].mayBeDead}
		}
		switch op.Type() {
		case "Enter", "RefEnter":
			here.depth++
		case "Exit", "RefExit":
			here.depth--
		case "Switch", "RefSwitch", "_SwitchN":
			here.mayBeDead = true
		}
		if here != (place{}) {
			f[op] = here
		}
	}
	return f
}

// sourcesOf lists the ops that op reads or waits for.
func sourcesOf(op *session.Op) []*session.Op {
	sources := slices.Clone(op.Controls())
	for _, input := range op.Inputs() {
		sources = append(sources, input.Op())
	}
	return sources
}
