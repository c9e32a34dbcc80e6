package inspect

import (
	"context"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/session/internal/record"
	"github.com/tfrepl/tfrepl/tensor"
)

// Reading sums up the values that one node had in a run.
type Reading struct {
	Node           *graph.Node
	Runs           int          // 0 on a branch that was not taken; in a loop, one for each pass
	Shape          tensor.Shape // as far as all its values agree
	Min, Max, Mean float64      // of the finite elements, or NaN; a complex number counts as its magnitude
	NaN, Inf       int

	finite int
}

func (r *Reading) add(other Reading) {
	if r.Runs == 0 {
		*r = other
		return
	} else if other.Runs == 0 {
		return
	}
	r.Runs, r.NaN, r.Inf, r.Shape = r.Runs+other.Runs, r.NaN+other.NaN, r.Inf+other.Inf, r.Shape.Common(other.Shape)
	if r.finite == 0 {
		r.Min, r.Max, r.Mean = other.Min, other.Max, other.Mean
	} else if other.finite > 0 {
		share := float64(other.finite) / float64(r.finite+other.finite)
		r.Min, r.Max, r.Mean = min(r.Min, other.Min), max(r.Max, other.Max), r.Mean*(1-share)+other.Mean*share
	}
	r.finite += other.finite
}

// Report is what [Probe] saw.
type Report struct {
	Readings []Reading // in the order of computation
	Fault    *Fault    // as from [FindNaN], but without values
}

// Probe runs what fetches need, once, and reads every tensor on the way, inside loops and branches too.
// Each is summed up inside TensorFlow, so a large model's tensors are never all held at once.
func Probe(ctx context.Context, s *session.Session, fetches []*graph.Node, feeds session.Feeds) (*Report, error) {
	sv, err := surveyRun(s, fetches, feeds)
	if err != nil {
		return nil, err
	}
	results, err := s.Run(ctx, append([]*graph.Node{sv.log}, targetsAmong(fetches)...), feeds)
	if err != nil {
		return nil, err
	}
	report, rows := &Report{Fault: firstFault(sv, results[0], fetches)}, map[*step]int{}
	var list func(sv *survey, isFunction bool)
	list = func(sv *survey, isFunction bool) {
		for _, st := range sv.steps {
			for _, inner := range st.inner {
				list(inner, true)
			}
			// A parameter only repeats a tensor from outside, or from the pass before.
			if st.caller == nil && (!st.given || !isFunction) {
				rows[st], report.Readings = len(report.Readings), append(report.Readings, noReading(st.node))
			}
		}
	}
	list(sv, false)
	readLog(sv, results[0], func(_ *call, st *step, r Reading) bool {
		if row, listed := rows[st]; listed {
			report.Readings[row].add(r)
		}
		return false
	})
	return report, nil
}

// surveyRun takes a fetch inside a loop or branch to mean the whole of that.
func surveyRun(s *session.Session, fetches []*graph.Node, feeds session.Feeds) (sv *survey, err error) {
	roots := outsideAll(fetches)
	err = s.Build(graph.Scope{}, func(b *graph.Builder) {
		sv = newSurvey(b, dryrun.Ops(roots, feeds), roots, func(n *graph.Node) bool {
			_, fed := feeds[n]
			return fed
		})
	})
	return sv, err
}

func outsideAll(nodes []*graph.Node) []*graph.Node {
	outer := slices.Clone(nodes)
	for i, n := range nodes {
		for op := n.Op().Enclosing(); op != nil; op = op.Enclosing() {
			outer[i] = op.Done()
		}
	}
	return outer
}

// targetsAmong gives what a survey of fetches would not cause to run, for lack of a tensor to read.
func targetsAmong(fetches []*graph.Node) (targets []*graph.Node) {
	for _, n := range outsideAll(fetches) {
		if n.DType().IsOpaque() {
			targets = append(targets, n.Op().Done())
		}
	}
	return targets
}

// Closed lists the ops of a run that [Probe] and [FindNaN] cannot see into: calls that XLA compiles,
// the functions of datasets, and the first op of each TensorFlow 1 loop.
func Closed(fetches []*graph.Node, feeds session.Feeds) (closed []*graph.Op) {
	frames := map[string]bool{"": true}
	for op := range graph.WithBodies(dryrun.Ops(outsideAll(fetches), feeds)) {
		frame := op.StringAttr("frame_name")
		if !frames[frame] || len(op.Funcs()) > 0 && !record.Opens(op) {
			frames[frame], closed = true, append(closed, op)
		}
	}
	return closed
}
