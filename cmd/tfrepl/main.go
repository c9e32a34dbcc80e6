// Command tfrepl is a prompt, a script runner and a test runner for TensorFlow graphs.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/repl"
)

const usageStatus = 2

// usageError is a mistake in the command line.
type usageError struct{ error }

func main() {
	capi.TuneHeap()
	memory.RaiseHeapFloor()
	err := capi.CaptureLogs()
	// A write to a closed pipe then fails, and lets the command tidy up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	command := newRootCommand()
	if err == nil {
		command, err = execute(command)
	}
	repl.NewConsole(os.Stdout, os.Stderr).Report(err)
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		os.Exit(usageStatus)
	}
	os.Exit(repl.Status(err))
}

// execute runs the command that the arguments name. Whatever fails before it starts is wrong usage.
func execute(root *cobra.Command) (*cobra.Command, error) {
	started := false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := cmp.Or(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
		started = err == nil
		return err
	}
	for _, command := range root.Commands() {
		command.RunE = interruptible(command.RunE)
	}
	command, err := root.ExecuteC()
	if err != nil && !started {
		err = usageError{err}
	}
	return command, err
}

type runFunc = func(*cobra.Command, []string) error

// interruptible makes a signal cancel the command's context and decide its exit status.
func interruptible(run runFunc) runFunc {
	return func(command *cobra.Command, args []string) error {
		ctx, stop := repl.UntilSignal(command.Context())
		defer stop()
		command.SetContext(ctx)
		err := run(command, args)
		return cmp.Or(context.Cause(ctx), err)
	}
}
