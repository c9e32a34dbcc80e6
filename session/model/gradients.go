package model

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
)

// GradientAttr is where [autodiff.WithGradient] keeps its function, and so where an export has it.
const GradientAttr = "_gradient"

// addWithGradient builds the IdentityN that tf.custom_gradient leaves. Its inputs are the results and then the arguments.
// If the saved gradient cannot be built, the model still runs, and what fails is a run of a gradient through the op.
func (s *scope) addWithGradient(
	b *graph.Builder,
	n *modelfile.Node,
	spec graph.OpSpec,
	saved *modelfile.Gradient,
) built {
	results := spec.Inputs[:min(max(n.Used, 1), len(spec.Inputs))]
	outputs := autodiff.WithGradient(b, results, spec.Inputs, func(dys []*graph.Node) (gradients []*graph.Node) {
		err := b.Try(func() { gradients = s.backward(b, saved, dys, spec.Inputs) })
		if err == nil {
			return gradients
		}
		fails := b.Op("Assert",
			false, []any{fmt.Sprintf("the saved gradient of %s cannot be used: %v", spec.Name, err)})
		for _, input := range spec.Inputs {
			gradients = append(gradients, b.After(fails).Op("ZerosLike", input))
		}
		return gradients
	})
	named := outputs[0].Op().Spec()
	named.Name, named.Controls = spec.Name, spec.Controls
	return whole(s.addOp(b, named))
}

// backward gives a gradient, or nil, for each of inputs.
func (s *scope) backward(b *graph.Builder, saved *modelfile.Gradient, dys, inputs []*graph.Node) []*graph.Node {
	body, err := s.file.Function(saved.Function)
	b.Check(err)
	args := slices.Clone(dys)
	for _, input := range inputs[len(dys):] {
		args = append(args, b.In(graph.Scope{}).Op("ZerosLike", input))
	}
	for _, capture := range saved.Captures {
		args = append(args, s.captured(b, capture))
	}
	results, _ := s.call(b, body, args, func(inner *scope) { inner.inFunc, inner.inGradient = true, true })
	gradients := make([]*graph.Node, len(inputs))
	for i, gives := range saved.Gives {
		if gives && i < len(inputs) && len(results) > 0 {
			gradients[i], results = results[0], results[1:]
		}
	}
	if len(results) > 0 || len(saved.Gives) != len(inputs) {
		b.Failf("%s does not give a gradient for each input", saved.Function)
	}
	return gradients
}

// captured finds a tensor in the scopes around s. None can be brought into a loop or branch that does not take it.
func (s *scope) captured(b *graph.Builder, capture modelfile.Capture) *graph.Node {
	for around := s; around != nil && around.inFunc == s.inFunc; around = around.parent {
		if around.parent == nil && capture.Node != nil {
			around.need(b, capture.Node)
			return around.value(b, modelfile.Ref{Node: capture.Node})
		}
		// A loop's or branch's function is saved under other names too, so a tensor's own name must do.
		ref, err := around.body.Resolve(capture.Tensor)
		isThatFunction := around.body.Def.GetSignature().GetName() == capture.Function
		if err == nil && (s.inFunc || isThatFunction) {
			return around.value(b, ref)
		}
	}
	b.Failf("it uses %q, which is out of its reach", capture.Tensor)
	return nil
}
