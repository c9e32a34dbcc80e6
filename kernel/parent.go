package kernel

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// WhileAlive gives a context that is cancelled when a process ends. A client that is killed
// cannot shut its kernel down, so it names itself in JPY_PARENT_PID.
func WhileAlive(ctx context.Context, pid int) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	// A dead parent that nobody has waited for still takes signals, but its children move on.
	wasParent := os.Getppid() == pid
	gone := func() bool {
		return wasParent && os.Getppid() != pid || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
	}
	go func() {
		defer cancel()
		for ctx.Err() == nil && !gone() {
			time.Sleep(time.Second)
		}
	}()
	return ctx
}
