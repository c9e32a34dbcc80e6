package session

import (
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tfrepl/tfrepl/tensor"
)

// Ops are written straight to protobuf's wire format. An op's encoded attributes are also
// its key for shape inference, and a graph's bytes its key among compiled programs, so this is
// on the path of every op; generated messages would cost ten times as much.

// Field numbers from TensorFlow's schema.
const (
	graphNode, graphLibrary, graphVersions            = 1, 2, 4
	libraryFunction, versionsProducer                 = 1, 1
	functionNode, functionAttr                        = 3, 5
	nodeName, nodeOp, nodeInput, nodeDevice, nodeAttr = 1, 2, 3, 4, 5
	mapKey, mapValue                                  = 1, 2

	attrListField, attrString, attrInt, attrFloat, attrBool = 1, 2, 3, 4, 5
	attrType, attrShape, attrTensor, attrFunc, listFunc     = 6, 7, 8, 10, 9
	funcNameField                                           = 1

	shapeDim, shapeUnknownRank, dimSize                    = 2, 3, 1
	tensorDType, tensorShape, tensorContent, tensorStrings = 1, 2, 4, 8
)

// wire is a protobuf message under construction.
type wire []byte

// funcName is a function attribute once the function has been written and named.
type funcName string

func (w *wire) varint(field protowire.Number, v int64) {
	*w = protowire.AppendVarint(protowire.AppendTag(*w, field, protowire.VarintType), uint64(v))
}

func (w *wire) text(field protowire.Number, s string) {
	*w = protowire.AppendString(protowire.AppendTag(*w, field, protowire.BytesType), s)
}

func (w *wire) bytes(field protowire.Number, b []byte) {
	*w = protowire.AppendBytes(protowire.AppendTag(*w, field, protowire.BytesType), b)
}

// open starts a nested message, which close ends.
func (w *wire) open(field protowire.Number) (start int) {
	*w = append(protowire.AppendTag(*w, field, protowire.BytesType), 0)
	return len(*w)
}

func (w *wire) close(start int) {
	size := uint64(len(*w) - start)
	if extra := protowire.SizeVarint(size) - 1; extra > 0 {
		*w = slices.Insert(*w, start, make([]byte, extra)...)
	}
	protowire.AppendVarint((*w)[:start-1], size)
}

// attr writes an entry of a map from names to AttrValues.
func (w *wire) attr(field protowire.Number, name string, value any) {
	entry := w.open(field)
	w.text(mapKey, name)
	message := w.open(mapValue)
	if items, isList := attrItems(value); isList {
		list := w.open(attrListField)
		for _, item := range items {
			w.attrItem(item, listFunc)
		}
		w.close(list)
	} else {
		w.attrItem(value, attrFunc)
	}
	w.close(message)
	w.close(entry)
}

func attrItems(value any) ([]any, bool) {
	switch value.(type) {
	case tensor.DType, tensor.Shape, int, bool, string:
		return nil, false
	}
	return listItems(value)
}

// attrItem serves AttrValue and its ListValue, whose fields differ only for functions.
func (w *wire) attrItem(value any, funcField protowire.Number) {
	switch v := value.(type) {
	case tensor.DType:
		w.varint(attrType, int64(v))
	case int:
		w.varint(attrInt, int64(v))
	case bool:
		w.varint(attrBool, int64(protowire.EncodeBool(v)))
	case string:
		w.text(attrString, v)
	case float32:
		*w = protowire.AppendFixed32(protowire.AppendTag(*w, attrFloat, protowire.Fixed32Type), math.Float32bits(v))
	case tensor.Shape:
		w.shape(attrShape, v)
	case *tensor.Tensor:
		w.tensor(attrTensor, v)
	case funcName:
		function := w.open(funcField)
		w.text(funcNameField, string(v))
		w.close(function)
	default:
		panic(fmt.Sprintf("session: an unconverted attribute of type %T", value))
	}
}

func (w *wire) shape(field protowire.Number, shape tensor.Shape) {
	message := w.open(field)
	if shape == nil {
		w.varint(shapeUnknownRank, 1)
	}
	for _, size := range shape {
		dim := w.open(shapeDim)
		w.varint(dimSize, int64(size))
		w.close(dim)
	}
	w.close(message)
}

func (w *wire) tensor(field protowire.Number, t *tensor.Tensor) {
	message := w.open(field)
	w.varint(tensorDType, int64(t.DType()))
	w.shape(tensorShape, t.Shape())
	if t.DType() == tensor.String {
		tensor.Read(t, func(values []string) {
			for _, s := range values {
				w.text(tensorStrings, s)
			}
		})
	} else {
		t.ReadBytes(func(data []byte) { w.bytes(tensorContent, data) })
	}
	w.close(message)
}

// node writes a NodeDef. The attributes in attrs follow those in encoded, and so override them.
func (w *wire) node(field protowire.Number, name, opType, device string, inputs []string, encoded string, attrs ...attr) {
	message := w.open(field)
	w.text(nodeName, name)
	w.text(nodeOp, opType)
	for _, input := range inputs {
		w.text(nodeInput, input)
	}
	if device != "" {
		w.text(nodeDevice, device)
	}
	*w = append(*w, encoded...)
	for _, a := range attrs {
		w.attr(nodeAttr, a.name, a.value)
	}
	w.close(message)
}

func (w *wire) version(producer int32) {
	message := w.open(graphVersions)
	w.varint(versionsProducer, int64(producer))
	w.close(message)
}

// encodeAttrs writes the attributes that are the same in every graph that holds the op.
func (op *Op) encodeAttrs(w *wire) {
	for _, a := range op.attrs {
		switch a.value.(type) {
		case *Func, []*Func:
		default:
			if op.constant == nil || a.name != "value" {
				w.attr(nodeAttr, a.name, a.value)
			}
		}
	}
}

// funcAttrs gives the op's function attributes under the names that name chooses.
func (op *Op) funcAttrs(name func(*Func) funcName) []attr {
	var attrs []attr
	for _, a := range op.attrs {
		switch value := a.value.(type) {
		case *Func:
			attrs = append(attrs, attr{a.name, name(value)})
		case []*Func:
			names := make([]any, len(value))
			for i, f := range value {
				names[i] = name(f)
			}
			attrs = append(attrs, attr{a.name, names})
		}
	}
	return attrs
}
