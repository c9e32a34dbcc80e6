package session

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

// Variable is a tensor that keeps its value between runs. Every VarHandleOp has one.
// Its fields may be set before it is shared with other goroutines.
type Variable struct {
	Handle *Node // the resource, for ops that write
	Value  *Node // its value from before the run; this node carries the variable's name

	Trainable bool
	Role      string    // for a variable that users do not make, what it is for, such as "Adam"
	Owner     *Variable // for an optimiser's slot, the variable that it serves
}

// Variable gives the variable whose Handle or Value is n, or nil.
func (n *Node) Variable() *Variable {
	if n.index != 0 {
		return nil
	}
	return n.op.variable
}

// Variable adds a trainable variable, and sets it at once to initial: anything that [Builder.Node] takes.
func (b *Builder) Variable(ctx context.Context, initial any) *Variable {
	b = &Builder{session: b.session, scope: b.scope}
	start := b.Node(initial, tensor.Invalid)
	if start.index < 0 {
		b.Failf("a variable cannot start from %s, which has no value", start.Name())
	} else if !start.Shape().Known() {
		values, err := b.session.Compute(ctx, start)
		b.Check(err)
		start = b.Const(values[0], tensor.Invalid)
	}
	v := b.Op("VarHandleOp", Attrs{"dtype": start.DType(), "shape": start.Shape()}).Variable()
	v.Trainable = true
	_, err := b.session.Compute(ctx, b.Op("AssignVariableOp", v.Handle, start))
	b.Check(err)
	return v
}

// Variables lists, oldest first, the variables that the ops needed for roots use.
func Variables(roots ...*Node) []*Variable {
	var variables []*Variable
	for _, op := range Needed(roots, nil) {
		if op.variable != nil && op.state != nil {
			variables = append(variables, op.variable)
		}
	}
	slices.SortFunc(variables, func(a, b *Variable) int { return cmp.Compare(a.Handle.id(), b.Handle.id()) })
	return variables
}

// Variables lists, oldest first, every variable that the program can still reach.
// It runs Go's collector to find out which those are.
func (s *Session) Variables() []*Variable {
	runtime.GC()
	var variables []*Variable
	for _, op := range s.states.live() {
		if op.variable != nil {
			variables = append(variables, op.variable)
		}
	}
	return variables
}

func (op *Op) attachVariable() error {
	b := &Builder{session: op.session, scope: op.scope}
	return b.Try(func() {
		read := b.Add(OpSpec{
			Type: "ReadVariableOp", Name: op.name, Inputs: []*Node{op.Node()},
			Attrs: Attrs{"dtype": op.DTypeAttr("dtype")},
		})
		op.variable = &Variable{Handle: op.Node(), Value: read.Node()}
		read.variable = op.variable
	})
}
