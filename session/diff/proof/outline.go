package proof

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/diff/pair"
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
	hash     uint64          // of how it is computed, to put in order what has none
}

const (
	constantKind  = "constant" // also a variable that nothing writes
	variableKind  = "variable"
	tableKind     = "table"
	parameterKind = "parameter"
	inputKind     = "input "  // and the key
	outputKind    = "output " // likewise
)

func (v *vertex) isPort() bool {
	return strings.HasPrefix(v.kind, inputKind) || strings.HasPrefix(v.kind, outputKind)
}

// edge is an output of a vertex. An index of -1 is a wait for the whole.
type edge struct {
	from  *vertex
	index int
}

// node gives the tensor that e stands for, or nil if that cannot be fetched.
func (e edge) node() *graph.Node {
	if e.index < 0 || e.index >= len(e.from.outputs) {
		return nil
	}
	return e.from.outputs[e.index]
}

func (e edge) String() string {
	if e.index > 0 {
		return fmt.Sprint(model.PlainName(e.from.node), ":", e.index)
	}
	return model.PlainName(e.from.node)
}

// scope is one function of an op, or the zero scope for the graph itself.
type scope struct {
	owner    *vertex
	function int
}

// contents is what one model holds besides its ops.
type contents struct {
	values    map[*graph.Variable]*tensor.Tensor
	isWritten map[*graph.Variable]bool  // something other than a read is given its handle
	assets    map[string]*tensor.Tensor // by path
}

// portable gives a value, or for an asset's path one that stands for the file, wherever the model lies.
func (s *contents) portable(value *tensor.Tensor) *tensor.Tensor {
	if value != nil && value.DType() == tensor.String && value.Rank() == 0 {
		return cmp.Or(s.assets[value.At(0).(string)], value)
	}
	return value
}

// outlinesOf gives the outline of one side of each pair.
func outlinesOf(ctx context.Context, pairs []*pair.Signatures, side int) ([]*outline, error) {
	var roots []*graph.Node
	for _, p := range pairs {
		roots = append(roots, p.Outputs.Nodes(side)...)
	}
	m := pairs[0].Sides[side].Model()
	variables, values, err := dryrun.Snapshot(ctx, m.Session(), graph.Variables(roots...))
	if err != nil {
		return nil, err
	}
	s := &contents{values: map[*graph.Variable]*tensor.Tensor{}, isWritten: map[*graph.Variable]bool{}}
	for i, v := range variables {
		s.values[v] = values[i]
	}
	s.assets, err = digests(m.Assets)
	if err != nil {
		return nil, err
	}
	// Every variable is taken for a constant until that proves wrong, and then all is traced again.
	for {
		writtenBefore := len(s.isWritten)
		outlines := make([]*outline, len(pairs))
		for i, p := range pairs {
			outlines[i] = s.outline(p.Inputs.All(side), p.Outputs.Matched(side))
		}
		if len(s.isWritten) == writtenBefore || ctx.Err() != nil {
			return outlines, ctx.Err()
		}
	}
}

func (s *contents) outline(inputs, outputs []model.Port) *outline {
	t := &tracer{contents: s, optional: map[*graph.Node]string{}}
	top, given := t.newFrame(scope{}, false), session.Feeds{}
	for _, port := range inputs {
		if !port.Required {
			t.optional[port.Node] = port.Key
			continue
		}
		given[port.Node] = nil
		top.edges[port.Node] = edge{hashed(&vertex{kind: inputKind + port.Key, node: port.Node}), 0}
	}
	ops := dryrun.Ops(model.Nodes(outputs), given)
	t.frozen = frozenVariables(ops)
	top.trace(ops)
	var roots []*vertex
	for _, port := range outputs {
		end := &vertex{
			kind:    outputKind + port.Key,
			node:    port.Node,
			outputs: []*graph.Node{port.Node},
			inputs:  []edge{top.edge(port.Node)},
		}
		roots = append(roots, hashed(end))
	}
	slices.SortStableFunc(t.effects, func(a, b *vertex) int { return cmp.Compare(a.hash, b.hash) })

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

// hashed gives v its hash. That takes in small constants alone, which is enough to tell most effects apart.
func hashed(v *vertex) *vertex {
	const maxElements = 64
	var h maphash.Hash
	h.SetSeed(hashSeed)
	maphash.WriteComparable(&h, v.kindAndAttrs())
	if v.value != nil && v.value.Len() <= maxElements {
		maphash.WriteComparable(&h, hashOf(v.value))
	}
	for _, input := range v.inputs {
		if input.from != nil { // else it is a back edge
			maphash.WriteComparable(&h, [2]uint64{input.from.hash, uint64(input.index)})
		}
	}
	v.hash = h.Sum64()
	return v
}
