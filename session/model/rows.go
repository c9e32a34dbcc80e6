package model

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// RowMixingOps lists the ops through which one row of a batch changes the results of the others, as a batch
// normalisation in training mode does. The batch is the first axis of the inputs that leave its size open.
// Where that axis cannot be followed, nothing is claimed.
func (s *Signature) RowMixingOps() []*graph.Op {
	ops := liveOps(s.needed, Nodes(s.Outputs))
	rows := followRows(ops, s.Inputs)
	// A mean over the batch that is only given out, as a loss is, changes no row.
	reachesRows := map[*graph.Op]bool{}
	var mixing []*graph.Op
	for _, op := range slices.Backward(ops) {
		reachesRows[op] = reachesRows[op] || rows.axes[op.Node()] != nil
		if reachesRows[op] && !opinfo.Named(op.Type()).Is(opinfo.ReadsShape) {
			for _, input := range op.Inputs() {
				reachesRows[input.Op()] = true
			}
		}
		if rows.mixes(op) && (reachesRows[op] || op.BoolAttr("is_training")) {
			mixing = append(mixing, op)
		}
	}
	slices.Reverse(mixing)
	return mixing
}

// rowAxes says where the rows of a batch are in the tensors that are computed from it.
type rowAxes struct {
	arguments map[*graph.Node]*graph.Node
	fromRows  map[*graph.Node]bool // and no size in it depends on their values
	axes      map[*graph.Node]*int
	oneOpen   bool // the batch is the only size that the inputs leave open
}

// dataSized begin the names of ops whose results have a size that depends on the values of their inputs.
var dataSized = []string{"Where", "Unique", "NonMaxSuppression", "Sparse", "Ragged", "StringSplit", "Decode", "Dynamic"}

func followRows(ops []*graph.Op, inputs []Port) *rowAxes {
	r := &rowAxes{
		arguments: argumentsOf(ops),
		fromRows:  map[*graph.Node]bool{},
		axes:      map[*graph.Node]*int{},
		oneOpen:   true,
	}
	for _, port := range inputs {
		if slices.Index(port.Shape, tensor.Unknown) == 0 {
			r.fromRows[port.Node], r.axes[port.Node] = true, new(0)
			r.oneOpen = r.oneOpen && port.Shape[1:].Known()
		}
	}
	for _, op := range ops {
		isDataSized := slices.ContainsFunc(dataSized, func(start string) bool {
			return strings.HasPrefix(op.Type(), start)
		})
		first := slices.IndexFunc(op.Inputs(), func(n *graph.Node) bool { return r.fromRows[r.outer(n)] })
		if first < 0 || isDataSized || opinfo.Named(op.Type()).Is(opinfo.ReadsShape) {
			continue
		}
		for _, output := range op.Outputs() {
			r.fromRows[output] = true
			r.axes[output] = r.axisIn(output, op.Inputs()[first])
		}
	}
	return r
}

// outer gives what a function's parameter stands for, and any other node as it is.
func (r *rowAxes) outer(n *graph.Node) *graph.Node {
	for n.Op().IsParam() && r.arguments[n] != nil {
		n = r.arguments[n]
	}
	return n
}

// axisIn gives the axis of output that holds the rows of input, or nil.
func (r *rowAxes) axisIn(output, input *graph.Node) *int {
	shape, before := statedShape(output), r.axes[r.outer(input)]
	open := slices.Index(shape, tensor.Unknown)
	switch {
	case open < 0:
		return nil
	case r.oneOpen && shape[open+1:].Known():
		return &open
	case before != nil && *before == 0 && open == 0 && len(shape) == len(statedShape(input)):
		if output.Op().Type() != "Transpose" {
			return before
		}
	}
	return nil
}

// mixes reports whether op combines values along the rows' axis.
func (r *rowAxes) mixes(op *graph.Op) bool {
	if len(op.Inputs()) == 0 || !op.Inputs()[0].DType().IsFloat() {
		return false
	}
	shape, axis := statedShape(op.Inputs()[0]), r.axes[r.outer(op.Inputs()[0])]
	switch op.Type() {
	case "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3":
		// Keras 2 makes a layer normalisation of this op, on a batch of one whose channels are the rows.
		return op.BoolAttr("is_training") && len(shape) > 0 && shape[0] != 1
	case "Softmax", "LogSoftmax":
		return axis != nil && len(shape) > 1 && *axis == len(shape)-1
	case "Mean", "Sum", "Prod", "Max", "Min", "Cumsum", "EuclideanNorm":
		// A tensor of one axis may as well be a signal as a batch.
		return axis != nil && len(shape) > 1 && reducesAxis(op, *axis, len(shape))
	}
	return false
}

func reducesAxis(op *graph.Op, axis, rank int) bool {
	axes := constantInput(op, 1)
	if axes == nil {
		return op.Node().Shape().Len() == 1
	}
	for i := 0; axes.DType().IsInteger() && i < axes.Len(); i++ {
		if int(axes.Int(i)) == axis || int(axes.Int(i)) == axis-rank {
			return true
		}
	}
	return false
}
