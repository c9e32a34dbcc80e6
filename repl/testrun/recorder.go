package testrun

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// recorder builds a file's result from a child's events.
type recorder struct {
	file    File
	running string // the case that would be blamed now, or ""
	since   time.Time
	output  tail
	log     tail

	done, reusable bool // as the child's last event for the file said
	crashed        bool
}

func newRecorder(path string) *recorder {
	now := time.Now()
	return &recorder{file: File{Path: path, Start: now}, running: filepath.Base(path), since: now}
}

// record reads the events of one file, or as many as there are before the child ends.
func (r *recorder) record(events *json.Decoder) {
	for !r.done {
		var e event
		if events.Decode(&e) != nil {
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
			r.done, r.reusable = true, e.Reusable
		}
	}
}

// isComplete reports whether the child went through the whole file.
func (r *recorder) isComplete() bool { return r.done && len(r.file.NotRun) == 0 }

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
	failure := &Failure{Kind: "Crash", Headline: headline, Report: r.log.take() + headline}
	r.endCase(Case{Failure: failure, Elapsed: time.Since(r.since)})
	r.crashed = true
}
