package tensor

import (
	"runtime"
	"sync/atomic"
)

// Buffer is the memory of one tensor and its views, where that can be freed without the collector.
type Buffer struct {
	Handle any          // what its maker knows it by
	Loans  atomic.Int32 // to readers outside Go

	whole   *Tensor // the one that it was made for; any others are views
	free    func()
	cleanup runtime.Cleanup
}

// Own gives a tensor on memory outside Go's heap. It calls free when the tensor is discarded, or else
// once nothing reaches it or a view of it.
func Own(dtype DType, shape Shape, data []byte, free func()) *Tensor {
	t := Reusable(dtype, shape, data, free)
	t.owner.cleanup = runtime.AddCleanup(t.owner, func(free func()) { free() }, free)
	return t
}

// Reusable gives a tensor on Go's memory. It calls reuse only if the tensor is discarded.
func Reusable(dtype DType, shape Shape, data []byte, reuse func()) *Tensor {
	owner := &Buffer{free: reuse}
	owner.whole = Adopt(dtype, shape, data, owner)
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
