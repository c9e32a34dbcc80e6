package inspect

import (
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
)

// opsFor lists the ops of a run in the order that they were built.
func opsFor(roots []*graph.Node, feeds session.Feeds) []*graph.Op {
	return (&graph.Func{Params: slices.Collect(maps.Keys(feeds)), Effects: roots}).Ops()
}

// conduct is what some ops do besides computing, with the functions that they call.
type conduct struct {
	effect opinfo.Effect
	prints bool
	varies bool // two runs from the same variables may differ
}

func conductOf(ops ...*graph.Op) (c conduct) {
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

// sourcesOf lists the ops that op reads or waits for.
func sourcesOf(op *graph.Op) []*graph.Op {
	sources := slices.Clone(op.Controls())
	for _, input := range op.Inputs() {
		sources = append(sources, input.Op())
	}
	return sources
}
