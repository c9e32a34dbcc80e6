package model

import (
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// A TFLite op becomes several of TensorFlow's, and then an Identity for each of its tensors.
// These functions show users the op of the file in their place.

// IsIntermediate reports whether op is only a step in computing a TFLite op, and gives no tensor of the file.
func IsIntermediate(op *graph.Op) bool {
	o := originOf(op)
	return o != nil && o.intermediate
}

// endsOperator reports whether op gives a tensor that a TFLite op computes, and not what an edit has put in its place.
func endsOperator(op *graph.Op) bool {
	operator := operatorOf(op)
	return operator != nil && !IsIntermediate(op) && op.Type() == "Identity" &&
		operatorOf(op.Inputs()[0].Op()) == operator
}

// OpType is op's type as users know it: that of the file's op for a tensor of a TFLite model.
func OpType(op *graph.Op) string {
	if endsOperator(op) {
		return operatorOf(op).Type
	}
	return op.Type()
}

// OpInputs gives op's inputs as users know them: for a tensor of a TFLite model, the tensors that the file's op takes.
func OpInputs(op *graph.Op) (inputs []*graph.Node) {
	if !endsOperator(op) {
		return op.Inputs()
	}
	graph.Needed(op.Inputs(), func(n *graph.Node) bool {
		isTensor := !IsIntermediate(n.Op())
		if isTensor && n.Index() >= 0 && !slices.Contains(inputs, n) {
			inputs = append(inputs, n)
		}
		return isTensor
	})
	return inputs
}

// TensorsOfSteps gives, for each intermediate op that roots need, the op of the TFLite tensor that it helps to compute.
func TensorsOfSteps(roots ...*graph.Node) map[*graph.Op]*graph.Op {
	tensors := map[*graph.Op]*graph.Op{}
	for op := range graph.WithBodies(graph.Needed(roots, nil)) {
		if !endsOperator(op) {
			continue
		}
		isElsewhere := func(n *graph.Node) bool { return !IsIntermediate(n.Op()) || tensors[n.Op()] != nil }
		for _, step := range graph.Needed(op.Inputs(), isElsewhere) {
			tensors[step] = op
		}
	}
	return tensors
}

func isLSTMState(v *graph.Variable) bool {
	o := originOf(v.Handle.Op())
	return o != nil && o.tensor != nil && o.tensor.IsState
}

// keepsLSTMState reports whether a call goes on from the state that the last one left in a fused LSTM.
func (s *Signature) keepsLSTMState() bool {
	return slices.ContainsFunc(graph.Variables(Nodes(s.Outputs)...), isLSTMState)
}

// ZeroStates gives feeds under which the fused LSTMs of a TFLite model start from zero, and not from where the last
// call left them. The interpreter's reset_all_variables does the same.
func (s *Signature) ZeroStates() (session.Feeds, error) {
	feeds := session.Feeds{}
	for _, op := range s.needed {
		v := op.Node().Variable()
		if v == nil || !isLSTMState(v) {
			continue
		}
		zeros, err := tensor.Zeros(tensor.Float32, v.Value.Shape())
		if err != nil {
			return nil, err
		}
		feeds[v.Value], err = ToStored(v.Value, zeros)
		if err != nil {
			return nil, err
		}
	}
	return feeds, nil
}
