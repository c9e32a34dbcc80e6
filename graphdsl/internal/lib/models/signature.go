package models

import (
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/display/modelview"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

// Signature is an entry of a model's signatures.
type Signature struct {
	owner     *Model
	Signature *model.Signature
	function  *interp.Builtin
}

func newSignatureValue(owner *Model, signature *model.Signature) *Signature {
	v := &Signature{owner: owner, Signature: signature}
	v.function = lib.Builtin{
		Name: "model", Effect: lib.Pure, Params: "*value, **inputs", Fn: v.call,
		Doc: "Gives a dict of the outputs: tensors, or nodes if an input is a node.\n" + v.summary(),
	}.Function()
	return v
}

func (v *Signature) summary() string { return modelview.Brief(v.Signature) }

func (*Signature) TypeName() string           { return "signature" }
func (v *Signature) Repr() string             { return "<signature " + v.summary() + ">" }
func (v *Signature) String() string           { return render.Plain(v.View()) }
func (v *Signature) View() render.View        { return modelview.Signature(v.Signature, v.owner.name()) }
func (v *Signature) Builtin() *interp.Builtin { return v.function }
func (*Signature) AttrNames() []string        { return []string{"inputs", "layers", "outputs"} }

func (v *Signature) Attr(name string) (lib.Value, error) {
	d := new(interp.Dict)
	put := func(ports []model.Port) {
		for _, port := range ports {
			d.Put(port.Key, port.Node)
		}
	}
	switch name {
	case "inputs":
		put(v.Signature.Inputs)
	case "outputs":
		put(v.Signature.Outputs)
	case "layers":
		for _, layer := range v.Signature.Layers() {
			d.Put(layer.Name, layer.Output)
		}
	default:
		return nil, interp.ErrNoAttr
	}
	return d, nil
}

func (v *Signature) call(c lib.Call) (lib.Value, error) {
	inputs, err := v.arguments(c)
	if err != nil {
		return nil, err
	}
	outputs := new(interp.Dict)
	if slices.ContainsFunc(c.Args, lib.HoldsNode) {
		err = c.Build(func(b *graph.Builder) {
			nodes := v.Signature.Apply(c.Ctx, b, inputs)
			for _, port := range v.Signature.Outputs {
				outputs.Put(port.Key, nodes[port.Key])
			}
		})
		return outputs, ExplainInputs(err)
	}
	if _, err := c.Session(); err != nil {
		return nil, err
	} else if err := c.Declare(lib.RunsGraph); err != nil {
		return nil, err
	}
	tensors, err := v.Signature.Call(c.Ctx, inputs)
	for _, port := range v.Signature.Outputs {
		if t := tensors[port.Key]; t != nil {
			outputs.Put(port.Key, t)
		}
	}
	return outputs, ExplainInputs(err)
}

// ExplainInputs suggests a near key for an input that the model lacks.
func ExplainInputs(err error) error {
	if wrong, ok := errors.AsType[*model.InputError](err); ok && wrong.Unknown != "" {
		return interp.AsError(err).Suggest(wrong.Unknown, wrong.Keys)
	}
	return err
}

// arguments reads the three forms of a call: m(key=value), m({"key": value}) and m(value).
func (v *Signature) arguments(c lib.Call) (map[string]any, error) {
	if signatures := v.owner.Model.Signatures; v.Signature.Name == "" && len(signatures) > 0 {
		names := make([]string, len(signatures))
		for i, signature := range signatures {
			names[i] = signature.Name
		}
		return nil, interp.Errorf("the model has no default signature; it has %s", words.Abridge(names)).
			Hint("call one of them: %s.signatures[%q](...)", v.owner.name(), names[0])
	}
	if len(v.Signature.Outputs) == 0 {
		return nil, interp.Errorf("the model has no signature, and no outputs could be worked out").
			Hint("in Python, pass signatures= to tf.saved_model.save")
	}
	inputs := map[string]any{}
	if err := PutNamed(c, inputs, c.Args[1].(*interp.Dict), "input"); err != nil {
		return nil, err
	}
	positional := c.Args[0].(interp.Tuple)
	if len(positional) == 0 {
		return inputs, nil
	}
	if len(positional) > 1 {
		return nil, interp.Errorf("a model's inputs have no order, so name them: %s", v.summary())
	}
	named, err := v.ByKey(positional[0])
	if err != nil {
		return nil, err
	}
	return inputs, PutNamed(c, inputs, named, "input")
}

// ByKey gives a dict as it is, and any other value under the key of the only input.
func (v *Signature) ByKey(given lib.Value) (*interp.Dict, error) {
	if d, isDict := given.(*interp.Dict); isDict {
		return d, nil
	}
	ports := v.Signature.Inputs
	if len(ports) > 1 {
		ports = slices.DeleteFunc(slices.Clone(ports), func(p model.Port) bool { return !p.Required })
	}
	if len(ports) != 1 {
		return nil, interp.Errorf("the model takes %s, so name each: %s",
			words.Count(len(v.Signature.Inputs), "input"), v.summary())
	}
	d := new(interp.Dict)
	d.Put(ports[0].Key, given)
	return d, nil
}

// Nodes implements [lib.NodeHolder].
func (v *Signature) Nodes() []*graph.Node { return model.Nodes(v.Signature.Outputs) }
