package model

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
)

// A file does not list layers. All that is left of them is the scopes in the names of ops, as in "net/dense/MatMul".

// layerName is shared by the ops of one layer.
type layerName struct {
	name, path string
	position   uint64
}

// nameScope is one part of some ops' names.
type nameScope struct {
	name     string
	children []*nameScope
	byName   map[string]*nameScope
	ops      []*graph.Op // directly in it
	weighted bool        // one of those is the first to use some weight
	first    uint64      // the ID of its first op, at any depth
}

func (s *nameScope) child(name string, position uint64) *nameScope {
	if s.byName[name] == nil {
		if s.byName == nil {
			s.byName = map[string]*nameScope{}
		}
		s.byName[name] = &nameScope{name: name, first: position}
		s.children = append(s.children, s.byName[name])
	}
	return s.byName[name]
}

// withinLayers are scopes that TensorFlow's own functions open.
var withinLayers = strings.Fields(`while cond map batchnorm moments AssignMovingAvg Tensordot einsum embedding_lookup
	assert_equal assert_less assert_less_equal assert_greater_equal assert_non_negative Assert clip_by_value l2_normalize
	Func SparseTensor ParseExample None_Lookup None_lookup_table_find hash_table_Lookup`)

// scopesOf gives the parts of op's name that may be layers or blocks.
func scopesOf(op *graph.Op) []string {
	parts := strings.Split(originOf(op).plain, "/")
	parts = parts[:len(parts)-1]
	if i := slices.IndexFunc(
		parts,
		func(part string) bool { return slices.Contains(withinLayers, withoutNumber(part)) },
	); i >= 0 {
		return parts[:i]
	}
	return parts
}

// withoutNumber drops the "_2" with which TensorFlow makes a name unique.
func withoutNumber(name string) string {
	if stem := strings.TrimRight(name, "0123456789"); stem != name && len(stem) > 1 && strings.HasSuffix(stem, "_") {
		return stem[:len(stem)-1]
	}
	return name
}

// nameLayers puts the ops of a newly loaded signature into layers. The ops that depend on an input go by
// their names. The rest, such as weights and the arithmetic on them, go with the first op that uses them.
func nameLayers(s *Signature) {
	ops := s.Ops()
	live, frozen := dependents(ops, Nodes(s.Inputs)), isFrozen(ops)
	beside, weights := map[*graph.Op][]*graph.Op{}, map[*graph.Op][]*graph.Node{}
	taken := map[*graph.Op]bool{}
	ops = slices.DeleteFunc(slices.Clone(ops), func(op *graph.Op) bool { return !live[op] || originOf(op) == nil })
	for _, op := range ops {
		beside[op] = graph.Needed(op.Inputs(), func(n *graph.Node) bool { return live[n.Op()] || taken[n.Op()] })
		for _, other := range beside[op] {
			if taken[other] = true; weightOf(other, frozen) != nil {
				weights[op] = append(weights[op], weightOf(other, frozen))
			}
		}
	}
	root, numbered := new(nameScope), isNumbered(ops, weights)
	for _, op := range ops {
		scope := root
		for _, part := range scopesOf(op) {
			if numbered {
				part = withoutNumber(part)
			}
			scope = scope.child(part, op.ID())
		}
		scope.ops, scope.weighted = append(scope.ops, op), scope.weighted || weights[op] != nil
	}
	// The model's own name is no part of a layer's.
	for top := true; !root.weighted && len(root.children) == 1 && len(root.children[0].children) > 0 && (top || root.children[0].ops == nil); top = false {
		root = root.children[0]
	}
	var names []*layerName
	uses := map[string]int{}
	root.eachLayer("", weights, func(scope *nameScope, path string) {
		name := &layerName{scope.name, path, scope.first}
		names, uses[name.name] = append(names, name), uses[name.name]+1
		scope.each(func(inner *nameScope) {
			for _, op := range inner.ops {
				putInLayer([]*graph.Op{op}, name, false)
				putInLayer(beside[op], name, true)
			}
		})
	})
	for _, name := range names {
		if uses[name.name] > 1 {
			name.name = name.path
		}
	}
}

func putInLayer(ops []*graph.Op, name *layerName, beside bool) {
	for op := range graph.WithBodies(ops) {
		if o := originOf(op); o != nil && o.layer == nil {
			o.layer, o.beside = name, beside
		}
	}
}

// isNumbered tells whether the scopes are those of Keras 3, which adds a number to every one: the layer "dense" has
// the scope "dense_1". Elsewhere such a number is the author's, and the layer's variables then have it too.
func isNumbered(ops []*graph.Op, weights map[*graph.Op][]*graph.Node) bool {
	typical, other := 0, 0
	for _, op := range ops {
		scopes := scopesOf(op)
		if len(scopes) < 2 {
			continue
		}
		layer := scopes[1]
		if withoutNumber(scopes[0]) == scopes[0] || withoutNumber(layer) == layer {
			return false
		}
		for _, weight := range weights[op] {
			if parts := strings.Split(
				weight.Name(),
				"/",
			); weight.Variable() != nil &&
				slices.Contains(parts, layer) != slices.Contains(parts, withoutNumber(layer)) {
				return !slices.Contains(parts, layer)
			}
		}
		if stem := withoutNumber(layer); strings.HasSuffix(layer, "_1") || withoutNumber(stem) != stem {
			typical++
		} else {
			other++
		}
	}
	return typical > other
}

func (s *nameScope) each(visit func(*nameScope)) {
	visit(s)
	for _, child := range s.children {
		child.each(visit)
	}
}

// adoptLoose makes a layer of each product, convolution or lookup on a weight that lies directly in a block, with
// the bias and activation that follow it. It is named for that op.
func (s *nameScope) adoptLoose(weights map[*graph.Op][]*graph.Node) {
	ends := map[*graph.Op]*nameScope{}
	for _, op := range s.ops {
		var layer *nameScope
		switch traits := opinfo.Named(op.Type()); {
		case weights[op] != nil && (traits.Is(opinfo.Product|opinfo.Convolution) || strings.Contains(op.Type(), "Gather")):
			layer = &nameScope{name: lastPart(originOf(op).plain), first: op.ID()}
			s.children = append(s.children, layer)
		case len(op.Inputs()) > 0 && (strings.Contains(op.Type(), "Add") && weights[op] != nil || traits.Is(opinfo.Elementwise) && len(op.Inputs()) == 1):
			layer = ends[op.Inputs()[0].Op()]
		}
		if layer != nil {
			ends[op], layer.ops = layer, append(layer.ops, op)
		}
	}
}

func (s *nameScope) eachLayer(
	prefix string,
	weights map[*graph.Op][]*graph.Node,
	visit func(layer *nameScope, path string),
) {
	// An op's arguments are named after it, as in "Reshape/shape", and make no layer.
	for _, op := range s.ops {
		if child := s.byName[lastPart(originOf(op).plain)]; child != nil && withoutNumber(child.name) == op.Type() {
			child.ops = nil
		}
	}
	s.adoptLoose(weights)
	for _, child := range s.children {
		if child.isBlock() {
			child.eachLayer(prefix+child.name+"/", weights, visit)
		} else {
			visit(child, prefix+child.name)
		}
	}
}

// isBlock tells a scope that holds layers from one that is a layer. Keras builds two of its own layers out of others.
func (s *nameScope) isBlock() bool {
	weighted := 0
	for _, child := range s.children {
		if child.name == "attention_output" || strings.HasPrefix(child.name, "backward_") {
			return false
		}
		has := false
		if child.each(func(inner *nameScope) { has = has || inner.weighted }); has {
			weighted++
		}
	}
	return weighted > 1
}

// dependents marks the ops of sources, and those of ops, which have inputs first, that are computed from them.
func dependents(ops []*graph.Op, sources []*graph.Node) map[*graph.Op]bool {
	marked := make(map[*graph.Op]bool, len(ops))
	for _, n := range sources {
		marked[n.Op()] = true
	}
	// What a TensorFlow 1 loop reads comes back to its start, so that takes another sweep.
	for again := true; again; {
		again = false
		for _, op := range ops {
			if !marked[op] && slices.ContainsFunc(op.Inputs(), func(n *graph.Node) bool { return marked[n.Op()] }) {
				marked[op], again = true, again || op.Type() == "NextIteration"
			}
		}
	}
	return marked
}
