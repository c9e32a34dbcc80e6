package main

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/diffview"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/diff"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

type diffFlags struct {
	load          model.Options
	diff          diff.Options
	feeds         []string
	batch         uint16
	agree, asJSON bool
}

func newDiffCommand() *cobra.Command {
	var f diffFlags
	command := &cobra.Command{
		Use:   "diff A B",
		Short: "Compare two models or checkpoints",
		Long: `Compare two models' signatures, ops, weights and outputs, or the tensors of two checkpoints.

They are the same if they are one computation, apart from names, identities and freezing. They agree if
every output is within the tolerance on the inputs tried. Inputs that --feed does not give are made up.
The report leads with the layer that costs the outputs most, and why.

Exit status: 0 if they are the same, or with --agree if they agree; 1 if not, or if either cannot be opened;
2 for a mistake in the arguments.`,
		Example: `  tfrepl diff old/ new/
  tfrepl diff old.pb new.pb --feed image=cat.npy
  tfrepl diff old/ new/ --agree --feed 'test-*.tfrecord' --atol 1e-3
  tfrepl diff model/ model_int8.tflite --feed test.npz`,
		Args: twoPaths,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.StringArrayVar(&f.feeds, "feed", nil, "give a data set as a `PATH` or pattern, or each input as KEY=FILE.npy")
	flags.StringVar(&f.diff.Label, "label", "", "pass over this `column` of the data set, as eval does")
	flags.Uint16Var(&f.batch, "batch", 0,
		"feed a data set so many `rows` at a time (default: a size that suits the models)")
	flags.BoolVar(&f.agree, "agree", false, "judge by the outputs on --feed alone")
	flags.StringVar(&f.diff.Signature, "signature", "", "compare only the signature of this `name`")
	flags.Float64Var(&f.diff.Relative, "rtol", compare.Default.Relative, "relative `tolerance` for outputs")
	flags.Float64Var(&f.diff.Absolute, "atol", compare.Default.Absolute, "absolute `tolerance` for outputs")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	flags.BoolVar(&f.load.Trust, "trust", false, "let the models write files, open connections and load code")
	addTagsFlag(command, &f.load.Tags)
	return command
}

func (f *diffFlags) run(command *cobra.Command, paths []string) error {
	ctx := command.Context()
	d, err := f.compare(ctx, paths[0], paths[1])
	if err != nil {
		return err
	}
	passed, view := d.Same(), diffview.Of(d)
	if f.agree {
		passed, view = d.Agree(), diffview.OfAgreement(d)
	}
	if f.asJSON {
		err = printDiffJSON(d)
	} else {
		err = printView(ctx, view)
	}
	if err != nil || passed {
		return err
	}
	return &cell.Exit{Status: 1}
}

func (f *diffFlags) compare(ctx context.Context, pathA, pathB string) (*diff.Difference, error) {
	if f.agree && len(f.feeds) == 0 && !diff.IsCheckpoint(pathA) {
		return nil, usageError{errors.New("--agree needs --feed: that two models agree on made-up inputs shows little")}
	}
	reading, done := readingOptions()
	defer done()
	options := f.diff
	options.Batch, options.Progress, options.Notice = int(f.batch), reading.Progress, reading.Notice
	if len(f.feeds) > 0 {
		var err error
		options.Data, err = dataset.OpenFeeds(ctx, f.feeds)
		if _, isMiswritten := errors.AsType[dataset.FeedsError](err); isMiswritten {
			return nil, usageError{err}
		}
		if err != nil {
			return nil, withWorkingDirectory(err)
		}
	}
	// Checkpoints need no TensorFlow, so it is started only when a model is loaded.
	started := sync.OnceValues(func() (*session.Session, error) { return session.New(session.Options{}) })
	load := func(path string) (*model.Model, error) { return model.LoadInto(ctx, started, path, f.load) }
	return diff.Compare(ctx, diff.Operand{Path: pathA}, diff.Operand{Path: pathB}, load, options)
}

// printDiffJSON gives every list, empty or not, so that a script need not look for null.
func printDiffJSON(d *diff.Difference) error {
	outputs := map[string]any{}
	for _, o := range d.Outputs {
		top1, _ := o.Top1()
		outputs[o.Key] = map[string]any{
			"agree":     o.Agrees(),
			"elements":  o.Elements,
			"max_error": finiteOrNull(o.MaxError),
			"top1":      finiteOrNull(top1),
			"nan":       o.NaN,
			"rows":      orNone(o.Differing),
			"detail":    o.Mismatch,
		}
	}
	layers := []any{}
	for _, layer := range d.Layers {
		layers = append(layers, map[string]any{
			"name":      layer.Name,
			"snr":       finiteOrNull(layer.SNR()),
			"cosine":    finiteOrNull(layer.Cosine()),
			"max_error": finiteOrNull(layer.MaxError),
			"clipped":   layer.Clipped,
		})
	}
	return printJSON(map[string]any{
		"a":             d.A,
		"b":             d.B,
		"same":          d.Same(),
		"agree":         d.Agree(),
		"outputs":       outputs,
		"layers":        layers,
		"worst_layer":   d.WorstLayer,
		"first_layer":   d.FirstLayer,
		"signatures":    orNone(d.Signatures),
		"changes":       orNone(d.Changes),
		"training_mode": orNone(d.TrainingMode),
		"unproved":      orNone(d.Unproved),
		"not_compared":  orNone(d.NotCompared),
		"notes":         orNone(d.Notes),
	})
}

func finiteOrNull(value float64) any {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return value
}

func orNone[T any](items []T) []T { return append([]T{}, items...) }
