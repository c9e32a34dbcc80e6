package stats

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// blockLen elements take well under the time allowed for an interrupt. Blocks do not
// depend on the number of cores, so neither do results.
const blockLen = 1 << 18

func blocks(n int) int { return (n + blockLen - 1) / blockLen }

// eachBlock calls visit, from several goroutines, on each block of n elements until ctx ends.
func eachBlock(ctx context.Context, n int, visit func(block, start, end int)) error {
	each(ctx, blocks(n), func(block int) { visit(block, block*blockLen, min((block+1)*blockLen, n)) })
	return ctx.Err()
}

// each shares the tasks below n among the cores, until ctx ends.
func each(ctx context.Context, n int, do func(task int)) {
	var taken atomic.Int64
	work := func() {
		for ctx.Err() == nil {
			task := int(taken.Add(1)) - 1
			if task >= n {
				return
			}
			do(task)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), n) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}
