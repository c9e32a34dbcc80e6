package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/diffview"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/inspect"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

type diffFlags struct {
	load          model.Options
	diff          inspect.DiffOptions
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
every output is within the tolerance on the inputs tried. Inputs that --feed does not give are generated.

Exit status: 0 if they are the same, or with --agree if they agree; 1 if not, or if either cannot be opened;
2 for a mistake in the arguments.`,
		Example: "  tfrepl diff old/ new/\n  tfrepl diff old.pb new.pb --feed image=cat.npy\n  tfrepl diff old/ new/ --agree --feed test.npz --atol 1e-3",
		Args:    cobra.ExactArgs(2),
		RunE:    f.run,
	}
	flags := command.Flags()
	flags.StringArrayVar(
		&f.feeds,
		"feed",
		nil,
		"give a data set as `FILE.npz`, or one input as KEY=FILE.npy; repeat it for more",
	)
	flags.Uint16Var(&f.batch, "batch", 32, "feed a data set so many `rows` at a time")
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
	if err := f.readFeeds(ctx); err != nil {
		return err
	}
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

func (f *diffFlags) compare(ctx context.Context, pathA, pathB string) (*inspect.Difference, error) {
	if inspect.IsCheckpoint(pathA) || inspect.IsCheckpoint(pathB) {
		return inspect.DiffCheckpoints(ctx, pathA, pathB, f.diff)
	} else if f.agree && len(f.feeds) == 0 {
		return nil, usageError{errors.New("--agree needs --feed: that two models agree on made-up inputs shows little")}
	}
	s, err := session.New(session.Options{})
	if err != nil {
		return nil, err
	}
	a, errA := model.Load(ctx, s, pathA, f.load)
	b, errB := model.Load(ctx, s, pathB, f.load)
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	return inspect.Diff(ctx, a, b, f.diff)
}

func (f *diffFlags) readFeeds(ctx context.Context) error {
	f.diff.Inputs = map[string]any{}
	for _, feed := range f.feeds {
		key, path, hasKey := strings.Cut(feed, "=")
		if arrayfile.Extension(feed) == ".npz" {
			path, hasKey, f.diff.Batch = feed, false, max(int(f.batch), 1)
		} else if !hasKey {
			return usageError{fmt.Errorf("--feed takes FILE.npz or KEY=FILE.npy, not %q", feed)}
		}
		content, err := arrayfile.Load(ctx, path, arrayfile.Options{})
		if err != nil {
			return err
		}
		entries, _ := content.(arrayfile.Object)
		if hasKey {
			entries = arrayfile.Object{{Name: key, Value: content}}
		}
		for _, entry := range entries {
			if _, isTensor := entry.Value.(*tensor.Tensor); !isTensor {
				return usageError{fmt.Errorf("--feed takes a .npy or .png file for %s, not %q", entry.Name, path)}
			} else if f.diff.Inputs[entry.Name] != nil {
				return usageError{fmt.Errorf("--feed gives %s twice", entry.Name)}
			}
			f.diff.Inputs[entry.Name] = entry.Value
		}
	}
	return nil
}

// printDiffJSON gives every list, empty or not, so that a script need not look for null.
func printDiffJSON(d *inspect.Difference) error {
	outputs := map[string]any{}
	for _, o := range d.Outputs {
		fields := map[string]any{
			"agree":     o.Mismatch == "",
			"elements":  o.Elements,
			"max_error": nil,
			"top1":      nil,
			"detail":    o.Mismatch,
		}
		if !math.IsInf(o.MaxError, 0) {
			fields["max_error"] = o.MaxError
		}
		if top1, has := o.Top1(); has {
			fields["top1"] = top1
		}
		outputs[o.Key] = fields
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]any{
		"a": d.A, "b": d.B, "same": d.Same(), "agree": d.Agree(), "outputs": outputs, "first_layer": d.FirstLayer,
		"signatures": orNone(d.Signatures), "changes": orNone(d.Changes), "unproved": orNone(d.Unproved),
		"not_compared": orNone(d.NotCompared), "notes": orNone(d.Notes),
	})
}

func orNone[T any](items []T) []T { return append([]T{}, items...) }
