package export

import (
	"maps"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

func (d *draft) writeFrozen(path string, s signature, names Names) {
	for key := range s.outputs {
		if s.inputs[key] != nil {
			d.Failf("a frozen graph has one name for each node, and %q is both an input and an output", key)
		}
	}
	if users := d.assetUsers(d.assetsIntoVariables(inKeyOrder(s.outputs))); users != nil {
		d.Failf("a frozen graph cannot hold the asset %s; export a SavedModel", users[0].asset.Name)
	}
	inputs := d.nameAll(s.inputs)
	// A loader takes the tensors that nothing uses for the outputs.
	outputs := withKeysOf(s.outputs, d.freeze(inKeyOrder(s.outputs), names))
	for _, key := range slices.Sorted(maps.Keys(outputs)) {
		outputs[key] = d.nameAsKey(d.ending(outputs[key]), key)
	}
	roots := slices.Concat(inputs, inKeyOrder(outputs))
	if fills := d.fillTables(roots, nil); fills != nil {
		roots = append(roots, d.name(d.Group(fills...), "init_all_tables"))
	}
	graphDef, _ := d.encode(roots, session.Encoding{})
	d.writeGraphFile(path, graphDef, func(temp string) error { return checkLoads(d.ctx, temp, path, nil) })
}

// freeze gives outputs with the present value of each variable in its place.
func (d *draft) freeze(outputs []*graph.Node, names Names) []*graph.Node {
	variables := d.withValues(outputs)
	values, keys := d.values(variables), d.keys(variables, names)
	frozen := map[*graph.Node]*graph.Node{}
	for i, v := range variables {
		if v.Role == ops.RandomRole {
			// With nowhere to keep its place, a stream starts somewhere new on each run.
			frozen[v.Handle] = d.Op("RandomUniformInt", values[i].Shape(), tensor.Scalar[int64](0), math.MaxInt64)
		} else {
			frozen[v.Handle] = d.Add(
				graph.OpSpec{Type: "Const", Name: keys[v], Attrs: graph.Attrs{"value": values[i]}},
			).Node()
		}
	}

	// A function takes its variables by handle, so those remain, and are set by every run.
	replace := map[*graph.Node]*graph.Node{}
	for handle, value := range frozen {
		own := d.Op("VarHandleOp", graph.Attrs{"dtype": value.DType(), "shape": value.Shape()})
		replace[handle] = d.After(d.Op("AssignVariableOp", own, value)).Op("Identity", own)
	}
	for _, op := range graph.Needed(outputs, nil) {
		for _, input := range op.Inputs() {
			if frozen[input] != nil && (op.WritesVariables() || isGenerator(input.Variable(), op)) {
				d.Failf("a frozen graph cannot change a variable, as the outputs do %s; export a SavedModel",
					keys[input.Variable()])
			}
		}
		if (op.Type() == "ReadVariableOp" || op.Type() == "RngReadAndSkip") && frozen[op.Inputs()[0]] != nil {
			replace[op.Node()] = frozen[op.Inputs()[0]]
			if len(op.Controls()) > 0 { // which may be what places it in a TensorFlow 1 loop
				delete(replace, op.Node())
			}
		}
	}
	return d.gatherFromConstants(d.Rewrite(outputs, replace), replace, frozen)
}

// isGenerator reports whether op may draw from v as a tf.random.Generator does. Unlike a stream, that serves
// several ops, which would all draw the same numbers on every run once it was frozen.
func isGenerator(v *graph.Variable, op *graph.Op) bool {
	if v.Role == ops.RandomRole || v.Value.DType() != tensor.Int64 {
		return false
	}
	for inner := range graph.WithBodies([]*graph.Op{op}) {
		if opinfo.Of(inner.Def()).Is(opinfo.MovesStream) {
			if known := inner.Inputs()[0].Source().Variable(); known == nil || known == v {
				return true
			}
		}
	}
	return false
}

// gatherFromConstants turns look-ups in frozen variables into plain ones.
func (d *draft) gatherFromConstants(outputs []*graph.Node, standIns, frozen map[*graph.Node]*graph.Node) []*graph.Node {
	values := map[*graph.Node]*graph.Node{}
	for handle, value := range frozen {
		values[standIns[handle]] = value
	}
	for {
		needed := graph.Needed(outputs, nil)
		i := slices.IndexFunc(needed, func(op *graph.Op) bool {
			return op.Type() == "ResourceGather" && values[op.Inputs()[0]] != nil
		})
		if i < 0 {
			return outputs
		}
		lookup, axis := needed[i], needed[i].IntAttr("batch_dims")
		plain := d.Op("GatherV2", values[lookup.Inputs()[0]], lookup.Inputs()[1], axis, graph.Attrs{"batch_dims": axis})
		outputs = d.Rewrite(outputs, map[*graph.Node]*graph.Node{lookup.Node(): plain})
	}
}
