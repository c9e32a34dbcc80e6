package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
)

// ErrNoNode is wrapped by the error for a name that matches nothing.
var ErrNoNode = errors.New("the model has no node")

// AmbiguousError reports a name that could mean several nodes.
type AmbiguousError struct {
	Name    string
	Matches []string // a name that means only it, for each
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%q matches %d nodes: %s", e.Name, len(e.Matches), words.Abridge(e.Matches))
}

// The ranks of nodes, in the order that names are searched.
const (
	inDefault = iota
	inSignature
	elsewhere
)

// entry is one of the names of an op.
type entry struct {
	origin
	op   *graph.Op
	rank int
}

// layered is the name of e's layer and then its own name within that, as in "dense/Relu", or "".
func (e *entry) layered() string {
	if e.layer == nil || e.inLayer == "" {
		return ""
	}
	return e.layer.name + "/" + e.inLayer
}

// nameIndex finds a model's ops. Each op has an entry whose name no other op has.
type nameIndex struct {
	entries   []*entry // by rank, and each after its inputs
	byName    map[string]*entry
	byEnding  map[string][]*entry // of every length up to indexedParts
	byLayered map[string][]*entry
	byOrigin  map[*origin][]*entry   // of each op, its first
	byOp      map[*graph.Op]*entry   // likewise
	variables map[string]*graph.Node // their values
	layers    map[string]*graph.Node // their outputs, in the first signature that has each
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// indexedParts tells most names apart. Fewer, such as "batchnorm/mul", are shared by hundreds of ops.
const indexedParts = 3

// ending gives the last parts of a name, or all of one that has no more.
func ending(name string, parts int) string {
	slash := len(name)
	for ; parts > 0 && slash >= 0; parts-- {
		slash = strings.LastIndexByte(name[:slash], '/')
	}
	return name[slash+1:]
}

func hasTail(name, tail string) bool {
	rest, ok := strings.CutSuffix(name, tail)
	return ok && (rest == "" || strings.HasSuffix(rest, "/"))
}

// meant gives what users mean by a node: by a variable, its value.
func meant(n *graph.Node) *graph.Node {
	if v := n.Variable(); v != nil {
		return v.Value
	}
	return n
}

func (m *Model) indexNames() *nameIndex {
	index := &nameIndex{
		byName:    map[string]*entry{},
		byEnding:  map[string][]*entry{},
		byLayered: map[string][]*entry{},
		byOrigin:  map[*origin][]*entry{},
		byOp:      map[*graph.Op]*entry{},
		variables: map[string]*graph.Node{},
		layers:    map[string]*graph.Node{},
	}
	place := func(ops []*graph.Op, rank int) {
		for i := range ops {
			for op := range graph.WithBodies(ops[i : i+1]) {
				index.add(op, rank, m.aliases[op])
			}
		}
	}
	for i, s := range m.allSignatures() {
		place(s.needed, min(i, inSignature))
		for layer, output := range layerOutputs(s.needed, Nodes(s.Outputs)) {
			index.layers[layer.name] = cmp.Or(index.layers[layer.name], output)
		}
	}
	place(graph.Needed(m.others, nil), elsewhere)
	index.numberNamesakes()
	for _, e := range index.entries {
		index.byName[e.name] = e
		for parts := 1; parts <= indexedParts; parts++ {
			for _, end := range slices.Compact([]string{ending(e.plain, parts), ending(e.path, parts)}) {
				index.byEnding[end] = append(index.byEnding[end], e)
			}
		}
		if name := e.layered(); name != "" {
			index.byLayered[name] = append(index.byLayered[name], e)
		}
	}
	for _, v := range slices.Concat(m.spare, m.Variables) {
		index.variables[v.Value.Name()] = v.Value
	}
	return index
}

func (index *nameIndex) add(op *graph.Op, rank int, aliases []*origin) {
	n, o := op.Node(), originOf(op)
	if index.byOp[op] != nil || IsIntermediate(op) || n.Variable() != nil && n.Variable().Handle != n {
		return
	}
	var origins []*origin
	name := meant(n).Name()
	if o == nil || o.name != name { // what an edit or a guard added has only the name of its node
		origins = append(origins, &origin{op: op.Type(), name: name, plain: name, path: name})
	}
	if o != nil && (o.name == name || n.Variable() != nil) {
		origins = append(origins, o)
	}
	for i, known := range append(origins, aliases...) {
		e := &entry{*known, op, rank}
		index.entries = append(index.entries, e)
		if i == 0 {
			index.byOp[op] = e
			index.byOrigin[o] = append(index.byOrigin[o], e)
		}
	}
}

// numberNamesakes makes names distinct. Where several ops stand for one node of the file, as after an edit that
// is built on the old node, the last has its value and keeps its name. The others become name#1, name#2...
func (index *nameIndex) numberNamesakes() {
	byName := map[string][]*entry{}
	for _, e := range index.entries {
		byName[e.name] = append(byName[e.name], e)
	}
	for _, namesakes := range byName {
		slices.SortStableFunc(namesakes, func(a, b *entry) int { return cmp.Compare(a.op.ID(), b.op.ID()) })
		number := 0
		for _, e := range namesakes {
			if e.op == namesakes[len(namesakes)-1].op {
				continue
			}
			for number++; byName[withCallNumber(e.name, number)] != nil; {
				number++
			}
			e.name = withCallNumber(e.name, number)
			e.plain, e.path, e.inLayer = withCallNumber(e.plain, number), withCallNumber(e.path, number), ""
		}
	}
}

// Node finds a node, also inside functions, loops and branches. A name is one of these:
//   - a variable's, which gives its value, or a layer's, which gives its output;
//   - a node's in the file, such as "x" or "split:1", or a tail of that in whole parts;
//   - a layer's and then a node's within it, such as "dense/Relu".
//
// The default signature is searched first. A name that could mean two nodes gives an [AmbiguousError].
func (m *Model) Node(ctx context.Context, name string) (*graph.Node, error) {
	node, err := m.lookup(name)
	if errors.Is(err, ErrNoNode) {
		base, _ := modelfile.SplitIndex(name)
		err = m.names().explainAbsence(base)
	}
	if err != nil {
		return nil, err
	}
	return node, m.restoreFor(ctx, node)
}

// Has reports whether name matches at least one node.
func (m *Model) Has(name string) bool {
	_, err := m.lookup(name)
	_, several := errors.AsType[*AmbiguousError](err)
	return err == nil || several
}

func (m *Model) lookup(name string) (*graph.Node, error) {
	base, _ := modelfile.SplitIndex(name)
	if err := m.broken[base]; err != nil {
		return nil, fmt.Errorf("%s: %w", m.path, err)
	}
	nodes, err := m.names().meanings(name)
	switch {
	case err != nil:
		return nil, err
	case len(nodes) == 0:
		return nil, ErrNoNode
	case len(nodes) == 1:
		return nodes[0], nil
	}
	several := &AmbiguousError{Name: name}
	for _, n := range nodes {
		several.Matches = append(several.Matches, m.tellApart(n, name))
	}
	return nil, several
}

// tellApart gives a name for n, which is one of the meanings of another, and says which layer it belongs to.
func (m *Model) tellApart(n *graph.Node, ambiguous string) string {
	name, layer := m.NameOf(n), LayerOf(n.Op())
	isOutput := m.names().layers[layer] == n
	switch {
	case isOutput && strings.HasPrefix(layer, ambiguous+"#"):
		return layer
	case isOutput && layer == ambiguous:
		return name + " (the output of the layer " + layer + ")"
	case layer != "" && layer != ambiguous && !strings.HasPrefix(name, layer+"/"):
		return name + " (in the layer " + layer + ")"
	}
	return name
}

// meanings lists the nodes that a name could stand for.
func (index *nameIndex) meanings(name string) (nodes []*graph.Node, err error) {
	base, output := modelfile.SplitIndex(name)
	if value := index.variables[base]; value != nil && output == 0 {
		return []*graph.Node{value}, nil
	}
	// The later results of an inlined call are ops of their own, with their index in their names.
	if found := index.matches(name); base != name && len(found) == 1 {
		return []*graph.Node{found[0].op.Node()}, nil
	}
	for _, e := range index.matches(base) {
		switch {
		case output == 0:
			nodes = append(nodes, meant(e.op.Node()))
		case output < e.op.NumOutputs():
			nodes = append(nodes, e.op.Output(output))
		default:
			err = fmt.Errorf("%s has no output %d: it has %d", base, output, e.op.NumOutputs())
		}
	}
	for _, layer := range index.layerOutputs(name) {
		// An output that is named for its layer only passes the layer's on.
		if !slices.ContainsFunc(nodes, func(n *graph.Node) bool { return n.Source() == layer.Source() }) {
			nodes = append(nodes, layer)
		}
	}
	if len(nodes) > 0 {
		return nodes, nil
	}
	return nil, err
}

// layerOutputs gives that of the layer with this name, or of each of its calls.
func (index *nameIndex) layerOutputs(name string) (outputs []*graph.Node) {
	for call := 1; index.layers[withCallNumber(name, call)] != nil; call++ {
		outputs = append(outputs, index.layers[withCallNumber(name, call)])
	}
	if output := index.layers[name]; output != nil && outputs == nil {
		return []*graph.Node{output}
	}
	return outputs
}

// matches gives the op with this very name, or else those of the best rank that have it as a tail or by their layer.
func (index *nameIndex) matches(name string) []*entry {
	if exact := index.byName[name]; exact != nil {
		return []*entry{exact}
	}
	candidates := slices.Clone(index.byLayered[name])
	if layer, rest, found := strings.Cut(name, "/"); found {
		for call := 1; index.layers[withCallNumber(layer, call)] != nil; call++ {
			candidates = append(candidates, index.byLayered[withCallNumber(layer, call)+"/"+rest]...)
		}
	}
	for _, e := range index.byEnding[ending(name, indexedParts)] {
		if hasTail(e.plain, name) || hasTail(e.path, name) {
			candidates = append(candidates, e)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *entry) int { return cmp.Compare(a.rank, b.rank) })
	var found []*entry
	seen := map[*graph.Op]bool{}
	for _, e := range candidates {
		if e.rank == candidates[0].rank && !seen[e.op] {
			seen[e.op] = true
			found = append(found, e)
		}
	}
	return found
}

// NameOf gives a name for which [Model.Node] gives n: by its layer where that can mean no other node, and else
// by its name in the file. It gives "" for a node that is not m's.
func (m *Model) NameOf(n *graph.Node) string {
	index := m.names()
	if v := n.Variable(); v != nil && index.variables[v.Value.Name()] == v.Value {
		return v.Value.Name()
	}
	e := index.byOp[n.Op()]
	if v := n.Variable(); v != nil {
		e = index.byOp[v.Handle.Op()]
	}
	if e == nil {
		return ""
	}
	return index.nameFor(e, n.Index())
}

func (index *nameIndex) nameFor(e *entry, output int) string {
	want := meant(e.op.Node())
	if output > 0 {
		want = e.op.Output(output)
	}
	for _, base := range []string{e.layered(), e.name} {
		name := modelfile.TensorName(base, max(output, 0))
		if nodes, _ := index.meanings(name); base != "" && len(nodes) == 1 && nodes[0] == want {
			return name
		}
	}
	return fmt.Sprintf("%s:%d", e.name, max(output, 0)) // no layer's name has an index
}

// FetchName is [Model.NameOf] for the load that n comes from. For an edit's copy of a node, it is the name that
// gives the copy in the edited model. Any other node goes by its own name.
func FetchName(n *graph.Node) string {
	o := originOf(n.Op())
	if o == nil || n.Variable() != nil {
		return meant(n).Name()
	}
	index := o.model.names()
	if e := index.byOp[n.Op()]; e != nil {
		return index.nameFor(e, n.Index())
	}
	for _, e := range index.byOrigin[o] {
		if e.op.Node().Name() == n.Op().Node().Name() && n.Index() < e.op.NumOutputs() {
			return index.nameFor(e, n.Index())
		}
	}
	return n.Name()
}

// FetchName is l's name, unless that could also mean an op, or means a layer of another signature.
// Then it is the [FetchName] of l's output.
func (l Layer) FetchName() string { return FetchNameLike(l.Name, l.Output) }

// FetchNameLike is name, if that gives n and nothing else, and otherwise n's [FetchName].
func FetchNameLike(name string, n *graph.Node) string {
	o := originOf(n.Op())
	if o == nil {
		return FetchName(n)
	}
	if nodes, _ := o.model.names().meanings(name); len(nodes) == 1 && originOf(nodes[0].Op()) == o {
		return name
	}
	return FetchName(n)
}

func (index *nameIndex) explainAbsence(name string) error {
	nearest, least := "", len(name)/3+1
	parts := strings.Count(name, "/") + 1
	for _, e := range index.entries {
		all := strings.Split(e.plain, "/")
		tail := strings.Join(all[max(len(all)-parts, 0):], "/")
		if max(len(tail)-len(name), len(name)-len(tail)) > least {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(tail), strings.ToLower(name))
		if distance < least {
			nearest, least = e.name, distance
		}
	}
	if nearest == "" {
		return fmt.Errorf("%w %q", ErrNoNode, name)
	}
	return fmt.Errorf("%w %q; did you mean %q?", ErrNoNode, name, nearest)
}
