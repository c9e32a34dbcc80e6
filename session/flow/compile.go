package flow

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
)

// MustCompile is the attribute, of a call and of its function, that hands it to XLA.
const MustCompile = "_XlaMustCompile"

// Compile gives the results of build, whose ops XLA compiles together when they are first run
// with inputs of a new shape. A run fails if XLA cannot compile one of them.
func Compile(b *graph.Builder, build func() []*graph.Node) []*graph.Node {
	start := graph.Now()
	// Compiling changes no meaning, so the ops are a block only if they would have been part of one.
	var traced body
	if b.HasBlock() {
		traced = trace(b, build)
	} else {
		traced.results = build()
	}
	outside := closeOver(start, traced)
	f := outside.function("compiled", nil, traced)
	if hasUnboundedList(f) {
		b.Failf(
			"jit: XLA cannot compile the gradient of a loop; take the gradient outside, of the compiled function's result",
		)
	}
	f.Attrs = graph.Attrs{MustCompile: true, "_noinline": true}
	attrs := graph.Attrs{"f": f, "Tout": dtypesOf(f.Results), MustCompile: true}
	op := b.After(
		outside.waits...).Apply(opType("PartitionedCall", "StatefulPartitionedCall", f), outside.values, attrs)
	return outputsFor(op, traced.results)
}

func hasUnboundedList(f *graph.Func) bool {
	return slices.ContainsFunc(f.Ops(), func(op *graph.Op) bool {
		if op.Type() == "EmptyTensorList" {
			limit := op.Inputs()[1].Constant()
			return limit != nil && limit.Int(0) < 0
		}
		return slices.ContainsFunc(op.Funcs(), hasUnboundedList)
	})
}
