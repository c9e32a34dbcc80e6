package graph

import (
	"encoding/binary"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Type is what is known of a node's value before it is run.
type Type struct {
	DType    tensor.DType
	Shape    tensor.Shape
	contents *contents
}

// contents describes what a resource or variant holds.
type contents struct {
	data *tfpb.CppShapeInferenceResult_HandleData
	key  string
}

func newContents(data *tfpb.CppShapeInferenceResult_HandleData) *contents {
	key, err := proto.Marshal(data)
	if err != nil || len(data.GetShapeAndType()) == 0 {
		return nil
	}
	return &contents{data, string(key)}
}

// Contents is the type of a variable's value or of a tensor list's elements, if t is known to hold one.
func (t Type) Contents() (Type, bool) {
	if t.contents == nil {
		return Type{}, false
	}
	held := t.contents.data.ShapeAndType[0]
	return Type{DType: tensor.DType(held.Dtype), Shape: held.Shape.Decode()}, true
}

// Common is the most specific type that covers values of both t and other, whose dtypes are equal.
func (t Type) Common(other Type) Type {
	t.Shape = t.Shape.Common(other.Shape)
	if t.contents != nil && (other.contents == nil || other.contents.key != t.contents.key) {
		t.contents = nil
	}
	return t
}

func (t Type) equal(other Type) bool {
	return t.DType.Base() == other.DType.Base() && t.Shape.Equal(other.Shape) &&
		(t.contents == other.contents || t.contents != nil && other.contents != nil && t.contents.key == other.contents.key)
}

// String gives the dtype and shape, such as "float32[?, 3]".
func (t Type) String() string { return tensor.TypeString(t.DType.Base(), t.Shape) }

// appendKey appends bytes that differ for different types.
func (t Type) appendKey(key []byte) []byte {
	key = append(key, byte(t.DType))
	if t.Shape == nil {
		key = append(key, 0)
	} else {
		key = binary.AppendUvarint(key, uint64(len(t.Shape)+1))
	}
	for _, size := range t.Shape {
		key = binary.AppendVarint(key, int64(size))
	}
	if t.contents == nil {
		return append(key, 0)
	}
	return append(binary.AppendUvarint(key, uint64(len(t.contents.key))), t.contents.key...)
}
