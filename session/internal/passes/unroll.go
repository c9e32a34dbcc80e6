package passes

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// TensorFlow takes about 20 µs to prepare each op, and cannot stop a run between two.
const (
	maxUnrolledOps = 12_000
	maxTurnWork    = 500e3
)

// unroll simplifies, and writes out each light loop whose turns can be counted beforehand. Driving a
// loop costs TensorFlow more than the ops of a small recurrent cell.
func unroll(c *Compilation) work.Request {
	u := &unroller{
		simplifier: newSimplifier(c),
		lists:      lists{},
		afterWrite: work.Following(c.Subgraph, (*graph.Op).WritesVariables),
	}
	request := c.rewrite(u.rule)
	// An op whose result a later turn overwrites would no longer run, and so could no longer fail.
	unrolled := request.Walk()
	if slices.ContainsFunc(u.fallible, func(op *graph.Op) bool { _, runs := unrolled.Position(op); return !runs }) {
		return simplify(c)
	}
	return request
}

type unroller struct {
	*simplifier
	lists      lists
	afterWrite map[*graph.Op]bool // has the ops of the top level
	fallible   []*graph.Op        // among those written out
	ops        int                // written out so far
}

func (u *unroller) rule(b *graph.Builder, old, op *graph.Op) []*graph.Node {
	if outputs := u.lists.rule(b, op); outputs != nil {
		return outputs
	}
	// Inside a loop that follows a write, every read does; written out, some would not.
	after, topLevel := u.afterWrite[old]
	if topLevel && !after && work.Is(op, opinfo.Loops) && isFree(op) &&
		!hasEffects(op) {
		if values := u.writeOut(b, op); values != nil {
			return values
		}
	}
	return u.simplifier.rule(b, old, op)
}

func hasEffects(call *graph.Op) bool {
	for op := range graph.WithBodies([]*graph.Op{call}) {
		if op.Stateful() && !work.Is(op, opinfo.ReadsVariable|opinfo.Loops|opinfo.Chooses) {
			return true
		}
	}
	return false
}

func (u *unroller) writeOut(b *graph.Builder, loop *graph.Op) []*graph.Node {
	values, isWhile := loop.Arguments()
	if !isWhile {
		return nil
	}
	cond, body := loop.FuncAttr("cond"), loop.FuncAttr("body")
	var fallible []*graph.Op
	for ops := u.ops; ops < maxUnrolledOps && len(cond.Results) == 1; {
		test := u.call(b, cond, values)[0].Constant()
		switch {
		case test == nil || test.DType() != tensor.Bool || test.Rank() != 0:
			return nil
		case test.Int(0) == 0:
			u.ops, u.fallible = ops, append(u.fallible, fallible...)
			return values
		}
		start := graph.Now()
		values = u.call(b, body, values)
		turn := &work.Run{Subgraph: graph.Walk(values, func(n *graph.Node) bool { return n.ID() <= uint64(start) })}
		if estimate := turn.Estimate(); estimate.Work > maxTurnWork || estimate.Heavy() && estimate.Unsized > 0 {
			return nil
		}
		ops += max(len(turn.Ops), 1)
		fallible = append(fallible, slices.DeleteFunc(turn.Ops, u.cannotFail)...)
	}
	return nil
}

func (u *unroller) cannotFail(op *graph.Op) bool {
	if _, followed := u.lists[op.Node()]; followed || op.Node().Constant() != nil {
		return true
	}
	return work.Is(op, opinfo.Quick|opinfo.Product) && !work.MayFail(op) &&
		!slices.ContainsFunc(slices.Concat(op.Inputs(), op.Outputs()), func(n *graph.Node) bool {
			return !n.Shape().Known()
		})
}

func (u *unroller) call(b *graph.Builder, f *graph.Func, args []*graph.Node) []*graph.Node {
	bound := map[*graph.Node]*graph.Node{}
	for _, param := range f.Params {
		bound[param] = param
	}
	for i, param := range f.Arguments() {
		bound[param] = args[i]
	}
	return b.Transform(f.Results, graph.Rewriting{Replace: bound, Rule: u.rule, Derived: true})
}
