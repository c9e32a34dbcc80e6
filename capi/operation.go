package capi

// #include "tf.h"
import "C"

import (
	"cmp"
	"unsafe"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// OpDescription is an operation to add to a graph.
type OpDescription struct {
	Type, Name, Device string
	Inputs             []Input // one for each argument in the op's definition
	Controls           []Operation
	Attrs              map[string]*tfpb.AttrValue // those that follow from the inputs may be left out
}

// Input is an [Output] or an [OutputList].
type Input interface {
	addTo(description *C.TF_OperationDescription)
}

// Operation is a node of a [Graph].
type Operation struct {
	graph *Graph
	c     *C.TF_Operation
}

// Output is one result of an operation.
type Output struct {
	Op    Operation
	Index int
}

// OutputList is the input for an argument that takes several tensors.
type OutputList []Output

// Add checks an operation, infers its shapes and adds it. A failure leaves the graph as it was,
// but after [ErrAborted] it must not be used again, or even closed.
func (g *Graph) Add(op OpDescription) (Operation, error) {
	description := C.TF_NewOperation(g.c, cString(op.Type), cString(op.Name))
	if op.Device != "" {
		C.TF_SetDevice(description, cString(op.Device))
	}
	for _, input := range op.Inputs {
		input.addTo(description)
	}
	for _, control := range op.Controls {
		C.TF_AddControlInput(description, control.c)
	}
	var attrErr error
	for name, value := range op.Attrs {
		attrErr = cmp.Or(attrErr, send(value, func(data unsafe.Pointer, size C.size_t, status *C.TF_Status) {
			C.TF_SetAttrValueProto(description, cString(name), data, size, status)
		}))
	}
	if attrErr != nil {
		// Only finishing frees a description; a surplus input makes that fail.
		for range len(op.Inputs) + 1 {
			OutputList{}.addTo(description)
		}
	}
	added := Operation{graph: g}
	err := g.owner.check(func() error {
		return check(func(status *C.TF_Status) { added.c = C.TF_FinishOperation(description, status) })
	})
	return added, cmp.Or(attrErr, err)
}

func (o Output) c() C.TF_Output { return C.TF_Output{oper: o.Op.c, index: C.int(o.Index)} }

func (o Output) addTo(description *C.TF_OperationDescription) { C.TF_AddInput(description, o.c()) }

func (l OutputList) addTo(description *C.TF_OperationDescription) {
	outputs := make([]C.TF_Output, len(l))
	for i, output := range l {
		outputs[i] = output.c()
	}
	C.TF_AddInputList(description, unsafe.SliceData(outputs), C.int(len(outputs)))
}

// Name is the operation's name in its graph.
func (op Operation) Name() string { return C.GoString(C.TF_OperationName(op.c)) }

// Type is the name of the op, such as "AddV2".
func (op Operation) Type() string { return C.GoString(C.TF_OperationOpType(op.c)) }

// NumOutputs is the number of tensors that the operation gives.
func (op Operation) NumOutputs() int { return int(C.TF_OperationNumOutputs(op.c)) }

// Output gives the result at index.
func (op Operation) Output(index int) Output { return Output{op, index} }

// DType is the type of the output's elements.
func (o Output) DType() tensor.DType { return tensor.DType(C.TF_OperationOutputType(o.c())) }

// Shape is what inference knows of the output's shape.
func (o Output) Shape() (shape tensor.Shape, err error) {
	err = check(func(status *C.TF_Status) {
		if rank := C.TF_GraphGetTensorNumDims(o.Op.graph.c, o.c(), status); rank >= 0 {
			shape = make(tensor.Shape, rank)
			C.TF_GraphGetTensorShape(o.Op.graph.c, o.c(), cDims(shape), rank, status)
		}
	})
	return shape, err
}

// HandleData is what inference knows of the contents of a resource or variant.
func (o Output) HandleData() (*tfpb.CppShapeInferenceResult_HandleData, error) {
	data := new(tfpb.CppShapeInferenceResult_HandleData)
	return data, takeBuffer(C.TF_GetHandleShapeAndType(o.Op.graph.c, o.c()), data)
}

// SetHandleData tells inference what a resource or variant contains.
func (o Output) SetHandleData(data *tfpb.CppShapeInferenceResult_HandleData) error {
	return send(data, func(encoded unsafe.Pointer, size C.size_t, status *C.TF_Status) {
		C.TF_SetHandleShapeAndType(o.Op.graph.c, o.c(), encoded, size, status)
	})
}
