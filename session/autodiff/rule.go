package autodiff

import (
	"maps"
	"sync"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/session/graph"
)

// rule gives the gradients of an op's leading inputs, with nil for any that has none or is not wanted.
type rule func(g *step) []node

// partial gives the gradient of one input.
type partial func(g *step) node

// table holds the rule for each type of op.
type table map[string]rule

var allRules = sync.OnceValue(func() table {
	rules := table{}
	rules.addActivation()
	rules.addBinary()
	rules.addBranch()
	rules.addChannel()
	rules.addComplex()
	rules.addConvolution()
	rules.addCustom()
	rules.addDecomposition()
	rules.addEinsum()
	rules.addImage()
	rules.addIndex()
	rules.addLinalg()
	rules.addList()
	rules.addLoop()
	rules.addReduce()
	rules.addShape()
	rules.addUnary()
	return rules
})

func (rules table) define(more table) { maps.Copy(rules, more) }

// step is an op whose outputs have gradients, and whose inputs need them.
type step struct {
	*pass
	*graph.Op
	in    []node
	dys   []node // nil for an output that has no gradient
	x     node   // the first input
	y, dy node   // the first output and its gradient
}

// each makes a rule from a partial for each input, and calls only those that are wanted.
// An input that varies and has no partial is an error.
func each(partials ...partial) rule {
	return func(g *step) []node {
		return g.perInput(func(i int) node {
			if i >= len(partials) || partials[i] == nil {
				g.refuse()
			}
			return partials[i](g)
		})
	}
}

func (g *step) perInput(gradient func(i int) node) []node {
	gradients := make([]node, len(g.in))
	for i := range g.in {
		if g.wants(i) {
			gradients[i] = gradient(i)
		}
	}
	return gradients
}

func (g *step) wants(input int) bool { return g.active[g.in[input]] }

func (g *step) refuse() { g.b.Check(&NoRuleError{g.Op}) }

// unchanged is the partial of an input that the op passes on.
func unchanged(g *step) node { return g.dy }

// flat is the partial of an input that only selects among values.
func flat(*step) node { return nil }

// allDys gives every output's gradient, with zeros for those that have none.
func (g *step) allDys() []node {
	dys := make([]node, len(g.dys))
	for i, d := range g.dys {
		dys[i] = d
		if d == nil {
			dys[i] = g.zeros(g.Output(i), g.Output(i).DType())
		}
	}
	return dys
}

// takeRunningTotal gives the first input's gradient so far, or nil, for the rule to add to in place and
// return. So ops that each read a small part of one large value do not each make a gradient of its size.
func (g *step) takeRunningTotal() node {
	defer delete(g.terms, g.x)
	return g.total(g.x)
}

// same copies the named attributes of the op, where it has them.
func (g *step) same(names ...string) attrs {
	copied := make(attrs, len(names))
	for _, name := range names {
		copied[name] = g.Attr(name)
	}
	return copied
}

// asIf differentiates another way of computing the op's output from its inputs.
func (g *step) asIf(compute func(g *step, in []node) node) []node {
	in := lists.Map(g.in, func(n node) node { return g.op("Identity", n) }) // distinct, even if the inputs are not
	y := compute(g, in)
	inner := g.within(trace([]node{y}, g.perInput(func(i int) node { return in[i] }), in))
	inner.add(y, g.dy)
	return inner.backward(in)
}
