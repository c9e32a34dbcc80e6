package pair

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Ports is the inputs, or the outputs, of two signatures.
type Ports struct {
	Matches []Match
	Alone   [2][]model.Port // by side, those that have no partner
}

// Match is a port on each side.
type Match struct {
	Ports [2]model.Port
	By    Basis
}

// Key is the first side's.
func (m Match) Key() string { return m.Ports[0].Key }

// Basis says how a [Match] was made, in words that end a sentence.
type Basis string

// The bases, from the surest.
const (
	ByKey         Basis = "going by its key"
	ByElimination Basis = "as no other is left"
	ByShape       Basis = "going by its shape"
	ByValues      Basis = "going by its values"
	ByOrder       Basis = "going by its order"
)

// Nodes gives one side of the matches.
func (p Ports) Nodes(side int) []*graph.Node {
	nodes := make([]*graph.Node, len(p.Matches))
	for i, match := range p.Matches {
		nodes[i] = match.Ports[side].Node
	}
	return nodes
}

// Matched gives one side of the matches, each under the key that it has on the first side.
func (p Ports) Matched(side int) []model.Port {
	ports := make([]model.Port, len(p.Matches))
	for i, match := range p.Matches {
		ports[i] = match.Ports[side]
		ports[i].Key = match.Key()
	}
	return ports
}

// All is [Ports.Matched], followed by the side's other ports.
func (p Ports) All(side int) []model.Port { return append(p.Matched(side), p.Alone[side]...) }

func byKey(first, second []model.Port) Ports {
	p := Ports{Alone: [2][]model.Port{slices.Clone(first), slices.Clone(second)}}
	p.pairWhere(ByKey, func(a, b model.Port) bool { return a.Key == b.Key })
	return p
}

// pairWhere gives each port of the first side that is alone the first such port of the second that fits it.
func (p *Ports) pairWhere(by Basis, fits func(a, b model.Port) bool) {
	var left []model.Port
	for _, a := range p.Alone[0] {
		i := slices.IndexFunc(p.Alone[1], func(b model.Port) bool { return fits(a, b) })
		if i < 0 {
			left = append(left, a)
			continue
		}
		p.Matches = append(p.Matches, Match{[2]model.Port{a, p.Alone[1][i]}, by})
		p.Alone[1] = slices.Delete(p.Alone[1], i, i+1)
	}
	p.Alone[0] = left
}

func (p *Ports) dropUnneeded() {
	for side, ports := range p.Alone {
		p.Alone[side] = slices.DeleteFunc(ports, func(port model.Port) bool { return !port.Required })
	}
}

// pairRest pairs the ports whose keys differ. Between two sides that both have keys, it does so only if as many
// are left on each: otherwise some were added or removed, and nothing says that the others were renamed.
func (p *Ports) pairRest(keysWereLost bool) {
	first, second := slices.Clone(p.Alone[0]), slices.Clone(p.Alone[1])
	anything := func(_, _ model.Port) bool { return true }
	switch {
	case len(first) == 1 && len(second) == 1:
		p.pairWhere(ByElimination, anything)
		return
	case len(first) != len(second) && !keysWereLost:
		return
	}
	p.pairWhere(ByShape, func(a, b model.Port) bool {
		return alike(a, b) && countAlike(a, second) == 1 && countAlike(b, first) == 1
	})
	if len(first) == len(second) {
		p.pairWhere(ByOrder, alike)
		p.pairWhere(ByOrder, anything)
	}
}

func countAlike(port model.Port, others []model.Port) (count int) {
	for _, other := range others {
		if alike(port, other) {
			count++
		}
	}
	return count
}

// alike reports whether two ports could hold the same values.
func alike(a, b model.Port) bool {
	return a.Shape.Compatible(b.Shape) && isReal(a.Node) == isReal(b.Node) &&
		(a.Node.DType() == tensor.String) == (b.Node.DType() == tensor.String)
}

func isReal(n *graph.Node) bool { return n.DType().IsFloat() || model.QuantizationOf(n) != nil }
