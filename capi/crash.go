package capi

// #include "crash.h"
import "C"

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/internal/termtext"
	"github.com/tfrepl/tfrepl/tensor"
)

// ErrAborted matches the *Error of a call in which one of TensorFlow's own checks failed. The thread that
// it failed on never goes on, and any lock that it held stays held. Nothing else is harmed.
var ErrAborted = errors.New("TensorFlow aborted")

const abortPrefix = "TensorFlow gave up: "

// Is makes e match [ErrAborted].
func (e *Error) Is(target error) bool {
	return target == ErrAborted && e.Code == Internal && strings.HasPrefix(e.Message, abortPrefix)
}

var crashes struct {
	sync.Mutex
	watched   map[*watch]bool
	lastOwner atomic.Uint32
	hasParked atomic.Bool // a thread, after an abort
	activity  atomic.Pointer[string]
	rescue    atomic.Pointer[func() string]
	onCrash   atomic.Pointer[func(report string)]
}

// owner stands for a graph or session, and for the threads at work on it.
type owner uint32

func newOwner() owner { return owner(crashes.lastOwner.Add(1)) }

// do makes a call on a thread that is marked as the owner's, as are the threads that the call makes.
func (o owner) do(call func()) {
	withoutSignals(func() { // which also keeps the goroutine on one thread
		C.tfr_set_owner(C.uint32_t(o))
		defer C.tfr_set_owner(0)
		call()
	})
}

// Outcome is how a call ended.
type Outcome struct {
	Results []*tensor.Tensor
	Err     error
}

// watch is a call whose outcome is an error if one of its owner's threads aborts.
type watch struct {
	owner owner
	done  chan Outcome
}

// start makes a call on another goroutine, which an abort may cost.
func (o owner) start(call func() ([]*tensor.Tensor, error)) <-chan Outcome {
	w := &watch{o, make(chan Outcome, 1)}
	crashes.Lock()
	if crashes.watched == nil {
		crashes.watched = map[*watch]bool{}
	}
	crashes.watched[w] = true
	crashes.Unlock()
	go func() {
		var outcome Outcome
		o.do(func() {
			outcome.Results, outcome.Err = call()
			retireThreadIfOld()
		})
		crashes.Lock()
		defer crashes.Unlock()
		w.end(outcome)
	}()
	return w.done
}

func (w *watch) end(outcome Outcome) {
	if crashes.watched[w] {
		delete(crashes.watched, w)
		w.done <- outcome
	}
}

// check waits for a call that may abort.
func (o owner) check(call func() error) error {
	return (<-o.start(func() ([]*tensor.Tensor, error) { return nil, call() })).Err
}

// faultPipe gives the descriptor that the signal handler writes to.
var faultPipe = sync.OnceValues(func() (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err == nil {
		go answerFaults(reader)
	}
	return writer, err
})

func catchFaults(all bool) error {
	pipe, err := faultPipe()
	if err == nil {
		C.tfr_catch_faults(C.int(pipe.Fd()), C.bool(all))
	}
	return err
}

func answerFaults(pipe io.Reader) {
	var fault struct {
		Signal int32
		Owner  owner
	}
	var crashed sync.Once
	for binary.Read(pipe, binary.NativeEndian, &fault) == nil {
		crashes.hasParked.Store(true)
		signal := syscall.Signal(fault.Signal)
		message := cmp.Or(takeFatalMessage(), signal.String())
		if !failCalls(fault.Owner, message) {
			go crashed.Do(func() { reportCrash(signal, message) }) // whose rescue may abort in turn
		}
	}
}

// failCalls reports whether the owner had any.
func failCalls(o owner, message string) (failed bool) {
	crashes.Lock()
	defer crashes.Unlock()
	for w := range crashes.watched {
		if w.owner == o {
			failed = true
			w.end(Outcome{Err: &Error{Internal, abortPrefix + message}})
		}
	}
	return failed
}

// IsIdle reports whether TensorFlow has no thread that an abort stopped, and no run that was given up and goes on.
func IsIdle() bool {
	crashes.Lock()
	defer crashes.Unlock()
	return len(crashes.watched) == 0 && !crashes.hasParked.Load()
}

// SetActivity says what to blame if TensorFlow crashes, such as a place and its source line.
func SetActivity(text string) { crashes.activity.Store(&text) }

// OnRescue sets a call that saves what it can after a crash, and gives a note for the report. The
// process's memory may be damaged, so it is given a minute.
func OnRescue(rescue func() (note string)) { crashes.rescue.Store(&rescue) }

// OnCrash sets a last call before the report of a crash is printed and the process exits.
// It must not use TensorFlow.
func OnCrash(handle func(report string)) { crashes.onCrash.Store(&handle) }

func reportCrash(signal syscall.Signal, message string) {
	report := "TensorFlow crashed: " + message
	if activity := crashes.activity.Load(); activity != nil && *activity != "" {
		report += "\n  while running " + *activity
	}
	if rescue := crashes.rescue.Load(); rescue != nil {
		report = strings.TrimSpace(report + "\n" + rescueInTime(*rescue))
	}
	report = termtext.Escape(report)
	if handle := crashes.onCrash.Load(); handle != nil {
		(*handle)(report)
	}
	_, _ = fmt.Fprintln(os.Stderr, report)
	os.Exit(128 + int(signal))
}

// rescueInTime gives up before the signal handler does, since the crashed thread may hold a lock that a rescue needs.
func rescueInTime(rescue func() string) string {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	note, err := abandon.OnCancel(ctx, func() (string, error) { return rescue(), nil })
	if err != nil {
		return "The variables could not be saved: " + err.Error()
	}
	return note
}
