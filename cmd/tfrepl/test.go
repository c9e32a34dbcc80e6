package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/repl/testrun"
)

// testFlags are those that reach the process of each file.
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

Each file runs in a process of its own, in its own folder. Each def test_*() is one case,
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
			self, err := os.Executable()
			if err != nil {
				return err
			}
			options.Command = slices.Concat([]string{self, testFileName}, flags.arguments(),
				[]string{"--run=" + flags.match, "--update=" + strconv.FormatBool(flags.update), "--"})
			return testrun.Main(command.Context(), files, options, reports)
		},
	}
	flags.addTo(command)
	command.Flags().StringVar(&reports.JUnit, "junit", "", "write a JUnit XML report to this `file`")
	command.Flags().BoolVarP(&reports.Verbose, "verbose", "v", false, "list every case, with its output")
	command.Flags().DurationVar(&options.Timeout, "timeout", 10*time.Minute, "fail a file that runs longer than this; 0 for no limit")
	command.Flags().IntVarP(&options.Parallel, "parallel", "p", runtime.GOMAXPROCS(0), "run at most `n` files at once")
	return command
}

const testFileName = "test-file"

// newTestFileCommand is the process that test starts for each file.
func newTestFileCommand() *cobra.Command {
	var flags testFlags
	command := &cobra.Command{
		Use:    testFileName,
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			match, err := regexp.Compile(flags.match)
			if err != nil {
				return err
			}
			options := flags.options()
			options.UpdateGolden = flags.update
			engine := graphdsl.New(options)
			defer engine.Close()
			return testrun.RunChild(command.Context(), engine, args[0], match)
		},
	}
	flags.addTo(command)
	return command
}
