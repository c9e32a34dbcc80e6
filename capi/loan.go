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

func (l *loan) count(change int32) {
	if owner := l.tensor.Owner(); owner != nil {
		owner.Loans.Add(change)
	}
}

//export tfrEndLoan
func tfrEndLoan(id C.uintptr_t) {
	handle := cgo.Handle(id)
	lent := handle.Value().(*loan)
	lent.pinner.Unpin()
	lent.count(-1)
	handle.Delete()
}
