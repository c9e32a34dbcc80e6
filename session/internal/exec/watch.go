package exec

import (
	"context"
	"slices"
	"time"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/tensor"
)

// Loss reports a worker that does not answer, or that has been restarted.
type Loss struct {
	Worker    string // in words, with its task or address
	Restarted bool
	Cause     error                    // nil for a restart
	Had       func(device string) bool // whether what asks for a device was placed there; nil if nothing was
}

func (l *Loss) Error() string { return l.Worker + " is lost" }

// How often the workers of a run in progress are asked whether they are there.
const heartbeat = time.Second

// runWatched runs on a cluster. TensorFlow waits for a worker that is gone as it would for a
// slow one, so the workers are questioned for as long as the run lasts, and after a failure.
func (rt *Runtime) runWatched(ctx context.Context, job *Job, call Call) ([]*tensor.Tensor, error) {
	watched, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	findLoss := func() error { return rt.cluster.findLoss(watched, job.tasks) }
	var beat func()
	beat = func() {
		if watched.Err() != nil {
			return
		}
		if lost := findLoss(); lost != nil {
			stop(lost)
		}
		time.AfterFunc(heartbeat, beat)
	}
	defer time.AfterFunc(heartbeat, beat).Stop()

	results, err := abandon.OnCancel(watched, func() ([]*tensor.Tensor, error) { return rt.run(watched, job, call) })
	code := capi.CodeOf(err)
	switch {
	case err == nil:
		return results, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case code == capi.Unavailable,
		code == capi.Aborted,
		code == capi.FailedPrecondition,
		code == capi.Cancelled,
		code == capi.NotFound:
		if lost := findLoss(); lost != nil {
			return nil, lost
		}
	}
	if watched.Err() != nil {
		return nil, context.Cause(watched)
	}
	return nil, err
}

// findLoss gives a *Loss for the first of tasks that is gone or new. The first task is the target's.
func (c *cluster) findLoss(ctx context.Context, tasks []string) error {
	for i, task := range tasks {
		ask := func(ctx context.Context) ([]capi.Device, error) { return c.ask(ctx, task) }
		if i == 0 {
			ask = c.askTarget
		}
		devices, err := ask(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if restarted := c.noteIncarnations(devices, task); err != nil || restarted {
			had := func(device string) bool { return taskOf(c.resolve(device)) == task }
			return &Loss{Worker: "the worker " + task, Restarted: restarted, Cause: err, Had: had}
		}
	}
	return nil
}

// noteIncarnations reports whether a device of task belongs to another process than it did.
func (c *cluster) noteIncarnations(current []capi.Device, task string) (restarted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known = slices.Clone(c.known)
	for _, device := range current {
		i := slices.IndexFunc(c.known, func(d capi.Device) bool { return d.Name == device.Name })
		if i >= 0 && taskOf(device.Name) == task && c.known[i].Incarnation != device.Incarnation {
			c.known[i], restarted = device, true
		}
	}
	return restarted
}
