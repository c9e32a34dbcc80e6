package session

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/tensor"
)

// WorkerError reports a worker that does not answer, or that has been restarted.
type WorkerError struct {
	Worker    string // in words, with its task or address
	Restarted bool
	Variables []*Variable // that were placed there
	Cause     error       // nil for a restart
}

func (e *WorkerError) Error() string {
	text := e.Worker + " does not answer"
	if failure, ok := errors.AsType[*net.OpError](e.Cause); ok {
		text += fmt.Sprintf(" (%v)", failure.Err)
	}
	if e.Restarted {
		text = e.Worker + " has been restarted"
	}
	var names []string
	var unnamed int
	for _, v := range e.Variables {
		if v.Role == "" {
			names = append(names, v.Value.Name())
		} else {
			unnamed++
		}
	}
	if unnamed > 0 {
		names = append(names, fmt.Sprintf("%d of optimisers or random streams", unnamed))
	}
	if names == nil {
		return text
	}
	return text + "; these variables went with it: " + english.WordSeries(names, "and")
}

func (e *WorkerError) Unwrap() error { return e.Cause }

// How often the workers of a run in progress are asked whether they are there.
const heartbeat = time.Second

// runWatched runs on a cluster. TensorFlow waits for a worker that is gone as it would for a
// slow one, so the workers are questioned for as long as the run lasts, and after a failure.
func (s *Session) runWatched(ctx context.Context, env *runtimeEnv, r *request, values []*tensor.Tensor) ([]*tensor.Tensor, error) {
	if _, err := env.devices(ctx); err != nil {
		return nil, err
	}
	watched, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	findLoss := func() error { return s.findLoss(watched, env.cluster, env.cluster.tasksFor(numberedOps(r.subgraph()))) }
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

	results, err := abandon.OnCancel(watched, func() ([]*tensor.Tensor, error) { return s.runIn(watched, env, r, values) })
	switch code := capi.CodeOf(err); {
	case err == nil:
		return results, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case code == capi.Unavailable, code == capi.Aborted, code == capi.FailedPrecondition, code == capi.Cancelled, code == capi.NotFound:
		if lost := findLoss(); lost != nil {
			return nil, lost
		}
	}
	if watched.Err() != nil {
		return nil, context.Cause(watched)
	}
	return nil, err
}

// findLoss gives a *WorkerError for the first of tasks that is gone or new. The first task is the target's.
func (s *Session) findLoss(ctx context.Context, c *cluster, tasks []string) error {
	for i, task := range tasks {
		ask := func(ctx context.Context) ([]Device, error) { return c.ask(ctx, task) }
		if i == 0 {
			ask = c.askTarget
		}
		devices, err := ask(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if restarted := c.noteIncarnations(devices, task); err != nil || restarted {
			lost := &WorkerError{Worker: "the worker " + task, Restarted: restarted, Cause: err}
			for _, v := range s.Variables() {
				if taskOf(c.resolve(v.Handle.op.Device())) == task {
					lost.Variables = append(lost.Variables, v)
				}
			}
			return lost
		}
	}
	return nil
}

// noteIncarnations reports whether a device of task belongs to another process than it did.
func (c *cluster) noteIncarnations(current []Device, task string) (restarted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known = slices.Clone(c.known)
	for _, device := range current {
		i := slices.IndexFunc(c.known, func(d Device) bool { return d.Name == device.Name })
		if i >= 0 && taskOf(device.Name) == task && c.known[i].Incarnation != device.Incarnation {
			c.known[i], restarted = device, true
		}
	}
	return restarted
}
