package tensor

import (
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/tfrepl/tfrepl/internal/memory"
)

// Buffer is memory outside Go's heap, which is freed once nothing reaches its tensor or a view of that.
type Buffer struct {
	Handle any          // what its maker knows it by
	Loans  atomic.Int32 // to readers outside Go

	whole   *Tensor // the one that it was made for; any others are views
	free    func()
	cleanup runtime.Cleanup
}

// Own gives a tensor on memory that free gives back.
func Own(dtype DType, shape Shape, data []byte, free func()) *Tensor {
	owner := &Buffer{free: free}
	owner.whole = Adopt(dtype, shape, data, owner)
	owner.cleanup = runtime.AddCleanup(owner, func(free func()) { free() }, free)
	return owner.whole
}

// Discard frees t's buffer now, rather than at the next collection, if that was made for t and is not on loan.
// The caller must hold the only reference to t, and there must be no view of it. That leaves t empty.
func (t *Tensor) Discard() {
	owner := t.owner
	if owner == nil || owner.whole != t || owner.Loans.Load() > 0 {
		return
	}
	*t = Tensor{}
	owner.cleanup.Stop()
	owner.free()
	runtime.KeepAlive(owner) // or its cleanup could be queued before it is stopped
}

// Overwrite is [Fill] for a write that sets every byte. A large tensor is not cleared first, and gets a [Buffer].
func Overwrite(dtype DType, shape Shape, write func(data []byte) error) (*Tensor, error) {
	const leastMapped = 1 << 20
	size := shape.Bytes(dtype)
	if size < leastMapped {
		return Fill(dtype, shape, write)
	}
	data, free, err := memory.Map(size)
	if err != nil {
		return nil, fmt.Errorf("%s %w", TypeString(dtype, shape), err)
	}
	if err := write(data); err != nil {
		free()
		return nil, err
	}
	return Own(dtype, slices.Clone(shape), data, free), nil
}
