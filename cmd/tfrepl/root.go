package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/version"
	"github.com/tfrepl/tfrepl/repl"
	"github.com/tfrepl/tfrepl/repl/testrun"
)

type rootFlags struct {
	sessionFlags
	code        []string
	interactive bool
}

func newRootCommand() *cobra.Command {
	var flags rootFlags
	root := &cobra.Command{
		Use:   "tfrepl [flags] [FILE.tfs | -] [ARG...]",
		Short: "A prompt and script runner for TensorFlow graphs",
		Long: `A prompt and script runner for TensorFlow graphs.

With no FILE, tfrepl opens the prompt, or runs standard input if that is no terminal.
The script finds its ARGs in the list args.

Exit status: 0 success, 1 an error or failed check, 2 wrong usage, 130 interrupted.`,
		Example: `  tfrepl                          the prompt; type help for a tour
  tfrepl train.tfs 0.01           run a script with one argument
  tfrepl -e 'run(const 2 + 3)'    run one line
  tfrepl -i train.tfs             run a script, then look around`,
		Version: version.String(),
		Args:    cobra.ArbitraryArgs,
		ValidArgsFunction: cobra.FixedCompletions(
			nil,
			cobra.ShellCompDirectiveDefault,
		), // files as well as commands
		RunE:                       flags.run,
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
	}
	root.Flags().SetInterspersed(false) // flags after FILE are the script's
	root.Flags().StringArrayVarP(&flags.code, "eval", "e", nil,
		"run `code` in place of a file; repeat it for more lines")
	root.Flags().BoolVarP(&flags.interactive, "interactive", "i", false, "stay at the prompt afterwards")
	flags.addTo(root)
	root.AddCommand(newTestCommand(), newTestFileCommand(), newCheckCommand(), newLSPCommand(), newShowCommand(),
		newDiffCommand(), newEvalCommand(), newSetupCommand(), newWorkerCommand())
	return root
}

func (f *rootFlags) run(command *cobra.Command, args []string) error {
	hasScript := f.code != nil || len(args) > 0
	options, path := f.options(), "-"
	if f.code == nil && hasScript {
		path, args = args[0], args[1:]
	}
	options.Args = args
	options.Interactive = f.interactive || !hasScript && repl.IsTerminal(os.Stdin)
	if options.Interactive {
		if err := repl.OfferSetup(command.Context()); err != nil {
			return err
		}
	}
	engine := graphdsl.New(options)
	defer engine.Close()
	capi.OnRescue(engine.Rescue)
	if options.Interactive && !hasScript {
		return repl.RunPrompt(command.Context(), engine, nil)
	}

	engine.Preload()
	source, err := f.read(command, path)
	if err != nil {
		return err
	}
	if options.Interactive {
		return repl.RunPrompt(command.Context(), engine, &source)
	}
	ctx, stop := repl.UntilSignal(command.Context())
	defer stop()
	if testrun.HasCases(source) {
		return runAsTest(ctx, f.sessionFlags, path, args)
	}
	return &cell.Exit{Status: repl.RunScript(ctx, engine, source, repl.NewConsole(os.Stdout, os.Stderr))}
}

func (f *rootFlags) read(command *cobra.Command, path string) (cell.Source, error) {
	if f.code != nil {
		return cell.Source{Name: "<eval>", Code: strings.Join(f.code, "\n"), Script: true}, nil
	}
	source, err := repl.ReadScript(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no file or command is named %q", path)
		if near := command.SuggestionsFor(path); len(near) > 0 {
			err = fmt.Errorf("%w; did you mean 'tfrepl %s'?", err, near[0])
		}
	}
	if err != nil {
		return source, usageError{err}
	}
	return source, nil
}
