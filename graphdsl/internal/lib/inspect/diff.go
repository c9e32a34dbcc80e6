package inspect

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/display/diffview"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/data"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/models"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/diff"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

var diffBuiltins = lib.Group("models", []lib.Builtin{
	{
		Name:   "diff",
		Effect: lib.RunsGraph,
		Params: "a, b, data=None, rtol=1e-5, atol=1e-6, signature=None, batch=None, feed=None",
		Fn:     diffBuiltin,
		Doc: "Compares two models, signatures or checkpoints. .same proves them one computation; " +
			".agree measures their outputs, on a data set or on made-up inputs. feed is another name for data.\n" +
			"It also has .worst_layer, .first_layer, .changes, .outputs[key] with .max_error, .top1, .nan and .rows, " +
			"and .layers[name] with .snr, .cosine, .max_error and .clipped.",
		Example: "x = placeholder float[?]\n" +
			"export(\"a\", {\"x\": x}, {\"y\": x * 2})\n" +
			"export(\"b\", {\"x\": x}, {\"y\": x * 3})\n" +
			`diff("a", "b", [0, 1, 2])`,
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

func diffBuiltin(c lib.Call) (lib.Value, error) {
	reading, done := data.Reading(c)
	defer done()
	options := diff.Options{Progress: reading.Progress, Notice: reading.Notice}
	err := c.Unpack(nil, nil, nil, &options.Relative, &options.Absolute, &options.Signature, &options.Batch, nil)
	if err != nil {
		return nil, err
	}
	if c.Arg("batch") != nil && options.Batch < 1 {
		return nil, interp.Errorf("diff: batch is 1 or more, not %d", options.Batch)
	}
	var operands [2]diff.Operand
	for i := range operands {
		operands[i], err = diffOperand(c, i)
		if err != nil {
			return nil, err
		}
	}
	options.Data, err = diffData(c, operands)
	if err != nil {
		return nil, err
	}
	load := func(path string) (*model.Model, error) {
		loaded, err := c.Invoke(c.State().Builtin("load_model"), path)
		if err != nil {
			return nil, err
		}
		return loaded.(*models.Model).Model, nil
	}
	d, err := diff.Compare(c.Ctx, operands[0], operands[1], load, options)
	if err != nil {
		return nil, models.ExplainInputs(err)
	}
	view := func() render.View { return diffview.Of(d) }
	return &diffValue{report{diffFields(d), "diff", fmt.Sprintf("of %s and %s", d.A, d.B), view}}, nil
}

func diffOperand(c lib.Call, index int) (diff.Operand, error) {
	switch given := c.Args[index].(type) {
	case *models.Model:
		return diff.Operand{Model: given.Model}, nil
	case *models.Signature:
		return diff.Operand{Signature: given.Signature}, nil
	case string:
		path, err := lib.ExpandHome(given)
		return diff.Operand{Path: path}, err
	}
	return diff.Operand{}, c.ArgError(index, "a model, a signature, or the path of a model or checkpoint")
}

// diffData reads the data set, if there is one. A dict may have either model's input nodes for keys.
func diffData(c lib.Call, operands [2]diff.Operand) (*dataset.Set, error) {
	given := c.Arg("data")
	feed := c.Arg("feed")
	switch {
	case given == nil && feed == nil:
		return nil, nil
	case given == nil:
		given = feed
	case feed != nil:
		return nil, interp.Errorf("diff: give data or feed, not both")
	}
	named, isDict := given.(*interp.Dict)
	if !isDict {
		return data.SetOf(c, given)
	}
	byKey := new(interp.Dict)
	for key, column := range named.All() {
		if n, isNode := key.(*graph.Node); isNode {
			name, isInput := inputKey(operands, n)
			if !isInput {
				return nil, interp.Errorf("diff: %s is no input of either model", n.Name())
			}
			key = name
		}
		if err := byKey.Set(key, column); err != nil {
			return nil, err
		}
	}
	return data.SetOf(c, byKey)
}

func inputKey(operands [2]diff.Operand, n *graph.Node) (key string, isInput bool) {
	for _, operand := range operands {
		signatures := []*model.Signature{operand.Signature}
		if operand.Model != nil {
			signatures = append(slices.Clone(operand.Model.Signatures), operand.Model.Default)
		}
		for _, signature := range signatures {
			if signature == nil {
				continue
			}
			if i := slices.Index(model.Nodes(signature.Inputs), n); i >= 0 {
				return signature.Inputs[i].Key, true
			}
		}
	}
	return "", false
}

func diffFields(d *diff.Difference) interp.Fields {
	changes, outputs, layers := interp.NewList(), new(interp.Dict), new(interp.Dict)
	for _, change := range d.Changes {
		changes.Items = append(changes.Items, &interp.Record{Type: "change", Fields: interp.Fields{
			{Name: "kind", Value: string(change.Kind)},
			{Name: "layer", Value: layerValue(change.Layer)},
			{Name: "name", Value: change.Name},
			{Name: "detail", Value: change.Detail},
		}})
	}
	for _, output := range d.Outputs {
		outputs.Put(output.Key, outputRecord(output))
	}
	for _, layer := range d.Layers {
		layers.Put(layer.Name, &interp.Record{Type: "layer", Fields: interp.Fields{
			{Name: "snr", Value: layer.SNR()},
			{Name: "cosine", Value: layer.Cosine()},
			{Name: "max_error", Value: layer.MaxError},
			{Name: "clipped", Value: layer.Clipped},
		}})
	}
	var firstLayer, worstLayer lib.Value
	if d.FirstLayer != nil {
		firstLayer = d.FirstLayer.Name
	}
	if d.WorstLayer != nil {
		worstLayer = d.WorstLayer.Name
	}
	return interp.Fields{
		{Name: "same", Value: d.Same()},
		{Name: "agree", Value: d.Agree()},
		{Name: "changes", Value: changes},
		{Name: "outputs", Value: outputs},
		{Name: "layers", Value: layers},
		{Name: "first_layer", Value: firstLayer},
		{Name: "worst_layer", Value: worstLayer},
	}
}

func outputRecord(output diff.Output) *interp.Record {
	var top1 lib.Value
	if share, hasClasses := output.Top1(); hasClasses {
		top1 = share
	}
	rows := interp.NewList()
	for _, row := range output.Differing {
		rows.Items = append(rows.Items, row)
	}
	return &interp.Record{Type: "output", Fields: interp.Fields{
		{Name: "agree", Value: output.Agrees()},
		{Name: "max_error", Value: output.MaxError},
		{Name: "top1", Value: top1},
		{Name: "nan", Value: output.NaN},
		{Name: "rows", Value: rows},
	}}
}
