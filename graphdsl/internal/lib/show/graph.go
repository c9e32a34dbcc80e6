package show

import (
	"path"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/render/fold"
	"github.com/tfrepl/tfrepl/internal/render/picture"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

var sketchBuiltins = lib.Group("showing", []lib.Builtin{{
	Name: "show_graph", Params: "target, within=None, boxes=40, title=None", Fn: showGraph,
	Doc: "Draws the ops that nodes, a model or a signature need, with shapes on the edges.\n" +
		"More ops than boxes are folded by layer. within keeps only the ops whose names hold that text.",
	Example: "x = placeholder float[?, 3]\ny = relu(x @ variable(ones([3, 2])))\nshow_graph(y)",
}})

func showGraph(c lib.Call) (lib.Value, error) {
	var within, title string
	var boxes int
	if err := c.Unpack(nil, &within, &boxes, &title); err != nil {
		return nil, err
	}
	target := c.Args[0]
	if model, ok := interp.As[interp.HasAttrs](target); ok && slices.Contains(model.AttrNames(), "outputs") {
		var err error
		if target, err = model.Attr("outputs"); err != nil {
			return nil, err
		}
	}
	roots, err := c.Fetches(target)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, c.ArgError(0, "a node, a list or dict of nodes, or a model")
	}
	// A variable is drawn as one box, without its handle.
	needed := session.Needed(roots, func(n *session.Node) bool { return n.Variable() != nil })
	needed = slices.DeleteFunc(needed, func(op *session.Op) bool {
		return isCallSeam(op) || !strings.Contains(op.Node().Name(), within)
	})
	if within != "" {
		if len(needed) == 0 {
			return nil, interp.Errorf("no op in this graph has %q in its name", within)
		}
		roots = endsOf(needed)
	}
	sketch := graphSketch{index: make(map[*session.Op]int, len(needed))}
	if err := sketch.add(c, needed); err != nil {
		return nil, err
	}
	outputs := sketch.links(roots)
	if named, ok := target.(*interp.Dict); ok && within == "" {
		for key, v := range named.All() {
			if n, ok := v.(*session.Node); ok && n.Index() >= 0 {
				outputs[slices.Index(roots, n)].Value = interp.Str(key) + ": " + tensor.TypeString(n.DType(), n.Shape())
			}
		}
	}
	return pictureOf(picture.NewGraph(c.Ctx, title, sketch.ops, outputs, boxes))
}

// endsOf gives a node for each of some ops that no other of them uses.
func endsOf(ops []*session.Op) (ends []*session.Node) {
	used := map[*session.Op]bool{}
	for _, op := range slices.Backward(ops) {
		if !used[op] {
			ends = append(ends, op.Node())
		}
		for _, source := range sourcesOf(op) {
			used[drawnAs(source).Op()] = true
		}
	}
	return ends
}

func sourcesOf(op *session.Op) []*session.Node {
	sources := slices.Clip(op.Inputs())
	for _, control := range op.Controls() {
		sources = append(sources, control.Done())
	}
	return sources
}

// graphSketch describes ops to the package that draws them.
type graphSketch struct {
	ops   []fold.Op
	index map[*session.Op]int
}

// add takes ops that come inputs first, but for cycles. What they use of other ops is drawn as a source.
func (g *graphSketch) add(c lib.Call, ops []*session.Op) error {
	const unplaced = -1
	for _, op := range ops {
		g.index[op] = unplaced
	}
	for _, op := range ops {
		for _, source := range sourcesOf(op) {
			g.addSource(source)
		}
		g.index[op] = len(g.ops)
		g.ops = append(g.ops, sketchOp(op.Node(), fold.Compute))
		if err := c.Ctx.Err(); err != nil {
			return err
		}
	}
	for _, op := range ops {
		g.ops[g.index[op]].Inputs = g.links(sourcesOf(op))
		if err := c.Ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (g *graphSketch) addSource(n *session.Node) {
	op := drawnAs(n).Op()
	if _, known := g.index[op]; !known {
		g.index[op] = len(g.ops)
		g.ops = append(g.ops, sketchOp(op.Node(), fold.Input))
	}
}

func (g *graphSketch) links(nodes []*session.Node) []fold.Link {
	links := make([]fold.Link, len(nodes))
	for i, n := range nodes {
		g.addSource(n)
		links[i] = fold.Link{From: g.index[drawnAs(n).Op()], Control: n.Index() < 0}
		if n = drawnAs(n); !links[i].Control {
			links[i].Value = tensor.TypeString(n.DType(), n.Shape())
		}
	}
	return links
}

// isCallSeam reports whether op only hands a value into or out of a model's function.
func isCallSeam(op *session.Op) bool {
	if op.Type() != "Identity" || len(op.Controls()) > 0 || op.Node().Variable() != nil {
		return false
	}
	scope, last := path.Split(op.Node().Name())
	return strings.Contains(last, "PartitionedCall") || (strings.Contains(scope, "PartitionedCall") && strings.HasPrefix(last, "Identity"))
}

// drawnAs looks through the seams of calls, and gives a variable's value for its handle.
func drawnAs(n *session.Node) *session.Node {
	for isCallSeam(n.Op()) {
		n = n.Op().Inputs()[0]
	}
	if v := n.Variable(); v != nil {
		return v.Value
	}
	return n
}

func sketchOp(n *session.Node, otherwise fold.Role) fold.Op {
	op := fold.Op{Name: n.Name(), Type: n.Op().Type(), Role: otherwise}
	switch constant := n.Constant(); {
	case n.IsPlaceholder():
		op.Role = fold.Input
	case n.Variable() != nil, op.Type == "VariableV2":
		op.Role, op.Type = fold.Variable, "variable"
	case constant != nil:
		if op.Role = fold.Constant; constant.Len() <= 4 {
			op.Value = render.Line(constant)
		}
	}
	op.Unnamed = !n.Named()
	return op
}
