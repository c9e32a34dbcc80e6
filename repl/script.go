package repl

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// patience is how long interrupted code may take to stop before it is left behind.
const patience = 80 * time.Millisecond

// RunScript evaluates a script and reports its error. It stops early when ctx ends or the
// output fails. It returns the exit status.
func RunScript(ctx context.Context, engine Engine, source cell.Source, console *Console) int {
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
	ended, err := await(ctx, engine, result, nil) // a second signal ends the process
	if !ended {
		// Not through the console, which may be what is stuck, on a full pipe.
		_, _ = fmt.Fprintln(console.err, console.err.notice(source.Name+": interrupted"))
	}
	return Status(cmp.Or(context.Cause(ctx), err))
}

// await waits for a result, but only briefly once ctx has ended, unless a finally block has yet to end.
// A signal on again cuts that wait short.
func await(ctx context.Context, engine Engine, result <-chan error, again <-chan os.Signal) (ended bool, err error) {
	select {
	case err := <-result:
		return true, err
	case <-ctx.Done():
	}
	for start := time.Now(); ; {
		cleaning := engine.WillCleanUp() && time.Since(start) < cell.CleanUpTime
		select {
		case err := <-result:
			return true, err
		case <-again:
			return false, nil
		case <-time.After(patience):
			if !cleaning {
				return false, nil
			}
		}
	}
}
