package passes

import "github.com/tfrepl/tfrepl/session/graph"

// columnsOf finds the tensor whose last axis n is cut from, as the gates of a recurrent cell are. It gives n
// and no size for any other.
func columnsOf(n *graph.Node) (whole *graph.Node, start, size int) {
	op, last := n.Op(), len(n.Shape())-1
	isCutFrom := func(whole *graph.Node) bool {
		return isFree(op) && last >= 0 && whole.Shape().Known() && len(whole.Shape()) == last+1 &&
			whole.Shape()[:last].Equal(n.Shape()[:last])
	}
	switch {
	case op.Type() == "Split" && isCutFrom(op.Inputs()[1]) && op.Inputs()[0].Constant() != nil:
		return op.Inputs()[1], n.Index() * lastSize(n), lastSize(n)
	case op.Type() == "StridedSlice" && isCutFrom(op.Inputs()[0]) && takesRanges(op):
		if op.IntAttr("begin_mask")>>last&1 == 0 {
			start = int(op.Inputs()[1].Constant().Int(last))
		}
		if start >= 0 {
			return op.Inputs()[0], start, lastSize(n)
		}
	}
	return n, 0, 0
}

// takesRanges reports whether a StridedSlice takes a known range of each axis, with a step of 1.
func takesRanges(slice *graph.Op) bool {
	isKnown := func(n *graph.Node) bool { return n.Constant() != nil && n.Shape().Len() == len(slice.Node().Shape()) }
	if !all(slice.Inputs()[1:], isKnown) ||
		slice.IntAttr("ellipsis_mask")|slice.IntAttr("new_axis_mask")|slice.IntAttr("shrink_axis_mask") != 0 {
		return false
	}
	steps := slice.Inputs()[3].Constant()
	for i := range steps.Len() {
		if steps.Int(i) != 1 {
			return false
		}
	}
	return true
}
