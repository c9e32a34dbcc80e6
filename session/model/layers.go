package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Layer is a group of ops that a model's author named as one.
type Layer struct {
	Name       string // as the author wrote it, or Path if another layer has the same
	Path       string // Name, after those of the blocks that hold the layer
	Kind       string // worked out from its ops, such as "Conv2D" or "LSTM"
	Output     *graph.Node
	Shape      tensor.Shape  // Output's, or what the file states if that says more
	Ops        []*graph.Op   // inputs first, without those inside its loops and branches
	Weights    []*graph.Node // the values of its variables, or a frozen model's constants
	Parameters int
}

// Layers lists those of the default signature.
func (m *Model) Layers() []Layer { return m.Default.Layers() }

// Layers lists those that a call runs, in the order that it does.
func (s *Signature) Layers() []Layer { return layersOf(s.Ops(), Nodes(s.Outputs)) }

// Layers lists the layers of loaded models that running roots would run.
func Layers(roots ...*graph.Node) []Layer {
	return layersOf(byAge(graph.Needed(roots, nil)), roots)
}

// LayerOf names the layer that op, or the op that it is a copy or gradient of, belongs to. It may be "".
func LayerOf(op *graph.Op) string {
	if layer := layerOf(op); layer != nil {
		return layer.name
	}
	return ""
}

func layerOf(op *graph.Op) *layerName {
	if o := originOf(op); o != nil {
		return o.layer
	}
	return nil
}

func layersOf(ops []*graph.Op, roots []*graph.Node) []Layer {
	members, outputs := map[*layerName][]*graph.Op{}, map[*layerName]*graph.Node{}
	leaves := func(n *graph.Node) {
		layer := layerOf(n.Op())
		if layer != nil && !originOf(n.Op()).beside && (outputs[layer] == nil || isBetterOutput(n, outputs[layer])) {
			outputs[layer] = n
		}
	}
	var order []*layerName
	for _, op := range ops {
		layer := layerOf(op)
		for _, input := range op.Inputs() {
			if layerOf(input.Op()) != layer {
				leaves(input)
			}
		}
		if layer == nil {
			continue
		}
		if members[layer] == nil {
			order = append(order, layer)
		}
		members[layer] = append(members[layer], op)
	}
	for _, root := range roots {
		leaves(root)
	}
	slices.SortStableFunc(order, func(a, b *layerName) int { return cmp.Compare(a.position, b.position) })
	frozen := isFrozen(ops)
	var layers []Layer
	for _, name := range order {
		if outputs[name] == nil {
			continue
		}
		layer := Layer{
			Name:   name.name,
			Path:   name.path,
			Output: outputs[name],
			Shape:  statedShape(outputs[name]),
			Ops:    members[name],
		}
		all := slices.Collect(graph.WithBodies(layer.Ops))
		for _, op := range all {
			if weight := weightOf(op, frozen); weight != nil {
				layer.Weights, layer.Parameters = append(
					layer.Weights,
					weight,
				), layer.Parameters+max(
					weight.Shape().Len(),
					0,
				)
			}
		}
		layer.Kind = kindOf(layer, all)
		layers = append(layers, layer)
	}
	return layers
}

// statedShape has the sizes that Python knew and TensorFlow's own inference loses. They hold only for the op as it was loaded.
func statedShape(n *graph.Node) tensor.Shape {
	o := originOf(n.Op())
	if stated := o.shapes.GetShape(); n.Op().ID() <= o.model.lastOp && n.Index() < len(stated) {
		return finer(n.Shape(), stated[n.Index()].Decode())
	}
	return n.Shape()
}

// finer gives claimed if it fits known and says at least as much, and else known.
func finer(known, claimed tensor.Shape) tensor.Shape {
	if claimed.Compatible(known) && claimed.Common(known).Equal(known) {
		return claimed
	}
	return known
}

// isBetterOutput prefers values to the masks and sizes that also leave a layer, and then the later.
func isBetterOutput(n, other *graph.Node) bool {
	if n.DType().IsFloat() != other.DType().IsFloat() {
		return n.DType().IsFloat()
	}
	return n.Op().ID() > other.Op().ID() || n.Op() == other.Op() && n.Index() < other.Index()
}

func isFrozen(ops []*graph.Op) bool {
	return !slices.ContainsFunc(ops, func(op *graph.Op) bool { return weightOf(op, false) != nil })
}

// weightOf gives the weight that op holds, or nil. Constants count only in a frozen model.
func weightOf(op *graph.Op, frozen bool) *graph.Node {
	n := op.Node()
	if v := n.Variable(); v != nil && n == v.Handle && v.Role == "" {
		return v.Value
	}
	if frozen && n.Constant() != nil && len(n.Shape()) > 0 &&
		(n.DType().IsFloat() || strings.HasPrefix(n.DType().String(), "q")) {
		return n
	}
	return nil
}

// kinds has the first match win. A kind needs ops of all its types, and may have a part of an op's name in their place.
// A %d stands for the number of spatial axes.
var kinds = []struct{ kind, needs string }{
	{
		"Bidirectional",
		"/backward_",
	},
	{"ConvLSTM", "lstm_cell Conv2D"},
	{"LSTM", "lstm_cell"},
	{"GRU", "gru_cell"},
	{"RNN", "rnn_cell"},
	{"Attention", "Softmax Einsum"},
	{"Attention", "Softmax BatchMatMulV2 Transpose"},
	{"SeparableConv%dD", "DepthwiseConv2dNative Conv2D"},
	{"DepthwiseConv%dD", "DepthwiseConv2dNative"},
	{
		"Conv%dDTranspose",
		"Conv2DBackpropInput",
	},
	{"Conv3DTranspose", "Conv3DBackpropInputV2"},
	{"Conv%dD", "Conv2D"},
	{"Conv3D", "Conv3D"},
	{"Dense", "MatMul"},
	{"Dense", "BatchMatMulV2 VarHandleOp"},
	{"Dense", "Einsum VarHandleOp"},
	{
		"Features",
		"input_layer/",
	},
	{"Features", "linear_model/"},
	{"Embedding", "ResourceGather"},
	{"Embedding", "GatherV2 VarHandleOp"},
	{"Normalization", "Mean Rsqrt"},
	{"BatchNormalization", "/batchnorm/"},
	{"BatchNormalization", "FusedBatchNormV3"},
	{"BatchNormalization", "FusedBatchNorm"},
	{
		"MaxPooling%dD",
		"MaxPool",
	},
	{"AveragePooling%dD", "AvgPool"},
	{"Dropout", "RandomUniform"},
	{"Silu", "Sigmoid Mul IdentityN"},
	{"Gelu", "/Gelu/"},
	{"Concatenate", "ConcatV2 /concat"},
}

func kindOf(layer Layer, ops []*graph.Op) string {
	types := map[string]bool{}
	var names strings.Builder
	for _, op := range ops {
		types[op.Type()] = true
		names.WriteString(PlainName(op.Node()) + "\n")
	}
	lacks := func(need string) bool {
		if need[0] >= 'A' && need[0] <= 'Z' {
			return !types[need]
		}
		return !strings.Contains(names.String(), need)
	}
	for _, k := range kinds {
		if slices.ContainsFunc(strings.Fields(k.needs), lacks) {
			continue
		}
		axes := 2
		if len(layer.Shape) == 3 {
			axes = 1
		}
		return strings.Replace(k.kind, "%d", fmt.Sprint(axes), 1)
	}
	op := layer.Output.Op()
	for opinfo.Named(op.Type()).Is(opinfo.PassesOn) || op.Type() == "IdentityN" {
		if layerOf(op.Inputs()[0].Op()) != layerOf(op) {
			break
		}
		op = op.Inputs()[0].Op()
	}
	return strings.TrimSuffix(op.Type(), "V2")
}
