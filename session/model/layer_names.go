package model

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
)

// A file does not list layers. All that is left of them is the scopes in the names of ops, as in "net/dense/MatMul".

// layerName is shared by the ops of one call of a layer.
type layerName struct {
	name, path string
	scope      string // path, after the model's own name and without the call's number
	position   uint64 // the ID of its first op
}

// nameScope is one part of some ops' names.
type nameScope struct {
	name     string
	parts    []string // of the whole scope; for a loose layer, of the block that it lies in
	loose    bool     // it is made by adoptLoose, and is in no op's name
	children []*nameScope
	byName   map[string]*nameScope
	ops      []*graph.Op // directly in it
	weighted bool        // one of those is the first to use some weight
}

func (s *nameScope) child(name string) *nameScope {
	if s.byName[name] == nil {
		if s.byName == nil {
			s.byName = map[string]*nameScope{}
		}
		s.byName[name] = &nameScope{name: name, parts: append(slices.Clip(s.parts), name)}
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
	for i, part := range parts {
		if slices.Contains(withinLayers, withoutNumber(part)) {
			return parts[:i]
		}
	}
	return parts
}

// withoutNumber drops the "_2" with which TensorFlow makes a name unique.
func withoutNumber(name string) string {
	stem, numbered := strings.CutSuffix(strings.TrimRight(name, "0123456789"), "_")
	if numbered && stem != "" && len(stem)+1 < len(name) {
		return stem
	}
	return name
}

// layering sorts the ops of a newly loaded signature into layers. The ops that depend on an input go by
// their names. The rest, such as weights and the arithmetic on them, go with the first op that uses them.
type layering struct {
	ops      []*graph.Op                 // that depend on an input
	beside   map[*graph.Op][]*graph.Op   // the rest, by the first of those to use them
	firstUse map[*graph.Op][]*graph.Node // the weights among them, likewise
	weights  *weightIndex
	numbered bool // see isNumbered
}

func nameLayers(s *Signature) {
	l := newLayering(s)
	var calls []*layerName
	paths := map[string]map[string]bool{} // by name
	l.root().eachLayer("", l.firstUse, func(scope *nameScope, path string) {
		calls = append(calls, l.addLayer(scope, path)...)
		if paths[scope.name] == nil {
			paths[scope.name] = map[string]bool{}
		}
		paths[scope.name][path] = true
	})
	byPath := map[string][]*layerName{}
	for _, call := range calls {
		if len(paths[call.name]) > 1 {
			call.name = call.path
		}
		byPath[call.path] = append(byPath[call.path], call)
	}
	for _, same := range byPath {
		for i := 0; i < len(same) && len(same) > 1; i++ {
			same[i].name = withCallNumber(same[i].name, i+1)
			same[i].path = withCallNumber(same[i].path, i+1)
		}
	}
}

func withCallNumber(name string, number int) string { return name + "#" + strconv.Itoa(number) }

func newLayering(s *Signature) *layering {
	ops := s.Ops()
	l := &layering{
		beside:   map[*graph.Op][]*graph.Op{},
		firstUse: map[*graph.Op][]*graph.Node{},
		weights:  indexWeights(ops),
	}
	fed := dependents(ops, Nodes(s.Inputs))
	for op := range fed {
		l.weights.varies[op] = true
	}
	taken := maps.Clone(fed)
	for _, op := range ops {
		if !fed[op] || originOf(op) == nil {
			continue
		}
		l.ops = append(l.ops, op)
		l.beside[op] = graph.Needed(op.Inputs(), func(n *graph.Node) bool { return taken[n.Op()] })
		for _, other := range l.beside[op] {
			taken[other] = true
			if weight := l.weights.byOp[other]; weight != nil {
				l.firstUse[op] = append(l.firstUse[op], weight)
			}
		}
	}
	l.numbered = isNumbered(l.ops, l.firstUse)
	return l
}

// root gives the scope that holds the layers. The model's own name is no part of a layer's.
func (l *layering) root() *nameScope {
	top := new(nameScope)
	for _, op := range l.ops {
		scope := top
		for _, part := range scopesOf(op) {
			scope = scope.child(l.authorsName(part))
		}
		scope.ops = append(scope.ops, op)
		scope.weighted = scope.weighted || l.firstUse[op] != nil
	}
	root := top
	for !root.weighted && len(root.children) == 1 {
		only := root.children[0]
		if len(only.children) == 0 || root != top && only.ops != nil {
			break
		}
		root = only
	}
	return root
}

// authorsName gives a part of an op's name as the model's author wrote it.
func (l *layering) authorsName(part string) string {
	if l.numbered {
		return withoutNumber(part)
	}
	return part
}

// addLayer gives a name for each call of the layer, but for one that another signature has too and has named.
func (l *layering) addLayer(scope *nameScope, path string) (added []*layerName) {
	var ops []*graph.Op
	scope.each(func(inner *nameScope) { ops = append(ops, inner.ops...) })
	calls := l.splitCalls(scope, byAge(ops))
	for _, call := range calls {
		var name *layerName
		for _, op := range call {
			name = cmp.Or(name, layerOf(op))
		}
		if name == nil {
			name = &layerName{
				name:     scope.name,
				path:     path,
				scope:    strings.Join(scope.parts, "/"),
				position: call[0].ID(),
			}
			added = append(added, name)
		}
		for i, op := range call {
			l.put([]*graph.Op{op}, scope, name, false)
			l.put(l.beside[op], scope, name, true)
			if !l.numbered { // Keras 2 numbers the ops of later calls
				originOf(op).inLayer = originOf(calls[0][i]).inLayer
			}
		}
	}
	return added
}

func (l *layering) put(ops []*graph.Op, scope *nameScope, name *layerName, beside bool) {
	depth := len(scope.parts)
	isPart := func(part, authors string) bool { return l.authorsName(part) == authors }
	for op := range graph.WithBodies(ops) {
		o := originOf(op)
		if o == nil || o.layer != nil {
			continue
		}
		o.layer, o.beside = name, beside
		parts := strings.SplitN(o.plain, "/", depth+1)
		if !scope.loose && len(parts) > depth && slices.EqualFunc(parts[:depth], scope.parts, isPart) {
			o.inLayer = parts[depth]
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
		layer, stem := scopes[1], withoutNumber(scopes[1])
		if withoutNumber(scopes[0]) == scopes[0] || stem == layer {
			return false
		}
		for _, weight := range weights[op] {
			parts := strings.Split(weight.Name(), "/")
			if weight.Variable() != nil && slices.Contains(parts, layer) != slices.Contains(parts, stem) {
				return slices.Contains(parts, stem)
			}
		}
		if strings.HasSuffix(layer, "_1") || withoutNumber(stem) != stem {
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
		traits, hasWeight := opinfo.Named(op.Type()), weights[op] != nil
		isKernel := traits.Is(opinfo.Product|opinfo.Convolution) || strings.Contains(op.Type(), "Gather")
		isBias := hasWeight && strings.Contains(op.Type(), "Add")
		isActivation := traits.Is(opinfo.Elementwise) && len(op.Inputs()) == 1
		var layer *nameScope
		switch {
		case hasWeight && isKernel:
			layer = &nameScope{name: lastPart(originOf(op).plain), parts: s.parts, loose: true}
			s.children = append(s.children, layer)
		case isBias || isActivation:
			layer = ends[op.Inputs()[0].Op()]
		}
		if layer != nil {
			ends[op] = layer
			layer.ops = append(layer.ops, op)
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
		child.each(func(inner *nameScope) { has = has || inner.weighted })
		if has {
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
				marked[op] = true
				again = again || op.Type() == "NextIteration"
			}
		}
	}
	return marked
}
