package passes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// RulesFired names the rules that the fusions in a run are made by.
func RulesFired(run *work.Run) (names []string) {
	f := newFuser(&Compilation{Run: run})
	f.find()
	for _, u := range f.fusions {
		names = append(names, u.rules...)
	}
	return names
}

// Sample is a small graph that has one rule's pattern in it, and perhaps one change to that.
type Sample struct {
	Rule, Kernel string
	Before       []string // the ops between the kernel and the pattern
	Change       string   // one of Changes, or ""
	Position     int      // in the pattern, root first; -1 for the subject wherever it appears
	pattern      pattern
	isFirst      bool // the pattern holds the kernel
}

func (e Sample) String() string {
	return fmt.Sprintf("%s after %s%v, %q at %d", e.Rule, e.Kernel, e.Before, e.Change, e.Position)
}

// Changes are the ways to miss a pattern narrowly.
var Changes = []string{"halve", "negate", "shift", "other constant", "other op", "swap", "read elsewhere"}

// Samples gives each rule's pattern unchanged, after each kernel that it can follow and several steps.
func Samples() (samples []Sample) {
	for _, rule := range fusionRules {
		kernels, befores := rule.follows, [][]string{nil, {"AddV2"}, {"AddV2", "Mul"}, {"Mul", "AddV2"}}
		if kernels == nil {
			kernels, befores = rule.pattern.opTypes, befores[:1]
		}
		for _, kernel := range kernels {
			for _, before := range befores {
				samples = append(samples, Sample{
					Rule:    rule.name,
					Kernel:  kernel,
					Before:  before,
					pattern: rule.pattern,
					isFirst: rule.follows == nil,
				})
			}
		}
	}
	return samples
}

// Positions counts the ops and leaves of the pattern.
func (e Sample) Positions() int { return e.pattern.size() }

func (p pattern) size() int {
	size := 1
	for _, input := range p.inputs {
		size += input.size()
	}
	return size
}

const side, channels = 6, 16

// Build gives the sample's input and fetches. It fails the build where the change does not apply.
func (e Sample) Build(b *graph.Builder, random *rand.Rand) (input *graph.Node, fetches []*graph.Node) {
	shape := tensor.Shape{1 + random.IntN(2), side, side, channels} // one image goes to other kernels
	if e.Kernel == matMul {
		shape = tensor.Shape{2 * side, channels}
	}
	g := &generator{Sample: e, b: b, random: random, next: -1}
	input = b.Placeholder(tensor.Float32, shape)
	x := input
	if !e.isFirst {
		x = g.op(e.Kernel, x, g.operand(e.Kernel))
	}
	for _, opType := range e.Before {
		x = b.Op(opType, x, g.normal(1, channels))
	}
	g.subject = g.build(subject, "", x)
	y := g.build(e.pattern, "", g.subject)
	if e.Kernel == matMul { // GELU is fused only before a sum
		y = b.Op(matMul, b.Op("Reshape", y, []int{-1, channels}), g.operand(matMul))
	}
	return input, append(g.alsoFetched, y)
}

type generator struct {
	Sample
	b           *graph.Builder
	random      *rand.Rand
	subject     *graph.Node
	next        int // position
	alsoFetched []*graph.Node
}

var otherOps = map[string]string{
	"AddV2": "Sub", "Add": "Sub", "BiasAdd": "Sub", "Mul": "AddV2", "RealDiv": "Mul", "Neg": "Abs",
	"Relu6": "Relu", "Sigmoid": "Tanh", "Erfc": "Erf", "Erf": "Erfc",
}

func (g *generator) build(p pattern, parent string, x *graph.Node) *graph.Node {
	var change string
	if g.next == g.Position {
		change = g.Change
	}
	g.next++
	var n *graph.Node
	if p.leaf == noLeaf {
		n = g.buildOp(p, change, x)
	} else {
		n = g.buildLeaf(p, change, parent, x)
	}
	switch change {
	case "halve":
		return g.b.Op("Mul", n, 0.5)
	case "negate":
		return g.b.Op("Neg", n)
	case "shift":
		return g.b.Op("AddV2", n, 0.25)
	case "read elsewhere":
		g.alsoFetched = append(g.alsoFetched, g.b.Op("Square", n))
	}
	return n
}

func (g *generator) buildOp(p pattern, change string, x *graph.Node) *graph.Node {
	opType := p.opTypes[g.random.IntN(len(p.opTypes))]
	if slices.Contains(p.opTypes, g.Kernel) {
		opType = g.Kernel
	}
	var inputs []*graph.Node
	for _, input := range p.inputs {
		inputs = append(inputs, g.build(input, opType, x))
	}
	switch {
	case change == "swap" && len(inputs) > 1:
		last := len(inputs) - 1
		inputs[last-1], inputs[last] = inputs[last], inputs[last-1]
	case change == "other op" && otherOps[opType] != "":
		opType = otherOps[opType]
	case change == "swap", change == "other op", change == "other constant":
		g.b.Failf("no such change")
	}
	return g.op(opType, inputs...)
}

func (g *generator) buildLeaf(p pattern, change, parent string, x *graph.Node) *graph.Node {
	isOther := change == "other constant"
	switch {
	case change == "swap", change == "other op", isOther && p.leaf == isSubject:
		g.b.Failf("no such change")
	case p.leaf == isNumber && isOther:
		return g.b.Const(p.number*1.25, tensor.Float32)
	case p.leaf == isNumber:
		return g.b.Const(p.number, tensor.Float32)
	case p.leaf == isPerChannel && isOther:
		return g.normal(1, x.Shape()[len(x.Shape())-2], 1)
	case p.leaf == isPerChannel && slices.Contains(batchNorms, parent):
		return g.b.Op("AddV2", g.b.Op("Abs", g.normal(1, channels)), 0.5) // any of them could be the variance
	case p.leaf == isPerChannel:
		return g.normal(1, channels)
	case parent == "Pad" && isOther:
		return g.b.Const([][]int{{0, 0}, {2, 0}, {1, 1}, {0, 0}}, tensor.Int32)
	case p.leaf == isAnything:
		return g.operand(parent)
	}
	return x
}

func (g *generator) operand(opType string) *graph.Node {
	switch opType {
	case conv2D:
		return g.normal(0.25, 3, 3, channels, channels)
	case depthwise:
		return g.normal(1, 3, 3, channels, 1)
	case matMul:
		return g.normal(0.5, channels, channels)
	case "Pad":
		return g.b.Const([][]int{{0, 0}, {1, 1}, {1, 1}, {0, 0}}, tensor.Int32)
	case "Reshape":
		return g.b.Const([]int{2, side, channels}, tensor.Int32)
	}
	panic("the test needs an operand for " + opType)
}

func (g *generator) op(opType string, inputs ...*graph.Node) *graph.Node {
	var args []any
	for _, input := range inputs {
		args = append(args, input)
	}
	switch {
	case slices.Contains(convolutions, opType):
		args = append(args, graph.Attrs{"strides": []int{1, 1, 1, 1}, "padding": "VALID"})
	case slices.Contains(batchNorms, opType):
		args = append(args, graph.Attrs{"is_training": false})
	}
	return g.b.Op(opType, args...)
}

func (g *generator) normal(scale float64, shape ...int) *graph.Node {
	return g.b.Const(Normal(g.random, scale, shape...), tensor.Invalid)
}

// Normal draws a float32 tensor.
func Normal(random *rand.Rand, scale float64, shape ...int) *tensor.Tensor {
	values := make([]float32, tensor.Shape(shape).Len())
	for i := range values {
		values[i] = float32(random.NormFloat64() * scale)
	}
	return tensor.Of(shape, values)
}

// Verify checks a pass that made after of before.
func Verify(before, after *work.Run) error { return (&Compilation{Run: after}).verify(before) }

// CountOptimised counts, until the test ends, the runs that are compiled with leave to fuse, and those that are fused.
func CountOptimised(t *testing.T) (optimised, fused *atomic.Int64) {
	t.Helper()
	optimised, fused = new(atomic.Int64), new(atomic.Int64)
	original := tuning
	t.Cleanup(func() { tuning = original })
	tuning = slices.Clone(original)
	i := slices.IndexFunc(tuning, func(p pass) bool { return p.name == "fuse" })
	tuning[i].when = func(c *Compilation) bool {
		if c.Optimises() {
			optimised.Add(1)
		}
		return original[i].when(c)
	}
	tuning[i].rewrite = func(c *Compilation) work.Request {
		fused.Add(1)
		return original[i].rewrite(c)
	}
	return optimised, fused
}

// HasOneDNN reports whether there are kernels to fuse for.
var HasOneDNN = hasOneDNN
