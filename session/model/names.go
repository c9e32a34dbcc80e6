package model

import (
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

// AmbiguousError reports a tail that several nodes have.
type AmbiguousError struct {
	Name    string
	Matches []string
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

type nameIndex struct {
	entries    []*entry // by rank, and each after its inputs
	byLastPart map[string][]*entry
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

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
	index, seen := &nameIndex{byLastPart: map[string][]*entry{}}, map[*graph.Op]bool{}
	add := func(o origin, op *graph.Op, rank int) {
		e := &entry{o, op, rank}
		index.entries, index.byLastPart[lastPart(e.plain)] = append(
			index.entries,
			e,
		), append(
			index.byLastPart[lastPart(e.plain)],
			e,
		)
	}
	place := func(ops []*graph.Op, rank int) {
		for i := range ops {
			for op := range graph.WithBodies(ops[i : i+1]) {
				if n := op.Node(); seen[op] || n.Variable() != nil && n.Variable().Handle != n {
					continue
				}
				seen[op] = true
				// What an edit or a guard added has only the name of its node.
				name := meant(op.Node()).Name()
				if o := originOf(op); o == nil || o.name != name {
					add(origin{op: op.Type(), name: name, plain: name, path: name}, op, rank)
				}
				if o := originOf(op); o != nil && (o.name == name || op.Node().Variable() != nil) {
					add(*o, op, rank)
				}
				for _, alias := range m.aliases[op] {
					add(*alias, op, rank)
				}
			}
		}
	}
	for i, s := range m.allSignatures() {
		place(s.needed, min(i, inSignature))
	}
	place(graph.Needed(m.others, nil), elsewhere)
	return index
}

// Node finds a node by its name in the file, such as "x", "split:1" or "dense/Relu", also inside functions,
// loops and branches. A name may be cut to a unique tail of whole parts, and the default signature
// is searched first. A variable's name gives its value.
func (m *Model) Node(ctx context.Context, name string) (*graph.Node, error) {
	node, err := m.lookup(name)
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
	base, index := modelfile.SplitIndex(name)
	if v := firstWhere(
		slices.Concat(m.Variables, m.spare),
		func(v *graph.Variable) bool { return v.Value.Name() == base },
	); v != nil &&
		index == 0 {
		return v.Value, nil
	}
	if err := m.broken[base]; err != nil {
		return nil, fmt.Errorf("%s: %w", m.path, err)
	}
	// The later results of an inlined call are ops of their own, with their index in their names.
	if found := m.names().matches(name); index > 0 && len(found) == 1 {
		return found[0].op.Node(), nil
	}
	switch found := m.names().matches(base); {
	case len(found) == 0:
		return nil, m.names().explainAbsence(base)
	case len(found) > 1:
		several := &AmbiguousError{Name: name}
		for _, e := range found {
			several.Matches = append(several.Matches, e.name)
		}
		return nil, several
	case index == 0:
		return meant(found[0].op.Node()), nil
	case index >= found[0].op.NumOutputs():
		return nil, fmt.Errorf("%s has no output %d: it has %d", base, index, found[0].op.NumOutputs())
	default:
		return found[0].op.Output(index), nil
	}
}

// matches gives the ops of the best rank that have a tail, or the one with that very name.
// Where several ops stand for one node, the last has its value.
func (index *nameIndex) matches(tail string) (found []*entry) {
	for _, e := range index.byLastPart[lastPart(tail)] {
		if !hasTail(e.plain, tail) && !hasTail(e.path, tail) {
			continue
		}
		same := slices.IndexFunc(found, func(other *entry) bool { return other.name == e.name || other.op == e.op })
		switch {
		case same >= 0 && (e.op.ID() > found[same].op.ID() || e.op == found[same].op && e.name == tail):
			found[same] = e
		case same < 0 && (len(found) == 0 || e.rank == found[0].rank || e.name == tail):
			found = append(found, e)
		}
	}
	if exact := firstWhere(found, func(e *entry) bool { return e.name == tail }); exact != nil {
		return []*entry{exact}
	}
	return found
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
		if distance := levenshtein.ComputeDistance(strings.ToLower(tail), strings.ToLower(name)); distance < least {
			nearest, least = e.name, distance
		}
	}
	if nearest == "" {
		return fmt.Errorf("%w %q", ErrNoNode, name)
	}
	return fmt.Errorf("%w %q; did you mean %q?", ErrNoNode, name, nearest)
}

// find gives, of the copies that several signatures have of one layer, the first.
// It leaves out what a function computes and never uses.
func (index *nameIndex) find(text string) (found []*entry) {
	ranks := map[string]int{}
	for _, e := range index.entries {
		if e.origin.op != text && e.op.Type() != text && !strings.Contains(e.plain, text) {
			continue
		}
		if _, seen := ranks[e.plain]; !seen {
			ranks[e.plain] = e.rank
		}
		if e.function == "" || e.rank == ranks[e.plain] && e.rank != elsewhere {
			found = append(found, e)
		}
	}
	return found
}

// Find lists the nodes whose op is text, or whose name holds it, inputs first.
func (m *Model) Find(ctx context.Context, text string) (nodes []*graph.Node, err error) {
	seen := map[*graph.Op]bool{}
	for _, e := range m.names().find(text) {
		if !seen[e.op] {
			seen[e.op], nodes = true, append(nodes, meant(e.op.Node()))
		}
	}
	return nodes, m.restoreFor(ctx, nodes...)
}

// Names lists names that [Model.Node] takes, those of the default signature first.
func (m *Model) Names() (names []string) {
	for _, e := range m.names().find("") {
		names = append(names, e.name)
		// Keras begins every name with the model's own, which nobody wants to type.
		if _, tail, _ := strings.Cut(e.plain, "/"); e.function != "" && strings.Contains(tail, "/") {
			names = append(names, tail)
		}
	}
	return names
}

// Takes reports whether n is an input of op, or is the value of a variable that is.
func Takes(op *graph.Op, n *graph.Node) bool {
	return slices.ContainsFunc(op.Inputs(), func(input *graph.Node) bool { return meant(input) == n })
}

// Consumers lists the model's ops that take n as an input, apart from those in functions that nothing uses.
func (m *Model) Consumers(ctx context.Context, n *graph.Node) (ops []*graph.Op, err error) {
	var nodes []*graph.Node
	for _, e := range m.names().entries {
		if Takes(e.op, n) && (e.function == "" || e.rank != elsewhere) && !slices.Contains(ops, e.op) {
			ops, nodes = append(ops, e.op), append(nodes, e.op.Node())
		}
	}
	return ops, m.restoreFor(ctx, nodes...)
}
