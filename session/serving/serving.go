// Package serving answers requests as the REST API of TensorFlow Serving does with its default flags.
// What a server would refuse is an error.
// Bodies and replies are JSON values as arrayfile holds them; a body may also hold tensors.
package serving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

type object = arrayfile.Object

func member(o object, name string) (value any, found bool) {
	if i := slices.IndexFunc(o, func(f arrayfile.Field) bool { return f.Name == name }); i >= 0 {
		return o[i].Value, true
	}
	return nil, false
}

func single(name string, value any) object { return object{{Name: name, Value: value}} }

// Answer gives the reply to a predict, classify or regress body, or the reason why a server would refuse it.
// A server has the method from the address; here it follows from the body and the signature.
func Answer(ctx context.Context, m *model.Model, body any) (object, error) {
	request, ok := body.(object)
	if !ok {
		return nil, fmt.Errorf("the body must be an object, not %s", describe(body))
	}
	if err := checkLoadable(ctx, m); err != nil {
		return nil, fmt.Errorf("a server would not load the model: %w", err)
	}
	s, err := signatureFor(m, request)
	if err != nil {
		return nil, err
	}
	instances, byRow := member(request, "instances")
	inputs, byColumn := member(request, "inputs")
	_, hasExamples := member(request, "examples")
	switch {
	case byRow && byColumn:
		return nil, errors.New(`a body has "instances" or "inputs", not both`)
	case byRow:
		return predictRows(ctx, s, instances)
	case byColumn:
		return predictColumns(ctx, s, inputs)
	case hasExamples:
		return classifyOrRegress(ctx, s, request)
	}
	return nil, errors.New(`the body has no "instances", "inputs" or "examples"`)
}

func signatureFor(m *model.Model, request object) (*model.Signature, error) {
	given, found := member(request, "signature_name")
	name, ok := given.(string)
	if found && !ok {
		return nil, fmt.Errorf(`"signature_name" must be a string, not %s`, describe(given))
	}
	s, err := servedSignature(m, name)
	if err != nil {
		return nil, err
	}
	for _, port := range slices.Concat(s.Inputs, s.Outputs) {
		if port.Whole != nil {
			return nil, fmt.Errorf("%s is a sparse or ragged tensor, which the REST API cannot carry", port.Whole.Key)
		}
	}
	return s, nil
}

// servedSignature gives the signature that a server would call for a name, which may be empty.
func servedSignature(m *model.Model, name string) (*model.Signature, error) {
	name = cmp.Or(name, "serving_default")
	s := m.Signature(name)
	if s == nil || s.IsFunction {
		var names []string
		for _, other := range m.Signatures {
			if !other.IsFunction {
				names = append(names, other.Name)
			}
		}
		return nil, fmt.Errorf("the model has no signature %q; it has %s", name, listed(names))
	}
	for _, output := range s.Outputs {
		if slices.Contains(model.Nodes(s.Inputs), output.Node) {
			return nil, fmt.Errorf(
				"the output %s is an input's own tensor, and a server cannot both feed and fetch one",
				output.Key,
			)
		}
	}
	return s, nil
}

func listed(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }

func keys(ports []model.Port) []string {
	keys := make([]string, len(ports))
	for i, port := range ports {
		keys[i] = port.Key
	}
	return keys
}

// call lets the ops judge a shape, since a server does not hold inputs to the stated ones:
// its own guide sends three numbers to a float32[?, 1].
func call(
	ctx context.Context,
	s *model.Signature,
	inputs map[string]*tensor.Tensor,
) (map[string]*tensor.Tensor, error) {
	given, shapeless := make(map[string]any, len(inputs)), map[*graph.Node]any{}
	var misfits []string
	err := s.Model().Session().Build(graph.Scope{}, func(b *graph.Builder) {
		for _, port := range s.Inputs {
			t := inputs[port.Key]
			given[port.Key] = t
			if !t.Shape().Compatible(port.Node.Shape()) {
				shapeless[port.Node] = b.Placeholder(t.DType(), nil)
				misfits = append(misfits,
					fmt.Sprintf("%s is %v, and was given %s", port.Key, port.Node.Type(), t.Type()))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	if misfits == nil {
		return s.Call(ctx, given)
	}
	var outputs map[string]*tensor.Tensor
	loosened, err := s.Model().Replace(ctx, shapeless)
	if err == nil {
		outputs, err = loosened.Signature(s.Name).Call(ctx, given)
	}
	if err != nil {
		return nil, fmt.Errorf("the input %s: %w", strings.Join(misfits, "; "), err)
	}
	return outputs, nil
}
