package flow

import (
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Cond gives the results of ifTrue or of ifFalse, as pred turns out in each run. Only the
// chosen branch runs. The results are anything that [graph.Builder.Node] takes; a Go value
// takes the dtype of its counterpart. The branches must agree in dtypes, and may differ in shapes.
func Cond(b *graph.Builder, pred *graph.Node, ifTrue, ifFalse func() []any) []*graph.Node {
	pred = predicate(b, pred, "cond: pred")
	start := graph.Now()
	first, second := ifTrue(), ifFalse()
	if len(first) != len(second) {
		b.Failf("cond: the branches must give equally many values, not %d and %d", len(first), len(second))
	}
	yes, no := make([]*graph.Node, len(first)), make([]*graph.Node, len(first))
	for i := range first {
		dtype := sharedDType(first[i], second[i])
		yes[i], no[i] = b.Node(first[i], dtype), b.Node(second[i], dtype)
		if yes[i].DType() != no[i].DType() {
			b.Failf(
				"cond: the branches must give the same dtypes, but one gives %s where the other gives %s",
				describe(yes[i]),
				describe(no[i]),
			)
		}
	}
	outside := closeOver(start, yes, no)
	then, otherwise := outside.function("then", nil, yes), outside.function("else", nil, no)
	op := b.After(
		outside.waits...).Apply(
		opType("StatelessIf", "If", then, otherwise),
		pred,
		outside.values,
		graph.Attrs{
			"then_branch": then, "else_branch": otherwise, "Tout": dtypesOf(then.Results),
			"_lower_using_switch_merge": true, // so that the optimiser sees the branches as part of the graph
		},
	)
	return outputsFor(op, yes)
}

// sharedDType is the dtype that Go values among the results take, or Invalid if each keeps its own.
func sharedDType(results ...any) tensor.DType {
	if dtype := graph.DTypeOf(results); dtype != tensor.Invalid {
		return dtype
	} else if together, err := tensor.From(results, tensor.Invalid); err == nil {
		return together.DType()
	}
	return tensor.Invalid
}
