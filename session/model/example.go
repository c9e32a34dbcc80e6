package model

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"unsafe"
	"weak"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/example"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Example serializes a tf.Example. A feature is a tensor, or a Go value as for [tensor.From];
// it is flattened, and stored as bytes, int64 or float32.
//
// Fed to a model, this very string is converted to the types that the model parses, since a
// literal such as 4 does not say which was meant. A copy, such as one read from a file, is not.
func Example(features map[string]any) (string, error) {
	stored, err := storedFeatures(features)
	if err != nil {
		return "", err
	}
	record, err := example.Encode(stored)
	if err == nil {
		made.add(record)
	}
	return record, err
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
		if stored[name], err = storedFeature(name, value); err != nil {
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

// made holds the records that came from [Example].
var made stringSet

// stringSet knows strings by where their bytes are, and does not keep them alive. So a record
// can be told from an equal one without a mark in its bytes, and inside a list or a tensor too.
type stringSet struct{ members sync.Map }

type stringPlace struct {
	start  uintptr
	length int
}

func placeOf(s string) stringPlace {
	return stringPlace{uintptr(unsafe.Pointer(unsafe.StringData(s))), len(s)}
}

func (set *stringSet) add(s string) {
	place, member := placeOf(s), weak.Make(unsafe.StringData(s))
	set.members.Store(place, member)
	runtime.AddCleanup(
		unsafe.StringData(s),
		func(place stringPlace) { set.members.CompareAndDelete(place, member) },
		place,
	)
}

func (set *stringSet) has(s string) bool {
	member, found := set.members.Load(placeOf(s))
	return found && member.(weak.Pointer[byte]).Value() == unsafe.StringData(s) // or the place has a new tenant
}

// FitExamples changes the records from [Example] that are fed to a model's inputs, so that each feature
// has the type that the model parses: 4 becomes 4.0. It fails where that would change a value.
func FitExamples(feeds session.Feeds) error {
	for node, value := range feeds {
		wanted := FeaturesOf(node)
		if wanted == nil {
			continue
		}
		t, err := tensor.From(value, tensor.String)
		if err != nil {
			continue // a node, or a mistake that the run reports
		}
		records := tensor.Values[string](t)
		for i, record := range records {
			if !made.has(record) {
				continue
			} else if records[i], err = fit(record, wanted); err != nil {
				return &graph.FeedError{Node: node, Err: err}
			}
		}
		feeds[node] = tensor.Of(t.Shape(), records)
	}
	return nil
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
			if features[want.Name], err = convertFeature(t, want.DType); err != nil {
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
