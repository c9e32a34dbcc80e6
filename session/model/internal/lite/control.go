package lite

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
)

// called gives one of the subgraphs that the operator's options name.
func (o *op) called(index int) *tflite.Subgraph {
	if index >= len(o.Calls) {
		o.Failf("its options name no subgraph")
	}
	return o.Calls[index]
}

// results builds a call of g, and gives its outputs.
func (o *op) results(g *tflite.Subgraph, args []*graph.Node) []*graph.Node {
	return o.body.call(g, args).results(g.Outputs)
}

// noteEffects keeps a loop or branch that uses state in its place among the reads and writes.
func (o *op) noteEffects(outputs []*graph.Node) {
	if len(outputs) > 0 && outputs[0].Op().Stateful() {
		o.wrote(outputs[0].Op())
	}
}

func branch(o *op) []*graph.Node {
	condition, args := o.in(0), o.all()[1:]
	side := func(g *tflite.Subgraph) func() []any {
		return func() (results []any) {
			body := o.body.call(g, args)
			if len(g.Outputs) == 0 { // it is there for its effects
				return []any{o.Group(body.lastWrite...)}
			}
			for _, result := range body.results(g.Outputs) {
				results = append(results, result)
			}
			return results
		}
	}
	outputs := flow.Cond(o.afterEffects(), condition, side(o.called(0)), side(o.called(1)))
	o.noteEffects(outputs)
	return slices.DeleteFunc(outputs, func(n *graph.Node) bool { return n.Index() < 0 })
}

func loop(o *op) []*graph.Node {
	keepGoing := func(values []*graph.Node) *graph.Node {
		results := o.results(o.called(0), values)
		if len(results) != 1 {
			o.Failf("its condition gives %d values", len(results))
		}
		return results[0]
	}
	step := func(values []*graph.Node) []*graph.Node { return o.results(o.called(1), values) }
	outputs := flow.While(o.afterEffects(), o.all(), keepGoing, step)
	o.noteEffects(outputs)
	return outputs
}

// decompose builds the plain ops that come with a composite one, for runtimes that have no kernel for it.
func decompose(o *op) []*graph.Node { return o.results(o.called(0), o.all()) }

// callOnce has the model run a subgraph when it is loaded, where the interpreter would at the first call.
func callOnce(o *op) []*graph.Node {
	t, g := o.body.translator, o.called(0)
	if !t.initialised[g] {
		writes := t.call(g, nil).lastWrite
		t.model.Init = append(t.model.Init, writes...)
		t.initialised[g] = true
	}
	return nil
}
