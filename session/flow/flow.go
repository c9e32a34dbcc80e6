// Package flow builds control flow inside a graph: branches, loops and calls that XLA compiles.
//
// Each takes Go functions that add the ops of a body. A body may use any node from outside,
// which is then computed once, before the body and whether or not it runs. A branch or a call
// may also give nodes with no value, such as a group, which are run for their effects.
package flow

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// closure is what the bodies of one op take from outside.
type closure struct {
	values []*graph.Node
	waits  []*graph.Node // with no value
}

// closeOver also leaves large constants outside, where the session shares them rather than copy them into graphs.
func closeOver(since graph.Mark, roots ...[]*graph.Node) closure {
	const mostElements = 4096
	all := slices.Concat(roots...)
	captures := graph.Captures(since, all...)
	for _, op := range (&graph.Func{Params: captures, Effects: all}).Ops() {
		if t := op.Node().Constant(); t != nil && t.Len() > mostElements {
			captures = append(captures, op.Node())
		}
	}
	values, waits := splitByValue(captures)
	return closure{values, waits}
}

// function makes a body of the ops between the closure, after any params of its own, and roots.
func (c closure) function(name string, params, roots []*graph.Node) *graph.Func {
	f := &graph.Func{Name: name, Params: slices.Concat(params, c.values, c.waits)}
	f.Results, f.Effects = splitByValue(roots)
	// TensorFlow would drop a write whose result the caller happens not to fetch.
	for _, op := range (&graph.Func{Params: f.Params, Results: f.Results, Effects: f.Effects}).Ops() {
		if op.WritesVariables() {
			f.Effects = append(f.Effects, op.Done())
		}
	}
	return f
}

func splitByValue(nodes []*graph.Node) (values, others []*graph.Node) {
	for _, n := range nodes {
		if hasValue(n) {
			values = append(values, n)
		} else {
			others = append(others, n)
		}
	}
	return values, others
}

func hasValue(n *graph.Node) bool { return n.Index() >= 0 }

// outputsFor gives the node of op that stands for each of a body's roots.
func outputsFor(op *graph.Op, roots []*graph.Node) []*graph.Node {
	outputs, next := make([]*graph.Node, len(roots)), 0
	for i, root := range roots {
		if outputs[i] = op.Done(); hasValue(root) {
			outputs[i] = op.Output(next)
			next++
		}
	}
	return outputs
}

func dtypesOf(nodes []*graph.Node) []tensor.DType {
	dtypes := make([]tensor.DType, len(nodes))
	for i, n := range nodes {
		dtypes[i] = n.DType()
	}
	return dtypes
}

// opType picks the stateless form of an op where it can, since TensorFlow optimises that more freely.
func opType(stateless, stateful string, functions ...*graph.Func) string {
	for _, f := range functions {
		if slices.ContainsFunc(f.Ops(), (*graph.Op).Stateful) {
			return stateful
		}
	}
	return stateless
}

// predicate checks that n is one bool. TensorFlow would take any non-empty array as true.
func predicate(b *graph.Builder, n *graph.Node, what string) *graph.Node {
	shape := n.Shape()
	switch {
	case n.DType() != tensor.Bool:
		b.Failf("%s must be a bool, such as x > 0, not %s", what, describe(n))
	case slices.ContainsFunc(shape, func(size int) bool { return size != 1 && size != tensor.Unknown }):
		b.Failf("%s must be one bool, not %s; reduce_all or reduce_any makes one of many", what, describe(n))
	case !shape.Equal(tensor.Shape{}):
		return b.Op("Reshape", n, tensor.Vector[int32]())
	}
	return n
}

func describe(n *graph.Node) string {
	if !hasValue(n) {
		return "a target with no value"
	}
	return n.Type().String()
}
