package repl

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// patience is how long interrupted code may take to stop before it is left behind.
const patience = 80 * time.Millisecond

// RunScript evaluates a script and reports its error. It stops early when ctx ends or the
// output fails. It returns the exit status.
func RunScript(ctx context.Context, engine cell.Engine, source cell.Source, console *Console) int {
	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	console.onFail = cancel

	result := make(chan error, 1)
	go func() {
		err := engine.Eval(running, source, console)
		capi.FlushLogs()
		err = cmp.Or(console.Flush(), err)
		console.Report(err)
		result <- err
	}()
	ended, err := await(ctx, result)
	if !ended {
		// Not through the console, which may be what is stuck, on a full pipe.
		_, _ = fmt.Fprintln(console.err, console.err.notice(source.Name+": interrupted"))
	}
	return Status(cmp.Or(context.Cause(ctx), err))
}

// await waits for a result, but only briefly once ctx has ended.
func await(ctx context.Context, result <-chan error) (ended bool, err error) {
	select {
	case err := <-result:
		return true, err
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return true, err
	case <-time.After(patience):
		return false, nil
	}
}
