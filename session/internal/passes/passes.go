// Package passes turns the graph that a user built into the one that runs.
//
// TensorFlow's own optimiser is off, since it changes results. A pass here must leave every NaN,
// infinity, comparison, index and error where running the ops one by one would put it; only rounding
// inside sums and products may differ. Each op that a pass adds has the user's as its Source.
package passes

import (
	"github.com/tfrepl/tfrepl/internal/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// Options is what passes know besides the graph.
type Options struct {
	CPUOnly bool // every op will run on a CPU
}

// pass gives a request with the same meaning as the run. Feeds keep their places.
type pass struct {
	name    string
	needs   opinfo.Traits // it is skipped unless some op has one of these
	rewrite func(*compilation) work.Request
}

// list is in the order of application.
var list = []pass{
	{"channels last", opinfo.HasLayout, channelsLast},
	{"empty batches", opinfo.Convolution | opinfo.Pool, emptyBatches},
	{"copy slices", opinfo.Slices, copySlices},
}

// compilation is a run on its way through the passes.
type compilation struct {
	*work.Run
	Options
	b *graph.Builder
}

// Apply gives a run after every pass.
func Apply(run *work.Run, options Options) (*work.Run, error) {
	c := &compilation{Run: run, Options: options}
	err := build(run, func(b *graph.Builder) {
		c.b = b
		for _, p := range list {
			if !c.Traits.Is(p.needs) {
				continue
			}
			if err := b.Try(func() { c.Run = p.rewrite(c).Walk() }); err != nil {
				b.Failf("a fault in tfrepl's pass %q: %w", p.name, err)
			}
		}
	})
	return c.Run, err
}

// rule gives nodes for the outputs of op, whose inputs have been rewritten, or nil to leave it.
type rule = func(b *graph.Builder, old, op *graph.Op) []*graph.Node

// rewrite applies a rule to every op between the feeds and the roots, in functions too.
func (c *compilation) rewrite(apply rule) work.Request {
	return c.WithRoots(c.b.Transform(c.Roots(), graph.Rewriting{Replace: unchanged(c.Feeds), Rule: apply, Derived: true}))
}

func unchanged(nodes []*graph.Node) map[*graph.Node]*graph.Node {
	same := make(map[*graph.Node]*graph.Node, len(nodes))
	for _, n := range nodes {
		same[n] = n
	}
	return same
}

// like adds an op of the same type and name as op on other inputs, with some attributes changed.
func like(b *graph.Builder, op *graph.Op, inputs []*graph.Node, changed graph.Attrs) *graph.Op {
	spec := op.Spec()
	spec.Inputs, spec.Outputs = inputs, nil
	for name, value := range changed {
		spec.Attrs[name] = value
	}
	return b.Add(spec)
}

// beside gives a builder whose constants are inside whatever version 1 loop or branch n is in.
func beside(b *graph.Builder, n *graph.Node) *graph.Builder {
	if !n.Op().Conditional() {
		return b
	}
	return b.After(b.Op("Identity", n))
}

func ints(values ...int32) *tensor.Tensor { return tensor.Vector(values...) }
