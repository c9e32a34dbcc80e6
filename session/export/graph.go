package export

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
)

// Graph writes nodes, under their keys, and all that they need as a GraphDef: binary if path
// ends in .pb, text if in .pbtxt. Variables stay variables. If there are any, or tables, an
// op named "init" gives them their present values.
func Graph(ctx context.Context, s *session.Session, path string, nodes map[string]*graph.Node) error {
	if !isGraphFile(path) {
		return fmt.Errorf("a graph is saved as .pb or .pbtxt, not as %s", path)
	}
	if len(nodes) == 0 {
		return fmt.Errorf("there are no nodes to save to %s", path)
	}
	return write(ctx, s, func(d *draft) {
		roots := d.nameAll(nodes)
		variables, err := stored.Initialised(ctx, s, graph.Variables(roots...))
		d.Check(err)
		fills := d.fillTables(roots, nil)
		for i, value := range d.values(variables) {
			fills = append(fills, d.Op("AssignVariableOp", variables[i].Handle, value))
		}
		if fills != nil {
			roots = append(roots, d.name(d.Group(fills...), "init"))
		}
		graphDef, _ := d.encode(roots, session.Encoding{Devices: true})
		d.writeGraphFile(path, graphDef, func(string) error { return nil })
	})
}

// nameAll gives, in the order of their keys, nodes that will be the first outputs of ops named by those keys.
func (d *draft) nameAll(nodes map[string]*graph.Node) []*graph.Node {
	keys := slices.Sorted(maps.Keys(nodes))
	// Of two names for a node, its own goes to the op.
	for _, key := range keys {
		if n := nodes[key]; n.GivenName() == key && n == n.Op().Node() {
			d.nameAsKey(n, key)
		}
	}
	named := make([]*graph.Node, len(keys))
	for i, key := range keys {
		n := nodes[key]
		name := d.names[n.Op()]
		switch {
		case n == n.Op().Node() && (name == "" || name == opName(key)):
		case n.Index() < 0:
			n = d.Group(n)
		default:
			n = d.Op("Identity", n)
		}
		named[i] = d.nameAsKey(n, key)
	}
	return named
}
