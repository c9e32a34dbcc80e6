package model

import (
	"context"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/graph"
)

// find gives the ops of a type, or if there are none, those whose names hold text. Of the copies that several
// signatures have of one layer it gives the first, and it leaves out what a function computes and never uses.
func (index *nameIndex) find(text string) []*entry {
	hasType := func(e *entry) bool { return e.origin.op == text || OpType(e.op) == text }
	if found := index.filter(hasType); found != nil {
		return found
	}
	return index.filter(func(e *entry) bool {
		return strings.Contains(e.plain, text) || strings.Contains(e.layered(), text)
	})
}

func (index *nameIndex) filter(wanted func(*entry) bool) (found []*entry) {
	ranks := map[string]int{}
	for _, e := range index.entries {
		if !wanted(e) {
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

// Find lists the nodes whose op is text, or if there are none, those whose name holds it. Inputs come first.
func (m *Model) Find(ctx context.Context, text string) (nodes []*graph.Node, err error) {
	seen := map[*graph.Op]bool{}
	for _, e := range m.names().find(text) {
		if !seen[e.op] {
			seen[e.op] = true
			nodes = append(nodes, meant(e.op.Node()))
		}
	}
	return nodes, m.restoreFor(ctx, nodes...)
}

// Names lists names that [Model.Node] takes, those of the default signature first.
func (m *Model) Names() (names []string) {
	for _, e := range m.names().find("") {
		names = append(names, e.name)
		// Keras begins every name with the model's own, which nobody wants to type.
		_, tail, _ := strings.Cut(e.plain, "/")
		for _, name := range slices.Compact([]string{e.layered(), tail}) {
			if name != e.name && e.layered() != "" && strings.Contains(name, "/") && len(m.names().matches(name)) == 1 {
				names = append(names, name)
			}
		}
	}
	return names
}

// Takes reports whether n is an input of op, or is the value of a variable that is.
func Takes(op *graph.Op, n *graph.Node) bool {
	return !IsIntermediate(op) &&
		slices.ContainsFunc(OpInputs(op), func(input *graph.Node) bool { return meant(input) == n })
}

// Consumers lists the model's ops that take n as an input, apart from those in functions that nothing uses.
func (m *Model) Consumers(ctx context.Context, n *graph.Node) (ops []*graph.Op, err error) {
	var nodes []*graph.Node
	for _, e := range m.names().entries {
		if Takes(e.op, n) && (e.function == "" || e.rank != elsewhere) && !slices.Contains(ops, e.op) {
			ops = append(ops, e.op)
			nodes = append(nodes, e.op.Node())
		}
	}
	return ops, m.restoreFor(ctx, nodes...)
}
