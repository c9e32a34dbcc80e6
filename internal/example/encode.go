// Package example writes and parses tf.Examples, with no schema and without TensorFlow.
package example

import (
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Encode serializes an example. Each feature is a tensor of int64, float32 or strings, which is
// flattened, or nil for one of no kind.
func Encode(features map[string]*tensor.Tensor) (string, error) {
	encoded := make(map[string]*tfpb.Feature, len(features))
	for name, t := range features {
		encoded[name] = encodeFeature(t)
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(&tfpb.Example{Features: &tfpb.Features{Feature: encoded}})
	return string(data), err
}

func encodeFeature(t *tensor.Tensor) *tfpb.Feature {
	switch {
	case t == nil:
		return new(tfpb.Feature)
	case t.DType() == tensor.Int64:
		return &tfpb.Feature{Kind: &tfpb.Feature_Int64List{Int64List: &tfpb.Int64List{Value: tensor.Values[int64](t)}}}
	case t.DType() == tensor.Float32:
		return &tfpb.Feature{Kind: &tfpb.Feature_FloatList{FloatList: &tfpb.FloatList{Value: tensor.Values[float32](t)}}}
	}
	list := new(tfpb.BytesList)
	for _, text := range tensor.Values[string](t) {
		list.Value = append(list.Value, []byte(text))
	}
	return &tfpb.Feature{Kind: &tfpb.Feature_BytesList{BytesList: list}}
}
