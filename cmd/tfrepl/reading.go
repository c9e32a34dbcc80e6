package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/display/scoreview"
	"github.com/tfrepl/tfrepl/repl"
	"github.com/tfrepl/tfrepl/session/dataset"
)

// readingOptions show a data set's progress and notices on standard error. Call done when the reading is over.
func readingOptions() (options dataset.Options, done func()) {
	console := repl.NewConsole(os.Stderr, os.Stderr)
	options.Notice = console.Notice
	if !console.Format().Terminal {
		return options, func() {}
	}
	bar := scoreview.NewBar("rows", func(state render.Progress) {
		shown, err := render.Show(context.Background(), state, render.Format(console.Format()))
		if err == nil {
			console.Show(cell.Display{Text: shown.Text, ID: "rows", Final: state.Over})
		}
	})
	options.Progress = bar.Advance
	return options, func() {
		bar.End()
		_ = console.Flush() // a bar that was not drawn is no failure
	}
}

// twoPaths checks the arguments of a command that also reads a data set.
func twoPaths(command *cobra.Command, args []string) error {
	if len(args) > 2 {
		return fmt.Errorf("%s takes 2 paths, not %d; put a pattern in quotes, as in 'test-*.csv', "+
			"or the shell expands it", command.Name(), len(args))
	}
	return cobra.ExactArgs(2)(command, args)
}

// withWorkingDirectory says where a missing file was looked for.
func withWorkingDirectory(err error) error {
	folder, folderErr := os.Getwd()
	if folderErr != nil || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("%w\nthe working directory is %s", err, folder)
}
