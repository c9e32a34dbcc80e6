package lib

import (
	"context"
	"fmt"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// NodeRepr is a node's kind, name and type.
func NodeRepr(n *graph.Node) string { return "<" + nodeLabel(n) + ">" }

// nodeLabel leaves out the names that variables and assignments get from the op that reads them.
func nodeLabel(n *graph.Node) string {
	kind := NodeKind(n)
	if n.Op().Type() != "ReadVariableOp" || kind != "variable" && !n.IsWrite() {
		return kind + " " + n.String()
	}
	if n.IsWrite() {
		kind = "assignment"
	}
	if !n.Named() {
		return kind + " " + n.Type().String()
	}
	return kind + " " + n.String()
}

// NodeText is [NodeRepr], with the present value of a variable.
func NodeText(n *graph.Node) string { return textWith(n, presentValue(n)) }

func textWith(n *graph.Node, value *tensor.Tensor) string {
	if value == nil {
		return NodeRepr(n)
	}
	return fmt.Sprintf("<%s = %s>", nodeLabel(n), render.Line(value))
}

// presentValue gives nil unless n is a variable that can be read now.
func presentValue(n *graph.Node) *tensor.Tensor {
	if v := n.Variable(); v == nil || v.Value != n {
		return nil
	}
	// A run that could not be interrupted may still hold the variable.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	values, err := n.Op().Graph().Compute(ctx, n)
	if err != nil {
		return nil
	}
	return values[0]
}

// nodeView shows a node that stands by itself: a variable with its values, and a write with a reminder.
func nodeView(n *graph.Node) render.View {
	if n.IsWrite() {
		return render.Code(NodeRepr(n) + " (not run)")
	}
	value := presentValue(n)
	const maxInLine = 6
	if value == nil || value.Rank() <= 1 && value.Len() <= maxInLine {
		return render.Code(textWith(n, value))
	}
	return render.Doc{Sections: []render.Section{{Body: render.Code(NodeRepr(n))}, {Body: render.Tensor(value)}}}
}
