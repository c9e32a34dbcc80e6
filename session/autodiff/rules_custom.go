package autodiff

import (
	"slices"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/session/graph"
)

// A custom gradient is kept on an IdentityN, so that it survives copying and saving. The op's inputs are
// the results, the nodes that get gradients, and what the function captures. No run calls the function.
const (
	gradientFunction = "_gradient"
	resultCount      = "_results"
)

// WithGradient gives nodes with the values of ys, whose gradients go to xs alone, as backward says.
//
// Backward is called once, at once. It takes a gradient for each of ys, and gives one for each of xs,
// or nil for none. It may use any other node.
func WithGradient(
	b *graph.Builder,
	ys, xs []*graph.Node,
	backward func(dys []*graph.Node) []*graph.Node,
) []*graph.Node {
	start := graph.Now()
	dys := lists.Map(ys, func(y node) node { return b.Param(gradientType(y, y.DType())) })
	gradients := backward(slices.Clone(dys))
	if len(gradients) != len(xs) {
		b.Failf("custom_gradient: there must be a gradient for each input: %d, not %d", len(xs), len(gradients))
	}
	var sources, results []node
	for i, d := range gradients {
		if d == nil || !isDifferentiable(xs[i].DType()) {
			continue
		}
		want := xs[i].Type()
		if held, isHandle := want.Contents(); isHandle && xs[i].Variable() != nil {
			want = held
		}
		fits := d.Index() >= 0 && d.DType() == want.DType.Base() && d.Shape().Compatible(want.Shape)
		if want.DType.IsNumeric() && !fits {
			b.Failf("custom_gradient: input %d is %v, but its gradient is %v", i, want, d.Type())
		}
		sources, results = append(sources, xs[i]), append(results, d)
	}
	captures := graph.Captures(start, results...)
	f := &graph.Func{Name: "custom_gradient", Params: slices.Concat(dys, captures), Results: results}
	inputs := slices.Concat(ys, sources, f.Arguments()[len(dys):])
	return b.Apply("IdentityN", inputs, attrs{gradientFunction: f, resultCount: len(ys)}).Outputs()[:len(ys)]
}

func (rules table) addCustom() {
	rules["IdentityN"] = func(g *step) []node {
		f, count := g.FuncAttr(gradientFunction), g.IntAttr(resultCount)
		if f == nil {
			return g.dys
		}
		if count < 0 || count+len(f.Results) > len(g.in) {
			g.refuse()
		}
		dys := slices.Clone(g.dys[:count])
		for i, dy := range dys {
			if dy == nil {
				dys[i] = g.op("ZerosLike", g.Output(i))
			}
		}
		gradients, _ := g.b.Inline(f, slices.Concat(dys, g.in[count+len(f.Results):]))
		return slices.Concat(make([]node, count), gradients)
	}
}
