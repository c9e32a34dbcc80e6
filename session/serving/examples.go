package serving

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/session/format/example"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// classifyOrRegress goes by a signature's keys, as a server does: TensorFlow 2 calls every method predict.
func classifyOrRegress(ctx context.Context, s *model.Signature, request object) (object, error) {
	outputs := keys(s.Outputs)
	results := classifications
	if slices.Equal(outputs, []string{"outputs"}) {
		results = regressions
	} else if len(outputs) > 2 || !slices.Contains(outputs, "classes") && !slices.Contains(outputs, "scores") {
		results = nil
	}
	if results == nil || !slices.Equal(keys(s.Inputs), []string{"inputs"}) ||
		s.Inputs[0].Node.DType() != tensor.String {
		return nil, fmt.Errorf(
			`"examples" need a signature from the strings "inputs" to "classes" and "scores", or to "outputs"; %s goes from %s to %s`,
			s.Name,
			listed(keys(s.Inputs)),
			listed(outputs),
		)
	}
	records, err := recordsOf(request)
	if err != nil {
		return nil, err
	}
	computed, err := call(ctx, s, map[string]*tensor.Tensor{"inputs": tensor.Vector(records...)})
	if err != nil {
		return nil, err
	}
	rows, err := results(computed, len(records))
	return single("results", rows), err
}

func recordsOf(request object) (records []string, err error) {
	var shared string
	if given, found := member(request, "context"); found {
		shared, err = recordOf(given)
		if err != nil {
			return nil, fmt.Errorf("the context: %w", err)
		}
	}
	given, _ := member(request, "examples")
	examples, _ := given.([]any)
	if len(examples) == 0 {
		return nil, errors.New(`"examples" must be a list with something in it`)
	}
	for i, features := range examples {
		record, err := recordOf(features)
		if err != nil {
			return nil, fmt.Errorf("example %d: %w", i, err)
		}
		records = append(records, shared+record) // joined messages are merged
	}
	return records, nil
}

func recordOf(value any) (_ string, err error) {
	given, ok := value.(object)
	if !ok {
		return "", fmt.Errorf("it must be an object of features, not %s", describe(value))
	}
	features := make(map[string]*tensor.Tensor, len(given))
	for _, field := range given {
		features[field.Name], err = featureOf(plain(field.Value))
		if err != nil {
			return "", fmt.Errorf("the feature %q: %w", field.Name, err)
		}
	}
	return example.Encode(features)
}

// featureOf takes the kind from how the values are written, whatever the model parses: 1 is an int64 and 1.0 a float.
func featureOf(value any) (*tensor.Tensor, error) {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	} else if len(list) == 0 {
		return nil, nil
	}
	elements, dtype := make([]any, len(list)), tensor.Invalid
	for i, item := range list {
		element, kind, err := scalar(plain(item))
		if kind == tensor.Bool {
			kind = tensor.Int64
		}
		switch {
		case err != nil:
			return nil, err
		case kind == tensor.Invalid:
			return nil, fmt.Errorf("it holds %s, where numbers or strings are needed", describe(item))
		case i > 0 && kind != dtype:
			return nil, fmt.Errorf("it mixes %v and %v", dtype, kind)
		}
		elements[i], dtype = element, kind
	}
	return tensor.From(elements, dtype)
}

func regressions(outputs map[string]*tensor.Tensor, count int) (any, error) {
	t := outputs["outputs"]
	if t.DType() != tensor.Float32 ||
		!t.Shape().Equal(tensor.Shape{count}) && !t.Shape().Equal(tensor.Shape{count, 1}) {
		return nil, fmt.Errorf("a regression must give float32[%d] or float32[%[1]d, 1], not %s", count, t.Type())
	}
	return encode("outputs", t.Reshape(tensor.Shape{count}))
}

// classifications gives pairs of a label and a score, with "" or 0.0 where the model has only the other.
func classifications(outputs map[string]*tensor.Tensor, count int) (any, error) {
	shape := tensor.Shape{count, tensor.Unknown}
	for _, key := range []string{"classes", "scores"} {
		if t := outputs[key]; t != nil && t.Rank() == 2 {
			shape[1] = t.Shape()[1]
		}
	}
	size := count * max(shape[1], 0)
	columns := [2][]any{slices.Repeat([]any{""}, size), slices.Repeat([]any{0.0}, size)}
	for i, key := range []string{"classes", "scores"} {
		t, dtype := outputs[key], []tensor.DType{tensor.String, tensor.Float32}[i]
		if t == nil {
			continue
		}
		if t.DType() != dtype || !t.Shape().Equal(shape) {
			return nil, fmt.Errorf("a classification must give %s as %s, not %s",
				key, tensor.TypeString(dtype, shape), t.Type())
		}
		column, err := encode(key, t.Reshape(tensor.Shape{t.Len()}))
		if err != nil {
			return nil, err
		}
		columns[i] = column.([]any)
	}
	rows := make([]any, count)
	for i := range rows {
		pairs := make([]any, shape[1])
		for k := range pairs {
			pairs[k] = []any{columns[0][i*shape[1]+k], columns[1][i*shape[1]+k]}
		}
		rows[i] = pairs
	}
	return rows, nil
}
