package testrun

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"
)

// reuseWithin is how long a file may take and leave its process for the next. Starting
// another costs little beside a longer one, and gives back the memory that it may have taken.
const reuseWithin = time.Second

// worker runs files one after another. Loading TensorFlow takes far longer than a small file does, so it keeps its child.
type worker struct {
	options Options
	child   *process // or nil
}

func (w *worker) run(ctx context.Context, path string) File {
	isReused := w.child != nil
	r := w.attempt(ctx, path)
	// An earlier file may have done the damage, so only a crash of a new process counts.
	if r.crashed && isReused && ctx.Err() == nil {
		r = w.attempt(ctx, path)
	}
	return r.file
}

func (w *worker) attempt(ctx context.Context, path string) *recorder {
	r := newRecorder(path)
	limit := ctx
	if w.options.Timeout > 0 {
		var cancel context.CancelFunc
		limit, cancel = context.WithTimeout(ctx, w.options.Timeout)
		defer cancel()
	}
	err := w.watch(ctx, limit, r)
	switch {
	case limit.Err() != nil && (!r.isComplete() || r.wasInterrupted()):
		r.timeOut(w.options.Timeout)
	case !r.isComplete():
		r.crash(err)
	}
	r.file.Log, r.file.Elapsed = r.log.take(), time.Since(r.file.Start)
	return r
}

// watch has the child run one file. The child is killed when ctx ends, and asked to stop when limit does.
func (w *worker) watch(ctx, limit context.Context, r *recorder) error {
	// A child that is killed cannot remove its own temporary folders.
	scratch, err := os.MkdirTemp("", "tfrepl-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	tempDir, tempErr := absolute(scratch)
	path, pathErr := absolute(r.file.Path)
	if err := cmp.Or(tempErr, pathErr); err != nil {
		return err
	}
	if w.child == nil {
		w.child, err = startProcess(ctx, w.options.Command)
		if err != nil {
			return err
		}
	}

	finishLog := w.child.copyLog(&r.log)
	unwatch := context.AfterFunc(limit, w.child.stop)
	_ = w.child.requests.Encode(request{[]byte(path), []byte(tempDir)}) // if the child has ended, so have its events
	r.record(w.child.events)
	finishLog()
	wasStopped := !unwatch()
	isSound := !wasStopped && r.isComplete() && r.reusable
	if isSound && time.Since(r.file.Start) < reuseWithin {
		return nil
	}
	return w.stop()
}

// absolute is filepath.Abs without its cleaning, which would cancel a ".." against a link.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	folder, err := os.Getwd()
	return folder + string(filepath.Separator) + path, err
}

// stop ends the child, if there is one, and gives the cause of its end.
func (w *worker) stop() error {
	child := w.child
	if child == nil {
		return nil
	}
	w.child = nil
	return child.wait()
}
