// Package models has the builtins that open a model, and the values that they give.
package models

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"weak"

	"github.com/tfrepl/tfrepl/graphdsl/display/modelview"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

// Builtins lists them all.
var Builtins = lib.Group("models", []lib.Builtin{
	{
		Name:   "load_model",
		Effect: lib.UsesFiles,
		Params: "path, tags=None, checkpoint=None, trust=False",
		Fn:     loadModel,
		Doc: "Opens a SavedModel, an archive or Serving folder of one, a .keras, .h5 or .tflite file, a GraphDef, or a .meta file with its checkpoint.\n" +
			`Call it as m(key=value); look inside with m.layers, m["layer/Relu"], m.find, m.signatures, m.inputs, m.outputs, m.variables and m.warnings; edit it with m.replace; try a REST body with m.request.` + "\n" +
			"Without trust=True, nothing in it may write a file, open a connection or load code.",
		Example: "x = placeholder float[?]\nexport(\"model\", {\"x\": x}, {\"y\": x * 2})\nm = load_model(\"model\")\nm(x=[1, 2])",
	},
	{
		Name: "example", Effect: lib.Pure, Params: "features, feature_lists=None", Fn: example,
		Doc: "A serialized tf.Example. Fed to a model, its features take the types that the model parses.\n" +
			"With feature_lists, a dict of lists that have a feature for each step, it is a tf.SequenceExample, and keeps its types.",
		Example: `example({"age": [4], "word": ["dog"]})`,
	},
})

func loadModel(c lib.Call) (lib.Value, error) {
	var path string
	options := model.Options{Device: c.Device}
	if err := c.Unpack(&path, &options.Tags, &options.Checkpoint, &options.Trust); err != nil {
		return nil, err
	}
	m, err := model.LoadInto(c.Ctx, c.Session, path, options)
	if err != nil {
		return nil, err
	}
	return newModel(c, m), nil
}

func newModel(c lib.Call, m *model.Model) *Model {
	v := &Model{Model: m, state: c.State(), Signatures: map[*model.Signature]*Signature{}}
	for _, signature := range append(slices.Clip(m.Signatures), m.Default) {
		v.Signatures[signature] = newSignatureValue(v, signature)
	}
	if m.IsLarge() {
		collectWhenDropped(v.state, weak.Make(v))
	}
	return v
}

// collectWhenDropped frees a large model as soon as a cell leaves it without a name,
// since an idle prompt might not collect for minutes.
func collectWhenDropped(st *lib.State, m weak.Pointer[Model]) {
	st.AfterCell = append(st.AfterCell, func() bool {
		for g := range st.Thread.Globals() {
			if g.Value() == lib.Value(m.Value()) {
				return false
			}
		}
		go runtime.GC()
		return true
	})
}

// PutNamed copies the entries of a dict whose keys must be strings.
func PutNamed(c lib.Call, into map[string]any, from *interp.Dict, what string) (err error) {
	for key, v := range from.All() {
		name, isString := key.(string)
		_, twice := into[name]
		if !isString {
			return interp.Errorf("each %s is named by a string, not by %s", what, interp.Describe(key))
		}
		if twice {
			return interp.Errorf("the %s %q is given twice", what, name)
		}
		into[name], err = c.Literal(v)
		if err != nil {
			return err
		}
	}
	return nil
}

// Model is what load_model gives.
type Model struct {
	Model      *model.Model
	state      *lib.State
	Signatures map[*model.Signature]*Signature
}

func (*Model) TypeName() string { return "model" }
func (v *Model) Repr() string   { return "<model " + v.Model.Path() + ">" }
func (v *Model) String() string { return render.Plain(v.View()) }
func (v *Model) Keys() []string { return v.Model.Names() }

func (v *Model) View() render.View { return modelview.Model(v.Model, v.global()) }

// name is what the user calls the model, so that the calls shown with it can be pasted.
func (v *Model) name() string { return cmp.Or(v.global(), "m") }

func (v *Model) global() string {
	for _, g := range v.state.Globals() {
		if g.Value() == lib.Value(v) {
			return g.Name
		}
	}
	return ""
}

func (v *Model) Builtin() *interp.Builtin { return v.Signatures[v.Model.Default].Builtin() }

func (*Model) AttrNames() []string {
	return []string{"find", "inputs", "layers", "outputs", "replace", "request", "signatures", "variables", "warnings"}
}

func (v *Model) Attr(name string) (lib.Value, error) {
	d := new(interp.Dict)
	switch name {
	case "inputs", "outputs", "layers":
		return v.Signatures[v.Model.Default].Attr(name)
	case "signatures":
		for _, signature := range v.Model.Signatures {
			d.Put(signature.Name, v.Signatures[signature])
		}
	case "variables":
		for _, variable := range v.Model.Variables {
			d.Put(variable.Value.Name(), variable.Value)
		}
	case "warnings":
		return interp.Property(v.warnings), nil
	case "replace":
		return v.replaceMethod(), nil
	case "request":
		return v.requestMethod(), nil
	case "find":
		return lib.Builtin{
			Name:   name,
			Effect: lib.Pure,
			Params: "text",
			Fn:     v.find,
			Doc:    "The nodes whose op is text, or if there are none, those whose name holds it, in the order of computation.",
		}.Function(), nil
	default:
		return nil, interp.ErrNoAttr
	}
	return d, nil
}

func (v *Model) warnings(c *interp.Call) (lib.Value, error) {
	warnings, err := v.Model.Warnings(c.Ctx)
	return interp.ListOf(warnings), err
}

func (v *Model) find(c lib.Call) (lib.Value, error) {
	var text string
	if err := c.Unpack(&text); err != nil {
		return nil, err
	}
	nodes, err := v.Model.Find(c.Ctx, text)
	return interp.ListOf(nodes), err
}

func (v *Model) Index(c *interp.Call, key lib.Value) (lib.Value, error) {
	name, ok := key.(string)
	if !ok {
		return nil, interp.Errorf("a model is indexed by the name of a node, not by %s", interp.Describe(key))
	}
	node, err := v.Model.Node(c.Ctx, name)
	switch {
	case err == nil:
		return node, nil
	case !errors.Is(err, model.ErrNoNode):
		return nil, err
	case v.Model.Signature(name) != nil:
		return nil, interp.AsError(err).Hint("the signature is %s.signatures[%q]", c.Text(0), name)
	}
	for _, side := range []string{"inputs", "outputs"} {
		if ports, _ := v.Attr(side); ports != nil {
			if _, has := ports.(*interp.Dict).Get(name); has {
				return nil, interp.AsError(err).Hint("it is %s.%s[%q]", c.Text(0), side, name)
			}
		}
	}
	return nil, interp.AsError(err).Hint("%s.find(%q) searches by op and by part of a name", c.Text(0), name)
}

func (v *Model) Contains(_ *interp.Call, item lib.Value) (bool, error) {
	name, ok := item.(string)
	return ok && v.Model.Has(name), nil
}

// Nodes implements [lib.NodeHolder].
func (v *Model) Nodes() []*graph.Node {
	var nodes []*graph.Node
	for _, variable := range v.Model.Variables {
		nodes = append(nodes, variable.Value)
	}
	for _, signature := range append([]*model.Signature{v.Model.Default}, v.Model.Signatures...) {
		nodes = append(nodes, model.Nodes(signature.Outputs)...)
	}
	return nodes
}
