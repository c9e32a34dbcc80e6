package main

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/repl"
)

func newShowCommand() *cobra.Command {
	var options modelfile.Options
	var asJSON bool
	command := &cobra.Command{
		Use:   "show MODEL",
		Short: "List a model's signatures, variables and ops",
		Long: `List a model's signatures, variables and ops.

MODEL is a SavedModel, a binary or text GraphDef, or a .meta file.
Only its files are read: nothing in it runs, and TensorFlow is not needed.

Exit status: 1 if the variables are missing, cut off or of another model; the rest is still shown.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			// Nearly all that decoding allocates stays in use until the command ends.
			debug.SetGCPercent(800)
			file, err := modelfile.Open(args[0], options, nil)
			if err != nil {
				return err
			}
			if asJSON {
				encoder := json.NewEncoder(os.Stdout)
				encoder.SetIndent("", "  ")
				err = encoder.Encode(file)
			} else {
				err = printView(command.Context(), file.View(""))
			}
			return cmp.Or(err, file.CheckpointErr)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().StringVar(&options.Checkpoint, "checkpoint", "", "read the variables from this `prefix`")
	addTagsFlag(command, &options.Tags)
	return command
}

func addTagsFlag(command *cobra.Command, tags *[]string) {
	command.Flags().StringSliceVar(tags, "tags", nil, "choose the graph with these comma-separated `tags`")
}

func printView(ctx context.Context, view render.View) error {
	console := repl.NewConsole(os.Stdout, os.Stderr)
	display, err := render.Show(ctx, view, render.Format(console.Format()))
	if err != nil {
		return err
	}
	console.Show(cell.Display{Text: display.Text})
	return console.Flush()
}
