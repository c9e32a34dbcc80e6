package export

import (
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

func (d *draft) writeFrozen(path string, signature Signature) {
	for key := range signature.Outputs {
		if signature.Inputs[key] != nil {
			d.Failf("a frozen graph has one name for each node, and %q is both an input and an output", key)
		}
	}
	inputs := d.nameAll(signature.Inputs)
	outputs := d.nameAll(withKeysOf(signature.Outputs, d.freeze(inKeyOrder(signature.Outputs))))
	roots := slices.Concat(inputs, outputs)
	if fills := d.fillTables(outputs); fills != nil {
		roots = append(roots, d.name(d.Group(fills...), "init_all_tables"))
	}
	graphDef, _ := d.encode(roots, session.Encoding{})
	d.writeGraphFile(path, graphDef)
}

// freeze gives outputs with the present value of each variable in its place.
func (d *draft) freeze(outputs []*session.Node) []*session.Node {
	variables := session.Variables(outputs...)
	content, err := snapshot(d.ctx, d.Session(), variables, nil)
	d.Check(err)
	keys := variableKeys(d.Session(), variables)
	frozen := map[*session.Node]*session.Node{}
	for i, v := range variables {
		if v.Role == ops.RandomRole {
			// With nowhere to keep its place, a stream starts somewhere new on each run.
			frozen[v.Handle] = d.Op("RandomUniformInt", content.values[i].Shape(), tensor.Scalar[int64](0), math.MaxInt64)
		} else {
			frozen[v.Handle] = d.name(d.Const(content.values[i], tensor.Invalid), keys[v])
		}
	}

	// A function takes its variables by handle, so those remain, and are set by every run.
	replace := map[*session.Node]*session.Node{}
	for handle, value := range frozen {
		own := d.Op("VarHandleOp", session.Attrs{"dtype": value.DType(), "shape": value.Shape()})
		replace[handle] = d.After(d.Op("AssignVariableOp", own, value)).Op("Identity", own)
	}
	for _, op := range session.Needed(outputs, nil) {
		for _, input := range op.Inputs() {
			if frozen[input] != nil && op.WritesVariables() {
				d.Failf("a frozen graph cannot change a variable, as the outputs do %s; export a SavedModel", keys[input.Variable()])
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

// gatherFromConstants turns look-ups in frozen variables into plain ones.
func (d *draft) gatherFromConstants(outputs []*session.Node, standIns, frozen map[*session.Node]*session.Node) []*session.Node {
	values := map[*session.Node]*session.Node{}
	for handle, value := range frozen {
		values[standIns[handle]] = value
	}
	for {
		needed := session.Needed(outputs, nil)
		i := slices.IndexFunc(needed, func(op *session.Op) bool { return op.Type() == "ResourceGather" && values[op.Inputs()[0]] != nil })
		if i < 0 {
			return outputs
		}
		lookup, axis := needed[i], needed[i].IntAttr("batch_dims")
		plain := d.Op("GatherV2", values[lookup.Inputs()[0]], lookup.Inputs()[1], axis, session.Attrs{"batch_dims": axis})
		outputs = d.Rewrite(outputs, map[*session.Node]*session.Node{lookup.Node(): plain})
	}
}
