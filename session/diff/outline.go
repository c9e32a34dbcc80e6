package diff

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// outline is what a signature computes, as one graph that is free of what does not bear on that:
// names, the order of building, identities, calls, and whether a weight is a variable or a constant.
// The functions of loops and branches are part of it, and use what they capture directly.
type outline struct {
	vertices []*vertex // inputs first, in an order that follows from the structure alone; without constants
}

// vertex is an op, or one of the kinds below.
type vertex struct {
	kind   string
	attrs  map[string]string // those that are not at their defaults
	value  *tensor.Tensor    // of a constant, or of a variable that has one
	inputs []edge
	within scope

	node     *graph.Node     // for its name
	outputs  []*graph.Node   // those that can be fetched
	variable *graph.Variable // that a constant stands for
	shape    uint64          // a hash of how it is computed, to put in order what has none
}

const (
	constantKind  = "constant" // also a variable that nothing writes
	variableKind  = "variable"
	tableKind     = "table"
	parameterKind = "parameter"
	inputKind     = "input "  // and the key
	outputKind    = "output " // likewise
)

// edge is an output of a vertex. An index of -1 is a wait for the whole.
type edge struct {
	from  *vertex
	index int
}

// scope is one function of an op, or the zero scope for the graph itself.
type scope struct {
	owner    *vertex
	function int
}

// side is one of the two models of a comparison.
type side struct {
	*model.Model
	values  map[*graph.Variable]*tensor.Tensor
	changes map[*graph.Variable]bool  // something other than a read is given its handle
	assets  map[string]*tensor.Tensor // by path
}

// portable gives a value, or for an asset's path one that stands for the file, wherever the model lies.
func (s *side) portable(value *tensor.Tensor) *tensor.Tensor {
	if value != nil && value.DType() == tensor.String && value.Rank() == 0 {
		return cmp.Or(s.assets[value.At(0).(string)], value)
	}
	return value
}

// keyed is a port under the key that both models' outlines use for it.
type keyed struct {
	key string
	model.Port
}

// outlines gives one for each of some signatures, which are given by their ports.
func (s *side) outlines(ctx context.Context, inputs, outputs [][]keyed) ([]*outline, error) {
	var roots []*graph.Node
	for _, port := range slices.Concat(outputs...) {
		roots = append(roots, port.Node)
	}
	variables, values, err := dryrun.Snapshot(ctx, s.Session(), graph.Variables(roots...))
	if err != nil {
		return nil, err
	}
	s.values, s.changes = map[*graph.Variable]*tensor.Tensor{}, map[*graph.Variable]bool{}
	for i, v := range variables {
		s.values[v] = values[i]
	}
	if s.assets, err = digests(s.Assets); err != nil {
		return nil, err
	}
	// Every variable is taken for a constant until that proves wrong, and then all is drawn again.
	for {
		known, outlines := len(s.changes), make([]*outline, len(outputs))
		for i := range outlines {
			outlines[i] = s.outline(inputs[i], outputs[i])
		}
		if len(s.changes) == known || ctx.Err() != nil {
			return outlines, ctx.Err()
		}
	}
}

func (s *side) outline(inputs, outputs []keyed) *outline {
	t := &tracer{side: s, optional: map[*graph.Node]string{}}
	top, given := t.newFrame(scope{}, false), session.Feeds{}
	for _, port := range inputs {
		if !port.Required {
			t.optional[port.Node] = port.key
			continue
		}
		given[port.Node] = nil
		top.edges[port.Node] = edge{sealed(&vertex{kind: inputKind + port.key, node: port.Node}), 0}
	}
	var results []*graph.Node
	for _, port := range outputs {
		results = append(results, port.Node)
	}
	ops := dryrun.Ops(results, given)
	t.frozen = frozenVariables(ops)
	top.trace(ops)
	var roots []*vertex
	for _, port := range outputs {
		end := &vertex{
			kind:    outputKind + port.key,
			node:    port.Node,
			outputs: []*graph.Node{port.Node},
			inputs:  []edge{top.edge(port.Node)},
		}
		roots = append(roots, sealed(end))
	}
	slices.SortStableFunc(t.effects, func(a, b *vertex) int { return cmp.Compare(a.shape, b.shape) })

	o, seen := new(outline), map[*vertex]bool{nil: true}
	var visit func(v *vertex)
	visit = func(v *vertex) {
		if seen[v] || v.kind == constantKind {
			return
		}
		seen[v] = true
		for _, input := range v.inputs {
			visit(input.from)
		}
		o.vertices = append(o.vertices, v)
	}
	for _, root := range append(roots, t.effects...) {
		visit(root)
	}
	return o
}

var hashSeed = maphash.MakeSeed()

// sealed gives v its shape. That takes in small constants alone, which is enough to tell most effects apart.
func sealed(v *vertex) *vertex {
	const mostElements = 64
	var h maphash.Hash
	h.SetSeed(hashSeed)
	maphash.WriteComparable(&h, v.kindAndAttrs())
	if v.value != nil && v.value.Len() <= mostElements {
		maphash.WriteComparable(&h, hashOf(v.value))
	}
	for _, input := range v.inputs {
		if input.from != nil { // else it is a back edge
			maphash.WriteComparable(&h, [2]uint64{input.from.shape, uint64(input.index)})
		}
	}
	v.shape = h.Sum64()
	return v
}
