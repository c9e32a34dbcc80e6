package flow

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

const loopTest = "while_loop: the result of cond"

// While gives the values that start reaches by applying step for as long as keepGoing is true.
//
// A value keeps its dtype, but may change its shape. Then step is called again with less known
// of that shape, until what is known holds for every iteration.
func While(b *graph.Builder, start []*graph.Node,
	keepGoing func(values []*graph.Node) *graph.Node, step func(values []*graph.Node) []*graph.Node,
) []*graph.Node {
	if len(start) == 0 || slices.ContainsFunc(start, lacksValue) {
		b.Failf("while_loop: there must be at least one loop variable, and each must have a value")
	}
	types := make([]graph.Type, len(start))
	for i, n := range start {
		types[i] = n.Type()
	}
	for {
		begin := graph.Now()
		values := make([]*graph.Node, len(types))
		for i, typ := range types {
			values[i] = b.Param(typ)
		}
		pass := trace(b, func() []*graph.Node { return step(slices.Clone(values)) })
		if widen(b, types, pass.results) {
			continue
		}
		test := trace(b, func() []*graph.Node { return []*graph.Node{predicate(b, keepGoing(values), loopTest)} })
		return loop{begin: begin, start: start, values: values, test: test, pass: pass}.add(b)
	}
}

// loop takes values, from start on, to the results of pass for as long as the result of test is true.
type loop struct {
	begin         graph.Mark // both bodies were built since
	start, values []*graph.Node
	test, pass    body
	rowsOf        []*graph.Node // nodes from outside that it goes over, one row a pass
}

// add adds the loop's op, and gives the values that it ends with.
func (l loop) add(b *graph.Builder) []*graph.Node {
	outside := closeOver(l.begin, l.test, l.pass)
	refuseOutsideWrites(b, l.begin, outside.waits)
	cond, pass := outside.function("cond", l.values, l.test), outside.function("body", l.values, l.pass)
	used := slices.DeleteFunc(slices.Clone(outside.values), graph.MemberOf(l.rowsOf))
	refuseStaleReads(b, used, writtenBy(pass))
	first, next := carryVariables(b, outside, cond, pass)
	pass = &graph.Func{
		Name:    pass.Name,
		Params:  pass.Params,
		Results: slices.Concat(pass.Results, next),
		Effects: pass.Effects,
	}

	var shapes []tensor.Shape
	for _, param := range slices.Concat(l.values, outside.values) {
		shapes = append(shapes, param.Shape())
	}
	attrs := graph.Attrs{"cond": cond, "body": pass, "output_shapes": shapes}
	kind := opType("StatelessWhile", "While", cond, pass)
	if kind == "While" {
		attrs["parallel_iterations"] = 1 // writes and random draws keep the order of their iterations
	}
	return b.After(outside.waits...).Apply(kind, slices.Concat(l.start, first), attrs).Outputs()[:len(l.start)]
}

// WhileAtMost is [While] that also stops after limit iterations.
func WhileAtMost(b *graph.Builder, limit *graph.Node, start []*graph.Node,
	keepGoing func(values []*graph.Node) *graph.Node, step func(values []*graph.Node) []*graph.Node,
) []*graph.Node {
	if !limit.DType().IsInteger() || !limit.Shape().Compatible(tensor.Shape{}) {
		b.Failf("while_loop: maximum_iterations must be one integer, not %s", describe(limit))
	}
	last := len(start)
	return While(b, append(slices.Clip(start), limit),
		func(values []*graph.Node) *graph.Node {
			return b.Op("LogicalAnd", b.Op("Greater", values[last], 0), predicate(b, keepGoing(values[:last:last]), loopTest))
		},
		func(values []*graph.Node) []*graph.Node {
			return append(slices.Clip(step(values[:last:last])), b.Op("Sub", values[last], 1))
		})[:last]
}

// widen makes types cover an iteration's results too, and reports whether any had to change.
func widen(b *graph.Builder, types []graph.Type, results []*graph.Node) (changed bool) {
	if len(results) != len(types) {
		b.Failf("while_loop: body must give a value for each loop variable: %d, not %d", len(types), len(results))
	}
	for i, result := range results {
		if result.DType() != types[i].DType.Base() {
			const problem = "while_loop: loop variable %d starts as %v, but body gives %s for it; give it that dtype from the start"
			b.Failf(problem, i, types[i], describe(result))
		}
		common := types[i].Common(result.Type())
		_, knewContents := types[i].Contents()
		_, knowsContents := common.Contents()
		changed = changed || !common.Shape.Equal(types[i].Shape) || knewContents != knowsContents
		types[i] = common
	}
	return changed
}
