package inspect

import (
	"context"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/session/internal/record"
	"github.com/tfrepl/tfrepl/tensor"
)

// Reading sums up the values that one node had in a run.
type Reading struct {
	Node  *graph.Node
	Runs  int          // 0 on a branch that was not taken; in a loop, one for each pass
	Shape tensor.Shape // as far as all its values agree
	// Min, Max and Mean are of the finite elements, or NaN. A complex number
	// counts as its magnitude, and a quantised one as the real value that it stands for.
	Min, Max, Mean float64
	NaN, Inf       int

	finite float64 // the weight of Mean: how many elements it is of
}

func (r *Reading) add(other Reading) {
	if other.Runs == 0 {
		return
	}
	if r.Runs == 0 {
		*r = other
		return
	}
	r.Runs += other.Runs
	r.NaN += other.NaN
	r.Inf += other.Inf
	r.Shape = r.Shape.Common(other.Shape)
	switch {
	case r.finite == 0:
		r.Min, r.Max, r.Mean = other.Min, other.Max, other.Mean
	case other.finite > 0:
		share := other.finite / (r.finite + other.finite)
		r.Min, r.Max = min(r.Min, other.Min), max(r.Max, other.Max)
		r.Mean = r.Mean*(1-share) + other.Mean*share
	}
	r.finite += other.finite
}

// Report is what [Probe] saw.
type Report struct {
	Readings []Reading // in the order of computation
	Fault    *Fault    // as from [FindNaN], but without values
}

// Probe runs what fetches need, and reads every tensor on the way, inside loops and branches too.
// Each is summed up inside TensorFlow, so a large model's tensors are never all held at once.
//
// If an op fails, the error may come with a report of the tensors that led up to that op.
func Probe(ctx context.Context, s *session.Session, fetches []*graph.Node, feeds session.Feeds) (*Report, error) {
	in := inspectorFor(s, fetches, feeds)
	dry, err := dryrun.New(ctx, s, in.ops)
	if err != nil {
		return nil, err
	}
	t, err := in.trace(ctx, s, feeds)
	if err == nil {
		return newReport(t, fetches), nil
	}
	before := &search{dry, fetches, feeds}
	if t, found := before.upToFailure(ctx, err); found {
		return newReport(t, before.roots), err
	}
	return nil, err
}

func newReport(t trace, roots []*graph.Node) *Report {
	report := &Report{Fault: firstFault(t, roots)}
	rows := map[*step]int{}
	var list func(in *instrumentation, isFunction bool)
	list = func(in *instrumentation, isFunction bool) {
		for _, st := range in.steps {
			for _, inner := range st.inner {
				list(inner, true)
			}
			// A parameter only repeats a tensor from outside, or from the pass before.
			isParameter := st.given && isFunction
			if st.caller == nil && !isParameter {
				rows[st] = len(report.Readings)
				report.Readings = append(report.Readings, noReading(st.node))
			}
		}
	}
	list(t.instrumentation, false)
	t.each(func(_ *call, st *step, r Reading) bool {
		if row, listed := rows[st]; listed {
			report.Readings[row].add(r)
		}
		return false
	})
	return report
}

// Closed lists the ops of a run that [Probe] and [FindNaN] cannot see into: calls that XLA compiles,
// the functions of datasets, and the first op of each TensorFlow 1 loop.
func Closed(fetches []*graph.Node, feeds session.Feeds) (closed []*graph.Op) {
	frames := map[string]bool{"": true}
	for op := range graph.WithBodies(dryrun.Ops(outsideAll(fetches), feeds)) {
		frame := op.StringAttr("frame_name")
		if !frames[frame] || len(op.Funcs()) > 0 && !record.Opens(op) {
			frames[frame] = true
			closed = append(closed, op)
		}
	}
	return closed
}
