package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/repl/testrun"
)

// testFlags are those that reach the processes that run the files.
type testFlags struct {
	sessionFlags
	match  string
	update bool
}

func (f *testFlags) addTo(command *cobra.Command) {
	f.sessionFlags.addTo(command)
	command.Flags().StringVar(&f.match, "run", "", "run only the cases whose name matches this `regexp`")
	command.Flags().BoolVar(&f.update, "update", false, "make assert_golden write its files")
}

func newTestCommand() *cobra.Command {
	var (
		flags   testFlags
		options testrun.Options
		reports testrun.Reports
	)
	command := &cobra.Command{
		Use:   "test [flags] [PATH...]",
		Short: "Run test files",
		Long: `Run the given files, and every *_test.tfs under the given folders (default: this one).

Each file runs by itself, in its own folder. Each def test_*() is one case,
run after the file's top level; a file with none is one case. Finding no test is a failure.`,
		Example: `  tfrepl test
  tfrepl test models --run accuracy --junit report.xml`,
		RunE: func(command *cobra.Command, paths []string) error {
			if options.Parallel < 1 || options.Timeout < 0 {
				return usageError{errors.New("--parallel must be positive, and --timeout must not be negative")}
			}
			if _, err := regexp.Compile(flags.match); err != nil {
				return usageError{fmt.Errorf("--run: %w", err)}
			}
			if len(paths) == 0 {
				paths = []string{"."}
			}
			files, err := testrun.Find(paths)
			if err != nil {
				return usageError{err}
			}
			return flags.run(command.Context(), files, options, reports)
		},
	}
	flags.addTo(command)
	command.Flags().StringVar(&reports.JUnit, "junit", "", "write a JUnit XML report to this `file`")
	command.Flags().BoolVarP(&reports.Verbose, "verbose", "v", false, "list every case, with its output")
	command.Flags().DurationVar(&options.Timeout, "timeout", 10*time.Minute,
		"fail a file that runs longer than this; 0 for no limit")
	command.Flags().IntVarP(&options.Parallel, "parallel", "p", runtime.GOMAXPROCS(0), "run at most `n` files at once")
	return command
}

func (f *testFlags) run(ctx context.Context, files []string, options testrun.Options, reports testrun.Reports) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	options.Command = slices.Concat([]string{self, testFileName, "--run=" + f.match}, f.arguments())
	if f.update {
		ledger, err := os.MkdirTemp("", "tfrepl-golden-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(ledger)
		ledger, err = filepath.Abs(ledger)
		if err != nil {
			return err
		}
		options.Command = append(options.Command, "--update", "--ledger="+ledger)
	}
	return testrun.Main(ctx, files, options, reports)
}

// runAsTest stands in for running a test file as a script, which would define its cases and pass.
func runAsTest(ctx context.Context, flags sessionFlags, path string, args []string) error {
	if len(args) > 0 {
		return usageError{
			fmt.Errorf("a test file takes no arguments; for flags, write 'tfrepl test %s %s'",
				path, strings.Join(args, " ")),
		}
	}
	return (&testFlags{sessionFlags: flags}).run(ctx, []string{path}, testrun.Options{Parallel: 1},
		testrun.Reports{Verbose: true})
}

const testFileName = "test-file"

// newTestFileCommand is the process that test starts to run files.
func newTestFileCommand() *cobra.Command {
	var flags testFlags
	var ledger string
	command := &cobra.Command{
		Use:    testFileName,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			match, err := regexp.Compile(flags.match)
			if err != nil {
				return err
			}
			options := flags.options()
			options.UpdateGolden, options.GoldenLedger = flags.update, ledger
			newEngine := func() testrun.Engine { return graphdsl.New(options) }
			return testrun.RunChild(command.Context(), newEngine, match)
		},
	}
	flags.addTo(command)
	command.Flags().StringVar(&ledger, "ledger", "",
		"where the processes of a run note the golden files that they write")
	return command
}
