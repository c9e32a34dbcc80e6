package flow

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Cond gives the results of ifTrue or of ifFalse, as pred turns out in each run. Only the
// chosen branch runs. The results are anything that [graph.Builder.Node] takes; a Go value
// takes the dtype of its counterpart. The branches must agree in dtypes, and may differ in shapes.
func Cond(b *graph.Builder, pred *graph.Node, ifTrue, ifFalse func() []any) []*graph.Node {
	pred = predicate(b, pred, "cond: pred")
	start := graph.Now()
	first, firstEffects := traceBranch(b, ifTrue)
	second, secondEffects := traceBranch(b, ifFalse)
	if len(first) != len(second) {
		b.Failf("cond: the branches must give equally many values, not %d and %d", len(first), len(second))
	}
	yes, no := body{effects: firstEffects}, body{effects: secondEffects}
	for i := range first {
		dtype := sharedDType(first[i], second[i])
		x, y := b.Node(first[i], dtype), b.Node(second[i], dtype)
		if x.DType() != y.DType() {
			const problem = "cond: the branches must give the same dtypes, but one gives %s where the other gives %s"
			b.Failf(problem, describe(x), describe(y))
		}
		yes.results, no.results = append(yes.results, x), append(no.results, y)
	}
	outside := closeOver(start, yes, no)
	refuseOutsideWrites(b, start, slices.Concat(yes.results, no.results, outside.waits), pred)

	then, otherwise := outside.function("then", nil, yes), outside.function("else", nil, no)
	attrs := graph.Attrs{
		"then_branch": then, "else_branch": otherwise, "Tout": dtypesOf(then.Results),
		"_lower_using_switch_merge": true, // so that the optimiser sees the branches as part of the graph
	}
	op := b.After(outside.waits...).Apply(opType("StatelessIf", "If", then, otherwise), pred, outside.values, attrs)
	return outputsFor(op, yes.results)
}

// traceBranch is [trace] for results that may be Go values, whose dtypes only the other branch can tell.
func traceBranch(b *graph.Builder, build func() []any) (results []any, effects []*graph.Node) {
	effects = b.InBlock(func() {
		for _, result := range build() {
			if graph.HasNode(result) {
				result = b.Current(b.Node(result, tensor.Invalid))
			}
			results = append(results, result)
		}
	})
	return results, effects
}

// sharedDType is the dtype that Go values among the results take, or Invalid if each keeps its own.
func sharedDType(results ...any) tensor.DType {
	if dtype := graph.DTypeOf(results); dtype != tensor.Invalid {
		return dtype
	}
	together, err := tensor.From(results, tensor.Invalid)
	if err != nil {
		return tensor.Invalid
	}
	return together.DType()
}
