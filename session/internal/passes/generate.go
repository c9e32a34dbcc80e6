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
	g := &generator{Compilation: c, became: map[*graph.Node]*graph.Node{}, expansions: map[*graph.Node]*kernel{}}
	if c.fuses() {
		g.users = c.users()
		g.fusions = findFusions(c, g.users)
	}
	request := c.rewrite(g.rule)
	c.Rest = request.Walk().EstimateWithout(opinfo.Generated)
	return request
}

type generator struct {
	*Compilation
	users      map[*graph.Node][]*graph.Op
	fusions    map[*graph.Op]*fusion
	became     map[*graph.Node]*graph.Node // for the inputs of their ops
	expansions map[*graph.Node]*kernel     // by their results
}

func (g *generator) rule(b *graph.Builder, old, op *graph.Op) []*graph.Node {
	u, isFused := g.fusions[old]
	if !isFused && windowOf(op) != nil {
		u = &fusion{sums: old}
	}
	if u == nil || !u.isWorthwhile() {
		return nil
	}
	for i, input := range old.Inputs() {
		g.became[input] = op.Inputs()[i]
	}
	if old != u.last() {
		return nil
	}
	k, opType, t := g.newKernel(u), generatedSteps, op.Node().Type()
	if u.sums != nil {
		b, opType = b.For(u.sums), generatedSums
	}
	if e := g.expansions[k.inputs[0]]; isFused && e != nil {
		k.takeExpansion(e)
	}
	result := k.build(b, opType, t)
	if isFused && len(g.users[old.Node()]) == 1 && k.isExpansion(t.Shape) {
		g.expansions[result] = k
	}
	return one(result)
}

// kernel is a formula in the making, on nodes of the graph after the pass.
type kernel struct {
	jit.Formula
	inputs []*graph.Node
	values map[*graph.Node]int // by the nodes of the graph before it
}

func (g *generator) newKernel(u *fusion) *kernel {
	k := &kernel{Formula: jit.Formula{Threads: g.Cores}, values: map[*graph.Node]int{}}
	if u.sums != nil {
		k.addSums(u.sums, g.became[u.sums.Inputs()[0]], g.became[u.sums.Inputs()[1]], g.Tier != AsWritten)
	}
	for _, n := range u.operands() {
		k.values[n] = len(k.Operands)
		k.addOperand(columnsOf(g.became[n]))
	}
	for _, op := range u.steps {
		step := jit.Step{Op: op.Type()}
		for _, input := range op.Inputs() {
			step.Args = append(step.Args, k.values[input])
		}
		k.values[op.Node()], k.Steps = len(k.Operands)+len(k.Steps), append(k.Steps, step)
	}
	return k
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
