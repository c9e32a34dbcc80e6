package measure

import (
	"math"
	"math/big"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inside"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// point is a tensor at which a model may be compared with another: an input, the output of a layer or of the
// model, or any tensor of a TFLite file. The points of a model form a graph of their own.
type point struct {
	index   int // among its model's, which have inputs first
	node    *graph.Node
	name    string // of its layer, or "" if it is no layer's output
	isInput bool

	before, after []*point    // its neighbours
	ancestors     big.Int     // the indices of all the points that it is computed from
	ops           []*graph.Op // between before and it
	isHeavy       bool        // those include a product, convolution or loop, which no converter fuses with another

	// What it held in the first batch.
	shape  tensor.Shape
	sample []float64 // some of its real values
	norm   float64   // of sample

	partner *point
}

func (p *point) follows(other *point) bool { return p.ancestors.Bit(other.index) == 1 }

// isMeasurable reports whether n has one value in each run, of real numbers.
func isMeasurable(n *graph.Node) bool {
	return isNumbers(n.DType()) && !n.Op().Conditional() && !inside.Is(n)
}

// pointsOf lists those of one side, inputs first. An input is one only if it is fed.
func pointsOf(p *pair.Signatures, side int, feeds session.Feeds) []*point {
	var points []*point
	byNode := map[*graph.Node]*point{}
	add := func(next *point) {
		next.index = len(points)
		points = append(points, next)
		byNode[next.node] = next
		for _, earlier := range next.before {
			earlier.after = append(earlier.after, next)
			next.ancestors.Or(&next.ancestors, &earlier.ancestors)
			next.ancestors.SetBit(&next.ancestors, earlier.index, 1)
		}
	}
	for _, port := range p.Inputs.All(side) {
		if feeds[port.Node] != nil && byNode[port.Node] == nil {
			add(&point{node: port.Node, isInput: true})
		}
	}
	names := map[*graph.Node]string{}
	for _, layer := range p.Sides[side].Layers() {
		names[layer.Output] = layer.Name
	}
	isOutput := map[*graph.Node]bool{}
	for _, output := range p.Outputs.Nodes(side) {
		copies := copiedFrom(output)
		isOutput[copies[len(copies)-1]] = !slices.ContainsFunc(copies, func(n *graph.Node) bool {
			return names[n] != ""
		})
	}
	for _, op := range p.Sides[side].Ops() {
		for _, n := range op.Outputs() {
			isWanted := names[n] != "" || isOutput[n] || p.IsLite(side) && !model.IsIntermediate(op)
			if !isWanted || byNode[n] != nil || !isMeasurable(n) {
				continue
			}
			next := &point{node: n, name: names[n]}
			next.link(byNode)
			if next.name != "" || len(next.before) > 0 { // else it is a weight
				add(next)
			}
		}
	}
	return points
}

// copiedFrom gives n, and then the nodes whose value it only passes on, back to the one that computes it.
func copiedFrom(n *graph.Node) []*graph.Node {
	nodes := []*graph.Node{n}
	for n.Index() >= 0 && (n.Op().Type() == "Identity" || n.Op().Type() == "IdentityN") {
		n = n.Op().Inputs()[n.Index()]
		nodes = append(nodes, n)
	}
	return nodes
}

// link finds what lies between p and the earlier points. To take only the shape of one is not to follow it.
func (p *point) link(earlier map[*graph.Node]*point) {
	p.ops = graph.Needed([]*graph.Node{p.node}, func(n *graph.Node) bool {
		if other := earlier[n]; other != nil && !slices.Contains(p.before, other) {
			p.before = append(p.before, other)
		}
		return earlier[n] != nil || opinfo.Named(n.Op().Type()).Is(opinfo.ReadsShape)
	})
	p.isHeavy = slices.ContainsFunc(p.ops, func(op *graph.Op) bool {
		return opinfo.Named(op.Type()).Is(opinfo.Product | opinfo.Convolution | opinfo.Loops)
	})
}

// observe keeps what pairing needs of p's value.
func (p *point) observe(value *tensor.Tensor) {
	p.shape = value.Shape()
	if isNumbers(value.DType()) {
		p.sample = sampleOf(p.node, value)
	}
	var squares float64
	for _, v := range p.sample {
		squares += v * v
	}
	p.norm = math.Sqrt(squares)
}

// sameLayout reports whether two shapes differ at most by how their leading axes are grouped, or by axes of size 1.
func sameLayout(a, b tensor.Shape) bool {
	lastSize := func(shape tensor.Shape) int {
		for _, size := range slices.Backward(shape) {
			if size != 1 {
				return size
			}
		}
		return 1
	}
	return a.Len() == b.Len() && lastSize(a) == lastSize(b)
}
