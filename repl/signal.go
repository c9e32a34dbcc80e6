package repl

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// UntilSignal gives a context that ends when the process is interrupted, terminated or hung
// up on, with a [*cell.Exit] as its cause. A second such signal ends the process at once.
func UntilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	return untilSignal(parent, syscall.SIGINT)
}

func untilSignal(parent context.Context, also syscall.Signal) (context.Context, context.CancelFunc) {
	received := make(chan os.Signal, 1)
	signal.Notify(received, syscall.SIGTERM, also)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(received, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		defer signal.Stop(received)
		select {
		case number := <-received:
			cancel(signalExit(number.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// signalExit has the status that a shell gives a process killed by a signal.
func signalExit(number syscall.Signal) *cell.Exit { return &cell.Exit{Status: 128 + int(number)} }

// Status is the exit status that an error stands for.
func Status(err error) int {
	if exit := exitOf(err); exit != nil {
		return exit.Status
	}
	return 1
}

// exitOf gives the exit for an outcome that needs no message, and otherwise nil.
func exitOf(err error) *cell.Exit {
	switch {
	case err == nil:
		return &cell.Exit{}
	case errors.Is(err, syscall.EPIPE):
		return signalExit(syscall.SIGPIPE)
	}
	exit, _ := errors.AsType[*cell.Exit](err)
	return exit
}
