package lib

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
)

// BlameDraws is for an error that says that n has no value. If only random draws make n a node, it gives
// their place as the thing to run, since running n at each use would draw again each time.
func BlameDraws(err *interp.Error, n *graph.Node) *interp.Error {
	streams := graph.Variables(n)
	isWeight := func(v *graph.Variable) bool { return v.Role != ops.RandomRole }
	isFed := func(op *graph.Op) bool { return op.Type() == "Placeholder" || op.Type() == "PlaceholderWithDefault" }
	if len(streams) == 0 || slices.ContainsFunc(streams, isWeight) ||
		slices.ContainsFunc(graph.Needed([]*graph.Node{n}, nil), isFed) {
		return err
	}
	err.Hints = nil
	for _, stream := range streams[:min(len(streams), 3)] {
		err.Hint("the random function at %v gives a node, which draws in each run; put run(...) around that call",
			Origin(stream.Handle.Op()))
	}
	return err
}
