package data

import (
	"errors"
	"fmt"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/tensor"
)

// FileContent gives v in the form that arrayfile writes to path.
func FileContent(c lib.Call, v lib.Value, path string) (any, error) {
	convert := arrayContent
	switch arrayfile.Extension(path) {
	case ".json", ".jsonl":
		convert = JSONContent
	case ".txt":
		if text, ok := v.(string); ok {
			v = tensor.Vector(arrayfile.Lines(text)...)
		}
	}
	content, err := convert(c, v)
	if err != nil && !interp.Stops(err) {
		return nil, interp.AsError(fmt.Errorf("cannot save %s: %w", path, err))
	}
	return content, err
}

func arrayContent(c lib.Call, v lib.Value) (any, error) {
	if dict, ok := v.(*interp.Dict); ok {
		return objectContent(dict, func(item lib.Value) (any, error) { return UnroundedTensor(c, item) })
	}
	return UnroundedTensor(c, v)
}

func objectContent(dict *interp.Dict, convert func(lib.Value) (any, error)) (arrayfile.Object, error) {
	object := make(arrayfile.Object, 0, dict.Len())
	for key, item := range dict.All() {
		name, ok := key.(string)
		if !ok {
			return nil, interp.Errorf("keys must be strings, not %s", interp.Brief(key))
		}
		content, err := convert(item)
		if err != nil {
			return nil, err
		}
		object = append(object, arrayfile.Field{Name: name, Value: content})
	}
	return object, nil
}

// JSONContent gives v as arrayfile holds JSON, with its tensors as they are.
func JSONContent(c lib.Call, v lib.Value) (any, error) { return jsonContent(c, v, 0) }

func jsonContent(c lib.Call, v lib.Value, depth int) (any, error) {
	if err := CheckNesting(c, depth); err != nil {
		return nil, err
	}
	convert := func(item lib.Value) (any, error) { return jsonContent(c, item, depth+1) }
	switch v := v.(type) {
	case nil, bool, int, float64, string, *tensor.Tensor:
		return v, nil
	case *interp.Dict:
		return objectContent(v, convert)
	}
	items, ok := interp.Items(lib.WithoutNames(v))
	if !ok {
		return nil, cannotHold("JSON", v)
	}
	list := make([]any, len(items))
	for i, item := range items {
		var err error
		list[i], err = convert(item)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// CheckNesting ends a walk through a list that holds itself, or one that was interrupted.
func CheckNesting(c lib.Call, depth int) error {
	const deepest = 10_000
	if depth > deepest {
		return interp.Errorf("the value is nested more than %d deep, or holds itself", deepest)
	}
	return c.Ctx.Err()
}

// UnroundedTensor is tensor.From, except that host floats keep their 64 bits.
func UnroundedTensor(c lib.Call, v lib.Value) (*tensor.Tensor, error) {
	v, err := c.Literal(v)
	if err != nil {
		return nil, err
	}
	t, err := tensor.From(v, tensor.Invalid)
	if wrongKind, ok := errors.AsType[*tensor.TypeError](err); ok {
		return nil, cannotHold("a tensor", wrongKind.Value)
	}
	misfit, overflowed := errors.AsType[*tensor.ConversionError](err)
	if (err == nil && t.DType() == tensor.Float32 || overflowed && misfit.DType == tensor.Float32) && !HoldsTensor(v) {
		return tensor.From(v, tensor.Float64)
	}
	return t, err
}

// HoldsTensor reports whether v is a tensor, or has one within it.
func HoldsTensor(v lib.Value) bool {
	return interp.Walk(v, func(item lib.Value) bool {
		_, ok := item.(*tensor.Tensor)
		return ok
	})
}

func cannotHold(holder string, v lib.Value) error {
	err := interp.Errorf("%s cannot hold %s", holder, interp.Brief(v))
	if lib.IsNode(v) {
		return err.Hint("a node has no value yet; run it first: run(node, feeds)")
	}
	return err
}
