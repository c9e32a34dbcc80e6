package dryrun

import (
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Ops lists the ops of a run in the order that they were built.
func Ops(fetches []*graph.Node, feeds session.Feeds) []*graph.Op {
	return (&graph.Func{Params: slices.Collect(maps.Keys(feeds)), Effects: fetches}).Ops()
}

// Effects is what some ops do besides computing.
type Effects struct {
	Strongest opinfo.Effect
	Prints    bool
	Varies    bool // two runs from the same variables may differ
}

// EffectsOf sums up ops and the functions that they call.
func EffectsOf(ops ...*graph.Op) (e Effects) {
	for op := range graph.WithBodies(ops) {
		traits := opinfo.Of(op.Def())
		e.Strongest = max(e.Strongest, traits.Effect())
		e.Prints = e.Prints || traits.Is(opinfo.Prints)
		e.Varies = e.Varies || traits.Is(opinfo.Seeded) || op.Type() == "Timestamp"
	}
	return e
}

// Invisible reports whether a [Runner] can run the ops without anybody noticing.
func (e Effects) Invisible() bool { return e.Strongest < opinfo.WritesOther && !e.Prints }
