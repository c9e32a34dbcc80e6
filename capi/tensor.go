package capi

// #include "tensor.h"
import "C"

import (
	"bytes"
	"fmt"
	"runtime/cgo"
	"strings"
	"unsafe"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/tensor"
)

// Below this size, copying a tensor costs less than sharing it.
const shareFrom = 16 << 10

// cDims relies on int having 64 bits, as it does wherever TensorFlow runs.
func cDims(shape tensor.Shape) *C.int64_t {
	return (*C.int64_t)(unsafe.Pointer(unsafe.SliceData(shape)))
}

// toC gives t as a C tensor, and whether the caller must delete that.
func toC(t *tensor.Tensor) (c *C.TF_Tensor, temporary bool, err error) {
	dtype, dims, rank := C.int(t.DType()), cDims(t.Shape()), C.int(t.Rank())
	switch {
	case t.DType().IsOpaque():
		if owner := t.Owner(); owner != nil {
			return owner.Handle.(*C.TF_Tensor), false, nil
		}
	case t.DType() == tensor.String:
		tensor.Read(t, func(values []string) {
			sizes := make([]C.size_t, len(values))
			for i, s := range values {
				sizes[i] = C.size_t(len(s))
			}
			text := (*C.char)(unsafe.Pointer(unsafe.StringData(strings.Join(values, ""))))
			c = C.tfr_string_tensor(dims, rank, text, unsafe.SliceData(sizes), C.size_t(len(sizes)))
		})
	default:
		t.ReadBytes(func(data []byte) {
			start, size := unsafe.Pointer(unsafe.SliceData(data)), C.size_t(len(data))
			if len(data) < shareFrom {
				c = C.tfr_copy_tensor(dtype, dims, rank, start, size)
				return
			}
			lent := &loan{tensor: t}
			lent.pinner.Pin(start)
			lent.count(+1)
			c = C.tfr_lend_tensor(dtype, dims, rank, start, size, C.uintptr_t(cgo.NewHandle(lent)))
		})
	}
	if c == nil {
		return nil, false, &Error{InvalidArgument, fmt.Sprintf("TensorFlow cannot take this %s", t.Type())}
	}
	return c, true, nil
}

// fromC takes over c. Large results keep its memory, unless they must be private copies.
func fromC(c *C.TF_Tensor, private bool, feeds []*tensor.Tensor) *tensor.Tensor {
	layout := C.tfr_describe(c)
	dtype, shape := tensor.DType(layout.dtype), make(tensor.Shape, layout.rank)
	for axis := range shape {
		if axis < len(layout.dims) {
			shape[axis] = int(layout.dims[axis])
		} else {
			shape[axis] = int(C.TF_Dim(c, C.int(axis)))
		}
	}
	if dtype.IsOpaque() {
		return own(c, dtype, shape, nil, int64(layout.size))
	}
	data := unsafe.Slice((*byte)(layout.data), layout.size)
	if dtype != tensor.String && len(data) >= shareFrom && !private {
		if view := viewOf(feeds, dtype, shape, data); view != nil {
			C.TF_DeleteTensor(c)
			return view
		}
		return own(c, dtype, shape, data, int64(layout.size))
	}
	defer C.TF_DeleteTensor(c)
	if dtype == tensor.String {
		return tensor.Of(shape, copyStrings((*C.TF_TString)(layout.data), shape.Len()))
	}
	return tensor.Adopt(dtype, shape, bytes.Clone(data), nil)
}

// viewOf gives a tensor on the memory of the feed that data lies in, or nil. Left as TensorFlow's, such a
// result would keep its feed on loan, and each link of that chain would take one more collection to free.
func viewOf(feeds []*tensor.Tensor, dtype tensor.DType, shape tensor.Shape, data []byte) (view *tensor.Tensor) {
	for _, feed := range feeds {
		feed.ReadBytes(func(lent []byte) {
			offset := uintptr(unsafe.Pointer(unsafe.SliceData(data))) - uintptr(unsafe.Pointer(unsafe.SliceData(lent)))
			if offset < uintptr(len(lent)) {
				view = tensor.Adopt(dtype, shape, lent[offset:][:len(data)], feed.Owner())
			}
		})
	}
	return view
}

// own gives a tensor on c's memory, which is freed once nothing reaches that tensor or a view of it.
func own(c *C.TF_Tensor, dtype tensor.DType, shape tensor.Shape, data []byte, size int64) *tensor.Tensor {
	t := tensor.Own(dtype, shape, data, func() {
		if dtype.IsOpaque() {
			freeingResources.Lock()
			defer freeingResources.Unlock()
		}
		C.TF_DeleteTensor(c)
		memory.Release(size)
	})
	t.Owner().Handle = c
	memory.Hold(size)
	return t
}

func copyStrings(headers *C.TF_TString, count int) []string {
	spans := make([]C.tfr_span, count)
	C.tfr_locate_strings(headers, unsafe.SliceData(spans), C.size_t(count))
	values := make([]string, count)
	for i, span := range spans {
		values[i] = string(unsafe.Slice((*byte)(unsafe.Pointer(span.data)), span.size))
	}
	return values
}
