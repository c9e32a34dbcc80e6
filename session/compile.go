package session

import (
	"context"
	"slices"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/session/internal/exec"
	"github.com/tfrepl/tfrepl/session/internal/lower"
	"github.com/tfrepl/tfrepl/session/internal/passes"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// compiled is a request that has been through every stage but the last.
type compiled struct {
	request  *request
	run      *work.Run // after the passes
	estimate work.Estimate
	threads  exec.Threads
	inline   bool
	lowering lower.Options
	program  *lower.Program
}

// TensorFlow prunes a graph in time proportional to its feeds times its ops.
const mostOpsWithFedConstants = 4000

// compile gives the same program whenever the request, the shapes of the values and hot are the same.
// A hot program, for a request that is often run, is quicker and gives the same bits.
func (e *engine) compile(ctx context.Context, r *request, values []*tensor.Tensor, hot bool) (*compiled, error) {
	devices, err := e.Devices(ctx)
	if err != nil {
		return nil, err
	}
	c := &compiled{request: r, lowering: e.Lowering()}
	if c.run, err = passes.Specialise(r.Walk(), values); err != nil {
		return nil, err
	}
	if c.estimate, err = e.check(c.run); err != nil {
		return nil, err
	}

	plain := len(devices) == 1 && !e.Remote() && !e.JIT && e.Config == ""
	c.threads = exec.Threads{Within: c.estimate.Heavy() || !plain, Across: c.estimate.Wide() || !plain}
	c.inline = c.estimate.Quick() && plain

	cpuOnly := !slices.ContainsFunc(devices, func(d Device) bool { return d.Type != "CPU" })
	if c.run, err = passes.Apply(c.run, passes.Options{CPUOnly: cpuOnly}); err != nil {
		return nil, err
	}
	c.lowering.Embed = hot || !r.once && (c.estimate.Heavy() || !plain) || len(c.run.Ops) > mostOpsWithFedConstants
	c.program, err = lower.Run(c.run, c.lowering)
	return c, err
}

// check refuses a run that cannot or may not happen.
func (e *engine) check(run *work.Run) (work.Estimate, error) {
	if err := run.Check(); err != nil {
		return work.Estimate{}, err
	}
	estimate := run.Estimate()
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
	return lower.Run(c.run, options)
}
