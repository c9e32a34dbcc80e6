package show

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/graphdsl/display/fold"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// opDescriber describes ops to the package that folds them.
type opDescriber struct {
	ops     []fold.Op
	index   map[*graph.Op]int
	inputs  map[*graph.Node]int // what comes from outside the ops
	tensors map[*graph.Node]int
	layers  map[*graph.Op]*fold.Layer
}

func describeOps(ctx context.Context, g subgraph) (ops []fold.Op, outputs []fold.Link, err error) {
	d := opDescriber{
		index:   map[*graph.Op]int{},
		inputs:  map[*graph.Node]int{},
		tensors: map[*graph.Node]int{},
		layers:  map[*graph.Op]*fold.Layer{},
	}
	for _, layer := range g.layers {
		folded := &fold.Layer{
			Name:       layer.Name,
			Fetch:      layer.FetchName(),
			Path:       layer.Path,
			Kind:       layer.Kind,
			Parameters: layer.Parameters,
			Times:      timesApplied(layer),
		}
		for _, op := range layer.Ops {
			d.layers[op] = folded
		}
	}
	for _, input := range g.inputs {
		at := d.source(drawnAs(input.node))
		op := &d.ops[at]
		if input.name != "" {
			op.Name, op.Role, op.Value = input.name, fold.Input, typeOf(input.node)
		}
		if input.isParam {
			op.Fetch = ""
		}
	}
	// Sources come before the ops, whose places must be known first since a loop may lead back to them.
	for _, op := range g.ops {
		d.index[op] = -1
	}
	for _, op := range g.ops {
		for _, source := range sourcesOf(op) {
			d.link(source)
		}
	}
	for _, op := range g.ops {
		d.index[op] = len(d.ops)
		d.ops = append(d.ops, d.describe(op.Node(), fold.Compute))
	}
	for _, op := range g.ops {
		for _, source := range sourcesOf(op) {
			d.ops[d.index[op]].Inputs = append(d.ops[d.index[op]].Inputs, d.link(source))
		}
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
	}
	for _, output := range g.outputs {
		link := d.link(output.node)
		link.Name = output.name
		outputs = append(outputs, link)
	}
	return d.ops, outputs, nil
}

// source gives the index of what makes n, which is drawn as an input if it is none of the ops.
func (d *opDescriber) source(n *graph.Node) int {
	if at, isKnown := d.inputs[n]; isKnown {
		return at
	}
	if at, isKnown := d.index[n.Op()]; isKnown {
		return at
	}
	d.inputs[n] = len(d.ops)
	d.ops = append(d.ops, d.describe(n, fold.Input))
	return d.inputs[n]
}

func (d *opDescriber) link(n *graph.Node) fold.Link {
	if n.Index() < 0 {
		return fold.Link{From: d.source(drawnAs(n.Op().Node())), Control: true}
	}
	n = drawnAs(n)
	if d.tensors[n] == 0 {
		d.tensors[n] = len(d.tensors) + 1
	}
	link := fold.Link{From: d.source(n), Tensor: d.tensors[n], Value: typeOf(n)}
	if _, isOwnBox := d.inputs[n]; n.Index() > 0 && !isOwnBox && d.layers[n.Op()] == nil {
		link.Value += fmt.Sprintf(" (:%d)", n.Index()) // what follows the box's name to fetch it
	}
	return link
}

func typeOf(n *graph.Node) string { return tensor.TypeString(n.DType(), n.Shape()) }

func (d *opDescriber) describe(n *graph.Node, otherwise fold.Role) fold.Op {
	name := model.FetchName(n)
	op := fold.Op{Name: name, Fetch: name, Type: model.OpType(n.Op()), Role: otherwise, Layer: d.layers[n.Op()]}
	op.Path = cmp.Or(model.PlainName(n), name)
	constant := n.Constant()
	switch {
	case n.Variable() != nil, op.Type == "VariableV2":
		op.Role, op.Type = fold.Variable, "variable"
	case n.IsPlaceholder(), otherwise == fold.Input && constant == nil:
		op.Role, op.Value = fold.Input, typeOf(n)
	case constant != nil:
		op.Role = fold.Constant
		if constant.Len() <= 4 {
			op.Value = render.Line(constant)
		}
	}
	return op
}

// timesApplied counts the products in which a layer uses each of its weights, as an unrolled RNN does at every step.
func timesApplied(layer model.Layer) (times int) {
	uses := map[*graph.Node]int{}
	for _, op := range layer.Ops {
		if traits := opinfo.Named(op.Type()); traits.Is(opinfo.Product) || traits.Is(opinfo.Convolution) {
			for _, input := range op.Inputs() {
				for slices.Contains([]string{"Identity", "ReadVariableOp", "Cast"}, input.Op().Type()) {
					input = input.Op().Inputs()[0]
				}
				uses[drawnAs(input)]++
			}
		}
	}
	for _, weight := range layer.Weights {
		if count := uses[weight]; count > 0 && (times == 0 || count < times) {
			times = count
		}
	}
	return times
}

func sourcesOf(op *graph.Op) []*graph.Node {
	sources := slices.Clip(model.OpInputs(op))
	for _, control := range op.Controls() {
		if !model.IsIntermediate(control) {
			sources = append(sources, control.Done())
		}
	}
	return sources
}

// isCallIdentity reports whether op only hands a value into or out of a model's function.
func isCallIdentity(op *graph.Op) bool {
	if model.OpType(op) != "Identity" || len(op.Controls()) > 0 || op.Node().Variable() != nil {
		return false
	}
	scope, last := path.Split(op.Node().Name())
	return strings.Contains(last, "PartitionedCall") ||
		(strings.Contains(scope, "PartitionedCall") && strings.HasPrefix(last, "Identity"))
}

// drawnAs looks through the identities around calls, and gives a variable's value for its handle.
func drawnAs(n *graph.Node) *graph.Node {
	for isCallIdentity(n.Op()) {
		n = n.Op().Inputs()[0]
	}
	if v := n.Variable(); v != nil {
		return v.Value
	}
	return n
}
