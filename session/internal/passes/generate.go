package passes

import (
	"errors"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/jit"
	"github.com/tfrepl/tfrepl/session/internal/work"
)

// The ops whose kernels package jit makes. They differ only in what they are expected to cost.
const (
	generatedSums  = "_GeneratedSums"
	generatedSteps = "_GeneratedSteps"
)

var registerOps = sync.OnceValue(func() error {
	newKernel := func(formula string, weights uint64) (capi.Kernel, error) {
		kernel, err := jit.NewKernel(formula, weights)
		return kernel.Run, err
	}
	return errors.Join(capi.RegisterOp(generatedSums, newKernel), capi.RegisterOp(generatedSteps, newKernel))
})

// generateKernels gives each fusion a kernel. So it does each other convolution, in every tier, since
// TensorFlow's kernels disagree on whether an infinite weight meets the padding.
func generateKernels(c *Compilation) work.Request {
	c.b.Check(registerOps())
	var fusions map[*graph.Op]*fusion
	if c.fuses() {
		fusions = findFusions(c)
	}
	became := map[*graph.Node]*graph.Node{}
	request := c.rewrite(func(b *graph.Builder, old, op *graph.Op) []*graph.Node {
		u := fusions[old]
		if u == nil && windowOf(op) != nil {
			u = &fusion{sums: old}
		}
		if u == nil || !u.isWorthwhile() {
			return nil
		}
		for i, input := range old.Inputs() {
			became[input] = op.Inputs()[i]
		}
		if old != u.last() {
			return nil
		}
		return one(c.addKernel(b, u, became, op.Node().Type()))
	})
	c.Rest = request.Walk().EstimateWithout(opinfo.Generated)
	return request
}

// kernel is a formula in the making, on nodes of the graph after the pass.
type kernel struct {
	jit.Formula
	inputs []*graph.Node
	values map[*graph.Node]int // by the nodes of the graph before it
}

func (c *Compilation) addKernel(
	b *graph.Builder,
	u *fusion,
	became map[*graph.Node]*graph.Node,
	t graph.Type,
) *graph.Node {
	k, opType := &kernel{Formula: jit.Formula{Threads: c.Cores}, values: map[*graph.Node]int{}}, generatedSteps
	if u.sums != nil {
		b, opType = b.For(u.sums), generatedSums
		k.addSums(u.sums, became[u.sums.Inputs()[0]], became[u.sums.Inputs()[1]], c.Tier != AsWritten)
	}
	for _, n := range u.operands() {
		k.values[n] = len(k.Operands)
		k.addOperand(columnsOf(became[n]))
	}
	for _, op := range u.steps {
		step := jit.Step{Op: op.Type()}
		for _, input := range op.Inputs() {
			step.Args = append(step.Args, k.values[input])
		}
		k.values[op.Node()], k.Steps = len(k.Operands)+len(k.Steps), append(k.Steps, step)
	}
	return k.build(b, opType, t)
}

func (k *kernel) build(b *graph.Builder, opType string, t graph.Type) *graph.Node {
	attrs := graph.Attrs{"N": len(k.inputs), "formula": k.String()}
	return b.Add(graph.OpSpec{Type: opType, Inputs: k.inputs, Attrs: attrs, Outputs: []graph.Type{t}}).Node()
}

// addSums makes the first two inputs those of a product or convolution.
func (k *kernel) addSums(op *graph.Op, left, right *graph.Node, mayTakePad bool) {
	if k.Window = windowOf(op); k.Window == nil {
		e := equationOf(op)
		k.Equation = &e.Equation
		if e.isSwapped {
			left, right = right, left
		}
	} else if mayTakePad {
		left = takePadding(k.Window, left)
	}
	k.inputs, k.Operands = []*graph.Node{left, right}, []jit.Operand{{Input: 0}, {Input: 1}}
	k.values[op.Node()] = 0
}

func (k *kernel) addOperand(n *graph.Node, start, size int) {
	if !slices.Contains(k.inputs, n) {
		k.inputs = append(k.inputs, n)
	}
	k.Operands = append(k.Operands, jit.Operand{Input: slices.Index(k.inputs, n), Start: start, Size: size})
}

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
