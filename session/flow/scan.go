package flow

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// Map applies f, in a loop, to the corresponding rows of elems, and stacks each of its results.
func Map(b *graph.Builder, elems []*graph.Node, f func(rows []*graph.Node) []*graph.Node) []*graph.Node {
	step := func(_, rows []*graph.Node) (next, results []*graph.Node) { return nil, f(rows) }
	return overRows(b, "map_fn", elems, nil, step)
}

// Scan carries a state over the corresponding rows of elems, from the last if reverse is set, and
// stacks the states that step gives. With no start, the first rows are the first state.
func Scan(
	b *graph.Builder,
	elems, start []*graph.Node,
	reverse bool,
	step func(state, rows []*graph.Node) []*graph.Node,
) []*graph.Node {
	countRows(b, "scan", elems)
	each := func(nodes []*graph.Node, key any) []*graph.Node {
		parts := make([]*graph.Node, len(nodes))
		for i, n := range nodes {
			parts[i] = ops.Index(b, n, key)
		}
		return parts
	}
	switch {
	case reverse:
		backwards := ops.Slice{Step: -1}
		return each(Scan(b, each(elems, backwards), start, false, step), backwards)
	case start == nil:
		start = each(elems, 0)
		states := Scan(b, each(elems, ops.Slice{Start: 1}), start, false, step)
		for i, first := range each(start, ops.NewAxis) {
			states[i] = ops.Concat(b, []any{first, states[i]}, 0)
		}
		return states
	}
	return overRows(b, "scan", elems, start, func(state, rows []*graph.Node) (next, results []*graph.Node) {
		next = step(state, rows)
		if len(next) != len(start) {
			b.Failf("scan: fn must give as many values as the state has: %d, not %d", len(start), len(next))
		}
		for i, n := range next {
			if n.DType() != start[i].DType() || !n.Shape().Compatible(start[i].Shape()) {
				const problem = "scan: the state starts as %v, but fn gives %s for it; give an initializer of that dtype and shape"
				b.Failf(problem, start[i].Type(), describe(n))
			}
			if !n.Shape().Equal(start[i].Shape()) {
				next[i] = b.Op("EnsureShape", n, graph.Attrs{"shape": start[i].Shape()})
			}
		}
		return next, next
	})
}

// countRows gives the length that all of elems must share.
func countRows(b *graph.Builder, function string, elems []*graph.Node) (rows *graph.Node, known int) {
	if len(elems) == 0 {
		b.Failf("%s: elems holds no tensor", function)
	}
	known = tensor.Unknown
	for _, n := range elems {
		shape := b.FixedShape(n)
		switch {
		case !hasValue(n) || shape.Equal(tensor.Shape{}):
			const problem = "%s: elems must have rows, but holds %s; tensor([...]) makes one tensor of a list"
			b.Failf(problem, function, describe(n))
		case shape == nil || shape[0] == tensor.Unknown:
		case known != tensor.Unknown && known != shape[0]:
			b.Failf("%s: the parts of elems must have equally many rows, not %d and %d", function, known, shape[0])
		default:
			known = shape[0]
		}
		own := ops.Index(b, ops.Shape(b, n, tensor.Int32), 0)
		if rows == nil {
			rows = own
			continue
		}
		problem := function + ": the parts of elems must have equally many rows"
		rows = ops.Checked(b, rows, ops.Equal(b, rows, own), problem)
	}
	return rows, known
}

// overRows is the loop of Map and Scan. It collects each result in a list.
func overRows(b *graph.Builder, function string, elems, start []*graph.Node,
	step func(state, rows []*graph.Node) (next, results []*graph.Node),
) []*graph.Node {
	count, known := countRows(b, function, elems)
	// The rows are those that a variable has before the loop, even if the loop writes it.
	elems = slices.Clone(elems)
	for i, n := range elems {
		if n.Variable() != nil {
			elems[i] = b.Op("Identity", n)
		}
	}
	l := loop{begin: graph.Now(), rowsOf: elems}
	index := b.Param(graph.Type{DType: tensor.Int32, Shape: tensor.Shape{}})
	var state, rows []*graph.Node
	for _, n := range start {
		state = append(state, b.Param(n.Type()))
	}
	for _, n := range elems {
		rows = append(rows, ops.Gather(b, n, index, 0, 0))
	}
	traced := trace(b, func() []*graph.Node {
		next, results := step(slices.Clone(state), rows)
		return slices.Concat(next, results)
	})
	next, results := traced.results[:len(start)], traced.results[len(start):]
	if len(results) == 0 || slices.ContainsFunc(results, lacksValue) {
		b.Failf("%s: fn must give values to stack", function)
	}

	// These ops are part of the loop's body, whatever block the loop itself is in.
	inner := b.AsGiven()
	l.start = append(slices.Clip(start), b.Const(0, tensor.Int32))
	l.values = append(slices.Clip(state), index)
	l.test = body{results: []*graph.Node{ops.Less(b, index, count)}}
	l.pass = body{results: append(slices.Clip(next), ops.Add(b, index, 1)), effects: traced.effects}
	for _, result := range results {
		attrs := graph.Attrs{"element_dtype": result.DType()}
		list := b.Param(graph.Type{DType: tensor.Variant, Shape: tensor.Shape{}})
		l.start = append(l.start, b.Op("TensorListReserve", elementShape(b, result), count, attrs))
		l.values = append(l.values, list)
		l.pass.results = append(l.pass.results, inner.Op("TensorListSetItem", list, index, result))
	}
	stacks := l.add(b)[len(start)+1:]
	for i, list := range stacks {
		shape := elementShape(b, results[i])
		if start != nil { // which gives the shape even of no rows
			shape = ops.Shape(b, start[i], tensor.Int32)
		}
		attrs := graph.Attrs{"element_dtype": results[i].DType(), "num_elements": known}
		stacks[i] = b.Op("TensorListStack", list, shape, attrs)
		if row := results[i].Shape(); row != nil && !stacks[i].Shape().Known() {
			stacks[i] = b.Op("EnsureShape", stacks[i], graph.Attrs{"shape": append(tensor.Shape{known}, row...)})
		}
	}
	return stacks
}

// elementShape is what is known of n's shape, as the ops on lists take it.
func elementShape(b *graph.Builder, n *graph.Node) *graph.Node {
	if n.Shape() == nil {
		return b.Const(tensor.Unknown, tensor.Int32)
	}
	return b.Const([]int(n.Shape()), tensor.Int32)
}
