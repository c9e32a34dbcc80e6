package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/example"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Record is a serialized tf.Example that [Example] made. A literal such as 4 does not say whether an integer or a float
// was meant, so a Record that is fed to a model, alone or in lists, is converted to the types that the model parses.
// A plain string, such as one from a file or in a tensor, never is.
type Record string

// Example serializes a tf.Example. A feature is a tensor, or a Go value as for [tensor.From];
// it is flattened, and stored as bytes, int64 or float32.
func Example(features map[string]any) (Record, error) {
	stored, err := storedFeatures(features)
	if err != nil {
		return "", err
	}
	record, err := example.Encode(stored)
	return Record(record), err
}

// SequenceExample serializes a tf.SequenceExample. Each of lists has a feature for each step.
// Features are as for [Example], but are never converted for a model.
func SequenceExample(context map[string]any, lists map[string][]any) (string, error) {
	stored, err := storedFeatures(context)
	steps := make(map[string][]*tensor.Tensor, len(lists))
	for name, list := range lists {
		steps[name] = make([]*tensor.Tensor, len(list))
		for i := 0; i < len(list) && err == nil; i++ {
			steps[name][i], err = storedFeature(name, list[i])
		}
	}
	if err != nil {
		return "", err
	}
	return example.EncodeSequence(stored, steps)
}

func storedFeatures(features map[string]any) (stored map[string]*tensor.Tensor, err error) {
	stored = make(map[string]*tensor.Tensor, len(features))
	for name, value := range features {
		stored[name], err = storedFeature(name, value)
		if err != nil {
			return nil, err
		}
	}
	return stored, nil
}

func storedFeature(name string, value any) (*tensor.Tensor, error) {
	t, err := tensor.From(value, tensor.Invalid)
	if err == nil {
		t, err = convertFeature(t, storedType(t.DType()))
	}
	if err != nil {
		return nil, fmt.Errorf("the feature %q: %w", name, err)
	}
	return t, nil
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

func convertFeature(t *tensor.Tensor, dtype tensor.DType) (*tensor.Tensor, error) {
	if t.Len() == 0 {
		return tensor.Zeros(dtype, tensor.Shape{0})
	}
	return tensor.Convert(t, dtype)
}

// FitExamples changes each [Record] that is fed to a model's inputs, so that its features
// have the types that the model parses: 4 becomes 4.0. It fails where that would change a value.
func FitExamples(feeds session.Feeds) error {
	for node, value := range feeds {
		wanted := FeaturesOf(node)
		if wanted == nil {
			continue
		}
		fitted, err := fitAll(value, wanted, 0)
		if err != nil {
			return &graph.FeedError{Node: node, Err: err}
		}
		feeds[node] = fitted
	}
	return nil
}

// fitAll gives a copy of a literal, with its records fitted. What is wrong with the literal is left for the run to report.
func fitAll(value any, wanted []Feature, depth int) (any, error) {
	const maxDepth = 4 // more than any parser takes, and an end to a list that holds itself
	var items []any
	switch v := value.(type) {
	case Record:
		return fit(string(v), wanted)
	case []Record:
		for _, record := range v {
			items = append(items, record)
		}
	case []any:
		items = slices.Clone(v)
	case tensor.Sequence:
		items = slices.Clone(v.Elements())
	}
	if len(items) == 0 || depth == maxDepth {
		return value, nil
	}
	for i, item := range items {
		fitted, err := fitAll(item, wanted, depth+1)
		if err != nil {
			return nil, err
		}
		items[i] = fitted
	}
	return items, nil
}

func fit(record string, wanted []Feature) (string, error) {
	parsed, err := example.Parse(context.Background(), []string{record})
	if err != nil {
		return "", err
	}
	features, changed := make(map[string]*tensor.Tensor, len(parsed)), false
	for _, feature := range parsed {
		features[feature.Name] = feature.Values
	}
	for _, want := range wanted {
		if t := features[want.Name]; t != nil && t.DType() != want.DType {
			features[want.Name], err = convertFeature(t, want.DType)
			if err != nil {
				return "", fmt.Errorf("the model parses the feature %q as %v: %w", want.Name, want.DType, err)
			}
			changed = true
		}
	}
	if !changed {
		return record, nil
	}
	return example.Encode(features)
}
