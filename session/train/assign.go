// Package train changes variables: by assignment, and by optimisers that follow gradients.
//
// Within one run, every read of a variable's Value comes before its writes; the body of a branch or loop
// reads in program order instead. An optimiser's step happens whole or not at all.
package train

import "github.com/tfrepl/tfrepl/session/graph"

// Assign gives a node that sets v to value, and whose own value is the new one.
// The value is anything that [graph.Builder.Node] takes, with v's dtype and shape.
func Assign(b *graph.Builder, v *graph.Variable, value any) *graph.Node {
	return write(b, "AssignVariableOp", v, value)
}

// AssignAdd is like [Assign], but adds delta to v.
func AssignAdd(b *graph.Builder, v *graph.Variable, delta any) *graph.Node {
	return write(b, "AssignAddVariableOp", v, delta)
}

// AssignSub is like [Assign], but takes delta from v.
func AssignSub(b *graph.Builder, v *graph.Variable, delta any) *graph.Node {
	return write(b, "AssignSubVariableOp", v, delta)
}

func write(b *graph.Builder, opType string, v *graph.Variable, value any) *graph.Node {
	n := fit(b, "write", v, value)
	b = beside(b, v)
	return b.After(b.Op(opType, v.Handle, n)).Op("ReadVariableOp", v.Handle, graph.Attrs{graph.Assignment: true})
}

// fit gives value as a node that is sure to have v's dtype and shape.
func fit(b *graph.Builder, verb string, v *graph.Variable, value any) *graph.Node {
	n, shape := b.Node(value, v.Value.DType()), v.Value.Shape()
	switch {
	case n.Index() < 0:
		b.Failf("cannot %s %s to the variable %v: it has no value", verb, n.Name(), v.Value)
	case n.DType() != v.Value.DType():
		b.Failf("cannot %s %v to the variable %v: a variable keeps its dtype; write cast(..., %v)",
			verb, n.Type(), v.Value, v.Value.DType())
	case !n.Shape().Compatible(shape):
		b.Failf("cannot %s %v to the variable %v: a variable keeps its shape", verb, n.Type(), v.Value)
	case !b.FixedShape(n).Known():
		return b.Op("EnsureShape", n, graph.Attrs{"shape": shape})
	}
	return n
}

// beside gives a builder for the device that v is on.
func beside(b *graph.Builder, v *graph.Variable) *graph.Builder {
	return b.In(graph.Scope{Device: v.Handle.Op().Device(), Origin: b.Scope().Origin})
}
