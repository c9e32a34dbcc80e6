package session

import (
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// findAborter gives the op that made a run abort, or nil. TensorFlow does not say which it was, so where
// several could have, shorter and shorter parts of the run are made again, as far as those have no effects.
func (e *engine) findAborter(ctx context.Context, run *work.Run, values []*tensor.Tensor) *graph.Op {
	var harmless []*graph.Node // suspects that can run again
	var others []*graph.Op
	afterEffect := work.Following(run.Subgraph, hasEffect)
	for _, op := range run.Ops {
		switch {
		case len(suspectsWithin(op)) == 0:
		case afterEffect[op]:
			others = append(others, op)
		default:
			harmless = append(harmless, op.Done())
		}
	}
	aborts := func(last int) bool {
		_, err := e.run(ctx, internalRequest(work.Request{Targets: harmless[:last+1], Feeds: run.Feeds}), values)
		return errors.Is(err, capi.ErrAborted)
	}
	candidates := len(harmless)
	if len(others) == 0 {
		candidates-- // the last is all that is left
	}
	first := sort.Search(max(candidates, 0), aborts)
	switch {
	case ctx.Err() != nil:
		return nil
	case first < len(harmless):
		others = []*graph.Op{harmless[first].Op()}
	}
	if len(others) != 1 {
		return nil
	}
	if within := suspectsWithin(others[0]); len(within) == 1 {
		return within[0]
	}
	return others[0]
}

// suspectsWithin lists op, or the ops of its functions, but for those that cannot abort.
func suspectsWithin(op *graph.Op) []*graph.Op {
	return slices.DeleteFunc(slices.Collect(graph.WithBodies([]*graph.Op{op})), func(op *graph.Op) bool {
		return work.Is(op, opinfo.Quick|opinfo.Aliases|opinfo.Chooses|opinfo.Loops) ||
			work.Is(op, opinfo.Calls) && !op.Compiled()
	})
}

// hasEffect lets a random stream move on, as a failed run may have made it do anyway.
func hasEffect(call *graph.Op) bool {
	for op := range graph.WithBodies([]*graph.Op{call}) {
		traits := work.TraitsOf(op)
		if traits.Is(opinfo.Prints) ||
			traits.Effect() > opinfo.Checks && !traits.Is(opinfo.MovesStream|opinfo.EndsProcess) {
			return true
		}
	}
	return false
}
