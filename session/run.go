package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Feeds gives nodes their values for one run: tensors, or Go values as for [tensor.From].
// Each is converted to its node's dtype, and must suit its shape.
type Feeds map[*Node]any

// RunOption changes what a run does.
type RunOption func(*request)

// Targets runs the ops of nodes without fetching their values.
func Targets(nodes ...*Node) RunOption {
	return func(r *request) { r.targets = append(r.targets, nodes...) }
}

// Exact runs every op as it was built, so that none is fused with another or optimised away.
func Exact() RunOption { return func(r *request) { r.exact = true } }

// request is a run but for the values fed.
type request struct {
	fetches, targets, feeds []*Node
	exact                   bool
	once                    bool // these nodes will not be run again
	trace                   *tfpb.RunMetadata
}

func newRequest(fetches, feeds []*Node, options []RunOption) *request {
	r := &request{fetches: fetches, feeds: feeds}
	for _, option := range options {
		option(r)
	}
	return r
}

// Run computes fetches and gives their values, with nil for a node that has none.
//
// Feeds are checked before anything runs: see [MissingFeedsError] and [FeedError]. A failure
// of an op is a *[RunError]. When ctx ends, Run returns its error promptly and variables keep
// the values that they had reached.
func (s *Session) Run(ctx context.Context, fetches []*Node, feeds Feeds, options ...RunOption) ([]*tensor.Tensor, error) {
	nodes, values, err := feeds.convert()
	if err != nil {
		return nil, err
	}
	return s.run(ctx, newRequest(fetches, nodes, options), values)
}

// Compute is [Session.Run] for nodes that need no feeds and will not be run again, as when
// computing on tensors. It remembers nothing of them, and is quick for any graph of a structure seen before.
func (s *Session) Compute(ctx context.Context, nodes ...*Node) ([]*tensor.Tensor, error) {
	return s.run(ctx, &request{fetches: nodes, once: true}, nil)
}

func (feeds Feeds) convert() ([]*Node, []*tensor.Tensor, error) {
	nodes := make([]*Node, 0, len(feeds))
	for n := range feeds {
		nodes = append(nodes, n)
	}
	slices.SortFunc(nodes, compareIDs)
	values := make([]*tensor.Tensor, len(nodes))
	for i, n := range nodes {
		var err error
		if values[i], err = n.convertFeed(feeds[n]); err != nil {
			return nil, nil, err
		}
	}
	return nodes, values, nil
}

func (n *Node) convertFeed(value any) (*tensor.Tensor, error) {
	if n.index < 0 || n.DType() == tensor.Resource {
		return nil, &FeedError{n, errors.New("it has no value that could be fed")}
	}
	t, err := tensor.From(value, n.DType())
	switch {
	case err != nil && HasNode(value):
		return nil, &FeedError{n, errors.New("the value is a node; run it first")}
	case err != nil:
		return nil, &FeedError{n, err}
	case !t.Shape().Compatible(n.Shape()):
		return nil, &FeedError{n, fmt.Errorf("the value has shape %v", t.Shape())}
	}
	return t, nil
}

func (s *Session) run(ctx context.Context, r *request, values []*tensor.Tensor) ([]*tensor.Tensor, error) {
	for {
		env := s.runtime.Load()
		results, err := s.runOn(ctx, env, r, values)
		if !errors.Is(err, ErrClosed) || s.runtime.Load() == env { // else Configure got in between
			return results, err
		}
	}
}

func (s *Session) runOn(ctx context.Context, env *runtimeEnv, r *request, values []*tensor.Tensor) ([]*tensor.Tensor, error) {
	switch {
	case !env.remote():
		return s.runIn(ctx, env, r, values)
	case r.once && !slices.ContainsFunc(Needed(r.fetches, nil), func(op *Op) bool { return op.Stateful() || op.Device() != "" }):
		return s.runIn(ctx, env.local, r, values)
	}
	return s.runWatched(ctx, env, r, values)
}

func (s *Session) runIn(ctx context.Context, env *runtimeEnv, r *request, values []*tensor.Tensor) ([]*tensor.Tensor, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(r.fetches)+len(r.targets) == 0 {
		return nil, nil
	}
	b, p, err := s.prepare(ctx, env, r, values)
	if err != nil {
		return nil, err
	}
	feeds := make([]*tensor.Tensor, 0, len(b.fed)+len(b.constants)+len(b.states.all))
	for _, i := range b.fed {
		feeds = append(feeds, values[i])
	}
	feeds = append(feeds, b.constants...)
	if len(b.states.all) > 0 {
		feeds, err = s.lease(ctx, env, b, p, feeds)
	}
	var results []*tensor.Tensor
	switch e := (execution{s, env, b, p, feeds, r.trace}); {
	case err != nil:
		env.programs.put(p)
	case b.mode == inline || b.mode == direct || ctx.Done() == nil:
		results, err = e.run()
		e.release(err)
	default:
		results, err = e.runUntil(ctx)
	}
	runtime.KeepAlive(r)
	if err != nil {
		return nil, s.explain(env, r, values, err)
	}
	return r.align(results), nil
}

// align puts nil among the results for each fetch that has no value.
func (r *request) align(results []*tensor.Tensor) []*tensor.Tensor {
	if len(results) == len(r.fetches) {
		return results
	}
	aligned := make([]*tensor.Tensor, len(r.fetches))
	for i, fetch := range r.fetches {
		if fetch.index >= 0 {
			aligned[i], results = results[0], results[1:]
		}
	}
	return aligned
}

// execution is a run that holds its program and its states.
type execution struct {
	session *Session
	env     *runtimeEnv
	binding *binding
	program *program
	feeds   []*tensor.Tensor
	trace   *tfpb.RunMetadata
}

func (e execution) run() ([]*tensor.Tensor, error) {
	options := capi.RunOptions{CopyResults: e.binding.roles&usesRefs != 0}
	if e.trace != nil {
		options.Options, options.Metadata = &tfpb.RunOptions{TraceLevel: tfpb.RunOptions_SOFTWARE_TRACE}, e.trace
	}
	if e.env.remote() { // or the limit on setting up would apply
		options.Options = cmp.Or(options.Options, new(tfpb.RunOptions))
		options.Options.TimeoutInMs = math.MaxInt32
	}
	if e.binding.roles&prints != 0 {
		defer capi.FlushLogs()
	}
	return e.program.session.Run(e.binding.step, e.feeds, options)
}

func (e execution) release(err error) {
	e.session.states.lockAndCount(e.binding.states.all, -1, 0)
	if err != nil && e.env.remote() { // the workers may have forgotten the program
		e.env.programs.discard(e.program)
	} else {
		e.env.programs.put(e.program)
	}
}

// How long a cancelled run is given to stop before it is left to finish by itself.
const stopGrace = 50 * time.Millisecond

func (e execution) runUntil(ctx context.Context) ([]*tensor.Tensor, error) {
	type outcome struct {
		results []*tensor.Tensor
		err     error
	}
	done := make(chan outcome, 1)
	go func() {
		results, err := e.run()
		done <- outcome{results, err}
	}()
	select {
	case o := <-done:
		e.release(o.err)
		return o.results, o.err
	case <-ctx.Done():
	}

	states, locks := e.binding.states.all, 0
	if e.binding.roles&writesVariable != 0 {
		locks = 1
	}
	e.session.states.lockAndCount(states, 0, locks)
	stopped := make(chan struct{})
	go func() {
		e.program.interrupt()
		<-done
		e.session.states.lockAndCount(states, -1, -locks)
		close(stopped)
		e.env.programs.discard(e.program)
	}()
	select {
	case <-stopped:
		return nil, ctx.Err()
	case <-time.After(stopGrace):
		return nil, fmt.Errorf("%w: %w", ctx.Err(), ErrStillRunning)
	}
}
