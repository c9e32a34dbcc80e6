package lite

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Host is what a translation asks of the model that it is for.
type Host interface {
	// Origin gives the [graph.Scope.Origin] of the node for a tensor, which op computes. Op is nil for an input,
	// a constant or a variable. The tensor is nil for the steps within op.
	Origin(op *tflite.Operator, t *tflite.Tensor) any
	// Guard applies the rules of trust to an op that the file borrows from TensorFlow.
	Guard(b *graph.Builder, def *graph.OpDef, spec *graph.OpSpec)
}

// Model is the nodes that a file became.
type Model struct {
	Signatures []Signature   // one for each of the file's
	Init       []*graph.Node // to run once, in this order, before any call
	Problems   []string      // a sentence for each kind of op that cannot run
}

// Signature has a node for each port of a [tflite.Signature].
type Signature struct{ Inputs, Outputs []*graph.Node }

// UnsupportedError is the error of a run that needs an op which could not be translated.
type UnsupportedError struct {
	Type string // of the op, as the file has it
	Err  error
}

func (e *UnsupportedError) Error() string {
	return e.fact() + "\nfeed its outputs, or swap them with the model's replace"
}
func (e *UnsupportedError) Unwrap() error { return e.Err }
func (e *UnsupportedError) fact() string {
	return fmt.Sprintf("the op %s cannot run: %v", e.Type, e.Err)
}

// Translate adds the nodes that compute what file does.
func Translate(ctx context.Context, b *graph.Builder, file *tflite.File, host Host) *Model {
	return newTranslator(ctx, b, file, host).translate()
}

// Sketch is [Translate] for a [graph.Sketch]. Each operator is one op, with the types that the file states.
func Sketch(ctx context.Context, b *graph.Builder, file *tflite.File, host Host) *Model {
	t := newTranslator(ctx, b, file, host)
	t.isSketch = true
	return t.translate()
}

// translator holds what the subgraphs of a file share.
type translator struct {
	ctx      context.Context
	b        *graph.Builder
	file     *tflite.File
	host     Host
	isSketch bool
	model    Model

	calling  []*tflite.Subgraph // those being built, outermost first
	workLeft int                // in tensors read and operators built
	reported map[string]bool

	resources
}

func newTranslator(ctx context.Context, b *graph.Builder, file *tflite.File, host Host) *translator {
	// A subgraph is built for each call of it, and a loop's body until its shapes settle.
	const rebuilds, least = 64, 1 << 12
	t := &translator{ctx: ctx, b: b, file: file, host: host, workLeft: least, reported: map[string]bool{}}
	for _, g := range file.Subgraphs {
		t.workLeft += rebuilds * workOf(g)
	}
	t.resources = findResources(file)
	return t
}

func workOf(g *tflite.Subgraph) int {
	work := 1 + len(g.Inputs) + len(g.Outputs)
	for _, op := range g.Operators {
		work += 1 + len(op.Inputs) + len(op.Outputs)
	}
	return work
}

var errTooManyCalls = errors.New("its subgraphs call each other too often to be written out")

func (t *translator) spend(g *tflite.Subgraph) {
	t.workLeft -= workOf(g)
	t.checkLimits()
}

func (t *translator) checkLimits() {
	t.b.Check(t.ctx.Err())
	if t.workLeft < 0 {
		t.b.Check(errTooManyCalls)
	}
}

func (t *translator) translate() *Model {
	for _, stated := range t.file.Signatures {
		g := stated.Subgraph
		args := make([]*graph.Node, len(g.Inputs))
		for i, input := range g.Inputs {
			attrs := graph.Attrs{"dtype": input.DType, "shape": input.Shape}
			args[i] = t.source(input,
				graph.OpSpec{Type: "Placeholder", Attrs: attrs, Outputs: []graph.Type{typeOf(input)}})
		}
		body := t.call(g, args)
		var s Signature
		for _, port := range stated.Inputs {
			s.Inputs = append(s.Inputs, body.node(port.Tensor))
		}
		for _, port := range stated.Outputs {
			s.Outputs = append(s.Outputs, body.result(port.Tensor))
		}
		t.model.Signatures = append(t.model.Signatures, s)
	}
	// A sketch does not enter loops and branches, and no signature may need a subgraph.
	for _, g := range t.file.Subgraphs {
		for _, op := range g.Operators {
			if err := obstacle(op); err != nil {
				t.report(&UnsupportedError{op.Type, err})
			}
		}
	}
	return &t.model
}

func (t *translator) report(err *UnsupportedError) {
	if !t.reported[err.Type] {
		t.model.Problems = append(t.model.Problems, err.fact())
	}
	t.reported[err.Type] = true
}

func typeOf(t *tflite.Tensor) graph.Type { return graph.Type{DType: t.DType, Shape: t.Shape} }

func (t *translator) builderFor(op *tflite.Operator, output *tflite.Tensor) *graph.Builder {
	return t.b.In(graph.Scope{Device: t.b.Scope().Device, Origin: t.host.Origin(op, output)})
}

// source adds the node of a tensor that no operator computes.
func (t *translator) source(stated *tflite.Tensor, spec graph.OpSpec) *graph.Node {
	spec.Name = stated.Name
	return t.builderFor(nil, stated).Add(spec).Node()
}

// body is one call of a subgraph.
type body struct {
	*translator
	nodes     map[*tflite.Tensor]*graph.Node
	producers map[*tflite.Tensor]*tflite.Operator

	// The interpreter runs operators in order. So one with an effect waits for the last write, and a write for the reads since.
	lastWrite  []*graph.Node // one, or none
	laterReads []*graph.Node
}

// call builds the operators of g on args.
func (t *translator) call(g *tflite.Subgraph, args []*graph.Node) *body {
	const maxDepth = 32
	switch {
	case slices.Contains(t.calling, g):
		t.b.Failf("the subgraph %q calls itself", g.Name)
	case len(t.calling) >= maxDepth:
		t.b.Failf("subgraphs are nested more than %d deep", maxDepth)
	case len(args) != len(g.Inputs):
		t.b.Failf("the subgraph %q takes %d inputs, not %d", g.Name, len(g.Inputs), len(args))
	}
	t.spend(g)
	t.calling = append(t.calling, g)
	defer func() { t.calling = t.calling[:len(t.calling)-1] }()

	body := &body{
		translator: t,
		nodes:      map[*tflite.Tensor]*graph.Node{},
		producers:  map[*tflite.Tensor]*tflite.Operator{},
	}
	for i, input := range g.Inputs {
		body.nodes[input] = args[i]
	}
	for _, op := range g.Operators {
		body.add(op)
	}
	return body
}

// node gives the node of a tensor, and adds that of a constant when it is first needed.
func (body *body) node(t *tflite.Tensor) *graph.Node {
	switch {
	case body.nodes[t] != nil:
	case t.IsState:
		body.nodes[t] = body.state(t, nil).Value
	case t.Unsupported != "":
		// Whatever takes it is refused.
		body.nodes[t] = body.source(t, graph.OpSpec{Type: "Const", Attrs: graph.Attrs{"value": tensor.Scalar(false)}})
	default:
		value, err := t.Value()
		if err != nil {
			body.b.Failf("%w: %w", tflite.ErrDamaged, err)
		}
		body.nodes[t] = body.source(t, graph.OpSpec{Type: "Const", Attrs: graph.Attrs{"value": value}})
	}
	return body.nodes[t]
}

// result gives the node of an output, once all that the subgraph writes has been written.
func (body *body) result(t *tflite.Tensor) *graph.Node {
	if body.lastWrite == nil {
		return body.node(t)
	}
	value := body.node(t)
	if body.producers[t] != nil && value.Op().Type() == "Identity" {
		value = value.Op().Inputs()[0] // so that the new node takes its place
	}
	return nameAfter(body.builderFor(body.producers[t], t).After(body.lastWrite...), t, value)
}

func (body *body) results(tensors []*tflite.Tensor) []*graph.Node {
	nodes := make([]*graph.Node, len(tensors))
	for i, t := range tensors {
		nodes[i] = body.result(t)
	}
	return nodes
}

func nameAfter(b *graph.Builder, t *tflite.Tensor, n *graph.Node) *graph.Node {
	spec := graph.OpSpec{Type: "Identity", Name: t.Name, Inputs: []*graph.Node{n}, Attrs: graph.Attrs{"T": n.DType()}}
	return b.Add(spec).Node()
}

// add builds an operator. One that cannot be built fails only the runs that need it.
func (body *body) add(stated *tflite.Operator) {
	o := &op{Operator: stated, body: body, inputs: make([]*graph.Node, len(stated.Inputs))}
	for i, input := range stated.Inputs {
		if input != nil {
			o.inputs[i] = body.node(input)
		}
	}
	o.Builder = body.builderFor(stated, nil)
	var outputs []*graph.Node
	err := obstacle(stated)
	if body.isSketch {
		outputs = o.sketch()
	} else if err == nil {
		err = o.Try(func() { outputs = o.translate() })
	}
	body.checkLimits()
	if err != nil && !body.isSketch {
		outputs = o.refuse(&UnsupportedError{stated.Type, err})
	}
	for i, t := range stated.Outputs {
		body.producers[t] = stated
		switch {
		case t.DType == tensor.Resource: // a variable is known by its very handle
			body.nodes[t] = outputs[i]
		case t.IsState && runsOnce(stated):
			body.nodes[t] = body.state(t, outputs[i]).Value
		default:
			body.nodes[t] = nameAfter(body.builderFor(stated, t), t, outputs[i])
		}
	}
}

// runsOnce reports whether the interpreter skips an operator after the first call.
func runsOnce(op *tflite.Operator) bool {
	return op.Type == "DEQUANTIZE" && len(op.Inputs) == 1 && op.Inputs[0] != nil && op.Inputs[0].IsConstant()
}

// obstacle says why an operator cannot run, as far as that is known without TensorFlow.
func obstacle(op *tflite.Operator) error {
	for _, t := range slices.Concat(op.Inputs, op.Outputs) {
		if t != nil && t.Unsupported != "" {
			return fmt.Errorf("its tensor %s has %s, which is not supported", t.Name, t.Unsupported)
		}
	}
	switch {
	case translationOf(op) != nil:
		return nil
	case op.IsCustom:
		return errors.New("it is a custom op, whose code is not in the file")
	}
	return errors.New("it has no translation to TensorFlow")
}
