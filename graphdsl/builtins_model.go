package graphdsl

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"weak"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
)

func init() {
	declare("models", builtin{
		Name: "load_model", Params: "path, tags=None, checkpoint=None, trust=False", Fn: loadModel,
		Doc: "Opens a SavedModel, a binary or text GraphDef, or a .meta file with its checkpoint.\n" +
			`Call it as m(key=value); look inside with m["layer/Relu"], m.find, m.signatures, m.inputs, m.outputs and m.variables.` + "\n" +
			"Without trust=True, nothing in it may write a file, open a connection or load code.",
		Example: "x = placeholder float[?]\nexport(\"model\", {\"x\": x}, {\"y\": x * 2})\nm = load_model(\"model\")\nm(x=[1, 2])",
	}, builtin{
		Name: "example", Params: "features", Fn: example,
		Doc:     "A serialized tf.Example. Fed to a model, its features take the types that the model parses.",
		Example: `example({"age": [4], "word": ["dog"]})`,
	})
}

func loadModel(c call) (value, error) {
	var path string
	options := model.Options{Device: c.Device}
	if err := c.Unpack(&path, &options.Tags, &options.Checkpoint, &options.Trust); err != nil {
		return nil, err
	}
	s, err := c.session()
	if err != nil {
		return nil, err
	}
	m, err := model.Load(c.Ctx, s, path, options)
	if err != nil {
		return nil, err
	}
	v := &modelValue{model: m, engine: c.engine(), signatures: map[*model.Signature]*signatureValue{}}
	for _, signature := range append(slices.Clip(m.Signatures), m.Default) {
		v.signatures[signature] = newSignatureValue(v, signature)
	}
	if m.IsLarge() {
		v.engine.largeModels = append(v.engine.largeModels, weak.Make(v))
	}
	return v, nil
}

// collectDroppedModels frees a large model as soon as a cell leaves it without a name,
// since an idle prompt might not collect for minutes.
func (e *Engine) collectDroppedModels() {
	count := len(e.largeModels)
	e.largeModels = slices.DeleteFunc(e.largeModels, func(p weak.Pointer[modelValue]) bool {
		for g := range e.thread.Globals() {
			if g.Value == value(p.Value()) {
				return false
			}
		}
		return true
	})
	if len(e.largeModels) < count {
		go runtime.GC()
	}
}

func example(c call) (value, error) {
	var features *interp.Dict
	if err := c.Unpack(&features); err != nil {
		return nil, err
	}
	named := map[string]any{}
	if err := c.putNamed(named, features, "feature"); err != nil {
		return nil, err
	}
	serialized, err := model.Example(named)
	return interp.Bytes(serialized), err
}

// putNamed copies the entries of a dict whose keys must be strings.
func (c call) putNamed(into map[string]any, from *interp.Dict, what string) (err error) {
	for key, v := range from.All() {
		name, isString := key.(string)
		if _, twice := into[name]; !isString {
			return interp.Errorf("each %s is named by a string, not by %s", what, interp.Describe(key))
		} else if twice {
			return interp.Errorf("the %s %q is given twice", what, name)
		}
		if into[name], err = c.literal(v); err != nil {
			return err
		}
	}
	return nil
}

// modelValue is what load_model gives.
type modelValue struct {
	model      *model.Model
	engine     *Engine
	signatures map[*model.Signature]*signatureValue
}

func (*modelValue) TypeName() string { return "model" }
func (v *modelValue) Repr() string   { return "<model " + v.model.Path() + ">" }
func (v *modelValue) String() string { return render.Plain(v.View()) }
func (v *modelValue) Keys() []string { return v.model.Names() }

func (v *modelValue) View() render.View { return v.model.View(v.global()) }

// name is what the user calls the model, so that the calls shown with it can be pasted.
func (v *modelValue) name() string { return cmp.Or(v.global(), "m") }

func (v *modelValue) global() string {
	for _, g := range v.engine.globals() {
		if g.Value == value(v) {
			return g.Name
		}
	}
	return ""
}

func (v *modelValue) Builtin() *interp.Builtin { return v.signatures[v.model.Default].Builtin() }

func (*modelValue) AttrNames() []string {
	return []string{"find", "inputs", "outputs", "signatures", "variables"}
}

func (v *modelValue) Attr(name string) (value, error) {
	d := new(interp.Dict)
	switch name {
	case "inputs", "outputs":
		return v.signatures[v.model.Default].Attr(name)
	case "signatures":
		for _, signature := range v.model.Signatures {
			d.Put(signature.Name, v.signatures[signature])
		}
	case "variables":
		for _, variable := range v.model.Variables {
			d.Put(variable.Value.Name(), variable.Value)
		}
	case "find":
		return builtin{Name: name, Params: "text", Fn: v.find,
			Doc: "The nodes whose op is text, or whose name holds it, in the order of computation."}.function(), nil
	default:
		return nil, interp.ErrNoAttr
	}
	return d, nil
}

func (v *modelValue) find(c call) (value, error) {
	var text string
	if err := c.Unpack(&text); err != nil {
		return nil, err
	}
	nodes, err := v.model.Find(c.Ctx, text)
	return interp.ListOf(nodes), err
}

func (v *modelValue) Index(c *interp.Call, key value) (value, error) {
	name, ok := key.(string)
	if !ok {
		return nil, interp.Errorf("a model is indexed by the name of a node, not by %s", interp.Describe(key))
	}
	node, err := v.model.Node(c.Ctx, name)
	switch {
	case err == nil:
		return node, nil
	case !errors.Is(err, modelfile.ErrNoNode):
		return nil, err
	case v.model.Signature(name) != nil:
		return nil, interp.AsError(err).Hint("the signature is %s.signatures[%q]", c.Text(0), name)
	}
	for _, side := range []string{"inputs", "outputs"} {
		if ports, _ := v.Attr(side); ports != nil {
			if _, has := ports.(*interp.Dict).Get(name); has {
				return nil, interp.AsError(err).Hint("the signature's key is %s.%s[%q]", c.Text(0), side, name)
			}
		}
	}
	return nil, interp.AsError(err).Hint("%s.find(%q) searches by op and by part of a name", c.Text(0), name)
}

func (v *modelValue) Contains(_ *interp.Call, item value) (bool, error) {
	name, ok := item.(string)
	return ok && v.model.Has(name), nil
}

// signatureValue is an entry of a model's signatures.
type signatureValue struct {
	owner     *modelValue
	signature *model.Signature
	function  *interp.Builtin
}

func newSignatureValue(owner *modelValue, signature *model.Signature) *signatureValue {
	v := &signatureValue{owner: owner, signature: signature}
	v.function = builtin{
		Name: "model", Params: "*value, **inputs", Fn: v.call,
		Doc: "Gives a dict of the outputs: tensors, or nodes if an input is a node.\n" + v.summary(),
	}.function()
	return v
}

func (v *signatureValue) summary() string {
	describe := func(ports []model.Port) string {
		texts := make([]string, len(ports))
		for i, port := range ports {
			texts[i] = port.Key + " " + port.Node.Type().String()
		}
		return modelfile.Abridge(texts)
	}
	return fmt.Sprintf("(%s) -> %s", describe(v.signature.Inputs), describe(v.signature.Outputs))
}

func (*signatureValue) TypeName() string           { return "signature" }
func (v *signatureValue) Repr() string             { return "<signature " + v.summary() + ">" }
func (v *signatureValue) String() string           { return render.Plain(v.View()) }
func (v *signatureValue) View() render.View        { return v.signature.View(v.owner.name()) }
func (v *signatureValue) Builtin() *interp.Builtin { return v.function }
func (*signatureValue) AttrNames() []string        { return []string{"inputs", "outputs"} }

func (v *signatureValue) Attr(name string) (value, error) {
	ports := v.signature.Inputs
	if name == "outputs" {
		ports = v.signature.Outputs
	} else if name != "inputs" {
		return nil, interp.ErrNoAttr
	}
	d := new(interp.Dict)
	for _, port := range ports {
		d.Put(port.Key, port.Node)
	}
	return d, nil
}

func (v *signatureValue) call(c call) (value, error) {
	inputs, err := v.arguments(c)
	if err != nil {
		return nil, err
	}
	outputs := new(interp.Dict)
	if slices.ContainsFunc(c.Args, holdsNode) {
		err = c.build(func(b *session.Builder) {
			nodes := v.signature.Apply(c.Ctx, b, inputs)
			for _, port := range v.signature.Outputs {
				outputs.Put(port.Key, nodes[port.Key])
			}
		})
		return outputs, explainInputs(err)
	}
	if _, err := c.session(); err != nil {
		return nil, err
	}
	tensors, err := v.signature.Call(c.Ctx, inputs)
	for _, port := range v.signature.Outputs {
		if t := tensors[port.Key]; t != nil {
			outputs.Put(port.Key, t)
		}
	}
	return outputs, explainInputs(err)
}

func explainInputs(err error) error {
	if wrong, ok := errors.AsType[*model.InputError](err); ok && wrong.Unknown != "" {
		return interp.AsError(err).Suggest(wrong.Unknown, wrong.Keys)
	}
	return err
}

// arguments reads the three forms of a call: m(key=value), m({"key": value}) and m(value).
func (v *signatureValue) arguments(c call) (map[string]any, error) {
	if signatures := v.owner.model.Signatures; v.signature.Name == "" && len(signatures) > 0 {
		names := make([]string, len(signatures))
		for i, signature := range signatures {
			names[i] = signature.Name
		}
		return nil, interp.Errorf("the model has no default signature; it has %s", modelfile.Abridge(names)).
			Hint("call one of them: %s.signatures[%q](...)", v.owner.name(), names[0])
	}
	if len(v.signature.Outputs) == 0 {
		return nil, interp.Errorf("the model has no signature, and no outputs could be worked out").
			Hint("in Python, pass signatures= to tf.saved_model.save")
	}
	inputs := map[string]any{}
	if err := c.putNamed(inputs, c.Args[1].(*interp.Dict), "input"); err != nil {
		return nil, err
	}
	positional := c.Args[0].(interp.Tuple)
	if len(positional) == 0 {
		return inputs, nil
	}
	if len(positional) > 1 {
		return nil, interp.Errorf("a model's inputs have no order, so name them: %s", v.summary())
	}
	named, err := v.named(positional[0])
	if err != nil {
		return nil, err
	}
	return inputs, c.putNamed(inputs, named, "input")
}

// named gives a dict as it is, and any other value under the key of the only input.
func (v *signatureValue) named(given value) (*interp.Dict, error) {
	if d, isDict := given.(*interp.Dict); isDict {
		return d, nil
	}
	ports := v.signature.Inputs
	if len(ports) > 1 {
		ports = slices.DeleteFunc(slices.Clone(ports), func(p model.Port) bool { return !p.Required })
	}
	if len(ports) != 1 {
		return nil, interp.Errorf("the model takes %s, so name each: %s", words.Count(len(v.signature.Inputs), "input"), v.summary())
	}
	d := new(interp.Dict)
	d.Put(ports[0].Key, given)
	return d, nil
}
