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
	var taken atomic.Int64
	work := func() {
		for ctx.Err() == nil {
			block := int(taken.Add(1)) - 1
			if block >= blocks(n) {
				return
			}
			visit(block, block*blockLen, min((block+1)*blockLen, n))
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), blocks(n)) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	return ctx.Err()
}
