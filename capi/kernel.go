package capi

// #include "kernel.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime/cgo"
	"sync"
	"unsafe"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Kernel computes one float32 tensor from others, into the memory that allocate gives for its shape.
// It may keep none of its arguments. Several threads may call it at once.
type Kernel func(shapes [][]int, inputs [][]float32, allocate func(shape []int) ([]float32, error)) error

// The most inputs that a [Kernel] can have, and the most axes of each.
const (
	MaxKernelInputs = C.TFR_MAX_KERNEL_INPUTS
	MaxKernelRank   = C.TFR_INLINE_RANK
)

// KernelMaker gives the kernel of a node, from its attributes.
type KernelMaker func(formula string, weights uint64) (Kernel, error)

var kernelMakers sync.Map // by op

// RegisterOp adds an op to the library, once in a process. It takes a list of N float32 tensors, and has
// the attributes "formula" and "weights".
func RegisterOp(name string, newKernel KernelMaker) error {
	if _, known := kernelMakers.LoadOrStore(name, newKernel); known {
		return fmt.Errorf("the op %s is registered already", name)
	}
	return check(func(status *C.TF_Status) { C.tfr_register_op(cString(name), status) })
}

//export tfrNewKernel
func tfrNewKernel(buffer *C.TF_Buffer, status *C.TF_Status) (handle C.uintptr_t) {
	report(status, func() error {
		var node tfpb.NodeDef
		if err := takeBuffer(buffer, &node); err != nil {
			return err
		}
		newKernel, _ := kernelMakers.Load(node.GetOp())
		attrs := node.GetAttr()
		kernel, err := newKernel.(KernelMaker)(string(attrs["formula"].GetS()), uint64(attrs["weights"].GetI()))
		if err == nil {
			handle = C.uintptr_t(cgo.NewHandle(kernel))
		}
		return err
	})
	return handle
}

//export tfrDeleteKernel
func tfrDeleteKernel(handle C.uintptr_t) { cgo.Handle(handle).Delete() }

const floatSize = 4

//export tfrRunKernel
func tfrRunKernel(
	handle C.uintptr_t,
	context *C.TF_OpKernelContext,
	given *C.tfr_layout,
	count C.int,
	status *C.TF_Status,
) {
	allocate := func(shape []int) ([]float32, error) {
		size := tensor.Shape(shape).Len()
		dims := (*C.int64_t)(unsafe.Pointer(unsafe.SliceData(shape)))
		data := C.tfr_allocate_result(context, dims, C.int(len(shape)), C.size_t(size*floatSize), status)
		if data == nil && size > 0 {
			return nil, &Error{ResourceExhausted, C.GoString(C.TF_Message(status))}
		}
		return unsafe.Slice((*float32)(data), size), nil
	}
	report(status, func() error {
		shapes, inputs := make([][]int, count), make([][]float32, count)
		layouts := unsafe.Slice(given, count)
		for i := range layouts {
			layout := &layouts[i]
			if layout.rank > MaxKernelRank {
				return fmt.Errorf("an input has %d axes", layout.rank)
			}
			shapes[i] = unsafe.Slice((*int)(unsafe.Pointer(&layout.dims)), layout.rank)
			inputs[i] = unsafe.Slice((*float32)(layout.data), layout.size/floatSize)
		}
		return cgo.Handle(handle).Value().(Kernel)(shapes, inputs, allocate)
	})
}

// report gives TensorFlow the failure of a call. A panic must not unwind through its frames.
func report(status *C.TF_Status, call func() error) {
	defer func() {
		if fault := recover(); fault != nil {
			C.TF_SetStatus(status, C.int(Internal), cString(fmt.Sprint("a fault in tfrepl's kernel: ", fault)))
		}
	}()
	if err := call(); err != nil {
		code := InvalidArgument
		if failure, ok := errors.AsType[*Error](err); ok {
			code = failure.Code
		}
		C.TF_SetStatus(status, C.int(code), cString(err.Error()))
	}
}
