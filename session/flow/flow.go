// Package flow builds control flow inside a graph: branches, loops and calls that XLA compiles.
//
// Each takes Go functions that add the ops of a body. A body may use any node from outside,
// which is then computed once, before the body and whether or not it runs. A branch or a call
// may also give nodes with no value, such as a group, which are run for their effects.
//
// The body of a branch or loop is a [graph.Block]: each write that it makes runs with it, and what
// follows the write, in that pass and in later ones, sees the new value.
package flow

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// body is what one of the caller's functions built.
type body struct {
	results []*graph.Node
	effects []*graph.Node
}

// trace calls build in a block of its own.
func trace(b *graph.Builder, build func() []*graph.Node) (traced body) {
	traced.effects = b.InBlock(func() {
		for _, result := range build() {
			traced.results = append(traced.results, b.Current(result))
		}
	})
	return traced
}

func (f body) roots() []*graph.Node { return slices.Concat(f.results, f.effects) }

// closure is what the bodies of one op take from outside.
type closure struct {
	values []*graph.Node
	waits  []*graph.Node // with no value
}

// closeOver also leaves large constants outside, where the session shares them rather than copy them into graphs.
func closeOver(since graph.Mark, bodies ...body) closure {
	const maxElements = 4096
	var roots []*graph.Node
	for _, f := range bodies {
		roots = append(roots, f.roots()...)
	}
	captures := graph.Captures(since, roots...)
	for _, op := range (&graph.Func{Params: captures, Effects: roots}).Ops() {
		if t := op.Node().Constant(); t != nil && t.Len() > maxElements {
			captures = append(captures, op.Node())
		}
	}
	values, waits := splitByValue(captures)
	return closure{values, waits}
}

// function makes a function of the ops between the closure, after any params of its own, and a body's roots.
func (c closure) function(name string, params []*graph.Node, of body) *graph.Func {
	f := &graph.Func{Name: name, Params: slices.Concat(params, c.values, c.waits)}
	f.Results, f.Effects = splitByValue(of.results)
	// TensorFlow would drop a write whose result the caller happens not to fetch.
	isEffect := graph.MemberOf(of.effects)
	for _, op := range (&graph.Func{Params: f.Params, Effects: of.roots()}).Ops() {
		if op.Writes() || isEffect(op.Done()) {
			f.Effects = append(f.Effects, op.Done())
		}
	}
	return f
}

// OutsideWriteError reports a step or an assignment that a branch or loop would seem to control, and cannot:
// it was made outside, and so would run exactly once.
type OutsideWriteError struct {
	Write *graph.Node
}

func (e *OutsideWriteError) Error() string {
	what := "a step or an assignment"
	if e.Write.Named() {
		what = e.Write.Name() + ", " + what
	}
	return "the function uses " + what + " that was made outside it, which would run once whether or not the function does"
}

// refuseOutsideWrites fails for a write among nodes that was made before a mark, unless the test needs it anyway.
func refuseOutsideWrites(b *graph.Builder, since graph.Mark, nodes []*graph.Node, test ...*graph.Node) {
	for _, n := range nodes {
		// The results of a loop or branch that writes are values like any other.
		isPlainValue := hasValue(n) && n.Op().Funcs() != nil
		if n.Op().ID() > uint64(since) || isPlainValue || !n.IsWrite() {
			continue
		}
		if !slices.Contains(graph.Needed(test, nil), n.Op()) {
			b.Check(&OutsideWriteError{n})
		}
	}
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

func lacksValue(n *graph.Node) bool { return !hasValue(n) }

// outputsFor gives the node of op that stands for each of a body's results.
func outputsFor(op *graph.Op, results []*graph.Node) []*graph.Node {
	outputs, next := make([]*graph.Node, len(results)), 0
	for i, result := range results {
		outputs[i] = op.Done()
		if hasValue(result) {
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
