package show

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

// A loop of TensorFlow 1 has no function: its ops lie in the scope of one of this type.
const oldLoop = "LoopCond"

func isLoop(op *graph.Op) bool {
	return op.Type() == oldLoop || (opinfo.Named(op.Type()).Is(opinfo.Loops) && op.Funcs() != nil)
}

// shortName is what body= can be given for op.
func shortName(op *graph.Op) string {
	return cmp.Or(model.LayerOf(op), strings.TrimSuffix(nameOf(op.Node()), "/"+oldLoop))
}

// bodyOf gives the inside of the first wanted op that has one, preferring loops. It may lie inside another.
func (g subgraph) bodyOf(isWanted func(*graph.Op) bool) (subgraph, error) {
	var holders []*graph.Op
	for op := range graph.WithBodies(g.ops) {
		if isLoop(op) || op.Funcs() != nil {
			holders = append(holders, op)
		}
	}
	if len(holders) == 0 {
		return g, interp.Errorf("this graph has no loop or branch")
	}
	wanted := slices.DeleteFunc(slices.Clone(holders), func(op *graph.Op) bool { return !isWanted(op) })
	if len(wanted) == 0 {
		return g, interp.Errorf(
			"body names no loop or branch of this graph",
		).Hint(
			"one of them is %q",
			shortName(holders[0]),
		)
	}
	op := wanted[max(slices.IndexFunc(wanted, isLoop), 0)]
	if op.Type() == oldLoop {
		scope := path.Dir(op.Node().Name()) + "/"
		return g.only(func(op *graph.Op) bool { return strings.HasPrefix(op.Node().Name(), scope) }), nil
	}
	return insideOf(op), nil
}

// insideOf gives a loop's body without the values that it only hands on, or all of another op's functions.
func insideOf(op *graph.Op) (g subgraph) {
	funcs, labels := op.Funcs(), []string(nil)
	switch {
	case op.FuncAttr("body") != nil:
		funcs, labels = []*graph.Func{op.FuncAttr("body")}, []string{"next"}
	case op.FuncAttr("then_branch") != nil:
		funcs, labels = []*graph.Func{op.FuncAttr("then_branch"), op.FuncAttr("else_branch")}, []string{"then", "else"}
	}
	for n, f := range funcs {
		label := fmt.Sprint("function ", n, ", result")
		if labels != nil {
			label = labels[n]
		}
		arguments, _ := op.Arguments()
		names := make([]string, len(f.Params))
		for i, param := range f.Params {
			switch names[i] = fmt.Sprint("value ", i); {
			case isLoop(op) && !op.Passes(i):
				if param.Named() && !model.Loaded(op) {
					names[i] = param.Name()
				}
				g.outputs = append(g.outputs, port{label + " " + names[i], f.Results[i].Source()})
			case len(arguments) == len(f.Params) && drawnAs(arguments[i]).Named():
				names[i] = nameOf(drawnAs(arguments[i]))
			}
			g.inputs = append(g.inputs, port{names[i], param})
		}
		for i := 0; i < len(f.Results) && !isLoop(op); i++ {
			g.outputs = append(g.outputs, port{fmt.Sprint(label, " ", i), f.Results[i].Source()})
		}
		for _, effect := range f.Effects {
			if effect.Op().Type() != "ReadVariableOp" {
				g.outputs = append(g.outputs, port{node: effect.Op().Done()})
			}
		}
	}
	g.findOps()
	g.inputs = g.only(func(*graph.Op) bool { return true }).inputs
	return g
}
