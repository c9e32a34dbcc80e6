package passes

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/jit"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// fusion is ops that one generated kernel computes. Only the last one's result is read elsewhere.
type fusion struct {
	sums  *graph.Op   // a product or convolution, or nil
	steps []*graph.Op // elementwise, each after those that it reads
}

func (u *fusion) last() *graph.Op {
	if len(u.steps) == 0 {
		return u.sums
	}
	return u.steps[len(u.steps)-1]
}

// operands lists what the steps read from outside.
func (u *fusion) operands() (operands []*graph.Node) {
	for _, step := range u.steps {
		for _, input := range step.Inputs() {
			if input.Op() != u.sums && !slices.Contains(u.steps, input.Op()) && !slices.Contains(operands, input) {
				operands = append(operands, input)
			}
		}
	}
	return operands
}

func (u *fusion) fits() bool {
	operands := len(u.operands())
	if u.sums != nil {
		operands += len(u.sums.Inputs())
	}
	return len(u.steps) <= jit.MaxSteps && operands <= jit.MaxOperands
}

// isWorthwhile leaves one small op to TensorFlow, whose kernels take less time to call.
func (u *fusion) isWorthwhile() bool {
	const minElements = 1 << 12
	return u.sums != nil || len(u.steps) > 1 || u.last().Node().Shape().Len() >= minElements
}

type fuser struct {
	*Compilation
	users     map[*graph.Node][]*graph.Op
	isFolded  func(*graph.Op) bool
	afterSums map[*graph.Op]bool
	fusions   map[*graph.Op]*fusion
}

// findFusions gives each op's fusion. From the last op to the first, each joins the one that has all its readers.
func findFusions(c *Compilation, users map[*graph.Node][]*graph.Op) map[*graph.Op]*fusion {
	f := &fuser{
		Compilation: c,
		users:       users,
		isFolded:    c.foldedOps(),
		afterSums:   afterSums(c.Run),
		fusions:     map[*graph.Op]*fusion{},
	}
	for _, op := range slices.Backward(slices.Collect(graph.WithBodies(c.Ops))) {
		if f.fusions[op] != nil || !f.isCandidate(op) {
			continue
		}
		u := f.fusionOfReaders(op)
		switch {
		case f.isStep(op):
			if u == nil || !(&fusion{u.sums, append([]*graph.Op{op}, u.steps...)}).fits() {
				u = new(fusion)
			}
			u.steps = slices.Insert(u.steps, 0, op)
		case windowOf(op) != nil || equationOf(op) != nil:
			if u == nil || u.sums != nil || !(&fusion{op, u.steps}).fits() {
				u = new(fusion)
			}
			u.sums = op
		default:
			continue
		}
		f.fusions[op] = u
	}
	return f.fusions
}

// foldedOps tells which ops need no feed, in a run whose hot tier computes those only once.
func (c *Compilation) foldedOps() func(*graph.Op) bool {
	afterFeed := work.Following(
		c.Subgraph,
		func(op *graph.Op) bool { return slices.ContainsFunc(op.Inputs(), c.IsCut) },
	)
	folds := c.folds()
	return func(op *graph.Op) bool {
		follows, topLevel := afterFeed[op]
		return folds && topLevel && !follows && isFoldable(op)
	}
}

// afterSums tells which ops follow a product or convolution, whose rounding they have taken on.
func afterSums(run *work.Run) map[*graph.Op]bool {
	after := map[*graph.Op]bool{}
	for op := range graph.WithBodies(run.Ops) {
		after[op] = work.Is(op, opinfo.Product|opinfo.Convolution) || slices.ContainsFunc(op.Inputs(),
			func(n *graph.Node) bool { return after[n.Op()] && !run.IsCut(n) && n.DType() == tensor.Float32 })
	}
	return after
}

// isCandidate wants known shapes, with which none of these ops can fail.
func (f *fuser) isCandidate(op *graph.Op) bool {
	return op.NumOutputs() == 1 && isForKernels(op.Node()) && all(op.Inputs(), isForKernels) &&
		isFree(op) && !f.IsCut(op.Node()) && !f.isFolded(op)
}

func isForKernels(n *graph.Node) bool {
	return n.Type().DType == tensor.Float32 && n.Shape().Len() > 0 && len(n.Shape()) <= capi.MaxKernelRank
}

func (f *fuser) isStep(op *graph.Op) bool {
	found, exactly := jit.Computes(op.Type())
	return found && (exactly || f.afterSums[op]) && op.StringAttr("data_format") != "NCHW"
}

// fusionOfReaders gives nil unless the steps of one fusion are all that read op, and do not broadcast it.
func (f *fuser) fusionOfReaders(op *graph.Op) *fusion {
	readers := f.users[op.Node()]
	if len(readers) == 0 {
		return nil
	}
	u := f.fusions[readers[0]]
	if u == nil || !u.last().Node().Shape().Equal(op.Node().Shape()) ||
		!all(readers, func(reader *graph.Op) bool { return slices.Contains(u.steps, reader) }) {
		return nil
	}
	return u
}

func isBatchNormAtRest(op *graph.Op) bool {
	return slices.Contains([]string{"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, op.Type()) &&
		!op.BoolAttr("is_training") && op.StringAttr("data_format") == "NHWC"
}

// expandBatchNorms writes each as the ops that its kernel is made of, which can be fused.
func expandBatchNorms(c *Compilation) work.Request {
	after := afterSums(c.Run)
	return c.rewrite(func(b *graph.Builder, old, op *graph.Op) []*graph.Node {
		if !isBatchNormAtRest(op) || !isFree(op) || !after[old] || op.Node().DType() != tensor.Float32 {
			return nil
		}
		x, weights := op.Inputs()[0], op.Inputs()[1:]
		isPerChannel := func(n *graph.Node) bool { return n.Shape().Equal(tensor.Shape{lastSize(x)}) }
		if op.Node().Shape().Len() <= 0 || !all(weights, isPerChannel) {
			return nil
		}
		gain, offset, mean, variance := weights[0], weights[1], weights[2], weights[3]
		scale := b.Op("Mul", b.Op("Rsqrt", b.Op("AddV2", variance, op.FloatAttr("epsilon"))), gain)
		return append(one(b.Op("AddV2", b.Op("Mul", b.Op("Sub", x, mean), scale), offset)), op.Outputs()[1:]...)
	})
}
