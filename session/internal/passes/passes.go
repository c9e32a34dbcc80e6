// Package passes turns the graph that a user built into the one that runs.
//
// TensorFlow's own optimiser is off, since it changes results. A pass here must leave every NaN,
// infinity, comparison, index and error where running the ops one by one would put it; only rounding
// inside sums and products may differ. Each op that a pass adds has the user's as its Source.
package passes

import (
	"fmt"
	"maps"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// Options is what passes know besides the graph. Hot and Weights never change a result's bits.
type Options struct {
	CPUOnly bool // every op will run on a CPU
	Plain   bool // and in this process, with no settings of the user's
	Once    bool // the request will not be made again
	Hot     bool // it has often been made
	Careful bool // every op must run as it is written
	Weights Weights
	// Evaluate computes nodes that need no feeds.
	Evaluate func(nodes []*graph.Node) ([]*tensor.Tensor, error)
}

// pass gives a request with the same meaning as the run. Feeds and fetches keep their places.
type pass struct {
	name    string
	when    func(*Compilation) bool
	rewrite func(*Compilation) work.Request
}

// The passes, in order. The first list settles the shapes, from which threads and tiles are chosen.
var (
	shaping = []pass{
		{
			"channels last",
			func(c *Compilation) bool { return c.CPUOnly && c.Traits.Is(opinfo.HasLayout) },
			channelsLast,
		},
		{"simplify", func(c *Compilation) bool {
			return c.Plain && !c.Careful && !c.Once &&
				(c.Estimate.Heavy() || c.Estimate.Unsized > 0 || c.Traits.Is(opinfo.Loops))
		}, simplify},
	}
	tuning = []pass{
		{
			"empty batches",
			func(c *Compilation) bool { return c.Traits.Is(opinfo.Convolution | opinfo.Pool) },
			emptyBatches,
		},
		{"oneDNN", func(c *Compilation) bool {
			return c.Plain && c.Traits.Is(opinfo.Convolution|opinfo.Product) && hasOneDNN()
		}, useOneDNN},
		{"keep padding", func(c *Compilation) bool { return c.Traits.Is(opinfo.Convolution) }, keepPadding},
		{"unroll", func(c *Compilation) bool { return c.Plain && !c.Careful && c.Hot }, unroll},
		{"fold weights", func(c *Compilation) bool { return c.freezes() }, foldWeights},
		{"copy slices", func(c *Compilation) bool { return c.Traits.Is(opinfo.Slices) }, copySlices},
	}
)

// Compilation is a run on its way through the passes.
type Compilation struct {
	*work.Run
	Options
	Estimate work.Estimate
	// Speculative says that a fetch has been added after the others. It has two elements, one for the
	// weights and one for the feeds. Unless both are below 1, the results must be thrown away, and the
	// request compiled as Careful.
	Speculative bool
	// Frozen lists the variables whose values are built in, with the versions that those had.
	Frozen map[*graph.Op]uint64

	b *graph.Builder
}

// Shape applies the first list of passes to a run that has been specialised, and has this estimate.
func Shape(run *work.Run, estimate work.Estimate, options Options) (*Compilation, error) {
	c := &Compilation{Run: run, Options: options, Estimate: estimate}
	err := c.apply(shaping)
	if c.Run != run {
		c.Estimate = c.Run.Estimate()
	}
	return c, err
}

// Tune applies the second list.
func (c *Compilation) Tune() error { return c.apply(tuning) }

func (c *Compilation) apply(list []pass) error {
	for _, p := range list {
		if !p.when(c) {
			continue
		}
		err := build(c.Run, func(b *graph.Builder) {
			c.b = b
			c.Run = p.rewrite(c).Walk()
		})
		if err != nil {
			return fmt.Errorf("a fault in tfrepl's pass %q: %w", p.name, err)
		}
	}
	return nil
}

// rule gives nodes for the outputs of op, whose inputs have been rewritten, or nil to leave it.
type rule = func(b *graph.Builder, old, op *graph.Op) []*graph.Node

// rewrite applies a rule to every op between the feeds and the roots, in functions too.
func (c *Compilation) rewrite(apply rule) work.Request {
	feeds := make(map[*graph.Node]*graph.Node, len(c.Feeds))
	for _, n := range c.Feeds {
		feeds[n] = n
	}
	return c.WithRoots(c.b.Transform(c.Roots(), graph.Rewriting{Replace: feeds, Rule: apply, Derived: true}))
}

// users lists the ops that read each node. A nil among them is the caller of the run or function.
func (c *Compilation) users() map[*graph.Node][]*graph.Op {
	users := map[*graph.Node][]*graph.Op{}
	note := func(user *graph.Op, nodes []*graph.Node) {
		for _, n := range nodes {
			users[n] = append(users[n], user)
		}
	}
	note(nil, c.Roots())
	for op := range graph.WithBodies(c.Ops) {
		note(op, op.Inputs())
		for _, f := range op.Funcs() {
			note(nil, f.Results)
		}
	}
	return users
}

// isFree reports whether nothing but its inputs says when and where op runs.
func isFree(op *graph.Op) bool {
	return len(op.Controls()) == 0 && !op.Conditional() && op.Device() == "" && op.Refusal() == nil
}

// like adds an op of the same type and name as op on other inputs, with some attributes changed.
func like(b *graph.Builder, op *graph.Op, inputs []*graph.Node, changed graph.Attrs) *graph.Op {
	spec := op.Spec()
	spec.Inputs, spec.Outputs = inputs, nil
	maps.Copy(spec.Attrs, changed)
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

func one(n *graph.Node) []*graph.Node { return []*graph.Node{n} }
