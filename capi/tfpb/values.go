package tfpb

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/tfrepl/tfrepl/tensor"
)

// NewShape encodes a shape.
func NewShape(shape tensor.Shape) *TensorShapeProto {
	encoded := &TensorShapeProto{UnknownRank: shape == nil}
	for _, size := range shape {
		encoded.Dim = append(encoded.Dim, &TensorShapeProto_Dim{Size: int64(size)})
	}
	return encoded
}

// Decode gives the shape. An absent message is a scalar, as in TensorFlow.
func (x *TensorShapeProto) Decode() tensor.Shape {
	if x.GetUnknownRank() {
		return nil
	}
	shape := make(tensor.Shape, len(x.GetDim()))
	for i, dim := range x.GetDim() {
		shape[i] = max(int(dim.GetSize()), tensor.Unknown)
	}
	return shape
}

// Decode gives the tensor, which may share the message's TensorContent.
func (x *TensorProto) Decode() (*tensor.Tensor, error) {
	dtype, shape := tensor.DType(x.GetDtype()), x.GetTensorShape().Decode()
	content := x.GetTensorContent()
	switch {
	case !shape.Known():
		return nil, fmt.Errorf("a stored tensor has the incomplete shape %v", shape)
	case dtype.IsOpaque():
		return nil, fmt.Errorf("a stored tensor is a %v, which only TensorFlow can read", dtype)
	case dtype == tensor.String && len(content) > 0:
		return unpackStrings(shape, content)
	case dtype == tensor.String:
		return x.decodeStrings(shape)
	case len(content) > 0 && int64(len(content)) != shape.Bytes(dtype):
		return nil, fmt.Errorf("a stored %s has %d bytes", tensor.TypeString(dtype, shape), len(content))
	case len(content) > 0:
		return tensor.Adopt(dtype, shape, content, nil), nil
	}
	return tensor.Fill(dtype, shape, func(data []byte) error {
		x.listed(dtype).ReadBytes(func(listed []byte) {
			given := copy(data, listed[:len(listed)-len(listed)%dtype.Size()])
			// Zeros are there already, and pages that are never written take no memory.
			if last := data[max(given-dtype.Size(), 0):given]; bytes.Count(last, []byte{0}) < len(last) {
				repeatLast(data, given, dtype.Size())
			}
		})
		return nil
	})
}

func (x *TensorProto) decodeStrings(shape tensor.Shape) (*tensor.Tensor, error) {
	if empty, err := tensor.Zeros(tensor.String, shape); err != nil || len(x.StringVal) == 0 {
		return empty, err
	}
	strings := make([]string, shape.Len())
	given := min(len(strings), len(x.StringVal))
	for i, s := range x.StringVal[:given] {
		strings[i] = string(s)
	}
	repeatLast(strings, given, 1)
	return tensor.Of(shape, strings), nil
}

// unpackStrings reads the form that the C API writes: every length as a varint, and then the strings.
func unpackStrings(shape tensor.Shape, content []byte) (*tensor.Tensor, error) {
	damaged := fmt.Errorf("a stored %s is damaged", tensor.TypeString(tensor.String, shape))
	if shape.Len() > len(content) || len(shape) > tensor.MaxRank {
		return nil, damaged
	}
	lengths, strings := make([]uint64, shape.Len()), make([]string, shape.Len())
	for i := range lengths {
		length, size := binary.Uvarint(content)
		if size <= 0 {
			return nil, damaged
		}
		lengths[i], content = length, content[size:]
	}
	for i, length := range lengths {
		if length > uint64(len(content)) {
			return nil, damaged
		}
		strings[i], content = string(content[:length]), content[length:]
	}
	if len(content) > 0 {
		return nil, damaged
	}
	return tensor.Of(shape, strings), nil
}

// repeatLast pads values after the first given ones with their last element, of the given
// width. That is how TensorFlow shortens a list that ends in equal values.
func repeatLast[T any](values []T, given, width int) {
	if given == 0 {
		return
	}
	for end := given; end < len(values); {
		end += copy(values[end:], values[given-width:end])
	}
}

// listed gives the bytes of the field that lists values of dtype.
func (x *TensorProto) listed(dtype tensor.DType) *tensor.Tensor {
	switch dtype {
	case tensor.Float32:
		return tensor.Vector(x.FloatVal...)
	case tensor.Float64:
		return tensor.Vector(x.DoubleVal...)
	case tensor.Complex64:
		return tensor.Vector(x.ScomplexVal...)
	case tensor.Complex128:
		return tensor.Vector(x.DcomplexVal...)
	case tensor.Bool:
		return tensor.Vector(x.BoolVal...)
	case tensor.Int64:
		return tensor.Vector(x.Int64Val...)
	case tensor.Uint32:
		return tensor.Vector(x.Uint32Val...)
	case tensor.Uint64:
		return tensor.Vector(x.Uint64Val...)
	case tensor.Float8E5M2, tensor.Float8E4M3FN:
		return tensor.Vector(x.Float8Val...)
	case tensor.Float16, tensor.BFloat16:
		return narrow[uint16](x.HalfVal)
	}
	switch dtype.Size() {
	case 1:
		return narrow[uint8](x.IntVal)
	case 2:
		return narrow[uint16](x.IntVal)
	}
	return tensor.Vector(x.IntVal...)
}

func narrow[T uint8 | uint16](wide []int32) *tensor.Tensor {
	values := make([]T, len(wide))
	for i, v := range wide {
		values[i] = T(v)
	}
	return tensor.Vector(values...)
}
