package export

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/atomicfile"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// draft is a graph on its way to a file. A failure ends the Build that it is made in.
type draft struct {
	*graph.Builder
	session *session.Session
	ctx     context.Context
	taken   nameSet         // in lower case
	used    map[string]bool // as they are spelled
	names   map[*graph.Op]string
}

func write(ctx context.Context, s *session.Session, compose func(*draft)) error {
	return s.Build(graph.Scope{}, func(b *graph.Builder) {
		compose(&draft{b, s, ctx, nameSet{}, map[string]bool{}, map[*graph.Op]string{}})
	})
}

// name gives n's op a name in the file, unless it has one, and returns n.
func (d *draft) name(n *graph.Node, name string) *graph.Node {
	if d.names[n.Op()] == "" {
		name = d.taken.uniqueInAnyCase(opName(name))
		d.names[n.Op()] = name
		d.used[name] = true
	}
	return n
}

// nameAsKey is for a file that has no signatures, where a node's name is its key and so keeps its case.
func (d *draft) nameAsKey(n *graph.Node, key string) *graph.Node {
	name := opName(key)
	if d.names[n.Op()] != "" || d.used[name] {
		return d.name(n, key)
	}
	d.used[name] = true
	d.taken.uniqueInAnyCase(name)
	d.names[n.Op()] = name
	return n
}

func (d *draft) compute(nodes ...*graph.Node) []*tensor.Tensor {
	values, err := d.session.Compute(d.ctx, nodes...)
	d.Check(err)
	return values
}

func (d *draft) values(variables []*graph.Variable) []*tensor.Tensor {
	values, err := stored.Values(d.ctx, d.session, variables)
	d.Check(err)
	return values
}

// encode gives the GraphDef, and the names there of roots.
func (d *draft) encode(roots []*graph.Node, encoding session.Encoding) ([]byte, map[*graph.Node]string) {
	for _, op := range graph.Needed(roots, nil) {
		if n := op.Node(); holdsName(d.session, n) || model.Loaded(op) && model.PlainName(n) == n.GivenName() {
			d.name(n, n.GivenName())
		}
	}
	encoding.Name = func(op *graph.Op) string {
		n := op.Node()
		name := cmp.Or(n.GivenName(), op.Type())
		if v := n.Variable(); v != nil && n == v.Handle {
			name = cmp.Or(v.Value.GivenName(), "Variable") + "/handle"
		} else if model.Loaded(op) {
			name = model.PlainName(n) // the calls that it was in are gone, and would pass for layers
		}
		return d.names[d.name(n, name).Op()]
	}
	encoding.NameBody = bodyNames
	graphDef, names, err := encoding.GraphDef(roots)
	d.Check(err)
	byNode := make(map[*graph.Node]string, len(roots))
	for i, root := range roots {
		byNode[root] = names[i]
	}
	return graphDef, byNode
}

// bodyNames names the ops of a function, so that they can be found, and blamed, by whoever loads the file.
func bodyNames(ops []*graph.Op) []string {
	taken, names := nameSet{}, make([]string, len(ops))
	for i, op := range ops {
		name := cmp.Or(op.Node().GivenName(), op.Type())
		if model.Loaded(op) {
			name = model.PlainName(op.Node())
		}
		name = opName(name)
		if stem := strings.ToLower(strings.TrimRight(name, "0123456789")); stem == "arg" || stem == "result" {
			name += "_"
		}
		names[i] = taken.uniqueInAnyCase(name)
	}
	return names
}

func isTable(op *graph.Op) bool {
	return strings.Contains(op.Type(), "HashTable") && op.Node().DType() == tensor.Resource
}

// fillTables gives ops that put the present entries into the tables that roots use, but for those that have one in filled.
func (d *draft) fillTables(roots []*graph.Node, filled map[*graph.Node]*graph.Node) (fills []*graph.Node) {
	for _, op := range graph.Needed(roots, nil) {
		table := op.Node()
		if filled[table] != nil {
			fills = append(fills, filled[table])
			continue
		}
		if !isTable(op) || d.compute(d.Op("LookupTableSizeV2", table))[0].Int(0) == 0 {
			continue
		}
		entries := d.compute(stored.Entries(d.Builder, table)...)
		keys := d.Const(entries[0], tensor.Invalid)
		if len(keys.Shape()) != 1 {
			// A dense table takes its keys back as the matrix that it gave, which the op accepts only if it cannot see the shape.
			keys = d.Op("PlaceholderWithDefault", keys, graph.Attrs{"shape": tensor.Shape(nil)})
		}
		fills = append(fills, d.Op("LookupTableImportV2", table, keys, entries[1]))
	}
	return fills
}

// withValues gives the variables that roots use, but for those that have no value until a run of roots assigns one.
func (d *draft) withValues(roots []*graph.Node) []*graph.Variable {
	var kept, assigned []*graph.Variable
	isAssigned := map[*graph.Variable]bool{}
	for _, op := range graph.Needed(roots, nil) {
		if op.Type() == "AssignVariableOp" {
			isAssigned[op.Inputs()[0].Variable()] = true
		}
	}
	for _, v := range graph.Variables(roots...) {
		if isAssigned[v] {
			assigned = append(assigned, v)
		} else {
			kept = append(kept, v)
		}
	}
	assigned, err := stored.Initialised(d.ctx, d.session, assigned)
	d.Check(err)
	return append(kept, assigned...)
}

func isGraphFile(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".pb" || extension == ".pbtxt"
}

func (d *draft) writeGraphFile(path string, graphDef []byte, check func(temp string) error) {
	if strings.EqualFold(filepath.Ext(path), ".pbtxt") {
		var graph tfpb.GraphDef
		d.Check(proto.Unmarshal(graphDef, &graph))
		var err error
		graphDef, err = prototext.MarshalOptions{Multiline: true, EmitASCII: true}.Marshal(&graph)
		d.Check(err)
	}
	d.Check(d.ctx.Err())
	d.Check(atomicfile.WriteChecked(path, func(w io.Writer) error {
		_, err := w.Write(graphDef)
		return err
	}, check))
}
