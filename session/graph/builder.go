package graph

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/tensor"
)

// Scope is what the ops of one [Graph.Build] have in common.
type Scope struct {
	Device string // such as "/job:worker/task:1"; empty leaves the choice to TensorFlow
	Origin any    // for the caller, such as a place in a source file
}

// Builder adds ops. Its methods return no errors: the first failure ends the call of
// [Graph.Build] or [Builder.Try] that it happens in. It must not be used outside that call.
type Builder struct {
	graph    *Graph
	scope    Scope
	controls []*Op
	assumed  **assumption // the latest, shared with the builders that derive from this one
	source   *Op          // that the new ops are derived from
	shared   *openBlock   // nil for a builder whose ops belong to no block
	asGiven  bool
}

// openBlock is shared by the builders that derive from one another.
type openBlock struct {
	block *Block
}

// buildFailure is the panic that carries an error out of a Builder.
type buildFailure struct {
	err error
}

// Build calls build and returns the failure that ended it, if any: for an op, a *BuildError.
func (g *Graph) Build(scope Scope, build func(b *Builder)) error {
	b := &Builder{graph: g, scope: scope, assumed: new(*assumption), shared: new(openBlock)}
	return b.Try(func() { build(b) })
}

// Try calls build and returns the failure that ended it, if any.
func (*Builder) Try(build func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case buildFailure:
			err = r.err
		default:
			panic(r)
		}
	}()
	build()
	return nil
}

// Check ends the build if err is not nil.
func (*Builder) Check(err error) {
	if err != nil {
		panic(buildFailure{err})
	}
}

// Failf ends the build with an error, formatted as by fmt.Errorf.
func (b *Builder) Failf(format string, args ...any) { b.Check(fmt.Errorf(format, args...)) }

// Graph is the graph that b adds to.
func (b *Builder) Graph() *Graph { return b.graph }

// Scope is what b gives its ops.
func (b *Builder) Scope() Scope { return b.scope }

// In gives a builder for another scope.
func (b *Builder) In(scope Scope) *Builder {
	moved := *b
	moved.scope = scope
	return &moved
}

// For gives a builder for a compiler's pass, whose ops have op's [Op.Source].
func (b *Builder) For(op *Op) *Builder {
	derived := *b
	derived.source = op.Source()
	return &derived
}

// After gives a builder whose ops wait for the ops of nodes, and so cause them to run.
func (b *Builder) After(nodes ...*Node) *Builder {
	later := *b
	later.controls = slices.Clip(b.controls)
	for _, n := range nodes {
		later.controls = append(later.controls, n.op)
	}
	return &later
}

// Op adds an op and gives its [Op.Node].
//
// There is one argument for each input in the op's definition, then optionally [Attrs]. An
// input is a *Node, a *tensor.Tensor, or a Go value as for [tensor.From], which takes the dtype
// that the op needs; a list holding nodes is stacked. A list input is a slice of such values.
// A *Variable gives its handle to an input that takes a resource, and its value to any other.
// Attributes that follow from the inputs are inferred.
func (b *Builder) Op(opType string, args ...any) *Node { return b.Apply(opType, args...).Node() }

// Apply is like [Builder.Op], but gives the op, for its other outputs.
func (b *Builder) Apply(opType string, args ...any) *Op {
	op := b.start(opType)
	if last := len(args) - 1; last >= 0 {
		if attrs, ok := args[last].(Attrs); ok {
			b.checkOp(op, op.setAttrs(attrs))
			args = args[:last]
		}
	}
	b.checkOp(op, b.bindInputs(op, args))
	b.checkOp(op, b.finish(op, nil))
	return op
}

// OpSpec describes an op in full, as a file does.
type OpSpec struct {
	Type     string
	Name     string  // for [Node.Name]; it need not be unique
	Inputs   []*Node // with those of list arguments in line
	Controls []*Op
	Attrs    Attrs  // including those that give the lengths of list arguments
	Outputs  []Type // if not nil, used in place of TensorFlow's checks and inference
	Refusal  error  // if set, the error of any run that would reach the op
}

// Add adds an op from its full description.
func (b *Builder) Add(spec OpSpec) *Op {
	op := b.start(spec.Type)
	op.name, op.inputs, op.refusal = spec.Name, slices.Clone(spec.Inputs), spec.Refusal
	op.controls = slices.Concat(op.controls, spec.Controls)
	b.checkOp(op, op.setAttrs(spec.Attrs))
	b.checkOp(op, op.checkInputs())
	b.checkOp(op, b.finish(op, spec.Outputs))
	return op
}

// Spec describes op, so that a changed copy can be added. Its output types are left to inference if they came from it.
func (op *Op) Spec() OpSpec {
	return OpSpec{
		Type: op.Type(), Name: op.name, Inputs: slices.Clone(op.inputs), Controls: slices.Clone(op.controls),
		Attrs: op.Attrs(), Outputs: op.declaredTypes(), Refusal: op.refusal,
	}
}

func (op *Op) declaredTypes() []Type {
	if !op.declared {
		return nil
	}
	return typesOf(op.Outputs())
}

func typesOf(nodes []*Node) []Type {
	types := make([]Type, len(nodes))
	for i, n := range nodes {
		types[i] = n.typ
	}
	return types
}

// Const adds a constant, made as by [tensor.From]. A *tensor.Tensor is shared, not copied.
func (b *Builder) Const(value any, dtype tensor.DType) *Node {
	t, err := tensor.From(value, dtype)
	b.Check(err)
	op := b.start("Const")
	op.attrs = attrList{{"dtype", t.DType()}, {"value", t}}
	b.checkOp(op, op.finish(nil))
	return op.Node()
}

// Placeholder adds a node to be fed. A nil shape allows any.
func (b *Builder) Placeholder(dtype tensor.DType, shape tensor.Shape) *Node {
	return b.Op("Placeholder", Attrs{"dtype": dtype, "shape": shape})
}

// Group adds a node with no value that runs the ops of nodes.
func (b *Builder) Group(nodes ...*Node) *Node { return b.After(nodes...).Op("NoOp") }

func (b *Builder) start(opType string) *Op {
	def, err := b.graph.lookup(opType)
	b.Check(err)
	return &Op{graph: b.graph, def: def, scope: b.scope, controls: b.controls, assumes: *b.assumed, source: b.source}
}

func (b *Builder) checkOp(op *Op, err error) {
	if err != nil {
		b.Check(&BuildError{OpType: op.Type(), Name: op.name, Inputs: op.inputs, Err: err})
	}
}

// finish gives op its outputs, inferring their types unless they are declared.
func (op *Op) finish(declared []Type) error {
	if strings.ContainsRune(op.scope.Device, 0) {
		return errors.New("its device has a NUL in its name")
	}
	if slices.ContainsFunc(op.controls, func(c *Op) bool { return c.graph != op.graph }) {
		return fmt.Errorf("it cannot wait for a node: %w", ErrOtherGraph)
	}
	types, err := op.outputTypes(declared)
	if err != nil {
		return err
	}
	op.declared = declared != nil
	op.id = lastID.Add(uint64(len(types)+1)) - uint64(len(types))
	op.seq = op.id
	if op.source != nil {
		op.seq = op.source.seq
	}
	op.done = Node{op: op, index: -1}
	op.outputs = make([]Node, len(types))
	for i, typ := range types {
		op.outputs[i] = Node{op: op, index: i, typ: typ}
	}
	op.markStaticValues()
	op.noteEnclosing()
	op.countFrames()
	op.conditional = op.def.Is(opinfo.Branches) ||
		slices.ContainsFunc(op.inputs, func(n *Node) bool { return n.op.conditional }) ||
		slices.ContainsFunc(op.controls, func(c *Op) bool { return c.conditional })
	if op.Type() == "VarHandleOp" && op.HoldsState() {
		return op.attachVariable()
	}
	return nil
}
