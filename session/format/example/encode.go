// Package example writes and parses tf.Examples, with no schema and without TensorFlow.
package example

import (
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Encode serializes an example. Each feature is a tensor of int64, float32 or strings, which is
// flattened, or nil for one of no kind.
func Encode(features map[string]*tensor.Tensor) (string, error) {
	encoded := make(map[string]*tfpb.Feature, len(features))
	for name, t := range features {
		encoded[name] = encodeFeature(t)
	}
	data, err := proto.MarshalOptions{
		Deterministic: true,
	}.Marshal(&tfpb.Example{Features: &tfpb.Features{Feature: encoded}})
	return string(data), err
}

func encodeFeature(t *tensor.Tensor) *tfpb.Feature {
	switch {
	case t == nil:
		return new(tfpb.Feature)
	case t.DType() == tensor.Int64:
		return &tfpb.Feature{Kind: &tfpb.Feature_Int64List{Int64List: &tfpb.Int64List{Value: tensor.Values[int64](t)}}}
	case t.DType() == tensor.Float32:
		return &tfpb.Feature{
			Kind: &tfpb.Feature_FloatList{FloatList: &tfpb.FloatList{Value: tensor.Values[float32](t)}},
		}
	}
	list := new(tfpb.BytesList)
	for _, text := range tensor.Values[string](t) {
		list.Value = append(list.Value, []byte(text))
	}
	return &tfpb.Feature{Kind: &tfpb.Feature_BytesList{BytesList: list}}
}

// EncodeSequence serializes a tf.SequenceExample. Each of lists has a tensor for each step.
func EncodeSequence(context map[string]*tensor.Tensor, lists map[string][]*tensor.Tensor) (string, error) {
	encoded := make(map[string]*tfpb.FeatureList, len(lists))
	for name, steps := range lists {
		encoded[name] = new(tfpb.FeatureList)
		for _, step := range steps {
			encoded[name].Feature = append(encoded[name].Feature, encodeFeature(step))
		}
	}
	head, err := Encode(context) // which is the same field of either message
	if err != nil {
		return "", err
	}
	tail, err := proto.MarshalOptions{
		Deterministic: true,
	}.Marshal(&tfpb.SequenceExample{FeatureLists: &tfpb.FeatureLists{FeatureList: encoded}})
	return head + string(tail), err
}
