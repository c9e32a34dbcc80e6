package inspect

import (
	"context"
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/session/internal/record"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// search goes over a run again, from the variables as they were before it.
type search struct {
	*dryrun.Runner
	roots []*graph.Node
	feeds session.Feeds
}

// find makes the run with r, and gives its first fault.
func (s *search) find(ctx context.Context, r runner) (*Fault, error) {
	in := inspectorFor(s.Session, s.roots, s.feeds)
	clean, err := in.passesScreening(ctx, r, s.feeds)
	if clean {
		return nil, nil
	}
	var t trace
	if err == nil {
		t, err = in.trace(ctx, r, s.feeds)
	}
	if err == nil {
		return firstFault(t, s.roots), nil
	}
	// The op that failed may be a check for the very value that is sought.
	if t, found := s.upToFailure(ctx, err); found {
		if fault := firstFault(t, s.roots); fault != nil {
			return fault, nil
		}
	}
	return nil, err
}

// upToFailure narrows the search to what led up to the op that failed, and traces that.
// A loop or branch is first tried whole without its checks, since the cause may be inside.
func (s *search) upToFailure(ctx context.Context, err error) (t trace, found bool) {
	const maxTries = 8 // other ops may fail once that one is left out
	tried := map[*graph.Op]bool{}
	for range maxTries {
		failure, _ := errors.AsType[*graph.RunError](err)
		if failure == nil || failure.Op == nil {
			break
		}
		op := outsideAll([]*graph.Node{failure.Op.Done()})[0].Op()
		s.roots = op.Inputs()
		if record.Opens(op) && !tried[op] {
			unchecked := *s.Runner
			unchecked.SkipChecks = true
			s.roots, s.Runner = []*graph.Node{op.Done()}, &unchecked
		}
		tried[op] = true
		in := inspectorFor(s.Session, s.roots, s.feeds)
		if !in.effects.Invisible() {
			break
		}
		t, err = in.trace(ctx, s.Runner, s.feeds)
		if err == nil {
			return t, true
		}
	}
	return t, false
}

// addValues does what it can: the fault is worth having without them.
func (s *search) addValues(ctx context.Context, fault *Fault) {
	if fault == nil || slices.ContainsFunc(fault.Inputs, func(r Reading) bool { return r.Runs == 0 }) {
		return
	}
	nodes := []*graph.Node{fault.Node}
	for _, input := range fault.Inputs {
		nodes = append(nodes, input.Node)
	}
	var fetches []*graph.Node
	err := s.Session.Build(graph.Scope{}, func(b *graph.Builder) { fetches = histories(b, fault.Within, nodes) })
	if len(s.Written) > 0 { // a write that the node does not wait for may still come before it
		for _, root := range outsideAll(s.roots) {
			fetches = append(fetches, root.Op().Done())
		}
	}
	if err != nil || !canRepeat(dryrun.EffectsOf(dryrun.Ops(fetches, s.feeds)...)) {
		return
	}
	results, err := s.Run(ctx, fetches, s.feeds)
	if err != nil {
		return
	}
	values := make([]*tensor.Tensor, len(nodes))
	for i, n := range nodes {
		all := record.Unflatten(results[2*i], results[2*i+1])
		if fault.before >= len(all) {
			return
		}
		values[i], err = model.ToReal(n, all[fault.before])
		if err != nil {
			return
		}
	}
	summary, err := stats.Of(ctx, values[0])
	if err == nil && summary.NaN == fault.NaN && summary.Inf == fault.Inf {
		fault.Value, fault.First, fault.Values = values[0], summary.FirstFault, values[1:]
	}
}

// canRepeat reports whether a dry run gives the numbers that the real one gave, and leaves no mark.
func canRepeat(effects dryrun.Effects) bool { return effects.Invisible() && !effects.Varies }

// histories gives all the values of some nodes of the function at the end of path, as [record.Flatten] has them.
func histories(b *graph.Builder, path []Place, nodes []*graph.Node) []*graph.Node {
	if len(path) == 0 {
		return record.Flatten(b, nodes...)
	}
	return record.Within(b, path[0].Op, record.FlatTypes(nodes), func(index int, _ *graph.Func) []*graph.Node {
		if index != path[0].Function {
			return nil
		}
		return histories(b, path[1:], nodes)
	})
}
