package arrayfile

import (
	"strings"
	"sync"
	"unsafe"

	"github.com/tfrepl/tfrepl/tensor"
)

// discarded holds the bytes of arrays that were loaded and then discarded, which are likely to be in the cache still.
var discarded sync.Pool

// reusable gives a tensor on bytes from [uncleared], which serve again if it is discarded.
func reusable(dtype tensor.DType, shape tensor.Shape, data []byte) *tensor.Tensor {
	return tensor.Reusable(dtype, shape, data[:len(data):len(data)], func() { discarded.Put(&data) })
}

// uncleared allocates bytes that are about to be overwritten. Clearing them, as make does,
// takes as long as reading a file into them, and only a strings.Builder leaves that out.
func uncleared(size int64) []byte {
	if spare, ok := discarded.Get().(*[]byte); ok {
		if room := int64(cap(*spare)); size <= room && room <= size+size/4 {
			return (*spare)[:size]
		}
	}
	var b strings.Builder
	b.Grow(max(int(size), 16)) // smaller allocations are not aligned
	b.WriteByte(0)
	data := unsafe.Slice(unsafe.StringData(b.String()), size)
	adviseHugePages(data)
	return data
}
