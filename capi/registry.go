package capi

// #include "tf.h"
import "C"

import (
	"errors"

	"github.com/tfrepl/tfrepl/capi/tfpb"
)

// OpDefs lists the library's public ops. It takes milliseconds; [Graph.OpDef] finds one op faster.
func OpDefs() ([]*tfpb.OpDef, error) {
	var list tfpb.OpList
	err := takeBuffer(C.TF_GetAllOpList(), &list)
	return list.Op, err
}

// OpDef gives the definition of an op, public or not, or of one of the graph's functions.
func (g *Graph) OpDef(name string) (*tfpb.OpDef, error) {
	def := new(tfpb.OpDef)
	return def, receive(def, func(buffer *C.TF_Buffer, status *C.TF_Status) {
		C.TF_GraphGetOpDef(g.c, cString(name), buffer, status)
	})
}

// Kernels lists the implementations of an op in this build.
func Kernels(op string) ([]*tfpb.KernelDef, error) {
	var buffer *C.TF_Buffer
	var list tfpb.KernelList
	err := check(func(status *C.TF_Status) { buffer = C.TF_GetRegisteredKernelsForOp(cString(op), status) })
	err = errors.Join(err, takeBuffer(buffer, &list))
	return list.Kernel, err
}
