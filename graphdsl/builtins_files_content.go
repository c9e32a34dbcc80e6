package graphdsl

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/arrayfile"
	"github.com/tfrepl/tfrepl/tensor"
)

// fileContent gives v in the form that arrayfile writes to path.
func fileContent(c call, v value, path string) (any, error) {
	convert := arrayContent
	if arrayfile.Extension(path) == ".json" {
		convert = func(v value) (any, error) { return jsonContent(c, v, 0) }
	}
	content, err := convert(v)
	if err != nil && !interp.Stops(err) {
		return nil, interp.AsError(fmt.Errorf("cannot save %s: %w", path, err))
	}
	return content, err
}

func arrayContent(v value) (any, error) {
	if dict, ok := v.(*interp.Dict); ok {
		return objectContent(dict, func(item value) (any, error) { return unroundedTensor(item) })
	}
	return unroundedTensor(v)
}

func objectContent(dict *interp.Dict, convert func(value) (any, error)) (arrayfile.Object, error) {
	object := make(arrayfile.Object, 0, dict.Len())
	for key, item := range dict.All() {
		name, ok := key.(string)
		if !ok {
			return nil, interp.Errorf("keys must be strings, not %s", checkExcerpt(key))
		}
		content, err := convert(item)
		if err != nil {
			return nil, err
		}
		object = append(object, arrayfile.Field{Name: name, Value: content})
	}
	return object, nil
}

func jsonContent(c call, v value, depth int) (any, error) {
	if err := checkNesting(c, depth); err != nil {
		return nil, err
	}
	convert := func(item value) (any, error) { return jsonContent(c, item, depth+1) }
	switch v := v.(type) {
	case nil, bool, int, float64, string, *tensor.Tensor:
		return v, nil
	case *interp.Dict:
		return objectContent(v, convert)
	}
	items, ok := interp.Items(v)
	if !ok {
		return nil, runNodeFirst(v, interp.Errorf("JSON cannot hold a value of type %s", interp.TypeName(v)))
	}
	list := make([]any, len(items))
	for i, item := range items {
		var err error
		if list[i], err = convert(item); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// checkNesting ends a walk through a list that holds itself, or one that was interrupted.
func checkNesting(c call, depth int) error {
	const deepest = 10_000
	if depth > deepest {
		return interp.Errorf("the value is nested more than %d deep, or holds itself", deepest)
	}
	return c.Ctx.Err()
}

// unroundedTensor is tensor.From, except that host floats keep their 64 bits.
func unroundedTensor(v value) (*tensor.Tensor, error) {
	t, err := tensor.From(v, tensor.Invalid)
	if wrongKind, ok := errors.AsType[*tensor.TypeError](err); ok {
		return nil, runNodeFirst(wrongKind.Value, interp.AsError(err))
	}
	misfit, overflowed := errors.AsType[*tensor.ConversionError](err)
	if (err == nil && t.DType() == tensor.Float32 || overflowed && misfit.DType == tensor.Float32) && !holdsTensor(v) {
		return tensor.From(v, tensor.Float64)
	}
	return t, err
}

// holdsTensor must only be given what tensor.From has found to be of finite depth.
func holdsTensor(v value) bool {
	if items, ok := interp.Items(v); ok {
		return slices.ContainsFunc(items, holdsTensor)
	}
	_, ok := v.(*tensor.Tensor)
	return ok
}

func runNodeFirst(v value, err *interp.Error) error {
	if interp.TypeName(v) == "node" {
		return err.Hint("a node has no value yet; run it first: run(node, feeds)")
	}
	return err
}
