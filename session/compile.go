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

func (c *compiled) isTiled() bool { return c.tiling != tiling{} }

// TensorFlow prunes a graph in time proportional to its feeds times its ops.
const maxOpsWithFedConstants = 4000

// compile gives the same program whenever its arguments, but for the elements of the values, are the same.
func (e *engine) compile(
	ctx context.Context,
	r *request,
	values []*tensor.Tensor,
	tier passes.Tier,
) (*compiled, error) {
	options, err := e.passOptions(ctx, r, tier)
	if err != nil {
		return nil, err
	}
	c := &compiled{request: r, lowering: e.Lowering()}
	c.Compilation, err = e.shape(r, values, options)
	if err != nil {
		return nil, err
	}
	if c.Optimises() && r.trace == nil {
		e.tile(c, values)
	}
	if !c.isTiled() {
		c.threads, c.inline = e.chooseThreads(c), c.Plain && c.Estimate.Quick()
	}
	if err := cmp.Or(c.Tune(), ctx.Err()); err != nil { // an interrupted pass leaves its work undone
		return nil, err
	}
	c.threads.InTurn = c.canRunInTurn()
	isPrepared := !r.once && (c.Estimate.Heavy() || !c.Plain)
	c.lowering.Embed = c.Tier == passes.Hot || isPrepared || len(c.Ops) > maxOpsWithFedConstants
	c.program, err = lower.Run(c.Run, c.lowering)
	return c, err
}

// chooseThreads goes by shapes alone, and so alike in every tier, because threads change how sums round.
func (e *engine) chooseThreads(c *compiled) exec.Threads {
	if !c.Plain {
		return exec.Threads{IntraOp: true, InterOp: true}
	}
	wide := c.Estimate.Wide()
	if !c.Estimate.Heavy() || !c.Traits.Is(opinfo.Product|opinfo.Convolution|opinfo.Pool) {
		return exec.Threads{IntraOp: c.Estimate.Heavy(), InterOp: wide}
	}
	if !wide && !c.Estimate.RepaysWaking(e.Cores()) {
		return exec.Threads{}
	}
	// Without a pool across ops, oneDNN would reuse what it had prepared on the caller's thread for one core.
	return exec.Threads{IntraOp: true, InterOp: true}
}

// canRunInTurn reports whether the run can do without the executor that knows branches and names the op that failed.
func (c *compiled) canRunInTurn() bool {
	isSmallAndHot := c.Tier == passes.Hot && c.inline && !c.threads.IntraOp
	return isSmallAndHot && !c.Traits.Is(opinfo.Chooses|opinfo.Branches) && c.FailsBeforeWriting()
}

func (e *engine) passOptions(ctx context.Context, r *request, tier passes.Tier) (passes.Options, error) {
	devices, err := e.Devices(ctx)
	return passes.Options{
		Tier:    tier,
		CPUOnly: !slices.ContainsFunc(devices, func(d Device) bool { return d.Type != "CPU" }),
		Plain:   len(devices) == 1 && !e.Remote() && !e.JIT && e.Config == "",
		Once:    r.once,
		Weights: weights{e.Runtime, &e.folded},
		Evaluate: func(nodes []*graph.Node) ([]*tensor.Tensor, error) {
			return e.run(ctx, internalRequest(work.Request{Fetches: nodes}), nil)
		},
	}, err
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

// maxDepth keeps within the stacks of TensorFlow's threads.
const maxDepth = 2000

// check refuses a run that cannot or may not happen.
func (e *engine) check(run *work.Run) (work.Estimate, error) {
	if err := run.Check(); err != nil {
		return work.Estimate{}, err
	}
	estimate := run.Estimate()
	if estimate.Depth > maxDepth {
		return estimate, fmt.Errorf("branches and loops can be nested %d deep, not %d", maxDepth, estimate.Depth)
	}
	if e.Remote() {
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
