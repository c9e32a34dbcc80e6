package main

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/scoreview"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/session/score"
)

type evalFlags struct {
	load           model.Options
	score          score.Options
	signature      string
	threshold      float64
	batch          uint32
	minima, maxima []string
	asJSON         bool
}

func newEvalCommand() *cobra.Command {
	var f evalFlags
	command := &cobra.Command{
		Use:   "eval MODEL DATA",
		Short: "Score a model on a data set, and hold it to bounds",
		Long: `Score a model against the labels of a data set.

DATA is a path or quoted pattern of .npz, CSV, JSON Lines or TFRecord files, or a folder of images with a
folder for each class. The metrics are accuracy, auc, precision, recall, mae, rmse and rows. A bound holds
for the whole set and for each slice; one on precision or recall for each class, or for one as in recall[1].

Exit status: 0 if every bound holds; 1 if one is missed or cannot be checked, or the data cannot be scored;
2 for a mistake in the arguments.`,
		Example: `  tfrepl eval model/ test.csv --label bought --by country --min auc=0.9
  tfrepl eval model/ 'test-*.tfrecord' --label price --max mae=2
  tfrepl eval model/ photos/ --min accuracy=0.8 --json`,
		Args: twoPaths,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.StringVar(&f.score.Label, "label", dataset.LabelColumn, "the `column` of right answers")
	flags.StringVar(&f.score.By, "by", "", "also score the rows of each value of this `column`")
	flags.StringVar(&f.score.Output, "output", "", "score the output of this `key`, if there are several")
	flags.StringVar(&f.signature, "signature", "", "call the signature of this `name`")
	flags.Float64Var(&f.threshold, "threshold", 0.5, "a single score above this `value` is class 1")
	flags.Uint32Var(&f.batch, "batch", 0, "feed so many `rows` at a time (default: chosen for the model)")
	flags.StringArrayVar(&f.minima, "min", nil, "fail if a metric is below a bound, given as `METRIC=VALUE`")
	flags.StringArrayVar(&f.maxima, "max", nil, "fail if a metric is above a bound, given as `METRIC=VALUE`")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	flags.BoolVar(&f.load.Trust, "trust", false, "let the model write files, open connections and load code")
	addTagsFlag(command, &f.load.Tags)
	return command
}

func (f *evalFlags) run(command *cobra.Command, args []string) error {
	ctx := command.Context()
	bounds, err := f.bounds()
	if err != nil {
		return usageError{err}
	}
	if command.Flags().Changed("threshold") {
		f.score.Threshold = &f.threshold
	}
	report, err := f.evaluate(ctx, args[0], args[1])
	if err != nil {
		return err
	}
	misses := report.Check(bounds)
	switch {
	case f.asJSON:
		err = printJSON(scoreview.JSON(report, misses))
	case len(bounds) == 0:
		err = printView(ctx, scoreview.Of(report))
	default:
		err = printView(ctx, scoreview.OfGate(report, len(bounds), misses))
	}
	if err != nil || len(misses) == 0 {
		return err
	}
	return &cell.Exit{Status: 1}
}

func (f *evalFlags) bounds() (bounds []score.Bound, err error) {
	for i, text := range slices.Concat(f.minima, f.maxima) {
		bound, err := score.ParseBound(text, i >= len(f.minima))
		if err != nil {
			return nil, err
		}
		bounds = append(bounds, bound)
	}
	return bounds, nil
}

func (f *evalFlags) evaluate(ctx context.Context, modelPath, dataPath string) (*score.Report, error) {
	// TensorFlow takes as long to load as the model takes to read.
	started := sync.OnceValues(func() (*session.Session, error) { return session.New(session.Options{}) })
	go started() //nolint:errcheck // LoadInto gets the error
	set, err := dataset.Open(ctx, dataPath)
	if err != nil {
		return nil, withWorkingDirectory(err)
	}
	m, err := model.LoadInto(ctx, started, modelPath, f.load)
	if err != nil {
		return nil, err
	}
	signature := m.Default
	if f.signature != "" {
		signature = m.Signature(f.signature)
	}
	if signature == nil {
		return nil, fmt.Errorf("the model has no signature %q; tfrepl show lists them", f.signature)
	}
	// What grows from here on is plain numbers, which cost the collector nothing, so garbage need not double them.
	debug.SetGCPercent(40)
	reading, done := readingOptions()
	defer done()
	reading.Batch = int(f.batch)
	f.score.Reading = reading
	report, err := score.Evaluate(ctx, signature, set, f.score)
	if wrong, ok := errors.AsType[*score.OutputError](err); ok && wrong.Name == "" {
		return nil, fmt.Errorf("%w with --output", err)
	}
	return report, err
}
