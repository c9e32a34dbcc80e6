package inspect

import (
	"cmp"
	"errors"
	"math"
	"sync"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/display/scoreview"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/data"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/session/score"
	"github.com/tfrepl/tfrepl/tensor"
)

const scoredModel = "x = placeholder float[?]\nexport(\"model\", {\"x\": x}, {\"score\": sigmoid(x)})\n"

var scoreBuiltins = lib.Group("models", []lib.Builtin{
	{
		Name: "predict", Params: "m, data, batch=None", Fn: predict, Effect: lib.RunsGraph,
		Doc: "The dict of a model's outputs for all the rows of a data set, which is read a batch at a time.\n" +
			"data is a dict of arrays, one array, a path or pattern of .npz, .npy, CSV, JSON Lines or TFRecord files, " +
			"or a folder of images.",
		Example: scoredModel + `predict("model", {"x": [-2, 0, 2]})`,
	},
	{
		Name:   "evaluate",
		Params: "m, data, label=None, by=None, output=None, threshold=None, batch=None",
		Fn:     evaluate,
		Effect: lib.RunsGraph,
		Doc: "Scores a model on a data set, as predict takes it, against the column label, which by default is \"label\".\n" +
			"The report has .rows and .worst(n); .accuracy, .precision, .recall, .confusion and .auc for a classifier; " +
			".mae and .rmse for a regression; and .slices, a report for each value of the column by.",
		Example: scoredModel + `evaluate("model", {"x": [-2, -1, 1, 2], "y": [0, 1, 0, 1]}, "y")`,
	},
})

// modelAndSet reads the first two arguments, and batch.
func modelAndSet(c lib.Call) (signature *model.Signature, set *dataset.Set, batch int, err error) {
	batch, err = batchArg(c)
	if err != nil {
		return nil, nil, 0, err
	}
	set, err = data.SetOf(c, c.Args[1])
	if err != nil {
		return nil, nil, 0, err
	}
	given := c.Args[0]
	if _, isPath := given.(string); isPath {
		given, err = c.Invoke(c.State().Builtin("load_model"), given)
		if err != nil {
			return nil, nil, 0, err
		}
	}
	v := asSignature(given)
	if v == nil {
		return nil, nil, 0, c.ArgError(0, "a model, a signature or the path of a model")
	}
	return v.Signature, set, batch, nil
}

// batchArg reads the last argument, and gives 0 for None.
func batchArg(c lib.Call) (batch int, err error) {
	last := len(c.Args) - 1
	if err := c.Unpack(append(make([]any, last), &batch)...); err != nil {
		return 0, err
	}
	if c.Args[last] != nil && batch < 1 {
		return 0, c.ArgError(last, "1 or more")
	}
	return batch, nil
}

func predict(c lib.Call) (lib.Value, error) {
	signature, set, batch, err := modelAndSet(c)
	if err != nil {
		return nil, err
	}
	options, done := data.Reading(c)
	options.Batch = batch
	values, notes, err := score.Predict(c.Ctx, signature, set, options)
	done()
	if err != nil {
		return nil, data.ExplainColumns(err)
	}
	for _, note := range notes {
		c.Out.Notice(note)
	}
	outputs := new(interp.Dict)
	for _, port := range signature.Outputs {
		if t := values[port.Key]; t != nil {
			outputs.Put(port.Key, t)
		}
	}
	return outputs, nil
}

func evaluate(c lib.Call) (lib.Value, error) {
	var options score.Options
	var threshold float64
	if err := c.Unpack(nil, nil, &options.Label, &options.By, &options.Output, &threshold); err != nil {
		return nil, err
	}
	options.Label = cmp.Or(options.Label, dataset.LabelColumn)
	if c.Arg("threshold") != nil {
		options.Threshold = &threshold
	}
	signature, set, batch, err := modelAndSet(c)
	if err != nil {
		return nil, err
	}
	reading, done := data.Reading(c)
	reading.Batch = batch
	options.Reading = reading
	found, err := score.Evaluate(c.Ctx, signature, set, options)
	done()
	if wrong, ok := errors.AsType[*score.OutputError](err); ok {
		return nil, interp.AsError(err).Hint("give it as in output=%q", wrong.Keys[0])
	}
	if err != nil {
		return nil, data.ExplainColumns(err)
	}
	return newScoreValue(found), nil
}

// scoreValue is what evaluate gives.
type scoreValue struct{ report }

// Scalar keeps `assert evaluate(...)` from passing whatever the score.
func (*scoreValue) Scalar() (lib.Value, error) {
	return nil, interp.Errorf("a report is neither true nor false").Hint("compare a metric, as in r.accuracy > 0.9")
}

// Evidence is shown when an assertion about one of its fields fails.
func (v *scoreValue) Evidence() string { return v.String() }

// newScoreValue has None for a metric that does not apply, so that no comparison with it can pass.
func newScoreValue(r *score.Report) *scoreValue {
	metric := func(value float64) lib.Value {
		if math.IsNaN(value) {
			return nil
		}
		return value
	}
	ofClassifier := func(compute func() (*tensor.Tensor, error)) lib.Value {
		if r.Classes() == 0 {
			return nil
		}
		return interp.Property(func(*interp.Call) (lib.Value, error) { return compute() })
	}
	perClass := func(of func(score.ClassCounts) float64) lib.Value {
		return ofClassifier(func() (*tensor.Tensor, error) { return tensor.Vector(r.PerClass(of)...), nil })
	}
	slices := sync.OnceValues(func() (lib.Value, error) { return slicesOf(r) })
	fields := interp.Fields{
		{Name: "rows", Value: r.Rows},
		{Name: "accuracy", Value: metric(r.Accuracy)},
		{Name: "precision", Value: perClass(score.ClassCounts.Precision)},
		{Name: "recall", Value: perClass(score.ClassCounts.Recall)},
		{Name: "confusion", Value: ofClassifier(r.Confusion)},
		{Name: "auc", Value: metric(r.AUC)},
		{Name: "mae", Value: metric(r.MAE)},
		{Name: "rmse", Value: metric(r.RMSE)},
		{Name: "slices", Value: interp.Property(func(*interp.Call) (lib.Value, error) { return slices() })},
		{Name: "worst", Value: worstMethod(r)},
	}
	return &scoreValue{report{fields, "report", scoreview.Headline(r), func() render.View { return scoreview.Of(r) }}}
}

func slicesOf(r *score.Report) (lib.Value, error) {
	byValue := new(interp.Dict)
	for _, slice := range r.Slices {
		if err := byValue.Set(slice.Value, newScoreValue(slice.Report)); err != nil {
			return nil, err
		}
	}
	return byValue, nil
}

func worstMethod(r *score.Report) *interp.Builtin {
	return lib.Builtin{
		Name: "worst", Params: "n=10", Effect: lib.Pure,
		Doc: "The numbers of the n rows with the greatest loss, worst first.",
		Fn: func(c lib.Call) (lib.Value, error) {
			var count int
			if err := c.Unpack(&count); err != nil {
				return nil, err
			}
			if count < 0 {
				return nil, c.ArgError(0, "0 or more")
			}
			return interp.ListOf(r.Worst(count)), nil
		},
	}.Function()
}
