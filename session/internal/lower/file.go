package lower

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/wire"
)

// File encodes the ops that roots need, for any TensorFlow program to read, and gives the roots' names there.
// The ops that each group of together needs read their variables before they write them.
func File(
	roots []*graph.Node,
	together [][]*graph.Node,
	name func(*graph.Op) string,
	nameBody func([]*graph.Op) []string,
	keepDevices bool,
) (graphDef []byte, names []string, err error) {
	g := graph.Walk(roots, nil)
	g.SortByAge()
	sc := &scope{Subgraph: g, names: make([]string, len(g.Ops)), waits: map[*graph.Op][]*graph.Op{}}
	for _, group := range together {
		for op, waits := range orderAccesses(graph.Walk(group, nil)) {
			sc.waits[g.StandIn(op)] = waits
		}
	}
	for i, op := range g.Ops {
		sc.names[i] = name(op)
	}
	w := newWriter()
	w.ordersReads = slices.ContainsFunc(g.Ops, (*graph.Op).WritesVariables)
	w.keepsGradients = true
	w.nameBody = nameBody
	w.adjust = func(op *graph.Op) []wire.Attr {
		if _, topLevel := g.Position(op); topLevel && op.HoldsState() {
			return []wire.Attr{wire.A("shared_name", sc.name(op))}
		}
		return nil
	}
	if !keepDevices {
		w.place = func(*graph.Op) string { return "" }
	}
	for _, op := range g.Ops {
		w.op(&w.nodes, sc, op)
	}
	for _, root := range roots {
		names = append(names, sc.ref(root))
		if root.Index() == 0 {
			names[len(names)-1] += ":0"
		}
	}
	graphDef, err = w.finish()
	return graphDef, names, err
}
