package show

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/picture"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

var graphBuiltins = lib.Group("showing", []lib.Builtin{{
	Name: "show_graph", Effect: lib.Pure, Params: "target, within=None, boxes=40, title=None, body=None", Fn: showGraph,
	Doc: "Draws a model or a signature by its layers, or the ops that nodes need, with shapes on the edges.\n" +
		"Each box has a name that fetches its value, as in m[name].\n" +
		"within keeps the layers or ops whose names hold that text, and what lies between them.\n" +
		"body draws the inside of the loop or branch whose name does.",
	Example: "x = placeholder float[?, 3]\ny = relu(x @ variable(ones([3, 2])))\nshow_graph(y)",
}})

// port is an input or an output of what is drawn. Its name may be empty.
type port struct {
	name    string
	node    *graph.Node
	isParam bool // of a function, so that no name fetches it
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
		g, err = g.bodyOf(name, nil)
	case *graph.Node:
		g, err = g.bodyOf("", name.Op())
	default:
		err = c.ArgError(body, "a part of the name of a loop or branch, or one of its results")
	}
	if err == nil && within != "" {
		g, err = g.within(within)
	}
	if err != nil {
		return nil, err
	}
	ops, outputs, err := describeOps(c.Ctx, g)
	if err != nil {
		return nil, err
	}
	drawn, err := picture.NewGraph(c.Ctx, title, ops, outputs, boxes)
	if err != nil {
		return nil, err
	}
	// A TensorFlow 1 loop is folded only if it is drawn as layers.
	isFolded := func(op *graph.Op) bool { return isLoop(op) && (g.layers != nil || op.Funcs() != nil) }
	if loops := lists.Filter(g.ops, isFolded); len(loops) > 0 {
		drawn.Remark("body= draws the inside of a loop: " + namesOf(loops))
	}
	return pictureOf(drawn, nil)
}

// subgraphOf takes nodes, or anything with outputs, such as a model.
func subgraphOf(c lib.Call, target lib.Value) (g subgraph, err error) {
	if holder, ok := interp.As[interp.HasAttrs](target); ok && slices.Contains(holder.AttrNames(), "outputs") {
		inputs, err := holder.Attr("inputs")
		if err != nil {
			return g, err
		}
		target, err = holder.Attr("outputs")
		if err != nil {
			return g, err
		}
		g.inputs, err = portsOf(c, inputs)
		if err != nil {
			return g, err
		}
	}
	g.outputs, err = portsOf(c, target)
	if err != nil {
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
			ports = append(ports, port{name: name, node: n})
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
	return lists.Map(ports, func(p port) *graph.Node { return p.node })
}

// findOps stops at the inputs, and at variables, which are drawn without their handles.
// In the order of building, the steps of an unrolled loop come one after another.
func (g *subgraph) findOps() {
	isInput := map[*graph.Node]bool{}
	for _, input := range g.inputs {
		isInput[input.node] = true
	}
	g.ops = graph.Needed(nodesOf(g.outputs), func(n *graph.Node) bool { return isInput[n] || n.Variable() != nil })
	g.ops = slices.DeleteFunc(g.ops, func(op *graph.Op) bool { return isCallIdentity(op) || model.IsIntermediate(op) })
	slices.SortFunc(g.ops, func(a, b *graph.Op) int { return cmp.Compare(a.ID(), b.ID()) })
}

// containing tells names that hold a text, where "block_1" is not in "block_12".
func containing(text string) func(name string) bool {
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(text, "\ufffd"))
	if strings.TrimRight(text, "0123456789") != text {
		pattern += `(\D|$)`
	}
	return regexp.MustCompile(pattern).MatchString
}

// within keeps the layers or ops that hold a text, and what lies between them, since the parts of
// a block need not all have its name. It opens a layer that is alone, or has just that name.
func (g subgraph) within(text string) (subgraph, error) {
	contains := containing(text)
	layers := lists.Filter(g.layers, func(l model.Layer) bool { return l.Name == text || l.Path == text })
	var ops []*graph.Op
	if len(layers) == 0 {
		layers = lists.Filter(g.layers, func(l model.Layer) bool { return contains(l.Path) })
		ops = lists.Filter(g.ops, func(op *graph.Op) bool {
			return (len(layers) == 0 || model.LayerOf(op) == "") && isNamed(op, contains)
		})
	}
	ops = append(ops, opsOf(layers)...)
	if len(ops) == 0 {
		return g, interp.Errorf("no layer or op in this graph has %q in its name", text)
	}
	ops = append(ops, between(ops)...)
	if len(layers) < 2 {
		return g.only(among(ops)), nil
	}
	isKept := among(ops)
	layers = lists.Filter(g.layers, func(l model.Layer) bool { return isKept(l.Output.Op()) })
	g = g.only(among(append(ops, opsOf(layers)...)))
	g.layers = layers
	return g, nil
}

func opsOf(layers []model.Layer) (ops []*graph.Op) {
	for _, layer := range layers {
		ops = append(ops, layer.Ops...)
	}
	return ops
}

func among(ops []*graph.Op) func(*graph.Op) bool {
	set := map[*graph.Op]bool{}
	for _, op := range ops {
		set[op] = true
	}
	return func(op *graph.Op) bool { return set[op] }
}

// isNamed tests an op's name in the file, and that which a box gives it.
func isNamed(op *graph.Op, test func(name string) bool) bool {
	return test(op.Node().Name()) || test(model.FetchName(op.Node()))
}

// between gives the ops on the ways from any of some ops to another.
func between(ends []*graph.Op) (ops []*graph.Op) {
	follows := map[*graph.Op]bool{}
	var nodes []*graph.Node
	for _, op := range ends {
		follows[op] = op.Node().Variable() == nil && len(op.Inputs()) > 0 // a shared weight leads everywhere
		nodes = append(nodes, op.Inputs()...)
	}
	for _, op := range graph.Needed(nodes, nil) { // inputs first
		if slices.ContainsFunc(op.Inputs(), func(n *graph.Node) bool { return follows[n.Op()] }) {
			follows[op] = true
			ops = append(ops, op)
		}
	}
	return ops
}

// only keeps some ops. Its outputs are what they compute for the rest, or for nothing.
func (g subgraph) only(keep func(*graph.Op) bool) (part subgraph) {
	kept, used, handedOn := map[*graph.Op]bool{}, map[*graph.Op]bool{}, map[*graph.Node]bool{}
	for _, op := range g.ops {
		kept[op] = keep(op)
		if kept[op] {
			part.ops = append(part.ops, op)
		}
		for _, source := range sourcesOf(op) {
			source = drawnAs(source)
			if kept[op] {
				used[source.Op()] = true
			} else if source.Constant() == nil {
				handedOn[source] = true
			}
		}
	}
	for _, output := range g.outputs {
		if n := drawnAs(output.node); kept[n.Op()] {
			part.outputs = append(part.outputs, output)
			used[n.Op()], handedOn[n] = true, false
		}
	}
	for _, op := range part.ops {
		ends := lists.Filter(op.Outputs(), func(n *graph.Node) bool { return handedOn[n] })
		if len(ends) == 0 && !used[op] {
			ends = append(ends, op.Node())
		}
		for _, n := range ends {
			part.outputs = append(part.outputs, port{node: n})
		}
	}
	part.inputs = lists.Filter(g.inputs, func(input port) bool { return used[input.node.Op()] })
	return part
}
