package model

import (
	"slices"

	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/autodiff"
)

// gradientAttr is where [autodiff.WithGradient] keeps its function, and so where an export has it.
const gradientAttr = "_gradient"

// addWithGradient builds the IdentityN that tf.custom_gradient leaves. Its inputs are the results and then the arguments.
// If the saved gradient cannot be built, the model still runs, and differentiating through the op is an error.
func (s *scope) addWithGradient(b *session.Builder, n *modelfile.Node, spec session.OpSpec, saved *modelfile.Gradient) (done built) {
	count := min(max(n.Used, 1), len(spec.Inputs))
	err := b.Try(func() {
		outputs := autodiff.WithGradient(b, spec.Inputs[:count], spec.Inputs, func(dys []*session.Node) []*session.Node {
			return s.backward(b, saved, dys, spec.Inputs)
		})
		named := outputs[0].Op().Spec()
		named.Name, named.Controls = spec.Name, spec.Controls
		done = whole(s.addOp(b, named))
	})
	for i := 0; err != nil && i < len(spec.Inputs); i++ {
		done.outputs = append(done.outputs, s.addPart(b, i, session.OpSpec{
			Type: "PreventGradient", Inputs: spec.Inputs[i : i+1], Controls: spec.Controls,
			Attrs: session.Attrs{"message": "its saved gradient cannot be used: " + err.Error()},
		}))
		done.op = done.outputs[0].Op()
	}
	return done
}

// backward gives a gradient, or nil, for each of inputs.
func (s *scope) backward(b *session.Builder, saved *modelfile.Gradient, dys, inputs []*session.Node) []*session.Node {
	body, err := s.file.Function(saved.Function)
	b.Check(err)
	args := slices.Clone(dys)
	for _, input := range inputs[len(dys):] {
		args = append(args, b.In(session.Scope{}).Op("ZerosLike", input))
	}
	for _, capture := range saved.Captures {
		args = append(args, s.captured(b, capture))
	}
	results, _ := s.call(b, body, args, func(inner *scope) { inner.inFunc, inner.inGradient = true, true })
	gradients := make([]*session.Node, len(inputs))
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
func (s *scope) captured(b *session.Builder, capture modelfile.Capture) *session.Node {
	for around := s; around != nil && around.inFunc == s.inFunc; around = around.parent {
		if around.parent == nil && capture.Node != nil {
			around.need(b, capture.Node)
			return around.value(b, modelfile.Ref{Node: capture.Node})
		}
		// A loop's or branch's function is saved under other names too, so a tensor's own name must do.
		if ref, err := around.body.Resolve(capture.Tensor); err == nil && (s.inFunc || around.body.Def.GetSignature().GetName() == capture.Function) {
			return around.value(b, ref)
		}
	}
	b.Failf("it uses %q, which is out of its reach", capture.Tensor)
	return nil
}
