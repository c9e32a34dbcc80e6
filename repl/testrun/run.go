// Package testrun is the tfrepl test command: it runs test files in parallel, in child processes, and reports on them in order.
//
// A file's result never depends on the other files. Each has a new engine, and a child runs
// another only if the last left nothing behind in it. A crash or a time-out ends one file alone.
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
	// Command starts a process that calls [RunChild].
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
				w := &worker{options: options}
				defer w.stop() //nolint:errcheck // its files have their results
				for ctx.Err() == nil {
					i := int(taken.Add(1)) - 1
					if i >= len(paths) {
						return
					}
					results[i] <- w.run(ctx, paths[i])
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
