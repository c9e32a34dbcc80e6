package graph

import (
	"cmp"
	"sync/atomic"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/tensor"
)

// Node is one output of an op. It has no value until it is run.
//
// The Node that [Op.Done] gives stands for the op as a whole, and has dtype Invalid.
type Node struct {
	op          *Op
	index       int
	typ         Type
	value       staticValue
	name, given string // guarded by the session's nameTable
}

// Op is an operation in the graph. It does not change once it is part of a run.
type Op struct {
	graph    *Graph
	def      *opDef
	id       uint64 // of Done; the outputs have the ids that follow
	seq      uint64 // orders the op's effects among those of other ops
	name     string
	madeName string // from its type, once a name has been asked for; guarded by the nameTable
	inputs   []*Node
	controls []*Op
	attrs    attrList
	outputs  []Node
	done     Node
	scope    Scope
	refusal  error
	source   *Op // that a compiler's pass derived this one from
	assumes  *assumption

	declared    bool // the output types were given, not inferred
	param       bool
	conditional bool  // may be dead or inside a frame, under TensorFlow 1's control flow
	frames      int32 // how many such frames are around its outputs
	constant    *tensor.Tensor
	variable    *Variable
	extension   atomic.Pointer[Op]
	memo        atomic.Pointer[any]
	standsFor   *Op
	enclosing   atomic.Pointer[Op]
	builtOn     *Op // the newest parameter among its ancestors, or a write of the block whose variables it reads
	isPending   atomic.Bool
}

var lastID atomic.Uint64

// Op is the op that makes n.
func (n *Node) Op() *Op { return n.op }

// Index is n's position among its op's outputs, or -1 for [Op.Done].
func (n *Node) Index() int { return n.index }

// Type is all that is known of n's value before it is run.
func (n *Node) Type() Type { return n.typ }

// DType is the type of n's elements.
func (n *Node) DType() tensor.DType { return n.typ.DType.Base() }

// Shape is what is known of n's shape. It must not be modified.
func (n *Node) Shape() tensor.Shape { return n.typ.Shape }

// Constant is the value of a Const node, or nil.
func (n *Node) Constant() *tensor.Tensor {
	if n.index != 0 {
		return nil
	}
	return n.op.constant
}

// IsPlaceholder reports whether n is there to be fed, with or without a default.
func (n *Node) IsPlaceholder() bool {
	return n.index == 0 && !n.op.param && n.op.def.Is(opinfo.Placeholder)
}

// String gives the name and type, such as "x float32[?, 3]".
func (n *Node) String() string {
	if n.index < 0 {
		return n.Name()
	}
	return n.Name() + " " + n.typ.String()
}

// ID is unique in the process, and larger for later nodes.
func (n *Node) ID() uint64 { return n.op.id + uint64(n.index+1) }

// ByAge orders nodes as they were made.
func ByAge(a, b *Node) int { return cmp.Compare(a.ID(), b.ID()) }

// Source follows n back through ops that only pass a value on, such as Identity.
func (n *Node) Source() *Node {
	for n.index == 0 && n.op.def.Is(opinfo.PassesOn) && len(n.op.inputs) == 1 {
		n = n.op.inputs[0]
	}
	return n
}

// Type is the name of the op in TensorFlow's registry, such as "AddV2".
func (op *Op) Type() string { return op.def.Name }

// Def is the op's definition. It must not be modified.
func (op *Op) Def() *OpDef { return op.def.OpDef }

// ID is unique in the process, and larger for later ops.
func (op *Op) ID() uint64 { return op.id }

// Graph is the graph that op belongs to.
func (op *Op) Graph() *Graph { return op.graph }

// Source is the op that a user built and a compiler's pass derived op from, or else op itself.
func (op *Op) Source() *Op { return cmp.Or(op.source, op) }

// ByEffect orders ops as their effects happen, where nothing else decides that.
func ByEffect(a, b *Op) int { return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.id, b.id)) }

// Refusal is the error of any run that would reach op, or nil.
func (op *Op) Refusal() error { return op.refusal }

// IsParam reports whether op came from [Builder.Param].
func (op *Op) IsParam() bool { return op.param }

// Conditional reports whether op is under TensorFlow 1's control flow, and so may run any number of times.
func (op *Op) Conditional() bool { return op.conditional }

// Inputs lists the inputs, with those of list arguments in line. It must not be modified.
func (op *Op) Inputs() []*Node { return op.inputs }

// Controls lists the ops that must run before this one. It must not be modified.
func (op *Op) Controls() []*Op { return op.controls }

// NumOutputs is the number of tensors that the op gives.
func (op *Op) NumOutputs() int { return len(op.outputs) }

// Output gives the output at index.
func (op *Op) Output(index int) *Node { return &op.outputs[index] }

// Outputs lists the outputs, with those of list arguments in line.
func (op *Op) Outputs() []*Node {
	outputs := make([]*Node, len(op.outputs))
	for i := range outputs {
		outputs[i] = &op.outputs[i]
	}
	return outputs
}

// Done is a node with no value. Fetching it runs the op and gives nil.
func (op *Op) Done() *Node { return &op.done }

// Node is the first output, or Done for an op that has none.
func (op *Op) Node() *Node { return op.node(min(0, len(op.outputs)-1)) }

func (op *Op) node(index int) *Node {
	if index < 0 {
		return &op.done
	}
	return &op.outputs[index]
}

// Device is where the op was asked to run, or "".
func (op *Op) Device() string { return op.scope.Device }

// Origin is the Origin of the [Scope] that the op was built in.
func (op *Op) Origin() any { return op.scope.Origin }

// Extend declares that fuller computes all that op does, with the same leading outputs, and more.
// A run that needs both then runs fuller alone, so effects and random draws happen once.
// If op already has an extension, that stays and is returned.
func (op *Op) Extend(fuller *Op) *Op {
	fuller.seq = op.seq
	op.extension.CompareAndSwap(nil, fuller)
	return op.extension.Load()
}

// Extension is the op given to [Op.Extend], or nil.
func (op *Op) Extension() *Op { return op.extension.Load() }

// CloseLoop makes next the input at index of a Merge, to finish a TensorFlow 1 loop.
// The op must not have been run yet.
func (op *Op) CloseLoop(index int, next *Node) { op.inputs[index] = next }

// Remember keeps one value for as long as op lives, in place of any earlier one. The value may refer
// to op, and so to a whole model, which a cache outside the graph could never let go of.
func (op *Op) Remember(value any) { op.memo.Store(&value) }

// Remembered is what [Op.Remember] was last given, or nil.
func (op *Op) Remembered() any {
	value := op.memo.Load()
	if value == nil {
		return nil
	}
	return *value
}
