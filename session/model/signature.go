package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Signature is one way to call a model. A sparse or ragged tensor is a port for each of its parts.
type Signature struct {
	Name   string // empty if it was worked out from the graph
	Method string // such as "tensorflow/serving/predict"
	// IsFunction marks a saved function of a model with no signature. A server cannot call it.
	IsFunction bool
	Inputs     []Port
	Outputs    []Port

	model  *Model
	needed []*graph.Op // by a call, each just after its inputs
}

// Port is an input or output of a signature.
type Port struct {
	Key   string
	Node  *graph.Node
	Name  string       // of the tensor in the file, such as "x:0"
	DType tensor.DType // Node's, or what the file claims where only TensorFlow could tell
	Shape tensor.Shape // what the file claims, if that fits Node's
	Whole *Whole       // nil unless the file has it as a part of a sparse or ragged tensor

	Required bool      // of an input: the outputs cannot be computed without it
	Features []Feature // what the model parses from its tf.Examples
	Decoder  string    // the op that decodes it as an image or sound
}

// Whole is a sparse or ragged tensor of a signature.
type Whole struct {
	Key  string
	Info []byte // the file's serialized TensorInfo, which names the parts by their ports' Names
}

func (im *importer) newSignature(b *graph.Builder, stated *modelfile.Signature) *Signature {
	ports := func(stated []*modelfile.Port) (ports []Port) {
		for _, p := range stated {
			done := im.top.source(b, p.Ref.Node)
			var node *graph.Node
			if len(done.outputs) == 0 && done.op != nil && p.Ref.Index == 0 {
				node = done.op.Done()
			} else {
				node = meant(im.top.value(b, p.Ref))
			}
			port := newPort(p.Key, p.Name(), node)
			// Old signatures may claim anything, so the graph is believed where it speaks.
			dtype, shape := tensor.DType(p.Info.GetDtype()).Base(), p.Info.GetTensorShape()
			if node.Index() >= 0 {
				port.DType = cmp.Or(port.DType, dtype)
			}
			if shape != nil && dtype == port.DType {
				port.Shape = finer(port.Shape, shape.Decode())
			}
			if p.Whole != nil {
				info, err := proto.Marshal(p.Whole)
				b.Check(err)
				port.Whole = &Whole{p.WholeKey, info}
			}
			ports = append(ports, port)
		}
		return ports
	}
	return &Signature{
		Name:       stated.Name,
		Method:     stated.Method,
		IsFunction: stated.IsFunction,
		Inputs:     ports(stated.Inputs),
		Outputs:    ports(stated.Outputs),
	}
}

func newPort(key, name string, node *graph.Node) Port {
	return Port{Key: key, Node: node, Name: name, DType: node.DType(), Shape: node.Shape()}
}

// trace finds what a call runs and which inputs it needs. An input may be any tensor: one that can
// be computed from the signature's other inputs is optional, and any other hides what is behind it.
func (s *Signature) trace() {
	isInput := graph.MemberOf(Nodes(s.Inputs))
	given := map[*graph.Node]bool{}
	for _, port := range s.Inputs {
		fed, starved := false, false
		for _, op := range graph.Needed([]*graph.Node{port.Node}, func(n *graph.Node) bool {
			other := n != port.Node && isInput(n)
			fed = fed || other
			return other
		}) {
			starved = starved || opinfo.Named(op.Type()).Is(opinfo.NeedsFeed)
		}
		given[port.Node] = starved || !fed && !port.Node.IsPlaceholder()
	}
	reached := map[*graph.Node]bool{}
	var sources []*graph.Op
	inner := graph.Needed(Nodes(s.Outputs), func(n *graph.Node) bool {
		if given[n] && !reached[n] {
			reached[n] = true
			if !slices.Contains(sources, n.Op()) {
				sources = append(sources, n.Op())
			}
		}
		return given[n]
	})
	s.needed = slices.Concat(sources,
		slices.DeleteFunc(inner, func(op *graph.Op) bool { return slices.Contains(sources, op) }))
	for i, port := range s.Inputs {
		s.Inputs[i].Required = reached[port.Node]
	}
	s.findParsers()
}

// Model is the one that s belongs to.
func (s *Signature) Model() *Model { return s.model }

// Ops lists what a call runs, in the order that the model's author made them, without the insides of loops and branches.
func (s *Signature) Ops() []*graph.Op { return byAge(slices.Clone(s.needed)) }

func byAge(ops []*graph.Op) []*graph.Op {
	slices.SortFunc(ops, func(a, b *graph.Op) int { return cmp.Compare(a.ID(), b.ID()) })
	return ops
}

// Nodes gives those of ports.
func Nodes(ports []Port) []*graph.Node {
	nodes := make([]*graph.Node, len(ports))
	for i, port := range ports {
		nodes[i] = port.Node
	}
	return nodes
}

func keysOf(ports []Port) []string {
	keys := make([]string, len(ports))
	for i, port := range ports {
		keys[i] = port.Key
	}
	return keys
}

// ErrNoSignature is the error of using the nil that [Model.Signature] gives for a wrong name.
var ErrNoSignature = errors.New("the model has no signature of that name")

var errDescribed = errors.New("a model from Describe can only be looked at; use Load")

// Input gives the node of the input with this key.
func (s *Signature) Input(key string) (*graph.Node, error) {
	if s == nil {
		return nil, ErrNoSignature
	}
	for _, port := range s.Inputs {
		if port.Key == key || port.Key+":0" == key {
			return port.Node, nil
		}
	}
	return nil, &InputError{Unknown: key, Keys: keysOf(s.Inputs)}
}

// InputError reports a call with an input that the signature lacks, or without one that it needs.
type InputError struct {
	Unknown string
	Missing []string
	Keys    []string // all that the signature takes
}

func (e *InputError) Error() string {
	if e.Missing != nil {
		return "no value was given for " + words.Abridge(e.Missing)
	}
	return fmt.Sprintf("there is no input %q; the inputs are: %s", e.Unknown, cmp.Or(words.Abridge(e.Keys), "none"))
}

// Feeds gives inputs by node in place of key, with their tf.Examples made to suit the model.
func (s *Signature) Feeds(inputs map[string]any) (session.Feeds, error) {
	switch {
	case s == nil:
		return nil, ErrNoSignature
	case s.model.session == nil:
		return nil, errDescribed
	}
	feeds := make(session.Feeds, len(inputs))
	for key, value := range inputs {
		node, err := s.Input(key)
		if err != nil {
			return nil, err
		}
		feeds[node] = value
	}
	return feeds, FitExamples(feeds)
}

// checkGiven names every required input that feeds lacks.
func (s *Signature) checkGiven(feeds session.Feeds) error {
	var missing []string
	for _, port := range s.Inputs {
		if _, given := feeds[port.Node]; port.Required && !given {
			missing = append(missing, port.Key+" "+port.Node.Type().String())
		}
	}
	if missing == nil {
		return nil
	}
	return &InputError{Missing: missing, Keys: keysOf(s.Inputs)}
}

// Call computes the outputs. An input is a tensor, or a Go value as for [tensor.From].
func (s *Signature) Call(ctx context.Context, inputs map[string]any) (map[string]*tensor.Tensor, error) {
	feeds, err := s.Feeds(inputs)
	if err != nil {
		return nil, err
	}
	// An input that is no placeholder may have a value of its own, so the run is tried. But an empty queue would never answer.
	missing := s.checkGiven(feeds)
	if missing != nil &&
		slices.ContainsFunc(s.Inputs, func(p Port) bool {
			return strings.HasPrefix(p.Node.Op().Type(), "QueueDequeue")
		}) {
		return nil, missing
	}
	values, err := s.model.session.Run(ctx, Nodes(s.Outputs), feeds)
	misfit, wrong := errors.AsType[*graph.FeedError](err)
	_, isValue := errors.AsType[*tensor.ConversionError](err)
	if isValue && wrong &&
		QuantizationOf(misfit.Node) != nil {
		return nil, fmt.Errorf("%w\na call takes the stored integers; predict takes real values, and quantises them",
			err)
	}
	if wrong || ctx.Err() != nil && err != nil {
		return nil, err
	}
	if err != nil {
		return nil, cmp.Or(missing, err)
	}
	outputs := make(map[string]*tensor.Tensor, len(values))
	for i, port := range s.Outputs {
		outputs[port.Key] = values[i]
	}
	return outputs, nil
}

// Apply adds a copy of the signature's ops that reads the given inputs, which may be nodes,
// and gives its outputs. The copy shares the model's variables and tables.
func (s *Signature) Apply(ctx context.Context, b *graph.Builder, inputs map[string]any) map[string]*graph.Node {
	feeds, err := s.Feeds(inputs)
	b.Check(cmp.Or(err, ctx.Err()))
	b.Check(s.checkGiven(feeds))
	f := &graph.Func{Name: s.Name, Results: Nodes(s.Outputs)}
	var args []*graph.Node
	pass := func(param, arg *graph.Node) {
		f.Params = append(f.Params, param)
		args = append(args, arg)
	}
	for _, port := range s.Inputs {
		if value, given := feeds[port.Node]; given {
			pass(port.Node, conform(b, port, value))
		} else if port.Node.IsPlaceholder() {
			pass(port.Node, port.Node)
		}
	}
	// What is passed as itself is shared with the copy.
	for _, v := range s.model.Variables {
		if _, given := feeds[v.Value]; !given {
			pass(v.Value, v.Value)
		}
	}
	results, _ := b.Inline(f, args)
	outputs := make(map[string]*graph.Node, len(results))
	for i, port := range s.Outputs {
		outputs[port.Key] = results[i]
	}
	return outputs
}

// conform gives value as a node of the port's type.
func conform(b *graph.Builder, port Port, value any) *graph.Node {
	want := port.Node
	if !graph.HasNode(value) {
		value = b.Const(value, want.DType())
	}
	node := b.Node(value, want.DType())
	switch {
	case node.DType() != want.DType():
		b.Failf("the input %s is %v, and was given %v; cast it", port.Key, want.Type(), node.Type())
	case !node.Shape().Compatible(want.Shape()):
		b.Failf("the input %s is %v, and was given %v", port.Key, want.Type(), node.Type())
	case !want.Shape().Common(node.Shape()).Equal(want.Shape()):
		return b.Op("EnsureShape", node, graph.Attrs{"shape": want.Shape()})
	}
	return node
}
