package session

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/exec"
)

// ErrClosed is the error of a run on a closed session.
var ErrClosed = exec.ErrClosed

// ErrStillRunning joins the context's error when a cancelled run is inside an op that cannot
// be stopped. The run goes on in the background, and runs that need a variable it writes wait for it.
var ErrStillRunning = exec.ErrStillRunning

// WorkerError reports a worker that does not answer, or that has been restarted.
type WorkerError struct {
	Worker    string // in words, with its task or address
	Restarted bool
	Variables []*graph.Variable // that were placed there
	Cause     error             // nil for a restart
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

// workerError tells of the variables that went with a lost worker. Other errors pass through.
func (s *Session) workerError(err error) error {
	loss, ok := errors.AsType[*exec.Loss](err)
	if !ok {
		return err
	}
	lost := &WorkerError{Worker: loss.Worker, Restarted: loss.Restarted, Cause: loss.Cause}
	if loss.Had != nil {
		lost.Variables = slices.DeleteFunc(s.Variables(), func(v *graph.Variable) bool {
			return !loss.Had(v.Handle.Op().Device())
		})
	}
	return lost
}
