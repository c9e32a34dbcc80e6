package session

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/exec"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// Feeds gives nodes their values for one run: tensors, or Go values as for [tensor.From].
// Each is converted to its node's dtype, and must suit its shape.
type Feeds map[*graph.Node]any

// RunOption changes what a run does.
type RunOption func(*request)

// Targets runs the ops of nodes without fetching their values.
func Targets(nodes ...*graph.Node) RunOption {
	return func(r *request) { r.Targets = append(r.Targets, nodes...) }
}

// AsWritten runs every op by itself, as the graph has it: nothing is fused, folded, merged or split
// among cores. That is slower, and is for measurements that must not depend on those passes being right.
func AsWritten() RunOption {
	return func(r *request) { r.asWritten = true }
}

// request is a run but for the values fed.
type request struct {
	work.Request
	asWritten  bool
	once       bool // these nodes will not be run again
	isInternal bool // a pass or an explanation makes it, and its errors need no explaining
	trace      *tfpb.RunMetadata
	traced     []*graph.Op // by the numbers in the trace
}

func internalRequest(nodes work.Request) *request {
	return &request{Request: nodes, asWritten: true, once: true, isInternal: true}
}

func newRequest(fetches, feeds []*graph.Node, options []RunOption) *request {
	r := &request{Request: work.Request{Fetches: fetches, Feeds: feeds}}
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
func (s *Session) Run(
	ctx context.Context,
	fetches []*graph.Node,
	feeds Feeds,
	options ...RunOption,
) ([]*tensor.Tensor, error) {
	nodes, values, err := feeds.convert()
	if err != nil {
		return nil, err
	}
	return s.run(ctx, newRequest(fetches, nodes, options), values)
}

func (s *Session) compute(ctx context.Context, nodes ...*graph.Node) ([]*tensor.Tensor, error) {
	return s.run(ctx, &request{Request: work.Request{Fetches: nodes}, once: true}, nil)
}

func (feeds Feeds) convert() ([]*graph.Node, []*tensor.Tensor, error) {
	nodes := make([]*graph.Node, 0, len(feeds))
	for n := range feeds {
		nodes = append(nodes, n)
	}
	slices.SortFunc(nodes, graph.ByAge)
	values := make([]*tensor.Tensor, len(nodes))
	for i, n := range nodes {
		var err error
		values[i], err = convertFeed(n, feeds[n])
		if err != nil {
			return nil, nil, err
		}
	}
	return nodes, values, nil
}

func convertFeed(n *graph.Node, value any) (*tensor.Tensor, error) {
	if n.Index() < 0 || n.DType() == tensor.Resource {
		return nil, &graph.FeedError{Node: n, Err: errors.New("it has no value that could be fed")}
	}
	t, err := tensor.From(value, n.DType())
	switch {
	case err != nil && HasNode(value):
		return nil, &graph.FeedError{Node: n, Err: errors.New("the value is a node; run it first")}
	case err != nil:
		return nil, &graph.FeedError{Node: n, Err: err}
	case !t.Shape().Compatible(n.Shape()):
		return nil, &graph.FeedError{Node: n, Err: fmt.Errorf("the value has shape %v", t.Shape())}
	}
	return t, nil
}

func (s *Session) run(ctx context.Context, r *request, values []*tensor.Tensor) ([]*tensor.Tensor, error) {
	for {
		e := s.engine.Load()
		results, err := s.runOn(ctx, e, r, values)
		if !errors.Is(err, ErrClosed) || s.engine.Load() == e { // else Configure got in between
			return results, err
		}
	}
}

func (s *Session) runOn(ctx context.Context, e *engine, r *request, values []*tensor.Tensor) ([]*tensor.Tensor, error) {
	for _, nodes := range [...][]*graph.Node{r.Fetches, r.Targets, r.Feeds} {
		for _, n := range nodes {
			if n.Op().Graph() != s.Graph {
				return nil, fmt.Errorf("%s cannot be used: %w", n.Name(), graph.ErrOtherGraph)
			}
		}
	}
	if err := ctx.Err(); err != nil || len(r.Fetches)+len(r.Targets) == 0 {
		return nil, err
	}
	if e.Remote() && r.once && !slices.ContainsFunc(graph.Needed(r.Fetches, nil), needsCluster) {
		e = e.local
	}
	results, err := e.run(ctx, r, values)
	if err != nil {
		return nil, s.workerError(err)
	}
	return r.align(results), nil
}

func needsCluster(op *graph.Op) bool { return op.Stateful() || op.Device() != "" }

// run is the one loop over the tiers. A request starts cold, and its plan says when it has become hot:
//
//	Cold ── often run, with no write to its weights ──▶ Hot
//	Hot  ── a weight that it folded is written ──▶ Cold
//
// A run in either is made again as written if its bounds do not hold, or to explain a failure that changed nothing.
func (e *engine) run(ctx context.Context, r *request, values []*tensor.Tensor) ([]*tensor.Tensor, error) {
	asWritten, needsProgram := r.asWritten, false
	for {
		p, c, err := e.planFor(ctx, r, values, asWritten, needsProgram)
		if err != nil {
			return nil, err
		}
		results, err := e.execute(ctx, r, p, c, values)
		failure, failed := err.(*capi.Error) //nolint:errorlint // a wrapped one has been explained
		switch {
		case err == nil:
			return results, nil
		case errors.Is(err, exec.ErrNoProgram): // it has left the cache, or another run has it
			needsProgram = true
		case errors.Is(err, errOutOfBounds), failed && p.retries:
			asWritten, needsProgram = true, false
		case failed && !r.isInternal:
			p.runs.Store(0) // only a request that works becomes hot
			return nil, e.explainRun(ctx, r, p.tier, c, values, failure)
		default:
			return nil, err
		}
	}
}

var errOutOfBounds = errors.New("a fused kernel may have met a NaN or an infinity")

// execute makes one run by a plan. Without the compiled request, it can only use a program that is idle.
func (e *engine) execute(
	ctx context.Context, r *request, p *plan, c *compiled, values []*tensor.Tensor,
) ([]*tensor.Tensor, error) {
	call := exec.Call{Values: values, Trace: r.trace, Tiles: p.tiling.split(values)}
	if c != nil {
		call.Lower = c.instance
	}
	if r.trace != nil {
		r.traced = c.program.Ops
	}
	results, err := e.Run(ctx, p.job, call)
	runtime.KeepAlive(r)
	if err != nil {
		return nil, err
	}
	fetches := len(r.Fetches) - r.valueless()
	if p.bounds != nil {
		for tile := range slices.Chunk(results, fetches+1) {
			if !p.bounds.Hold(tile[fetches]) {
				return nil, errOutOfBounds
			}
		}
	}
	if call.Tiles != nil {
		return p.tiling.join(results, fetches)
	}
	return results[:fetches], nil
}

func (r *request) valueless() (count int) {
	for _, fetch := range r.Fetches {
		if fetch.Index() < 0 {
			count++
		}
	}
	return count
}

// align puts nil among the results for each fetch that has no value.
func (r *request) align(results []*tensor.Tensor) []*tensor.Tensor {
	if len(results) == len(r.Fetches) {
		return results
	}
	aligned := make([]*tensor.Tensor, len(r.Fetches))
	for i, fetch := range r.Fetches {
		if fetch.Index() >= 0 {
			aligned[i], results = results[0], results[1:]
		}
	}
	return aligned
}
