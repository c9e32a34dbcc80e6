package export

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

// signature is a [Signature] whose outputs are cut off from what their inputs were computed from.
type signature struct {
	name, method            string
	inputs, outputs         map[string]*graph.Node
	inputPorts, outputPorts []model.Port // if it was loaded
}

// isolate cuts the graph at the inputs, which become placeholders.
func (d *draft) isolate(name string, given Signature) signature {
	s := signature{name: name}
	if given.loaded != nil {
		s.method, s.inputPorts, s.outputPorts = given.loaded.Method, given.loaded.Inputs, given.loaded.Outputs
	} else {
		d.Check(checkPorts(name, given))
	}
	replace, inputs := map[*graph.Node]*graph.Node{}, inKeyOrder(given.Inputs)
	for i, input := range inputs {
		// A model may offer to take a tensor that it can also compute from its other inputs.
		isOptional := slices.ContainsFunc(s.inputPorts, func(port model.Port) bool {
			return port.Node == input && !port.Required
		})
		if !input.IsPlaceholder() && !isOptional {
			inputs[i] = cmp.Or(replace[input], d.Placeholder(input.DType(), input.Shape()))
			replace[input] = inputs[i]
		}
	}
	s.inputs = withKeysOf(given.Inputs, inputs)
	s.outputs = withKeysOf(given.Outputs, d.Rewrite(inKeyOrder(given.Outputs), replace))
	s.rewrite(d.withoutChecks)
	s.rewrite(d.markCustomGradients)
	s.rewrite(func(roots []*graph.Node) []*graph.Node { return d.settleDefaults(roots, roots[:len(inputs)]) })
	d.Check(checkFed(inKeyOrder(s.outputs), inKeyOrder(s.inputs)))
	d.Check(checkTranslated(inKeyOrder(s.outputs)))
	return s
}

// rewrite puts the inputs and then the outputs through a change. An optional input is an op like any other,
// and must become the copy of it that the outputs use.
func (s *signature) rewrite(change func(roots []*graph.Node) []*graph.Node) {
	nodes := change(slices.Concat(inKeyOrder(s.inputs), inKeyOrder(s.outputs)))
	s.inputs, s.outputs = withKeysOf(s.inputs, nodes), withKeysOf(s.outputs, nodes[len(s.inputs):])
}

// checkTranslated refuses an op of a TFLite file that TensorFlow has nothing for.
func checkTranslated(outputs []*graph.Node) error {
	for op := range graph.WithBodies(graph.Needed(outputs, nil)) {
		if unsupported, is := errors.AsType[*model.UnsupportedError](op.Refusal()); is {
			return unsupported
		}
	}
	return nil
}

// withoutChecks takes out what kept an untrusted model from reading URLs here. Its next loader judges it anew.
func (d *draft) withoutChecks(outputs []*graph.Node) []*graph.Node {
	return d.Transform(
		outputs,
		graph.Rewriting{Derived: true, Rule: func(_ *graph.Builder, _, op *graph.Op) []*graph.Node {
			if paths := model.Unchecked(op.Node()); paths != op.Node() {
				return []*graph.Node{paths}
			}
			return nil
		}},
	)
}

func checkPorts(name string, s Signature) error {
	if name == "" || strings.HasPrefix(name, reservedPrefix) {
		return fmt.Errorf("a signature cannot be named %q", name)
	}
	if len(s.Outputs) == 0 {
		return errors.New("a model needs at least one output")
	}
	for _, nodes := range []map[string]*graph.Node{s.Inputs, s.Outputs} {
		for key, n := range nodes {
			if key == "" {
				return errors.New("the name of an input or output cannot be empty")
			}
			if n.DType().IsOpaque() {
				return fmt.Errorf("%s has no value that a model could take or give", key)
			}
		}
	}
	listed := map[*graph.Node]bool{}
	for _, input := range s.Inputs {
		if listed[input] {
			return fmt.Errorf("%v is listed as two inputs", input)
		}
		listed[input] = true
	}
	return nil
}

// checkFed fails if outputs need a placeholder that is not among inputs.
func checkFed(outputs, inputs []*graph.Node) error {
	var missing []string
	for _, op := range graph.Needed(outputs, func(n *graph.Node) bool { return slices.Contains(inputs, n) }) {
		if n := op.Node(); n.IsPlaceholder() && len(op.Inputs()) == 0 {
			missing = append(missing, n.String())
		}
	}
	if missing != nil {
		return fmt.Errorf("the outputs need %s, which the inputs do not list", strings.Join(missing, " and "))
	}
	return nil
}

// ending gives an op of its own to an output, which can then be named for its key.
func (d *draft) ending(n *graph.Node) *graph.Node {
	if n.Index() < 0 {
		return d.Group(n)
	}
	return d.Op("Identity", n)
}

// withOwnWrites copies the ops that write variables. Each will wait for the writes before it in its
// own signature, so one that two signatures shared would make either run the other's.
func (d *draft) withOwnWrites(outputs []*graph.Node) []*graph.Node {
	writes := map[*graph.Op]bool{}
	for _, op := range graph.Needed(outputs, nil) {
		writes[op] = op.WritesVariables()
	}
	return d.Transform(
		outputs,
		graph.Rewriting{Derived: true, Rule: func(b *graph.Builder, old, op *graph.Op) []*graph.Node {
			if !writes[old] {
				return nil
			}
			spec := op.Spec()
			spec.Controls = nil // b has them
			copied := b.Add(spec)
			return append(copied.Outputs(), copied.Done())
		}},
	)
}

// keepGroupsApart puts a barrier after each grouped convolution. Python and TensorFlow Serving would
// fuse it with the next op, into a kernel that has no groups.
func (d *draft) keepGroupsApart(outputs []*graph.Node) []*graph.Node {
	const mark = "_grappler_do_not_remove"
	return d.Transform(
		outputs,
		graph.Rewriting{Derived: true, Rule: func(b *graph.Builder, _, op *graph.Op) []*graph.Node {
			if op.Type() != "Conv2D" && op.Type() != "Conv3D" {
				return nil
			}
			input, filter := op.Inputs()[0].Shape(), op.Inputs()[1].Shape()
			if len(input) < 4 || len(filter) < 4 {
				return nil
			}
			channels := input[len(input)-1]
			if format, _ := op.Attr("data_format").(string); strings.HasPrefix(format, "NC") {
				channels = input[1]
			}
			if channels <= filter[len(filter)-2] {
				return nil
			}
			return b.Add(graph.OpSpec{Type: "Identity", Inputs: op.Outputs(), Attrs: graph.Attrs{mark: true}}).Outputs()
		}},
	)
}

// markCustomGradients makes Python refuse to differentiate through a gradient that only tfrepl can read from a flat
// graph, where it would silently use another. TensorFlow's own silu has one merely to save memory, and is left alone.
func (d *draft) markCustomGradients(roots []*graph.Node) []*graph.Node {
	mark := func(b *graph.Builder, _, op *graph.Op) []*graph.Node {
		if op.Type() != "IdentityN" || op.FuncAttr(model.GradientAttr) == nil || isSilu(op.Inputs()[0]) {
			return nil
		}
		spec := op.Spec()
		spec.Controls = nil // b has them
		spec.Attrs["_gradient_op_type"] = "ACustomGradientThatOnlyTfreplReads"
		return b.Add(spec).Outputs()
	}
	return d.Transform(roots, graph.Rewriting{Derived: true, Rule: mark})
}

// isSilu reports whether n is x * sigmoid(x), or x * sigmoid(beta * x).
func isSilu(n *graph.Node) bool {
	product := n.Source().Op()
	if product.Type() != "Mul" || product.Inputs()[1].Op().Type() != "Sigmoid" {
		return false
	}
	x, scaled := product.Inputs()[0], product.Inputs()[1].Op().Inputs()[0]
	return scaled == x || scaled.Op().Type() == "Mul" && slices.Contains(scaled.Op().Inputs(), x)
}
