package autodiff

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// A call is treated as a choice among one branch.
func (rules table) addBranch() {
	for _, opType := range []string{"If", "StatelessIf", "Case", "StatelessCase", "PartitionedCall", "StatefulPartitionedCall"} {
		rules[opType] = throughBranches
	}
}

// branchAttrs gives the attributes for an op like op with these branches, in the order of [graph.Op.Funcs].
func branchAttrs(op *graph.Op, branches []*graph.Func) attrs {
	switch {
	case op.FuncAttr("f") != nil:
		return attrs{"f": branches[0]}
	case op.FuncAttr("then_branch") != nil:
		return attrs{"else_branch": branches[0], "then_branch": branches[1]}
	}
	return attrs{"branches": branches}
}

// branchGradient is the gradient of one branch, on its way to being a function.
type branchGradient struct {
	algebra
	forward *graph.Func
	params  []node // the forward function's arguments
	results []node // for each of those; nil if it has no gradient
}

func throughBranches(g *step) []node {
	groups := g.InputArgs()
	selector, args := slices.Concat(groups[:len(groups)-1]...), groups[len(groups)-1]
	start := graph.Now()
	var dys, seeds []node
	seedFor := lists.Map(g.dys, func(dy node) node {
		if dy == nil {
			return nil
		}
		dys, seeds = append(dys, dy), append(seeds, g.b.Param(dy.Type()))
		return seeds[len(seeds)-1]
	})
	branches := lists.Map(g.Funcs(), func(f *graph.Func) *branchGradient {
		return differentiateBranch(g, f, args, seedFor)
	})
	reached, types := alignResults(branches, args)
	if len(reached) == 0 {
		return nil
	}

	// Every branch takes the values that any of them borrows, and ignores those of the others.
	var values []node
	functions := lists.Map(branches, func(branch *branchGradient) *graph.Func {
		f := branch.forward
		return &graph.Func{
			Name:    f.Name + "_gradient",
			Params:  slices.Clone(seeds),
			Results: branch.results,
			Attrs:   functionAttrs(f),
		}
	})
	for k, branch := range branches {
		nodes := borrowed(branch.forward, start, branch.results, func(n node) bool {
			return isWorthKeeping(n, len(branches))
		})
		values = append(values, valuesOutside(g, k, args, nodes)...)
		for j, f := range functions {
			if j == k {
				f.Params = append(f.Params, nodes...)
			} else {
				f.Params = append(f.Params, lists.Map(lists.Map(nodes, node.Type), g.b.Param)...)
			}
		}
	}
	op := g.b.Add(callLike(g.Op, branchAttrs(g.Op, functions), slices.Concat(selector, dys, values), types))
	gradients := make([]node, len(g.in))
	for j, i := range reached {
		gradients[len(selector)+i] = op.Output(j)
	}
	return gradients
}

func differentiateBranch(g *step, f *graph.Func, args, seeds []node) *branchGradient {
	params := f.Arguments()
	var varying []node
	for i, arg := range args {
		if g.active[arg] {
			varying = append(varying, params[i])
		}
	}
	inner := g.within(trace(f.Results, varying, f.Params))
	for i, seed := range seeds {
		inner.add(f.Results[i], seed)
	}
	return &branchGradient{inner.algebra, f, params, inner.backward(params)}
}

// alignResults leaves every branch with results for just the arguments that have a gradient in any, and lists those.
func alignResults(branches []*branchGradient, args []node) (reached []int, types []graph.Type) {
	for i, arg := range args {
		if k := slices.IndexFunc(branches, func(b *branchGradient) bool { return b.results[i] != nil }); k >= 0 {
			reached, types = append(reached, i), append(types, gradientType(arg, branches[k].results[i].DType()))
		}
	}
	for _, branch := range branches {
		results := make([]node, len(reached))
		for j, i := range reached {
			results[j] = branch.results[i]
			if results[j] == nil {
				results[j] = branch.zeros(branch.params[i], types[j].DType)
			}
		}
		branch.results = results
	}
	return reached, types
}

// isWorthKeeping picks the values that a gradient is handed rather than computing them again.
// XLA needs each to have one shape whichever branch is taken, and fuses cheap ops best if they are not kept.
func isWorthKeeping(n node, branches int) bool {
	op := n.Op()
	isCostly := strings.Contains(op.Type(), "MatMul") || strings.Contains(op.Type(), "Conv") || op.Type() == "Einsum"
	return op.Stateful() || isCostly && (branches == 1 || n.Shape().Known())
}

// valuesOutside gives the nodes that have, outside the op, the values of some nodes within one of its branches.
func valuesOutside(g *step, branch int, args, nodes []node) []node {
	params := positions(g.Funcs()[branch].Arguments())
	for {
		op := fullest(g.Op)
		results := positions(op.Funcs()[branch].Results)
		var values, missing []node
		for _, n := range nodes {
			if i, isParam := params[n]; isParam {
				values = append(values, args[i])
			} else if i, isResult := results[n]; isResult {
				values = append(values, op.Output(i))
			} else {
				missing = append(missing, n)
			}
		}
		if missing == nil {
			return values
		}
		functions := op.Funcs()
		for k, f := range functions {
			if k == branch {
				functions[k] = extended(f, nil, missing)
			} else {
				functions[k] = extended(f, nil, lists.Map(missing, g.filler))
			}
		}
		g.extend(op, branchAttrs(op, functions), nil, lists.Map(missing, node.Type))
	}
}

// filler is what a branch gives in place of a value that only another computes.
func (a algebra) filler(n node) node {
	if n.DType() == tensor.Variant {
		return a.emptyList(tensor.Float32)
	}
	zero, err := tensor.Zeros(n.DType(), tensor.Shape{})
	a.b.Check(err)
	return a.op("Fill", a.b.Const(lists.Map(n.Shape(), func(size int) int { return max(size, 0) }), tensor.Int32), zero)
}
