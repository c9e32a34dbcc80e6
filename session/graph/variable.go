package graph

import (
	"context"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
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
	b = &Builder{graph: b.graph, scope: b.scope, assumed: new(*assumption)}
	start := b.Node(initial, tensor.Invalid)
	if start.index < 0 {
		b.Failf("a variable cannot start from %s, which has no value", start.Name())
	} else if !start.Shape().Known() {
		values, err := b.graph.Compute(ctx, start)
		b.Check(err)
		start = b.Const(values[0], tensor.Invalid)
	}
	v := b.Op("VarHandleOp", Attrs{"dtype": start.DType(), "shape": start.Shape()}).Variable()
	v.Trainable = true
	_, err := b.graph.Compute(ctx, b.Op("AssignVariableOp", v.Handle, start))
	b.Check(err)
	return v
}

// Variables lists, oldest first, the variables that the ops needed for roots use.
func Variables(roots ...*Node) []*Variable {
	var variables []*Variable
	for _, op := range Needed(roots, nil) {
		if op.variable != nil && op.HoldsState() {
			variables = append(variables, op.variable)
		}
	}
	slices.SortFunc(variables, func(a, b *Variable) int { return ByAge(a.Handle, b.Handle) })
	return variables
}

// Anonymous is the shared_name that gives a VarHandleOp a new variable each time that it runs.
const Anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

// HoldsState reports whether op is a variable or table that the session keeps between runs.
func (op *Op) HoldsState() bool {
	return op.def.Is(opinfo.Portable) && op.attrs.get("shared_name") != Anonymous
}

// IsMutableTable reports whether op is a lookup table whose entries can change once it is filled.
func (op *Op) IsMutableTable() bool {
	return strings.HasPrefix(op.Type(), "Mutable") && op.Node().DType() == tensor.Resource
}

// isResource reports whether a copy of op would be another variable, table or queue.
func (op *Op) isResource() bool { return op.HoldsState() || op.def.Is(opinfo.SessionBound) }

func (op *Op) attachVariable() error {
	return op.graph.Build(op.scope, func(b *Builder) {
		read := b.Add(OpSpec{
			Type: "ReadVariableOp", Name: op.name, Inputs: []*Node{op.Node()},
			Attrs: Attrs{"dtype": op.DTypeAttr("dtype")},
		})
		op.variable = &Variable{Handle: op.Node(), Value: read.Node()}
		read.variable = op.variable
	})
}
