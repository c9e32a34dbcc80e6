package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tfrepl/tfrepl/capi/install"
)

// OfferSetup asks the user at the terminal whether to set TensorFlow up, if it is missing.
// The prompt works without it, so the only error is the [*cell.Exit] of a signal.
func OfferSetup(ctx context.Context) error {
	if !IsTerminal(os.Stdin) || !IsTerminal(os.Stderr) {
		return nil
	}
	if _, err := install.Find(); !errors.Is(err, install.ErrNotFound) {
		return nil
	}
	console := NewConsole(os.Stderr, os.Stderr)
	console.Print("TensorFlow's library is not installed. Set it up now? It may download several hundred MB. [Y/n] ")
	if !agrees(os.Stdin) {
		console.Print("Run `tfrepl setup` when you want it.\n")
		return nil
	}
	ctx, stop := UntilSignal(ctx)
	defer stop()
	library, err := install.Setup(ctx, os.Stderr)
	if err == nil {
		console.Print(fmt.Sprintf("Using %s\n", library.Path))
	} else if ctx.Err() == nil {
		console.Report(err)
	}
	return context.Cause(ctx)
}

// agrees reads once, which on a terminal gives one line and leaves later keys for the prompt.
func agrees(terminal io.Reader) bool {
	line := make([]byte, 4096)
	n, err := terminal.Read(line)
	answer := strings.ToLower(strings.TrimSpace(string(line[:n])))
	return err == nil && (answer == "" || answer == "y" || answer == "yes")
}
