package show

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/picture"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

var graphBuiltins = lib.Group("showing", []lib.Builtin{{
	Name: "show_graph", Effect: lib.Pure, Params: "target, within=None, boxes=40, title=None, body=None", Fn: showGraph,
	Doc: "Draws a model or a signature by its layers, or the ops that nodes need, with shapes on the edges.\n" +
		"within keeps only the layers or ops whose names hold that text. body draws the inside of the loop or branch whose name does.",
	Example: "x = placeholder float[?, 3]\ny = relu(x @ variable(ones([3, 2])))\nshow_graph(y)",
}})

// port is an input or an output of what is drawn. Its name may be empty.
type port struct {
	name string
	node *graph.Node
}

// subgraph is what is to be drawn.
type subgraph struct {
	inputs, outputs []port
	ops             []*graph.Op   // in the order that they were built
	layers          []model.Layer // nil to draw ops
}

func showGraph(c lib.Call) (lib.Value, error) {
	const body = 4
	var within, title string
	var boxes int
	if err := c.Unpack(nil, &within, &boxes, &title); err != nil {
		return nil, err
	}
	g, err := subgraphOf(c, c.Args[0])
	if err != nil {
		return nil, err
	}
	switch name := c.Args[body].(type) {
	case nil:
	case string:
		holds := holding(name)
		g, err = g.bodyOf(func(op *graph.Op) bool { return holds(op.Node().Name()) || holds(model.LayerOf(op)) })
	case *graph.Node:
		g, err = g.bodyOf(func(op *graph.Op) bool { return op == name.Op() })
	default:
		err = c.ArgError(body, "a part of the name of a loop or branch, or one of its results")
	}
	if err == nil && within != "" {
		g, err = g.within(within)
	}
	if err != nil {
		return nil, err
	}
	ops, outputs, err := sketch(c.Ctx, g)
	if err != nil {
		return nil, err
	}
	graph, err := picture.NewGraph(c.Ctx, title, ops, outputs, boxes)
	if at := slices.IndexFunc(g.ops, isLoop); at >= 0 && err == nil && (g.layers != nil || g.ops[at].Funcs() != nil) {
		graph.Remark(fmt.Sprintf("body=%q draws the inside of that loop", shortName(g.ops[at])))
	}
	return pictureOf(graph, err)
}

// subgraphOf takes nodes, or anything with outputs, such as a model.
func subgraphOf(c lib.Call, target lib.Value) (g subgraph, err error) {
	if holder, ok := interp.As[interp.HasAttrs](target); ok && slices.Contains(holder.AttrNames(), "outputs") {
		inputs, err := holder.Attr("inputs")
		if err != nil {
			return g, err
		}
		if target, err = holder.Attr("outputs"); err != nil {
			return g, err
		}
		if g.inputs, err = portsOf(c, inputs); err != nil {
			return g, err
		}
	}
	if g.outputs, err = portsOf(c, target); err != nil {
		return g, err
	}
	if len(g.outputs) == 0 {
		return g, c.ArgError(0, "a node, a list or dict of nodes, or a model")
	}
	g.findOps()
	g.layers = model.Layers(nodesOf(g.outputs)...)
	return g, nil
}

// portsOf names nodes by their keys, if they are in a dict.
func portsOf(c lib.Call, v lib.Value) (ports []port, err error) {
	add := func(name string, v lib.Value) error {
		nodes, err := c.Fetches(v)
		for _, n := range nodes {
			ports = append(ports, port{name, n})
		}
		return err
	}
	dict, isDict := v.(*interp.Dict)
	if !isDict {
		err = add("", v)
		return ports, err
	}
	for key, item := range dict.All() {
		if err := add(interp.Str(key), item); err != nil {
			return nil, err
		}
	}
	return ports, nil
}

func nodesOf(ports []port) []*graph.Node {
	nodes := make([]*graph.Node, len(ports))
	for i, p := range ports {
		nodes[i] = p.node
	}
	return nodes
}

// findOps stops at the inputs, and at variables, which are drawn without their handles.
// In the order of building, the steps of an unrolled loop come one after another.
func (g *subgraph) findOps() {
	isInput := map[*graph.Node]bool{}
	for _, input := range g.inputs {
		isInput[input.node] = true
	}
	g.ops = graph.Needed(nodesOf(g.outputs), func(n *graph.Node) bool { return isInput[n] || n.Variable() != nil })
	g.ops = slices.DeleteFunc(g.ops, isCallSeam)
	slices.SortFunc(g.ops, func(a, b *graph.Op) int { return cmp.Compare(a.ID(), b.ID()) })
}

// holding tells names that hold a text, where "block_1" is not in "block_12".
func holding(text string) func(name string) bool {
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(text, "\ufffd"))
	if strings.TrimRight(text, "0123456789") != text {
		pattern += `(\D|$)`
	}
	return regexp.MustCompile(pattern).MatchString
}

// within keeps the layers that hold a text. It opens one that is alone, or has just that name.
func (g subgraph) within(text string) (subgraph, error) {
	holds := holding(text)
	layers := slices.DeleteFunc(slices.Clone(g.layers), func(l model.Layer) bool { return !holds(l.Path) })
	if at := slices.IndexFunc(layers, func(l model.Layer) bool { return l.Name == text || l.Path == text }); at >= 0 {
		layers = layers[at : at+1]
	}
	inLayers := map[*graph.Op]bool{}
	for _, layer := range layers {
		for _, op := range layer.Ops {
			inLayers[op] = true
		}
	}
	g = g.only(func(op *graph.Op) bool {
		return inLayers[op] || (holds(op.Node().Name()) && (len(layers) == 0 || model.LayerOf(op) == ""))
	})
	if len(g.ops) == 0 {
		return g, interp.Errorf("no layer or op in this graph has %q in its name", text)
	}
	if len(layers) > 1 {
		g.layers = layers
	}
	return g, nil
}

// only keeps some ops. Its outputs are what they compute for the rest, or for nothing.
func (g subgraph) only(keep func(*graph.Op) bool) (part subgraph) {
	kept, used, handedOn := map[*graph.Op]bool{}, map[*graph.Op]bool{}, map[*graph.Node]bool{}
	for _, op := range g.ops {
		if kept[op] = keep(op); kept[op] {
			part.ops = append(part.ops, op)
		}
		for _, source := range sourcesOf(op) {
			if source = drawnAs(source); kept[op] {
				used[source.Op()] = true
			} else if source.Constant() == nil {
				handedOn[source] = true
			}
		}
	}
	for _, output := range g.outputs {
		if n := drawnAs(output.node); kept[n.Op()] {
			part.outputs, used[n.Op()], handedOn[n] = append(part.outputs, output), true, false
		}
	}
	for _, op := range part.ops {
		ends := slices.DeleteFunc(slices.Clone(op.Outputs()), func(n *graph.Node) bool { return !handedOn[n] })
		if len(ends) == 0 && !used[op] {
			ends = append(ends, op.Node())
		}
		for _, n := range ends {
			part.outputs = append(part.outputs, port{node: n})
		}
	}
	part.inputs = slices.DeleteFunc(slices.Clone(g.inputs), func(input port) bool { return !used[input.node.Op()] })
	return part
}
