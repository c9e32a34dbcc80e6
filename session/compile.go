package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/exec"
	"github.com/tfrepl/tfrepl/session/internal/lower"
	"github.com/tfrepl/tfrepl/session/internal/passes"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// compiled is a request that has been through every stage but the last.
type compiled struct {
	*passes.Compilation
	request  *request
	tiling   tiling
	threads  exec.Threads
	inline   bool
	lowering lower.Options
	program  *lower.Program
}

// variant chooses among the programs for one request and one set of fed shapes.
type variant struct {
	hot      bool // it is often run, and so worth more preparation
	volatile bool // its weights keep changing
	careful  bool // it runs whole and without speculation. Only this may change how sums round.
}

// TensorFlow prunes a graph in time proportional to its feeds times its ops.
const mostOpsWithFedConstants = 4000

// compile gives the same program whenever its arguments, but for the elements of the values, are the same.
func (e *engine) compile(ctx context.Context, r *request, values []*tensor.Tensor, v variant) (*compiled, error) {
	options, err := e.passOptions(ctx, r, v)
	if err != nil {
		return nil, err
	}
	c := &compiled{request: r, lowering: e.Lowering()}
	if c.Compilation, err = e.shape(r, values, options); err != nil {
		return nil, err
	}
	estimate, plain := c.Estimate, options.Plain
	if plain && !v.careful && !r.once && r.trace == nil {
		e.tile(c, values)
	}

	if c.tiling == (tiling{}) {
		c.threads = exec.Threads{Within: estimate.Heavy() || !plain, Across: estimate.Wide() || !plain}
		// On the caller's thread, oneDNN would reuse what it had prepared there for one core.
		c.threads.Across = c.threads.Across ||
			c.threads.Within && c.Traits.Is(opinfo.Product|opinfo.Convolution|opinfo.Pool)
		c.inline = estimate.Quick() && plain
	}

	if err := cmp.Or(c.Tune(), ctx.Err()); err != nil { // an interrupted pass leaves its work undone
		return nil, err
	}
	c.threads.InTurn = v.hot && !v.careful && c.inline && !c.threads.Within &&
		!c.Traits.Is(opinfo.Chooses|opinfo.Branches) &&
		c.FailsBeforeWriting()
	c.lowering.Embed = v.hot || !r.once && (estimate.Heavy() || !plain) || len(c.Ops) > mostOpsWithFedConstants
	c.program, err = lower.Run(c.Run, c.lowering)
	return c, err
}

func (e *engine) passOptions(ctx context.Context, r *request, v variant) (passes.Options, error) {
	devices, err := e.Devices(ctx)
	options := passes.Options{
		CPUOnly: !slices.ContainsFunc(devices, func(d Device) bool { return d.Type != "CPU" }),
		Plain:   len(devices) == 1 && !e.Remote() && !e.JIT && e.Config == "",
		Once:    r.once, Hot: v.hot, Careful: v.careful,
		Evaluate: func(nodes []*graph.Node) ([]*tensor.Tensor, error) {
			return e.run(ctx, &request{Request: work.Request{Fetches: nodes}, once: true, replay: true}, nil, true)
		},
	}
	if !v.volatile && !r.once {
		options.Weights = weights{e.Runtime, &e.folded}
	}
	return options, err
}

// shape works out the shapes of a run from those of its feeds.
func (e *engine) shape(r *request, values []*tensor.Tensor, options passes.Options) (*passes.Compilation, error) {
	run, err := passes.Specialise(r.Walk(), values)
	if err != nil {
		return nil, err
	}
	estimate, err := e.check(run)
	if err != nil {
		return nil, err
	}
	return passes.Shape(run, estimate, options)
}

// mostDepth keeps within the stacks of TensorFlow's threads.
const mostDepth = 2000

// check refuses a run that cannot or may not happen.
func (e *engine) check(run *work.Run) (work.Estimate, error) {
	if err := run.Check(); err != nil {
		return work.Estimate{}, err
	}
	estimate := run.Estimate()
	if estimate.Depth > mostDepth {
		return estimate, fmt.Errorf("branches and loops can be nested %d deep, not %d", mostDepth, estimate.Depth)
	} else if e.Remote() {
		estimate.Peak = 0
	}
	if err := memory.CheckTensors(estimate.Peak); err != nil {
		return estimate, estimate.PeakOp.Blame(err)
	}
	return estimate, nil
}

// instance gives the program for one more TensorFlow session.
func (c *compiled) instance(instance lower.Instance) (*lower.Program, error) {
	if instance.Prefix == "" && instance.Stream == nil {
		return c.program, nil
	}
	options := c.lowering
	options.Instance = instance
	return lower.Run(c.Run, options)
}
