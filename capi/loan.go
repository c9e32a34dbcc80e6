package capi

// #include <stdint.h>
import "C"

import (
	"runtime"
	"runtime/cgo"

	"github.com/tfrepl/tfrepl/tensor"
)

// loan keeps a tensor's memory in place for as long as TensorFlow reads it, which is past
// the end of the run if it has become a variable's value.
type loan struct {
	tensor *tensor.Tensor
	pinner runtime.Pinner
}

//export tfrEndLoan
func tfrEndLoan(id C.uintptr_t) {
	handle := cgo.Handle(id)
	handle.Value().(*loan).pinner.Unpin()
	handle.Delete()
}
