// Package passes turns the graph that a user built into the one that runs.
//
// TensorFlow's own optimiser is off, since it changes results. A pass here must leave every NaN,
// infinity, comparison, index and error where running the ops one by one would put it; only rounding
// inside sums and products may differ. Each op that a pass adds has the user's as its Source.
//
// Fusing is a table of rules (rules.go) over one matcher (pattern.go), and holds only while a run's
// values stay within bounds (bounds.go). In tests, verify.go checks the graph after each pass.
package passes

import (
	"fmt"
	"maps"
	"testing"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// Tier is how far a request is optimised. Between Cold and Hot, no result changes by a bit.
type Tier int

// The tiers.
const (
	Cold      Tier = iota // optimised as far as pays for a few runs
	Hot                   // also unrolled, and with its weights folded
	AsWritten             // each op by itself
)

// Options is what passes know besides the graph.
type Options struct {
	Tier    Tier
	CPUOnly bool // every op will run on a CPU
	Plain   bool // and in this process, with no settings of the user's
	Once    bool // the request will not be made again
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

// The passes, in order. The first list settles the shapes, from which tiles are chosen.
var (
	shaping = []pass{
		{"channels last", (*Compilation).hasImagesOnCPU, channelsLast},
		{"simplify", (*Compilation).simplifies, simplify},
	}
	tuning = []pass{
		{"empty batches", has(opinfo.Convolution | opinfo.Pool), emptyBatches},
		{"fuse", (*Compilation).fuses, fuse}, // which matches ops that the next pass replaces
		{"oneDNN", (*Compilation).usesOneDNN, useOneDNN},
		{"guard kernels", has(opinfo.Stalls | opinfo.OverwritesInput | opinfo.HidesNaN), guardKernels},
		{"keep padding", has(opinfo.Convolution), keepPadding},
		{"unroll", (*Compilation).unrolls, unroll},
		{"fold weights", (*Compilation).folds, foldWeights}, // among them the filters that fusing has scaled
		{"copy slices", has(opinfo.Slices), copySlices},
	}
)

func has(traits opinfo.Traits) func(*Compilation) bool {
	return func(c *Compilation) bool { return c.Traits.Is(traits) }
}

func (c *Compilation) hasImagesOnCPU() bool { return c.CPUOnly && c.Traits.Is(opinfo.HasLayout) }

func (c *Compilation) usesOneDNN() bool {
	return c.Plain && c.Traits.Is(opinfo.Convolution|opinfo.Product|opinfo.Pool) && hasOneDNN()
}

// Optimises reports whether the run may be changed for speed alone.
func (o Options) Optimises() bool { return o.Plain && !o.Once && o.Tier != AsWritten }

func (c *Compilation) simplifies() bool {
	return c.Optimises() && (c.Estimate.Heavy() || c.Estimate.Unsized > 0 || c.Traits.Is(opinfo.Loops))
}

// fuses wants a run that only reads, since one whose bounds fail is made again.
func (c *Compilation) fuses() bool {
	return c.Optimises() && c.Estimate.Heavy() && c.usesOneDNN() && c.OnlyReads()
}

func (c *Compilation) unrolls() bool { return c.Optimises() && c.Tier == Hot }

func (c *Compilation) folds() bool {
	return c.Optimises() && len(c.Feeds) > 0 && c.Estimate.Heavy() && c.OnlyReads()
}

// Compilation is a run on its way through the passes.
type Compilation struct {
	*work.Run
	Options
	Estimate work.Estimate
	// Bounds, if set, says that a fetch has been added after the others. Unless they hold for its value,
	// the results must be thrown away and the request run [AsWritten].
	Bounds *Bounds
	// Folded has the variables whose values the hot tier builds in, and the versions that those had.
	// It is nil if that tier has nothing to fold.
	Folded map[*graph.Op]uint64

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
		before := c.Run
		err := build(before, func(b *graph.Builder) {
			c.b = b
			c.Run = p.rewrite(c).Walk()
			if testing.Testing() {
				b.Check(c.verify(before))
			}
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
