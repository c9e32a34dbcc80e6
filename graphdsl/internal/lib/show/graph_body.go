package show

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

// A loop of TensorFlow 1 has no function: its ops lie in the scope of one of this type.
const oldLoop = "LoopCond"

func isLoop(op *graph.Op) bool {
	return op.Type() == oldLoop || (opinfo.Named(op.Type()).Is(opinfo.Loops) && op.Funcs() != nil)
}

func namesOf(ops []*graph.Op) string {
	return words.Abridge(lists.Map(ops, func(op *graph.Op) string { return strconv.Quote(model.FetchName(op.Node())) }))
}

// bodyOf gives the inside of an op, or else of the one that a text names. It may lie inside another.
func (g subgraph) bodyOf(text string, op *graph.Op) (subgraph, error) {
	withBodies := lists.Filter(slices.Collect(graph.WithBodies(g.ops)), func(op *graph.Op) bool {
		return isLoop(op) || op.Funcs() != nil
	})
	if len(withBodies) == 0 {
		return g, interp.Errorf("this graph has no loop or branch")
	}
	meant := lists.Filter(withBodies, func(h *graph.Op) bool { return h == op })
	for _, isMeant := range []func(*graph.Op) bool{
		func(h *graph.Op) bool { return model.FetchName(h.Node()) == text },
		func(h *graph.Op) bool { return model.LayerOf(h) == text },
		func(h *graph.Op) bool { return isNamed(h, containing(text)) },
	} {
		if len(meant) == 0 && op == nil {
			meant = lists.Filter(withBodies, isMeant)
		}
	}
	if loops := lists.Filter(meant, isLoop); len(loops) > 0 { // the branches inside a loop have its name too
		meant = loops
	}
	if len(meant) == 0 {
		return g, interp.Errorf("body names no loop or branch of this graph").Hint("it has %s", namesOf(withBodies))
	}
	if len(meant) > 1 {
		return g, interp.Errorf("body=%q could mean %s", text, namesOf(meant))
	}
	op = meant[0]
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
		for i, param := range f.Params {
			name := fmt.Sprint("value ", i)
			switch {
			case isLoop(op) && !op.Passes(i):
				if param.Named() && !model.Loaded(op) {
					name = param.Name()
				}
				g.outputs = append(g.outputs, port{name: label + " " + name, node: f.Results[i].Source()})
			case len(arguments) == len(f.Params) && drawnAs(arguments[i]).Named():
				name = model.FetchName(drawnAs(arguments[i]))
			}
			g.inputs = append(g.inputs, port{name, param, true})
		}
		for i := 0; i < len(f.Results) && !isLoop(op); i++ {
			g.outputs = append(g.outputs, port{name: fmt.Sprint(label, " ", i), node: f.Results[i].Source()})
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
