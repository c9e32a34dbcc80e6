package model

import (
	"cmp"
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Feature is one that a model parses from a tf.Example.
type Feature struct {
	Name     string
	DType    tensor.DType
	Shape    tensor.Shape // [?] if it may have any length
	Required bool
}

// findParsers tells the string inputs of s what the model takes them for.
func (s *Signature) findParsers() {
	for i := range s.Inputs {
		port := &s.Inputs[i]
		port.Features, port.Decoder = nil, ""
		if port.DType != tensor.String || !port.Required {
			continue
		}
		reads := dependents(s.needed, []*graph.Node{port.Node})
		for op := range graph.WithBodies(slices.DeleteFunc(slices.Clone(s.needed), func(op *graph.Op) bool { return !reads[op] })) {
			if slices.Contains([]string{"DecodeWav", "DecodeJpeg", "DecodePng", "DecodeImage"}, op.Type()) {
				port.Decoder = op.Type()
			}
			port.Features = append(port.Features, parsedBy(op)...)
		}
		slices.SortStableFunc(port.Features, func(a, b Feature) int { return cmp.Compare(a.Name, b.Name) })
		port.Features = slices.CompactFunc(port.Features, func(a, b Feature) bool { return a.Name == b.Name })
	}
}

// constantInput gives the value of an input that has just one, or nil.
func constantInput(op *graph.Op, i int) *tensor.Tensor {
	if i >= len(op.Inputs()) {
		return nil
	}
	return op.Inputs()[i].Source().Constant()
}

func stringsInput(op *graph.Op, i int) []string {
	if t := constantInput(op, i); t != nil && t.DType() == tensor.String {
		return tensor.Values[string](t)
	}
	return nil
}

// parsedBy reads the three generations of parsing op, which keep their keys in different places.
func parsedBy(op *graph.Op) (features []Feature) {
	dense, sparse := op.DTypesAttr("Tdense"), op.DTypesAttr("sparse_types")
	var denseKeys, otherKeys []string
	var defaults int // the first input that is one
	switch op.Type() {
	case "ParseExampleV2":
		otherKeys = slices.Concat(stringsInput(op, 2), stringsInput(op, 4))
		sparse = slices.Concat(sparse, op.DTypesAttr("ragged_value_types"))
		denseKeys, defaults = stringsInput(op, 3), 5
	case "ParseExample":
		for i := range sparse {
			otherKeys = append(otherKeys, stringsInput(op, 2+i)...)
		}
		for i := range dense {
			denseKeys = append(denseKeys, stringsInput(op, 2+len(sparse)+i)...)
		}
		defaults = 2 + len(sparse) + len(dense)
	case "ParseSingleExample":
		otherKeys, _ = op.Attr("sparse_keys").([]string)
		denseKeys, _ = op.Attr("dense_keys").([]string)
		defaults = 1
	default:
		return nil
	}
	shapes, _ := op.Attr("dense_shapes").([]tensor.Shape)
	if len(denseKeys) != len(dense) || len(shapes) != len(dense) || len(otherKeys) != len(sparse) {
		return nil // the keys are computed
	}
	for i, key := range denseKeys {
		fallback := constantInput(op, defaults+i)
		features = append(features, Feature{key, dense[i], shapes[i], fallback != nil && fallback.Len() == 0})
	}
	for i, key := range otherKeys {
		features = append(features, Feature{Name: key, DType: sparse[i], Shape: tensor.Shape{tensor.Unknown}})
	}
	return features
}
