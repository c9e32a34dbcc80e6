package session

// Encoding says how [Encoding.GraphDef] writes a graph.
type Encoding struct {
	// Name is called for each op, oldest first, and must give valid, distinct names.
	Name func(*Op) string
	// Together lists roots that will be fetched in one run, and so should read variables before writing them.
	Together []*Node
	// Devices keeps the ops' devices.
	Devices bool
}

// GraphDef encodes the ops that roots need, for any TensorFlow program to read. It also gives
// the name of each root's tensor, such as "y:0", or of its op if it has no value.
func (e Encoding) GraphDef(roots []*Node) (graphDef []byte, names []string, err error) {
	g := walk(roots, nil)
	g.sortByAge()
	sc := &scope{subgraph: g, names: make([]string, len(g.ops)), waits: map[*Op][]*Op{}}
	for op, waits := range walk(e.Together, nil).orderAccesses() {
		sc.waits[g.source(op)] = waits
	}
	for i, op := range g.ops {
		sc.names[i] = e.Name(op)
	}
	w := newGraphWriter(func(op *Op) []attr {
		if _, topLevel := g.position[op]; topLevel && op.def.is(portable) {
			return []attr{{"shared_name", sc.name(op)}}
		}
		return nil
	})
	if !e.Devices {
		w.place = func(*Op) string { return "" }
	}
	for _, op := range g.ops {
		w.op(&w.nodes, sc, op)
	}
	for _, root := range roots {
		if names = append(names, sc.ref(root)); root.index == 0 {
			names[len(names)-1] += ":0"
		}
	}
	graphDef, err = w.finish()
	return graphDef, names, err
}
