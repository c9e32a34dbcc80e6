package main

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/modelview"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/repl"
	"github.com/tfrepl/tfrepl/session/model"
)

func newShowCommand() *cobra.Command {
	var options model.Options
	var asJSON, all bool
	command := &cobra.Command{
		Use:   "show MODEL",
		Short: "List a model's signatures and layers, or a checkpoint's tensors",
		Long: `List a model's signatures, a call to paste, and its layers, variables and ops.

MODEL is anything that load_model opens, or a checkpoint. A large one is cut to fit a screen, unless --all is given.
Nothing in it runs, and TensorFlow is not needed.

Exit status: 1 if the variables are missing, cut off or of another model; the rest is still shown.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			// Nearly all that decoding allocates stays in use until the command ends.
			debug.SetGCPercent(800)
			summary, problem := modelview.Open(command.Context(), args[0], options)
			switch {
			case summary == nil:
				return problem
			case asJSON:
				return cmp.Or(printJSON(summary), problem)
			}
			return cmp.Or(printView(command.Context(), summary.Doc(all)), problem)
		},
	}
	command.Flags().BoolVar(&all, "all", false, "list every signature, layer and variable")
	command.Flags().BoolVar(&asJSON, "json", false, "print all of it as JSON")
	command.Flags().StringVar(&options.Checkpoint, "checkpoint", "", "read the variables from this `prefix`")
	command.Flags().BoolVar(&options.Trust, "trust", false, "let a Keras file run its own code while it is converted")
	addTagsFlag(command, &options.Tags)
	return command
}

func addTagsFlag(command *cobra.Command, tags *[]string) {
	command.Flags().StringSliceVar(tags, "tags", nil, "choose the graph with these comma-separated `tags`")
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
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
