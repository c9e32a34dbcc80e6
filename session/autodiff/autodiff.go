// Package autodiff adds the ops that compute gradients, by reverse-mode differentiation.
//
// Each type of op has a rule, written on TensorFlow's own kernels. What a rule builds has
// rules too, so a gradient can be differentiated again. Where a function has a kink or is
// complex, the rules follow the conventions of Python TensorFlow.
package autodiff

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

type (
	node  = *graph.Node
	attrs = graph.Attrs
)

// NoRuleError reports an op that a gradient would have to pass through, and cannot.
type NoRuleError struct {
	Op *graph.Op
}

func (e *NoRuleError) Error() string {
	if reason := e.Op.StringAttr("message"); e.Op.Type() == "PreventGradient" && reason != "" {
		return "no gradient is defined: " + reason
	}
	if n := e.Op.Node(); n.Named() {
		return fmt.Sprintf("no gradient is defined for %s, the op of %s", e.Op.Type(), n.Name())
	}
	return "no gradient is defined for " + e.Op.Type()
}

// Gradients gives, for each of xs, the gradient of the sum of every element of ys. It is nil
// where no path of floating-point values leads from that x to a y. For a variable, it covers
// every read of it. An op with no rule on such a path ends the build with a *NoRuleError.
func Gradients(ctx context.Context, b *graph.Builder, ys, xs []*graph.Node) []*graph.Node {
	b = b.AsGiven()
	sources := slices.Clone(xs)
	for i, x := range xs {
		if v := x.Variable(); v != nil {
			sources[i] = v.Handle
		}
	}
	p := (&pass{algebra: algebra{b: b}, ctx: ctx, rules: allRules()}).within(trace(ys, sources, nil))
	for _, y := range ys {
		b.FixedShape(y)
		if y.DType().IsComplex() {
			b.Failf("cannot differentiate %v: the value must be real, as its abs is", y)
		}
		if y.DType().IsFloat() && p.active[y] {
			p.add(y, p.filled(y, 1))
		}
	}
	gradients := p.backward(sources)
	for i, d := range gradients {
		if d == nil {
			continue
		}
		typ := gradientType(sources[i], d.DType())
		if !d.Shape().Known() && typ.Shape != nil && !d.Shape().Equal(typ.Shape) {
			gradients[i] = b.Op("EnsureShape", d, attrs{"shape": typ.Shape})
		}
	}
	return gradients
}

// pass is one sweep backwards over a graph, or over the body of a function.
type pass struct {
	algebra
	paths
	ctx   context.Context
	rules table
	terms map[node][]node // of each gradient, so far
}

// within starts another pass, over other ops.
func (p *pass) within(found paths) *pass {
	return &pass{algebra{p.b, map[node]node{}}, found, p.ctx, p.rules, map[node][]node{}}
}

func (p *pass) add(n, term node) {
	if term != nil && p.active[n] {
		p.terms[n] = append(p.terms[n], term)
	}
}

// total is the sum of n's terms, or nil if it has none.
func (p *pass) total(n node) node {
	terms := p.terms[n]
	if len(terms) == 0 {
		return nil
	}
	if len(terms) > 1 {
		p.terms[n] = []node{p.op("AddN", terms)}
	}
	return p.terms[n][0]
}

// backward carries the terms added so far through every op, and gives the gradients of xs.
func (p *pass) backward(xs []node) []node {
	caller := p.b
	for _, op := range slices.Backward(p.ops) {
		outputs := op.Outputs()
		if !slices.ContainsFunc(outputs, func(n node) bool { return len(p.terms[n]) > 0 }) || !p.passesThrough(op) {
			continue
		}
		caller.Check(p.ctx.Err())
		// A gradient runs where its op does, and a failure in it points at that op's line.
		scope := caller.Scope()
		scope.Device = cmp.Or(op.Device(), scope.Device)
		if op.Origin() != nil {
			scope.Origin = op.Origin()
		}
		p.b = caller.In(scope)
		p.applyRule(op, outputs)
	}
	p.b = caller
	return lists.Map(xs, p.total)
}

func (p *pass) applyRule(op *graph.Op, outputs []node) {
	g := &step{pass: p, Op: op, in: op.Inputs(), y: outputs[0], dys: lists.Map(outputs, p.total)}
	g.x, g.dy = g.in[0], g.dys[0]
	rule := p.rules[op.Type()]
	if rule == nil {
		g.refuse()
	}
	for i, d := range rule(g) {
		p.add(g.in[i], d)
	}
}

// gradientType is the type of n's gradient. That of a variable's handle is the type of its value.
func gradientType(n node, dtype tensor.DType) graph.Type {
	if n.DType() == tensor.Resource {
		held, _ := n.Type().Contents()
		return graph.Type{DType: dtype, Shape: held.Shape}
	}
	return graph.Type{DType: dtype, Shape: n.Shape()}
}
