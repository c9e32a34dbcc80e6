package passes

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/jit"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

var rangeOps = []string{"Mean", "Min", "Max"}

func (c *Compilation) fusesRanges() bool { return c.fuses() && slices.ContainsFunc(c.Ops, isRange) }

// isRange reports whether op is one of rangeOps, over the whole of a large float32 tensor.
func isRange(op *graph.Op) bool {
	if !slices.Contains(rangeOps, op.Type()) || !isFree(op) {
		return false
	}
	x, axes := op.Inputs()[0], op.Inputs()[1].Constant()
	return isForKernels(x) && x.Shape().Len() >= jit.MinRangesSize && !op.BoolAttr("keep_dims") &&
		axes != nil && axes.Len() == len(x.Shape()) && isCounting(axes)
}

// fuseRanges reads a tensor once for its mean and its least and greatest values, which a probe wants of each.
func fuseRanges(c *Compilation) work.Request {
	c.b.Check(registerOps())
	users, found := c.users(), map[*graph.Node][]*graph.Node{}
	return c.rewrite(func(b *graph.Builder, old, op *graph.Op) []*graph.Node {
		isOther := func(user *graph.Op) bool { return user != nil && user != old && isRange(user) }
		if _, topLevel := c.Position(old); !topLevel || !isRange(op) ||
			!slices.ContainsFunc(users[old.Inputs()[0]], isOther) {
			return nil
		}
		x := op.Inputs()[0]
		if found[x] == nil {
			k := kernel{Formula: jit.Formula{Ranges: true, Threads: c.Cores}}
			k.addOperand(x, 0, 0)
			all := k.build(b, generatedSteps, graph.Type{DType: tensor.Float32, Shape: tensor.Shape{len(rangeOps)}})
			found[x] = b.Op("Unpack", all, graph.Attrs{"num": len(rangeOps)}).Op().Outputs()
		}
		return one(found[x][slices.Index(rangeOps, op.Type())])
	})
}
