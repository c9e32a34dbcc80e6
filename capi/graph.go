package capi

// #include "tf.h"
import "C"

import (
	"unsafe"

	"github.com/tfrepl/tfrepl/capi/tfpb"
)

// Graph checks the ops added to it and infers their shapes. It only grows.
type Graph struct {
	c     *C.TF_Graph
	owner owner
}

// NewGraph makes an empty graph.
func NewGraph() *Graph { return &Graph{C.TF_NewGraph(), newOwner()} }

// Close frees the graph. Neither it nor its operations may be used afterwards.
func (g *Graph) Close() {
	C.TF_DeleteGraph(g.c)
	g.c = nil
}

// Import adds the nodes and functions of def, with prefix and a slash before each node's name if it is set.
func (g *Graph) Import(def *tfpb.GraphDef, prefix string) error {
	options := C.TF_NewImportGraphDefOptions()
	defer C.TF_DeleteImportGraphDefOptions(options)
	C.TF_ImportGraphDefOptionsSetPrefix(options, cString(prefix))
	return send(def, func(data unsafe.Pointer, size C.size_t, status *C.TF_Status) {
		buffer := C.TF_NewBufferFromString(data, size)
		defer C.TF_DeleteBuffer(buffer)
		C.TF_GraphImportGraphDef(g.c, buffer, options, status)
	})
}

// Export gives the graph's nodes and functions.
func (g *Graph) Export() (*tfpb.GraphDef, error) {
	def := new(tfpb.GraphDef)
	return def, receive(def, func(buffer *C.TF_Buffer, status *C.TF_Status) {
		C.TF_GraphToGraphDef(g.c, buffer, status)
	})
}

// AddFunction makes a function available to the graph's ops.
func (g *Graph) AddFunction(def *tfpb.FunctionDef) error {
	var function *C.TF_Function
	err := send(def, func(data unsafe.Pointer, size C.size_t, status *C.TF_Status) {
		function = C.TF_FunctionImportFunctionDef(data, size, status)
	})
	if err != nil {
		return err
	}
	defer C.TF_DeleteFunction(function)
	return check(func(status *C.TF_Status) { C.TF_GraphCopyFunction(g.c, function, nil, status) })
}

// Operation finds an operation by name.
func (g *Graph) Operation(name string) (Operation, bool) {
	op := C.TF_GraphOperationByName(g.c, cString(name))
	return Operation{g, op}, op != nil
}
