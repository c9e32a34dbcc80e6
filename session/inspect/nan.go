package inspect

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/session/internal/record"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// Fault is the first place where a run gives a NaN or an infinity. Its readings are of that one time.
type Fault struct {
	Reading
	Inputs []Reading
	Within []Place // the loops and branches around it, outermost first
	Fed    bool    // the value came from a feed

	// Value is the node's, First the offset of its first element that is not finite, and Values are those
	// of Inputs. They are worked out again on copies of the variables. Where that would not give the
	// same numbers or would repeat an effect, as with a raw random op or a queue, they are left out.
	Value  *tensor.Tensor
	First  int
	Values []*tensor.Tensor

	before int // how often the node had run already
}

// Place is one call that a loop, branch or call op made.
type Place struct {
	Op       *graph.Op
	Function int // among [graph.Op.Funcs]
	Pass     int // of a loop, from 1
}

// FindNaN runs what fetches need, once, and gives the first node that makes a NaN or an infinity out of inputs
// that had none, or nil. It searches inside loops and branches, and finds a fault that never reaches the
// fetches or that makes the run fail. An infinite constant, such as a mask, is a fault only if it reaches the fetches.
func FindNaN(ctx context.Context, s *session.Session, fetches []*graph.Node, feeds session.Feeds) (*Fault, error) {
	before, err := dryrun.New(ctx, s, dryrun.Ops(outsideAll(fetches), feeds))
	if err != nil {
		return nil, err
	}
	sv, err := surveyRun(s, fetches, feeds)
	if err != nil {
		return nil, err
	}
	search := search{before, fetches, feeds}
	results, err := s.Run(ctx, append([]*graph.Node{sv.log}, targetsAmong(fetches)...), feeds)
	if err != nil {
		if fault := search.beforeFailure(ctx, err); fault != nil {
			return fault, nil
		}
		return nil, err
	}
	fault := firstFault(sv, results[0], fetches)
	search.addValues(ctx, fault)
	return fault, ctx.Err()
}

func firstFault(sv *survey, log *tensor.Tensor, roots []*graph.Node) (found *Fault) {
	latest := map[*graph.Node]Reading{}
	var mask *Fault
	readLog(sv, log, func(in *call, st *step, r Reading) bool {
		// What enters or leaves a function was met where it was made.
		if latest[r.Node] = r; r.NaN+r.Inf == 0 || st.given && in.caller != nil ||
			!st.given && record.Opens(r.Node.Op()) {
			return false
		}
		fault := &Fault{Reading: r, Fed: st.given, before: in.before}
		for c := in; c.caller != nil; c = c.outer {
			fault.Within = slices.Insert(fault.Within, 0, Place{c.caller, c.index, c.pass})
		}
		var inherited Reading
		for _, input := range r.Node.Op().Inputs() {
			if reading, known := latest[input]; known && !st.given {
				fault.Inputs = append(fault.Inputs, reading)
				inherited.NaN, inherited.Inf = inherited.NaN+reading.NaN, inherited.Inf+reading.Inf
			} else if input.DType() == tensor.Variant && mask != nil { // a list may hold the mask
				inherited.Inf++
			}
		}
		switch {
		case r.NaN == 0 && !st.given && r.Node.Constant() != nil && (r.Min == r.Max || math.IsNaN(r.Min)):
			mask = cmp.Or(mask, fault)
		case inherited.NaN == 0 && (r.NaN > 0 || inherited.Inf == 0):
			found = fault
		}
		return found != nil
	})
	if found == nil && slices.ContainsFunc(roots, func(n *graph.Node) bool { return latest[n].Inf > 0 }) {
		return mask
	}
	return found
}

// search goes over a run that has happened, from the variables as they were before it.
type search struct {
	*dryrun.Runner
	roots []*graph.Node
	feeds session.Feeds
}

// beforeFailure searches what led up to the op that failed, which may be a check for the very value that is sought.
func (s search) beforeFailure(ctx context.Context, err error) *Fault {
	tried := map[*graph.Op]bool{}
	for tries := 0; ; tries++ {
		failure, _ := errors.AsType[*graph.RunError](err)
		if failure == nil || failure.Op == nil {
			return nil
		}
		op := outsideAll([]*graph.Node{failure.Op.Done()})[0].Op()
		if s.roots = op.Inputs(); record.Opens(op) && !tried[op] {
			s.roots, s.SkipChecks = []*graph.Node{op.Done()}, true
		}
		const mostTries = 8
		if tries == mostTries || !dryrun.EffectsOf(dryrun.Ops(s.roots, s.feeds)...).Invisible() {
			return nil
		}
		tried[op] = true
		var sv *survey
		var results []*tensor.Tensor
		if sv, err = surveyRun(s.Session, s.roots, s.feeds); err == nil {
			results, err = s.Run(ctx, []*graph.Node{sv.log}, s.feeds)
		}
		if err == nil {
			fault := firstFault(sv, results[0], s.roots)
			s.addValues(ctx, fault)
			return fault
		}
	}
}

// addValues does what it can: the fault is worth having without them.
func (s search) addValues(ctx context.Context, fault *Fault) {
	if fault == nil || slices.ContainsFunc(fault.Inputs, func(r Reading) bool { return r.Runs == 0 }) {
		return
	}
	nodes := []*graph.Node{fault.Node}
	for _, input := range fault.Inputs {
		nodes = append(nodes, input.Node)
	}
	// A write that the node does not wait for may still come before it.
	var others []*graph.Node
	if len(s.Written) > 0 {
		for _, root := range outsideAll(s.roots) {
			others = append(others, root.Op().Done())
		}
	}
	var fetches []*graph.Node
	err := s.Session.Build(
		graph.Scope{},
		func(b *graph.Builder) { fetches = slices.Concat(histories(b, fault.Within, nodes), others) },
	)
	if c := dryrun.EffectsOf(dryrun.Ops(fetches, s.feeds)...); err != nil || c.Varies || !c.Invisible() {
		return
	}
	results, err := s.Run(ctx, fetches, s.feeds)
	if err != nil {
		return
	}
	values := make([]*tensor.Tensor, len(nodes))
	for i := range values {
		all := record.Unflatten(results[2*i], results[2*i+1])
		if fault.before >= len(all) {
			return
		}
		values[i] = all[fault.before]
	}
	summary, err := stats.Of(ctx, values[0])
	if err == nil && summary.NaN == fault.NaN && summary.Inf == fault.Inf {
		fault.Value, fault.First, fault.Values = values[0], summary.FirstFault, values[1:]
	}
}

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
