package modelfile

import (
	"cmp"
	"slices"

	"github.com/tfrepl/tfrepl/internal/tfpb"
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
func (f *File) findParsers(s *Signature) {
	if !slices.ContainsFunc(s.Inputs, func(p *Port) bool { return p.DType == tensor.String }) {
		return
	}
	for n, outer := range f.WithBodies(s.Nodes) {
		features := parsedBy(n)
		decodes := n.Is("DecodeWav", "DecodeJpeg", "DecodePng", "DecodeImage")
		if len(features) == 0 && !decodes {
			continue
		}
		upstream := Walk([]*Node{outer}, nil)
		for _, port := range s.Inputs {
			if port.DType != tensor.String || !port.Needed || !slices.Contains(upstream, port.Ref.Node) {
				continue
			}
			if decodes {
				port.Decoder = n.Op
			}
			port.Features = append(port.Features, features...)
			slices.SortStableFunc(port.Features, func(a, b Feature) int { return cmp.Compare(a.Name, b.Name) })
			port.Features = slices.CompactFunc(port.Features, func(a, b Feature) bool { return a.Name == b.Name })
		}
	}
}

// parsedBy reads the three generations of parsing op, which keep their keys in different places.
func parsedBy(n *Node) (features []Feature) {
	list := func(attr string) *tfpb.AttrValue_ListValue { return n.Attrs[attr].GetList() }
	dense, sparse := list("Tdense").GetType(), list("sparse_types").GetType()
	var denseKeys, otherKeys []string
	var defaults int // the first input that is one
	switch n.Op {
	case "ParseExampleV2":
		otherKeys = slices.Concat(n.Input(2).Node.Strings(), n.Input(4).Node.Strings())
		sparse = slices.Concat(sparse, list("ragged_value_types").GetType())
		denseKeys, defaults = n.Input(3).Node.Strings(), 5
	case "ParseExample":
		for i := range sparse {
			otherKeys = append(otherKeys, n.Input(2+i).Node.Strings()...)
		}
		for i := range dense {
			denseKeys = append(denseKeys, n.Input(2+len(sparse)+i).Node.Strings()...)
		}
		defaults = 2 + len(sparse) + len(dense)
	case "ParseSingleExample":
		for _, key := range list("sparse_keys").GetS() {
			otherKeys = append(otherKeys, string(key))
		}
		for _, key := range list("dense_keys").GetS() {
			denseKeys = append(denseKeys, string(key))
		}
		defaults = 1
	default:
		return nil
	}
	shapes := list("dense_shapes").GetShape()
	if len(denseKeys) != len(dense) || len(shapes) != len(dense) || len(otherKeys) != len(sparse) {
		return nil // the keys are computed
	}
	for i, key := range denseKeys {
		fallback := n.Input(defaults + i).Node
		required := fallback.Is("Const") && fallback.Attrs["value"].GetTensor().GetTensorShape().Decode().Len() == 0
		features = append(features, Feature{key, tensor.DType(dense[i]), shapes[i].Decode(), required})
	}
	for i, key := range otherKeys {
		features = append(features, Feature{Name: key, DType: tensor.DType(sparse[i]), Shape: tensor.Shape{tensor.Unknown}})
	}
	return features
}
