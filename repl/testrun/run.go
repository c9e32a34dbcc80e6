// Package testrun is the tfrepl test command: it runs test files in parallel, each in a
// process of its own, and reports on them in order.
package testrun

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"
)

// Options say how to run files.
type Options struct {
	// Command starts a process that calls [RunChild]. The file's name is added to it.
	Command  []string
	Parallel int
	Timeout  time.Duration // for each file; 0 is none
}

// Run yields each file's result in the order given, as soon as it is known. It ends early
// with ctx, and always leaves no process behind.
func Run(ctx context.Context, paths []string, options Options) iter.Seq[File] {
	return func(yield func(File) bool) {
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		results := make([]chan File, len(paths))
		for i := range results {
			results[i] = make(chan File, 1)
		}
		var taken atomic.Int64
		for range min(options.Parallel, len(paths)) {
			workers.Go(func() {
				for i := int(taken.Add(1)) - 1; i < len(paths) && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
					results[i] <- runProcess(ctx, paths[i], options)
				}
			})
		}
		for _, result := range results {
			select {
			case file := <-result:
				if ctx.Err() != nil || !yield(file) {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}
