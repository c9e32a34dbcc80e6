package main

import (
	"context"
	"os"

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
