package inspect

import (
	"cmp"
	"fmt"

	"github.com/tfrepl/tfrepl/graphdsl/display/diffview"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/models"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inspect"
)

var diffBuiltins = lib.Group("models", []lib.Builtin{
	{
		Name:   "diff",
		Effect: lib.RunsGraph,
		Params: "a, b, feed=None, rtol=1e-5, atol=1e-6, signature=None",
		Fn:     diff,
		Doc: "Compares two models or checkpoints. .same proves them one computation; .agree measures their outputs, on feed or on generated inputs.\n" +
			"It also has .changes, .first_layer, and .outputs[key] with .max_error and .top1.",
		Example: "x = placeholder float[?]\nexport(\"a\", {\"x\": x}, {\"y\": x * 2})\nexport(\"b\", {\"x\": x}, {\"y\": x * 3})\n" +
			`diff(load_model("a"), load_model("b"))`,
	},
})

// diffValue is what diff gives.
type diffValue struct{ report }

// Scalar keeps `assert diff(a, b)` from passing whatever was found.
func (*diffValue) Scalar() (lib.Value, error) {
	return nil, interp.Errorf("a diff is neither true nor false").Hint("use its .same or .agree")
}

// Evidence is shown when an assertion about one of its fields fails.
func (v *diffValue) Evidence() string { return v.String() }

func diff(c lib.Call) (lib.Value, error) {
	var options inspect.DiffOptions
	if err := c.Unpack(nil, nil, nil, &options.Relative, &options.Absolute, &options.Signature); err != nil {
		return nil, err
	}
	d, err := compare(c, options)
	if err != nil {
		return nil, models.ExplainInputs(err)
	}
	changes, outputs := interp.NewList(), new(interp.Dict)
	for _, change := range d.Changes {
		changes.Items = append(changes.Items, &interp.Record{Type: "change", Fields: interp.Fields{
			{Name: "kind", Value: string(change.Kind)}, {Name: "layer", Value: layerValue(change.Layer)},
			{Name: "name", Value: change.Name}, {Name: "detail", Value: change.Detail},
		}})
	}
	for _, output := range d.Outputs {
		fields := interp.Fields{
			{Name: "agree", Value: output.Mismatch == ""},
			{Name: "max_error", Value: output.MaxError},
			{Name: "top1"},
		}
		if top1, has := output.Top1(); has {
			fields[2].Value = top1
		}
		outputs.Put(output.Key, &interp.Record{Type: "output", Fields: fields})
	}
	var firstLayer lib.Value
	if d.FirstLayer != nil {
		firstLayer = d.FirstLayer.Name
	}
	fields := interp.Fields{
		{Name: "same", Value: d.Same()}, {Name: "agree", Value: d.Agree()},
		{Name: "changes", Value: changes}, {Name: "outputs", Value: outputs}, {Name: "first_layer", Value: firstLayer},
	}
	return &diffValue{
		report{fields, "diff", fmt.Sprintf("of %s and %s", d.A, d.B), func() render.View { return diffview.Of(d) }},
	}, nil
}

func compare(c lib.Call, options inspect.DiffOptions) (_ *inspect.Difference, err error) {
	pathA, isPathA := c.Args[0].(string)
	pathB, isPathB := c.Args[1].(string)
	pathA, errA := lib.ExpandHome(pathA)
	pathB, errB := lib.ExpandHome(pathB)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	} else if isPathA && isPathB && (inspect.IsCheckpoint(pathA) || inspect.IsCheckpoint(pathB)) {
		if !c.Omitted(2) {
			return nil, c.ArgError(2, "None for checkpoints")
		}
		return inspect.DiffCheckpoints(c.Ctx, pathA, pathB, options)
	}
	var pair [2]*models.Model
	for i := range pair {
		given := c.Args[i]
		if _, isPath := given.(string); isPath {
			if given, err = c.Invoke(c.State().Builtin("load_model"), given); err != nil {
				return nil, err
			}
		}
		if pair[i], _ = given.(*models.Model); pair[i] == nil {
			return nil, c.ArgError(i, "a model or the path of one")
		}
	}
	if options.Inputs, err = diffInputs(c, pair, options.Signature); err != nil {
		return nil, err
	}
	return inspect.Diff(c.Ctx, pair[0].Model, pair[1].Model, options)
}

// diffInputs reads a feed that is keyed by the inputs' keys, or by either model's nodes for them.
func diffInputs(c lib.Call, pair [2]*models.Model, chosen string) (map[string]any, error) {
	if c.Arg("feed") == nil {
		return nil, nil
	}
	main := asSignature(pair[0])
	if signature := pair[0].Model.Signature(chosen); signature != nil {
		main = pair[0].Signatures[signature]
	}
	given, err := main.ByKey(c.Arg("feed"))
	if err != nil {
		return nil, err
	}
	keys := map[*graph.Node]string{}
	for _, m := range pair {
		for signature := range m.Signatures {
			for _, port := range signature.Inputs {
				if (signature.Name != "" || len(m.Model.Signatures) == 0) &&
					(keys[port.Node] == "" || signature == main.Signature) {
					keys[port.Node] = port.Key
				}
			}
		}
	}
	byKey := new(interp.Dict)
	for key, fed := range given.All() {
		if n, isNode := key.(*graph.Node); isNode && keys[n] != "" {
			key = keys[n]
		}
		if err := byKey.Set(key, fed); err != nil {
			return nil, err
		}
	}
	inputs := map[string]any{}
	return inputs, models.PutNamed(c, inputs, byKey, "input")
}
