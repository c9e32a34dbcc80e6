// Package wire writes ops straight to protobuf's wire format. An op's encoded attributes are its
// key for shape inference, and a graph's bytes its key among compiled programs, so this is on the
// path of every op; generated messages would cost ten times as much.
package wire

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tfrepl/tfrepl/tensor"
)

// Field numbers from TensorFlow's schema.
const (
	GraphNode, GraphLibrary, graphVersions            = 1, 2, 4
	LibraryFunction, versionsProducer                 = 1, 1
	FunctionNode, FunctionAttr                        = 3, 5
	nodeName, nodeOp, nodeInput, nodeDevice, NodeAttr = 1, 2, 3, 4, 5
	mapKey, mapValue                                  = 1, 2

	attrListField, attrString, attrInt, attrFloat, attrBool = 1, 2, 3, 4, 5
	attrType, attrShape, attrTensor, attrFunc, listFunc     = 6, 7, 8, 10, 9
	funcNameField                                           = 1

	shapeDim, shapeUnknownRank, dimSize                    = 2, 3, 1
	tensorDType, tensorShape, tensorContent, tensorStrings = 1, 2, 4, 8
)

// Message is a protobuf message under construction.
type Message []byte

// Attr is an attribute of a node.
type Attr struct {
	Name  string
	Value any
}

// A makes an Attr.
func A(name string, value any) Attr { return Attr{name, value} }

// FuncName is a function attribute once the function has been written and named.
type FuncName string

func (w *Message) varint(field protowire.Number, v int64) {
	*w = protowire.AppendVarint(protowire.AppendTag(*w, field, protowire.VarintType), uint64(v))
}

// Text writes a string field.
func (w *Message) Text(field protowire.Number, s string) {
	*w = protowire.AppendString(protowire.AppendTag(*w, field, protowire.BytesType), s)
}

// Bytes writes a field that is bytes or an encoded message.
func (w *Message) Bytes(field protowire.Number, b []byte) {
	*w = protowire.AppendBytes(protowire.AppendTag(*w, field, protowire.BytesType), b)
}

// open starts a nested message, which close ends.
func (w *Message) open(field protowire.Number) (start int) {
	*w = append(protowire.AppendTag(*w, field, protowire.BytesType), 0)
	return len(*w)
}

func (w *Message) close(start int) {
	size := uint64(len(*w) - start)
	if extra := protowire.SizeVarint(size) - 1; extra > 0 {
		*w = slices.Insert(*w, start, make([]byte, extra)...)
	}
	protowire.AppendVarint((*w)[:start-1], size)
}

// Attr writes an entry of a map from names to AttrValues.
func (w *Message) Attr(field protowire.Number, name string, value any) {
	entry := w.open(field)
	w.Text(mapKey, name)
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
	list := reflect.ValueOf(value)
	if _, isShape := value.(tensor.Shape); isShape || list.Kind() != reflect.Slice {
		return nil, false
	}
	items := make([]any, list.Len())
	for i := range items {
		items[i] = list.Index(i).Interface()
	}
	return items, true
}

// attrItem serves AttrValue and its ListValue, whose fields differ only for functions.
func (w *Message) attrItem(value any, funcField protowire.Number) {
	switch v := value.(type) {
	case tensor.DType:
		w.varint(attrType, int64(v))
	case int:
		w.varint(attrInt, int64(v))
	case bool:
		w.varint(attrBool, int64(protowire.EncodeBool(v)))
	case string:
		w.Text(attrString, v)
	case float32:
		*w = protowire.AppendFixed32(protowire.AppendTag(*w, attrFloat, protowire.Fixed32Type), math.Float32bits(v))
	case tensor.Shape:
		w.shape(attrShape, v)
	case *tensor.Tensor:
		w.tensor(attrTensor, v)
	case FuncName:
		function := w.open(funcField)
		w.Text(funcNameField, string(v))
		w.close(function)
	default:
		panic(fmt.Sprintf("wire: an unconverted attribute of type %T", value))
	}
}

func (w *Message) shape(field protowire.Number, shape tensor.Shape) {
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

func (w *Message) tensor(field protowire.Number, t *tensor.Tensor) {
	message := w.open(field)
	w.varint(tensorDType, int64(t.DType()))
	w.shape(tensorShape, t.Shape())
	if t.DType() == tensor.String {
		tensor.Read(t, func(values []string) {
			for _, s := range values {
				w.Text(tensorStrings, s)
			}
		})
	} else {
		t.ReadBytes(func(data []byte) { w.Bytes(tensorContent, data) })
	}
	w.close(message)
}

// Node writes a NodeDef. Of two attributes with one name, the later counts.
func (w *Message) Node(field protowire.Number, name, opType, device string, inputs []string, attrs ...Attr) {
	message := w.open(field)
	w.Text(nodeName, name)
	w.Text(nodeOp, opType)
	for _, input := range inputs {
		w.Text(nodeInput, input)
	}
	if device != "" {
		w.Text(nodeDevice, device)
	}
	for _, a := range attrs {
		w.Attr(NodeAttr, a.Name, a.Value)
	}
	w.close(message)
}

// Version writes a GraphDef's version.
func (w *Message) Version(producer int32) {
	message := w.open(graphVersions)
	w.varint(versionsProducer, int64(producer))
	w.close(message)
}
