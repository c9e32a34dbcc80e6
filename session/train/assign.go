// Package train changes variables: by assignment, and by optimisers that follow gradients.
//
// Within one run, every read of a variable's Value comes before its writes.
package train

import "github.com/tfrepl/tfrepl/session"

// Assign gives a node that sets v to value, and whose own value is the new one.
// The value is anything that [session.Builder.Node] takes, with v's dtype and shape.
func Assign(b *session.Builder, v *session.Variable, value any) *session.Node {
	return write(b, "AssignVariableOp", v, value)
}

// AssignAdd is like [Assign], but adds delta to v.
func AssignAdd(b *session.Builder, v *session.Variable, delta any) *session.Node {
	return write(b, "AssignAddVariableOp", v, delta)
}

// AssignSub is like [Assign], but takes delta from v.
func AssignSub(b *session.Builder, v *session.Variable, delta any) *session.Node {
	return write(b, "AssignSubVariableOp", v, delta)
}

func write(b *session.Builder, opType string, v *session.Variable, value any) *session.Node {
	n := fit(b, "write", v, value)
	b = beside(b, v)
	return b.After(b.Op(opType, v.Handle, n)).Op("ReadVariableOp", v.Handle)
}

// fit gives value as a node that is sure to have v's dtype and shape.
func fit(b *session.Builder, verb string, v *session.Variable, value any) *session.Node {
	n, shape := b.Node(value, v.Value.DType()), v.Value.Shape()
	switch {
	case n.Index() < 0:
		b.Failf("cannot %s %s to the variable %v: it has no value", verb, n.Name(), v.Value)
	case n.DType() != v.Value.DType():
		b.Failf("cannot %s %v to the variable %v: a variable keeps its dtype; write cast(..., %v)", verb, n.Type(), v.Value, v.Value.DType())
	case !n.Shape().Compatible(shape):
		b.Failf("cannot %s %v to the variable %v: a variable keeps its shape", verb, n.Type(), v.Value)
	case !b.FixedShape(n).Known():
		return b.Op("EnsureShape", n, session.Attrs{"shape": shape})
	}
	return n
}

// beside gives a builder for the device that v is on.
func beside(b *session.Builder, v *session.Variable) *session.Builder {
	return b.In(session.Scope{Device: v.Handle.Op().Device(), Origin: b.Scope().Origin})
}
