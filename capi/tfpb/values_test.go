package tfpb

import (
	"fmt"
	"testing"

	"github.com/tfrepl/tfrepl/tensor"
)

func TestDecodeTensor(t *testing.T) {
	five := NewShape(tensor.Shape{5})
	for want, stored := range map[string]*TensorProto{
		"[1 2 2 2 2]":                     {Dtype: DataType_DT_FLOAT, TensorShape: five, FloatVal: []float32{1, 2}},
		"[0 0 0 0 0]":                     {Dtype: DataType_DT_INT64, TensorShape: five},
		"[-3 -3 -3 -3 -3]":                {Dtype: DataType_DT_INT8, TensorShape: five, IntVal: []int32{-3}},
		"[a b b b b]":                     {Dtype: DataType_DT_STRING, TensorShape: five, StringVal: [][]byte{{'a'}, {'b'}}},
		"[cat ]":                          {Dtype: DataType_DT_STRING, TensorShape: NewShape(tensor.Shape{2}), TensorContent: []byte("\x03\x00cat")},
		"a stored string[5] is damaged":   {Dtype: DataType_DT_STRING, TensorShape: five, TensorContent: []byte("\x03\x00\x00\x00\x09cat")},
		"[1 448 0.001953125 -2 NaN]":      {Dtype: DataType_DT_FLOAT8_E4M3FN, TensorShape: five, Float8Val: []byte{0x38, 0x7e, 0x01, 0xc0, 0x7f}},
		"[1 57344 +Inf -2 -2]":            {Dtype: DataType_DT_FLOAT8_E5M2, TensorShape: five, Float8Val: []byte{0x3c, 0x7b, 0x7c, 0xc0}},
		"[7 -8 -1 -1 -1]":                 {Dtype: DataType_DT_INT4, TensorShape: five, IntVal: []int32{7, -8, -1}},
		"[3 0 0 0 0]":                     {Dtype: DataType_DT_UINT32, TensorShape: five, Uint32Val: []uint32{3, 0}},
		"1":                               {Dtype: DataType_DT_HALF, HalfVal: []int32{0x3c00}},
		"(1+2i)":                          {Dtype: DataType_DT_COMPLEX64, ScomplexVal: []float32{1, 2}},
		"[7 8]":                           {Dtype: DataType_DT_UINT16, TensorShape: NewShape(tensor.Shape{2}), TensorContent: []byte{7, 0, 8, 0}},
		"a stored float32[5] has 3 bytes": {Dtype: DataType_DT_FLOAT, TensorShape: five, TensorContent: []byte{1, 2, 3}},
	} {
		decoded, err := stored.Decode()
		if got := fmt.Sprint(decoded); got != want && fmt.Sprint(err) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
