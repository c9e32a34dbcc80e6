package model

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

func hasPrefixAmong(text, prefixes string) bool {
	return slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool {
		return strings.HasPrefix(text, prefix)
	})
}

// keepsRank is true for ops whose first output has the axes of what they are given, if not their sizes.
func keepsRank(op *graph.Op) bool {
	const others = "ReadVariableOp BiasAdd Dequantize QuantizeV2 QuantizeAnd FakeQuant ClipByValue Pad MirrorPad ReverseV2 CheckNumerics"
	return opinfo.Named(op.Type()).Is(opinfo.Elementwise|opinfo.PassesOn) || hasPrefixAmong(op.Type(), others)
}

// shapeWanted follows an input to the first op that says what shape it takes. Failing that, it goes by weaker signs.
// The dense shape of a sparse tensor stands for that tensor.
func (s *Signature) shapeWanted(input Port) tensor.Shape {
	const open = tensor.Unknown
	added := map[*graph.Node]int{input.Node: 0} // for each node that is like the input, how many axes it has gained
	guess := tensor.Shape{}
	for _, op := range s.Ops() {
		slot := slices.IndexFunc(op.Inputs(), func(n *graph.Node) bool { _, like := added[n]; return like })
		if slot < 0 {
			continue
		}
		gained, weights := added[op.Inputs()[slot]], weightShape(op.Inputs()[min(1, len(op.Inputs())-1)])
		without := func(shape ...int) tensor.Shape {
			shape = shape[min(gained, len(shape)):]
			if gained > 0 && len(shape) > 0 && shape[0] == open {
				shape[0] = SampleSide // it is no batch
			}
			return shape
		}
		argument := constantInput(op, 1)
		kind := strings.TrimPrefix(strings.TrimPrefix(op.Type(), "Quantized"), "_Fused")
		switch {
		case hasPrefixAmong(kind, "Conv2D DepthwiseConv2d Conv3D") && len(weights) >= 4 && slot == 0:
			shape := slices.Repeat([]int{open}, len(weights))
			if channels := weights[len(weights)-2]; strings.HasPrefix(op.StringAttr("data_format"), "NC") {
				shape[1] = channels
			} else {
				shape[len(shape)-1] = channels
			}
			return without(shape...)
		case kind == "MatMul" && len(weights) == 2 && slot == 0 && op.BoolAttr("transpose_b"):
			return without(open, weights[1])
		case kind == "MatMul" && len(weights) == 2 && slot == 0:
			return without(open, weights[0])
		case kind == "SparseTensorDenseMatMul" && slot == 2 && len(op.Inputs()) == 4 && len(weightShape(op.Inputs()[3])) == 2:
			return tensor.Shape{open, weightShape(op.Inputs()[3])[0]}
		case kind == "MatMul" && slot < 2:
			return without(1, 1)
		case kind == "MatMul" || kind == "BiasAdd" && slot == 1:
			return without(1)
		case hasPrefixAmong(kind, "ParseExample ParseSequenceExample"):
			return without(open)
		case kind == "Reshape" && slot == 0 && argument != nil && len(guess) == 0:
			for axis := 0; axis < argument.Len() && argument.DType().IsInteger(); axis++ {
				guess = append(guess, max(int(argument.Int(axis)), open))
			}
		case hasPrefixAmong(kind, "Resize MaxPool AvgPool FusedBatchNorm CropAndResize") && slot == 0:
			guess = without(open, open, open, 3)
			added[op.Node()] = gained
		case kind == "ExpandDims" && slot == 0 && argument != nil && argument.String() == "0":
			added[op.Node()] = gained + 1
		case keepsRank(op) || kind == "SparseToDense":
			added[op.Node()] = gained
			if kind == "BiasAdd" && len(weights) == 1 && len(guess) == 0 {
				guess = without(open, weights[0])
			}
		}
	}
	return guess
}

// weightShape is that of the constant or variable that n is made from, or nil.
func weightShape(n *graph.Node) tensor.Shape {
	for n.Variable() == nil && n.Constant() == nil {
		if !keepsRank(n.Op()) || len(n.Op().Inputs()) == 0 {
			return nil
		}
		n = n.Op().Inputs()[0]
	}
	if n.Constant() != nil {
		return n.Constant().Shape()
	}
	shape, _ := n.Variable().Handle.Op().Attr("shape").(tensor.Shape)
	return shape
}

// sequenceFeatures gives what the graph parses from an input as a tf.SequenceExample.
func (s *Signature) sequenceFeatures(input Port) (context, lists []Feature) {
	ops := s.Ops()
	follows := dependents(ops, []*graph.Node{input.Node})
	for _, outer := range ops {
		for op := range graph.WithBodies([]*graph.Op{outer}) {
			if follows[outer] && hasPrefixAmong(op.Type(), "ParseSequenceExample ParseSingleSequenceExample") {
				return parsedBySequenceOp(op)
			}
		}
	}
	return nil, nil
}

// parsedBySequenceOp reads three generations of op. Each has its keys in this order, as attributes or from its third input on.
func parsedBySequenceOp(op *graph.Op) (context, lists []Feature) {
	groups := []struct {
		into         *[]Feature
		name, dtypes string
	}{
		{&context, "context_sparse", "context_sparse_types"},
		{&context, "context_dense", "Tcontext_dense"},
		{&context, "context_ragged", "context_ragged_value_types"},
		{&lists, "feature_list_sparse", "feature_list_sparse_types"},
		{&lists, "feature_list_dense", "feature_list_dense_types"},
		{&lists, "feature_list_ragged", "feature_list_ragged_value_types"},
	}
	var keys []string
	for _, group := range groups {
		stated, _ := op.Attr(group.name + "_keys").([]string)
		keys = append(keys, stated...)
	}
	for _, n := range op.Inputs()[min(2, len(op.Inputs())):] {
		t := n.Constant()
		if t == nil {
			break
		}
		if t.DType() == tensor.String {
			keys = append(keys, tensor.Values[string](t)...)
		}
	}
	for _, group := range groups {
		shapes, _ := op.Attr(group.name + "_shapes").([]tensor.Shape)
		for i, dtype := range op.DTypesAttr(group.dtypes) {
			if len(keys) == 0 {
				return nil, nil // they are computed
			}
			feature := Feature{Name: keys[0], DType: dtype, Shape: tensor.Shape{tensor.Unknown}}
			keys = keys[1:]
			if i < len(shapes) {
				feature.Shape = shapes[i]
			}
			*group.into = append(*group.into, feature)
		}
	}
	return context, lists
}
