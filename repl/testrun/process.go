package testrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// stopTime is how long a child that has timed out gets to say where it was.
const stopTime = time.Second

// recorder builds a file's result from its child's events.
type recorder struct {
	file    File
	running string // the case that would be blamed now, or ""
	since   time.Time
	output  tail
	log     tail
	done    bool
}

func runProcess(ctx context.Context, path string, options Options) File {
	start := time.Now()
	r := &recorder{file: File{Path: path, Start: start}, running: filepath.Base(path), since: start}
	limit := ctx
	if options.Timeout > 0 {
		var cancel context.CancelFunc
		limit, cancel = context.WithTimeout(ctx, options.Timeout)
		defer cancel()
	}
	err := r.watch(ctx, limit, options.Command)
	switch {
	case limit.Err() != nil && (!r.done || r.wasInterrupted() || len(r.file.NotRun) > 0):
		r.timeOut(options.Timeout)
	case !r.done || len(r.file.NotRun) > 0:
		r.crash(err)
	}
	r.file.Log, r.file.Elapsed = r.log.take(), time.Since(start)
	return r.file
}

// watch runs the child to its end. It is killed when ctx ends, and asked to stop when limit does.
func (r *recorder) watch(ctx, limit context.Context, arguments []string) error {
	// A child that is killed cannot remove its own temporary folders.
	scratch, err := os.MkdirTemp("", "tfrepl-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if scratch, err = filepath.Abs(scratch); err != nil {
		return err
	}
	events, childEvents, err := os.Pipe()
	if err != nil {
		return err
	}
	defer events.Close()
	defer childEvents.Close()

	command := exec.CommandContext(
		limit,
		arguments[0],
		slices.Concat(arguments[1:], []string{filepath.Base(r.file.Path)})...)
	command.Dir = filepath.Dir(r.file.Path)
	command.Env = append(command.Environ(), "TMPDIR="+scratch)
	command.Stdout, command.Stderr, command.ExtraFiles = &r.log, &r.log, []*os.File{childEvents}
	// In a group of its own, the child cannot get Ctrl-C first and pass for a failure.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := command.StdinPipe()
	if err != nil {
		return err
	}
	command.Cancel, command.WaitDelay = lifeline.Close, stopTime
	if err := command.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = command.Process.Kill() })() // it may have ended already
	_ = childEvents.Close()                                               // so that the child's exit ends the events
	var recording sync.WaitGroup
	defer recording.Wait()
	recording.Go(func() { r.record(events) })
	return command.Wait()
}

func (r *recorder) record(events io.Reader) {
	for decoder := json.NewDecoder(events); ; {
		var e event
		if decoder.Decode(&e) != nil {
			return
		}
		switch e.Kind {
		case printed:
			_, _ = r.output.Write(e.Output) // a tail never fails
		case planned:
			r.file.NotRun, r.file.Output, r.running = e.Cases, r.output.take(), ""
		case started:
			r.file.NotRun, r.running, r.since = r.file.NotRun[1:], e.Name, time.Now()
		case passed, failed, skipped:
			r.endCase(Case{Failure: e.Failure, Skipped: e.Reason, Elapsed: e.Elapsed})
		case done:
			r.done = true
		}
	}
}

func (r *recorder) endCase(c Case) {
	if r.running == "" {
		r.running = filepath.Base(r.file.Path)
	}
	c.Name, c.Output = r.running, r.output.take()
	r.file.Cases, r.running = append(r.file.Cases, c), ""
}

func (r *recorder) lastFailure() *Failure {
	if len(r.file.Cases) == 0 {
		return nil
	}
	return r.file.Cases[len(r.file.Cases)-1].Failure
}

func (r *recorder) wasInterrupted() bool {
	last := r.lastFailure()
	return last != nil && last.Kind == string(cell.Interrupted)
}

func (r *recorder) timeOut(limit time.Duration) {
	headline := fmt.Sprintf("the file timed out after %v", limit)
	failure := Failure{Kind: "Timeout", Headline: headline, Report: headline}
	if r.wasInterrupted() {
		failure.Report += "\n" + r.lastFailure().Report
		*r.lastFailure() = failure
		return
	}
	r.endCase(Case{Failure: &failure, Elapsed: time.Since(r.since)})
}

func (r *recorder) crash(cause error) {
	headline := "the process ended early"
	if _, exited := errors.AsType[*exec.ExitError](cause); exited {
		headline += ": " + cause.Error()
	} else if cause != nil {
		headline = "the process could not start: " + cause.Error()
	}
	r.endCase(
		Case{
			Failure: &Failure{Kind: "Crash", Headline: headline, Report: r.log.take() + headline},
			Elapsed: time.Since(r.since),
		},
	)
}
