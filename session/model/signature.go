package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// Signature is one way to call a model. A sparse or ragged tensor is a port for each of its parts.
type Signature struct {
	Name    string // empty if it was worked out from the graph
	Method  string
	Inputs  []Port
	Outputs []Port

	model  *Model
	stated *modelfile.Signature
	called atomic.Pointer[[]*session.Node] // what Call fetches
}

// Port is an input or output of a signature.
type Port struct {
	Key      string
	Node     *session.Node
	Required bool         // of an input: the outputs cannot be computed without it
	Name     string       // of the tensor in the file, such as "x:0"
	Shape    tensor.Shape // what the file states, where that fits what TensorFlow infers
	Features []Feature    // what the model parses from the input's tf.Examples
	Decoder  string       // the op that decodes the input as an image or sound
	Whole    *Whole       // nil unless it is a part of a sparse or ragged tensor

	stated *modelfile.Port
}

// Whole is a sparse or ragged tensor of a signature.
type Whole struct {
	Key  string
	Info []byte // the file's serialized TensorInfo, which names the parts by their ports' Names
}

// Feature is one that a model parses from a tf.Example.
type Feature = modelfile.Feature

// The sizes of made-up images and sounds.
const (
	SampleSide = modelfile.SampleSide
	SampleRate = modelfile.SampleRate
)

// IsSize reports whether an integer input looks like the dense shape of a sparse tensor, which must not hold zeros.
func (p Port) IsSize() bool { return p.stated.IsSize() }

// SampleShape is a shape that an input is likely to accept, with a batch of the given size if that is open.
func (s *Signature) SampleShape(input Port, batch int) tensor.Shape {
	return s.model.file.SampleShape(s.stated, input.stated, batch)
}

// Model is the one that s belongs to.
func (s *Signature) Model() *Model { return s.model }

// Ops lists what a call runs, inputs first, without the insides of loops and branches.
func (s *Signature) Ops() []*session.Op {
	return opsFor(Nodes(s.Outputs), Nodes(slices.DeleteFunc(slices.Clone(s.Inputs), func(p Port) bool { return !p.Required })))
}

func (m *Model) newSignature(b *session.Builder, stated *modelfile.Signature) *Signature {
	ports := func(stated []*modelfile.Port) (ports []Port) {
		for _, p := range stated {
			node := m.top.named(b, p.Ref)
			// What TensorFlow infers is shown in place of what the file claims.
			if p.DType = node.DType(); p.Shape == nil || !p.Shape.Compatible(node.Shape()) {
				p.Shape = node.Shape()
			}
			if len(p.Features) > 0 {
				m.features[node] = append(m.features[node], p.Features...)
			}
			var whole *Whole
			if p.Whole != nil {
				info, err := proto.Marshal(p.Whole)
				b.Check(err)
				whole = &Whole{p.WholeKey, info}
			}
			ports = append(ports, Port{p.Key, node, p.Needed, fmt.Sprintf("%s:%d", p.Op, p.Index), p.Shape, p.Features, p.Decoder, whole, p})
		}
		return ports
	}
	return &Signature{Name: stated.Name, Method: stated.Method, Inputs: ports(stated.Inputs), Outputs: ports(stated.Outputs), model: m, stated: stated}
}

// Nodes gives those of ports.
func Nodes(ports []Port) []*session.Node {
	nodes := make([]*session.Node, len(ports))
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

// Input gives the node of the input with this key.
func (s *Signature) Input(key string) (*session.Node, error) {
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
		return "no value was given for " + modelfile.Abridge(e.Missing)
	}
	return fmt.Sprintf("there is no input %q; the inputs are: %s", e.Unknown, cmp.Or(modelfile.Abridge(e.Keys), "none"))
}

// Feeds gives inputs by node in place of key, with their tf.Examples made to suit the model.
func (s *Signature) Feeds(inputs map[string]any) (session.Feeds, error) {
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
	if s.called.Load() == nil {
		if err := s.model.build(ctx, s.prepareCall); err != nil {
			return nil, err
		}
	}
	values, err := s.model.session.Run(ctx, *s.called.Load(), feeds)
	if _, lacking := errors.AsType[*session.MissingFeedsError](err); lacking {
		return nil, cmp.Or(s.checkGiven(feeds), err)
	} else if err != nil {
		return nil, err
	}
	outputs := make(map[string]*tensor.Tensor, len(values))
	for i, port := range s.Outputs {
		outputs[port.Key] = values[i]
	}
	return outputs, nil
}

// prepareCall lets XLA compile what the model marks for it. A call does not look inside,
// so unlike the signature's own nodes it need not have those parts inlined.
func (s *Signature) prepareCall(b *session.Builder) {
	outputs := Nodes(s.Outputs)
	graph, err := s.model.file.Compiled()
	b.Check(err)
	if graph != nil {
		call := s.model.newScope()
		call.graph, call.given = graph, map[modelfile.Ref]*session.Node{}
		find := func(port Port) modelfile.Ref {
			ref, err := graph.Output(port.stated)
			b.Check(err)
			return ref
		}
		for _, port := range s.Inputs {
			call.given[find(port)] = port.Node
		}
		for i, port := range s.Outputs {
			outputs[i] = call.named(b, find(port))
		}
	}
	s.called.Store(&outputs)
}

// Apply adds a copy of the signature's ops that reads the given inputs, which may be nodes,
// and gives its outputs. The copy shares the model's variables and tables.
func (s *Signature) Apply(ctx context.Context, b *session.Builder, inputs map[string]any) map[string]*session.Node {
	feeds, err := s.Feeds(inputs)
	b.Check(err)
	b.Check(s.checkGiven(feeds))
	call := s.model.newScope()
	call.device = cmp.Or(b.Scope().Device, call.device)
	call.given = map[modelfile.Ref]*session.Node{}
	for _, port := range s.Inputs {
		if value, given := feeds[port.Node]; given {
			call.given[port.stated.Ref] = conform(b, port, value)
		}
	}
	outputs := make(map[string]*session.Node, len(s.Outputs))
	b.Check(s.model.build(ctx, func(b *session.Builder) {
		for _, port := range s.Outputs {
			outputs[port.Key] = call.named(b, port.stated.Ref)
		}
	}))
	return outputs
}

// conform gives value as a node of the port's type.
func conform(b *session.Builder, port Port, value any) *session.Node {
	want := port.Node
	if !session.HasNode(value) {
		value = b.Const(value, want.DType())
	}
	node := b.Node(value, want.DType())
	switch {
	case node.DType() != want.DType():
		b.Failf("the input %s is %v, and was given %v; cast it", port.Key, want.Type(), node.Type())
	case !node.Shape().Compatible(want.Shape()):
		b.Failf("the input %s is %v, and was given %v", port.Key, want.Type(), node.Type())
	case !want.Shape().Common(node.Shape()).Equal(want.Shape()):
		return b.Op("EnsureShape", node, session.Attrs{"shape": want.Shape()})
	}
	return node
}

// View shows the signature, with a call to paste that knows the model by the given name.
func (s *Signature) View(model string) render.View {
	body := s.model.file.SignatureView(model, s.stated)
	return render.Doc{Sections: []render.Section{{Title: s.stated.Title(), Body: body}}}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
