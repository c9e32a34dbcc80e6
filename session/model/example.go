package model

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// Example serializes a tf.Example. A feature is a tensor, or a Go value as for [tensor.From];
// it is flattened, and stored as bytes, int64 or float32.
func Example(features map[string]any) (string, error) {
	encoded := make(map[string]*tfpb.Feature, len(features))
	for name, value := range features {
		t, err := tensor.From(value, tensor.Invalid)
		if err == nil {
			encoded[name], err = encodeFeature(t, storedType(t.DType()))
		}
		if err != nil {
			return "", fmt.Errorf("the feature %q: %w", name, err)
		}
	}
	return serialize(&tfpb.Example{Features: &tfpb.Features{Feature: encoded}})
}

func serialize(example *tfpb.Example) (string, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(example)
	return string(data), err
}

func storedType(dtype tensor.DType) tensor.DType {
	switch {
	case dtype == tensor.String:
		return tensor.String
	case dtype == tensor.Bool || dtype.IsInteger():
		return tensor.Int64
	}
	return tensor.Float32
}

func encodeFeature(t *tensor.Tensor, dtype tensor.DType) (feature *tfpb.Feature, err error) {
	if t.Len() == 0 {
		t, err = tensor.Zeros(dtype, tensor.Shape{0})
	} else {
		t, err = tensor.Convert(t, dtype)
	}
	switch {
	case err != nil:
		return nil, err
	case dtype == tensor.Int64:
		return &tfpb.Feature{Kind: &tfpb.Feature_Int64List{Int64List: &tfpb.Int64List{Value: tensor.Values[int64](t)}}}, nil
	case dtype == tensor.Float32:
		return &tfpb.Feature{Kind: &tfpb.Feature_FloatList{FloatList: &tfpb.FloatList{Value: tensor.Values[float32](t)}}}, nil
	}
	list := new(tfpb.BytesList)
	for _, text := range tensor.Values[string](t) {
		list.Value = append(list.Value, []byte(text))
	}
	return &tfpb.Feature{Kind: &tfpb.Feature_BytesList{BytesList: list}}, nil
}

// decodeFeature gives nil for a feature of no kind, which suits any parser.
func decodeFeature(feature *tfpb.Feature) *tensor.Tensor {
	switch kind := feature.GetKind().(type) {
	case *tfpb.Feature_Int64List:
		return tensor.Vector(kind.Int64List.GetValue()...)
	case *tfpb.Feature_FloatList:
		return tensor.Vector(kind.FloatList.GetValue()...)
	case *tfpb.Feature_BytesList:
		texts := make([]string, len(kind.BytesList.GetValue()))
		for i, data := range kind.BytesList.GetValue() {
			texts[i] = string(data)
		}
		return tensor.Vector(texts...)
	}
	return nil
}

// FitExamples changes the tf.Examples that are fed to a model's inputs, so that each feature has the
// type that the model parses: 4 becomes 4.0. It fails where that would change a value.
func FitExamples(feeds session.Feeds) error {
	for node, value := range feeds {
		o := originOf(node.Op())
		ok := o != nil
		if !ok || o.model.features[node] == nil {
			continue
		}
		t, err := tensor.From(value, tensor.String)
		if err != nil {
			continue // a node, or a mistake that the run reports
		}
		examples := tensor.Values[string](t)
		for i := range examples {
			if examples[i], err = fit(examples[i], o.model.features[node]); err != nil {
				return &session.FeedError{Node: node, Err: err}
			}
		}
		feeds[node] = tensor.Of(t.Shape(), examples)
	}
	return nil
}

func fit(serialized string, wanted []modelfile.Feature) (string, error) {
	example, changed := new(tfpb.Example), false
	// What is no Example has no features, and is left for the model to judge.
	_ = proto.Unmarshal([]byte(serialized), example)
	features := example.GetFeatures().GetFeature()
	for _, want := range wanted {
		t := decodeFeature(features[want.Name])
		if t == nil || t.DType() == want.DType {
			continue
		}
		fitted, err := encodeFeature(t, want.DType)
		if err != nil {
			return "", fmt.Errorf("the model parses the feature %q as %v: %w", want.Name, want.DType, err)
		}
		features[want.Name], changed = fitted, true
	}
	if !changed {
		return serialized, nil
	}
	return serialize(example)
}
