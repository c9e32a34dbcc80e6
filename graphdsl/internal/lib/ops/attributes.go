package ops

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/train"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

func (tensorValue) AttrNames() []string {
	return append([]string{"dtype", "shape", "tolist", "item"}, arrayAttrNames()...)
}

func (v tensorValue) Attr(name string) (lib.Value, error) {
	switch name {
	case "dtype":
		return v.t.DType(), nil
	case "shape":
		return lib.ShapeValue(v.t.Shape()), nil
	case "tolist":
		return lib.Builtin{
			Name:   name,
			Effect: lib.Pure,
			Doc:    "The values as nested lists of host values.",
			Fn: func(c lib.Call) (lib.Value, error) {
				return toList(c, v.t)
			},
		}.Function(), nil
	case "item":
		return lib.Builtin{
			Name:   name,
			Effect: lib.Pure,
			Doc:    "The one element as a host value.",
			Fn:     func(lib.Call) (lib.Value, error) { return v.Scalar() },
		}.Function(), nil
	}
	return arrayAttr(v.t, v.t.Shape(), name)
}

func toList(c lib.Call, t *tensor.Tensor) (lib.Value, error) {
	const bytesPerItem = 32
	items := 1
	for _, size := range t.Shape() { // an empty tensor can still have a vast number of rows
		items *= max(size, 1)
		if items > interp.MaxItems || size > interp.MaxItems {
			return nil, interp.Errorf("%s is too large for lists, which hold at most %d items",
				t.Type(), interp.MaxItems)
		}
	}
	if err := memory.Check(int64(items) * bytesPerItem); err != nil {
		return nil, err
	}
	next := 0
	var nest func(shape tensor.Shape) (lib.Value, error)
	nest = func(shape tensor.Shape) (_ lib.Value, err error) {
		if len(shape) == 0 {
			next++
			return hostElement(t, next-1)
		}
		list := interp.NewList(make([]lib.Value, shape[0])...)
		for i := 0; i < shape[0] && err == nil; i++ {
			list.Items[i], err = nest(shape[1:])
			if err == nil {
				err = c.Tick()
			}
		}
		return list, err
	}
	return nest(t.Shape())
}

func (v nodeValue) AttrNames() []string {
	names := []string{"dtype", "shape", "name", "op", "inputs", "consumers", "attrs", "device", "quantization"}
	if v.variable() != nil {
		names = append(names, train.VariableAttrNames...)
	}
	return append(names, arrayAttrNames()...)
}

func (v nodeValue) Attr(name string) (lib.Value, error) {
	if variable := v.variable(); variable != nil && slices.Contains(train.VariableAttrNames, name) {
		return train.VariableAttr(variable, name)
	}
	switch name {
	case "dtype":
		if v.n.Index() < 0 {
			return nil, nil
		}
		return v.n.DType(), nil
	case "shape":
		return lib.ShapeValue(v.n.Shape()), nil
	case "name":
		return v.n.Name(), nil
	case "op":
		return model.OpType(v.n.Op()), nil
	case "inputs":
		return interp.ListOf(model.OpInputs(v.n.Op())), nil
	case "consumers":
		return consumersOf(v.n), nil
	case "attrs":
		return attrsOf(v.n.Op()), nil
	case "device":
		return v.n.Op().Device(), nil
	case "quantization":
		return quantizationOf(v.n), nil
	}
	return arrayAttr(v.n, v.n.Shape(), name)
}
