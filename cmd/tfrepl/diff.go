package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/arrayfile"
	"github.com/tfrepl/tfrepl/internal/compare"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

type diffFlags struct {
	load  model.Options
	diff  model.DiffOptions
	feeds []string
}

func newDiffCommand() *cobra.Command {
	var flags diffFlags
	command := &cobra.Command{
		Use:   "diff A B",
		Short: "Compare two models' signatures, weights and outputs",
		Long: `Compare two models' signatures, weights and outputs, and name the first layer that differs.

Inputs that --feed does not give are generated.

Exit status: 0 if the models are the same; 1 if they differ, or something could not be compared.`,
		Example: "  tfrepl diff old/ new/\n  tfrepl diff old.pb new.pb --feed image=cat.npy --atol 1e-4",
		Args:    cobra.ExactArgs(2),
		RunE:    flags.run,
	}
	command.Flags().StringArrayVar(&flags.feeds, "feed", nil, "give an input, as `KEY=FILE.npy`; repeat it for more")
	command.Flags().Float64Var(&flags.diff.Relative, "rtol", compare.Default.Relative, "relative `tolerance`")
	command.Flags().Float64Var(&flags.diff.Absolute, "atol", compare.Default.Absolute, "absolute `tolerance`")
	command.Flags().BoolVar(&flags.load.Trust, "trust", false, "let the models write files, open connections and load code")
	addTagsFlag(command, &flags.load.Tags)
	return command
}

func (f *diffFlags) run(command *cobra.Command, paths []string) (err error) {
	ctx := command.Context()
	f.diff.Inputs = map[string]any{}
	for _, feed := range f.feeds {
		key, path, ok := strings.Cut(feed, "=")
		if !ok {
			return usageError{fmt.Errorf("--feed takes KEY=FILE.npy, not %q", feed)}
		}
		if f.diff.Inputs[key], err = arrayfile.Load(ctx, path, arrayfile.Options{}); err != nil {
			return err
		}
		if _, isTensor := f.diff.Inputs[key].(*tensor.Tensor); !isTensor {
			return usageError{fmt.Errorf("--feed takes a .npy or .png file, not %q", path)}
		}
	}
	s, err := session.New(session.Options{})
	if err != nil {
		return err
	}
	a, errA := model.Load(ctx, s, paths[0], f.load)
	b, errB := model.Load(ctx, s, paths[1], f.load)
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	difference, err := model.Diff(ctx, a, b, f.diff)
	if err != nil {
		return err
	}
	if err := printView(ctx, difference.View()); err != nil || difference.Same() {
		return err
	}
	return &cell.Exit{Status: 1}
}
