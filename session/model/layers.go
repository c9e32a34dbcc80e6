package model

import (
	"cmp"
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Layer is a group of ops that a model's author named as one.
type Layer struct {
	// Name is as the author wrote it, or Path if another layer has the same. Each call of a layer
	// that is called twice is a layer of its own: tower#1 and tower#2.
	Name    string
	Path    string // Name, after those of the blocks that hold the layer
	Kind    string // worked out from its ops, such as "Conv2D" or "LSTM"
	Output  *graph.Node
	Shape   tensor.Shape  // Output's, or what the file states if that says more
	Ops     []*graph.Op   // inputs first, without those inside its loops and branches
	Weights []*graph.Node // the values of its variables, or a frozen model's constants

	// A weight that several layers share counts for the first.
	Parameters int
	Bytes      int64
	// MultiplyAdds are those of its products and convolutions, for a batch of one unless the model fixes
	// another size. It is negative if they depend on a size that the model leaves open.
	MultiplyAdds int64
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
	members := map[*layerName][]*graph.Op{}
	var names []*layerName
	for _, op := range ops {
		name := layerOf(op)
		if name == nil {
			continue
		}
		if members[name] == nil {
			names = append(names, name)
		}
		members[name] = append(members[name], op)
	}
	slices.SortStableFunc(names, func(a, b *layerName) int { return cmp.Compare(a.position, b.position) })

	outputs := layerOutputs(ops, roots)
	weights := indexWeights(ops)
	counted := map[*graph.Node]bool{}
	var layers []Layer
	for _, name := range names {
		if outputs[name] == nil {
			continue
		}
		layer := Layer{
			Name:         name.name,
			Path:         name.path,
			Output:       outputs[name],
			Shape:        statedShape(outputs[name]),
			Ops:          members[name],
			Weights:      weights.usedBy(members[name]),
			MultiplyAdds: multiplyAdds(members[name]),
		}
		layer.Kind = kindOf(layer)
		if operatorOf(layer.Output.Op()) != nil {
			describeLiteLayer(&layer)
		}
		for _, weight := range layer.Weights {
			if !counted[weight] {
				counted[weight] = true
				layer.Parameters += max(weight.Shape().Len(), 0)
				layer.Bytes += max(weight.Shape().Bytes(weight.DType()), 0)
			}
		}
		layers = append(layers, layer)
	}
	return layers
}

// layerOutputs chooses, for each layer, among the tensors that leave it.
func layerOutputs(ops []*graph.Op, roots []*graph.Node) map[*layerName]*graph.Node {
	outputs := map[*layerName]*graph.Node{}
	leaves := func(n *graph.Node) {
		layer := layerOf(n.Op())
		if layer == nil || originOf(n.Op()).beside {
			return
		}
		if outputs[layer] == nil || isBetterOutput(n, outputs[layer]) {
			outputs[layer] = n
		}
	}
	for _, op := range ops {
		for _, input := range op.Inputs() {
			if layerOf(input.Op()) != layerOf(op) {
				leaves(input)
			}
		}
	}
	for _, root := range roots {
		leaves(root)
	}
	return outputs
}

// statedShape has the sizes that Python knew and TensorFlow's own inference loses. They hold only for the op as it was loaded.
func statedShape(n *graph.Node) tensor.Shape {
	o := originOf(n.Op())
	if o == nil || n.Op().ID() > o.model.lastOp || n.Index() < 0 || n.Index() >= len(o.shapes.GetShape()) {
		return n.Shape()
	}
	return finer(n.Shape(), o.shapes.GetShape()[n.Index()].Decode())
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
	isReal := func(n *graph.Node) bool { return n.DType().IsFloat() || QuantizationOf(n) != nil }
	if isReal(n) != isReal(other) {
		return isReal(n)
	}
	return n.Op().ID() > other.Op().ID() || n.Op() == other.Op() && n.Index() < other.Index()
}
