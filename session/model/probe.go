package model

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// Reading sums up the value that one node had in a run.
type Reading struct {
	Node           *session.Node
	Shape          tensor.Shape // nil if the node was on a branch that was not taken
	Min, Max, Mean float64      // of the finite elements, or NaN; a complex number counts as its magnitude
	NaN, Inf       int
}

// Readings are in the order of computation.
type Readings []Reading

// Probe runs what fetches need, with no op fused into another, and reads every tensor on the way.
// Each is summed up inside TensorFlow, so a large model's tensors are never all held at once.
// Tensors inside loops, and inside the functions of ops such as If, are left out.
func Probe(ctx context.Context, s *session.Session, fetches []*session.Node, feeds session.Feeds) (Readings, error) {
	sv, err := newSurvey(s, fetches, feeds)
	if err != nil {
		return nil, err
	}
	readings, _, err := sv.run(ctx, feeds, nil)
	return readings, err
}

// survey is the ops that take the readings of a run.
type survey struct {
	session   *session.Session
	ops       []*session.Op
	flow      flow
	nodes     []*session.Node
	summaries *session.Node // joined, since TensorFlow takes time in proportion to fetches times ops
}

func compareAges(a, b *session.Op) int { return cmp.Compare(a.ID(), b.ID()) }

func isFedBy(feeds session.Feeds) func(*session.Node) bool {
	return func(n *session.Node) bool {
		_, fed := feeds[n]
		return fed
	}
}

func newSurvey(s *session.Session, roots []*session.Node, feeds session.Feeds) (*survey, error) {
	sv := &survey{session: s, ops: session.Needed(roots, isFedBy(feeds))}
	slices.SortFunc(sv.ops, compareAges)
	sv.flow = flowOf(sv.ops)
	sv.nodes = usedTensors(sv.ops, roots, sv.flow)
	return sv, s.Build(session.Scope{}, func(b *session.Builder) {
		nothing := b.Const([]float64{}, tensor.Float64)
		summaries := []*session.Node{nothing, nothing} // ConcatV2 takes no fewer than two
		for _, n := range sv.nodes {
			summaries = append(summaries, summarise(b.In(session.Scope{Device: n.Op().Device()}), n, sv.flow[n.Op()].mayBeDead))
		}
		sv.summaries = b.Op("ConcatV2", summaries, 0)
	})
}

// usedTensors leaves out the outputs that nothing reads, which some kernels do not even fill.
func usedTensors(ops []*session.Op, roots []*session.Node, f flow) []*session.Node {
	nodes := slices.Clone(roots)
	for _, op := range ops {
		nodes = append(nodes, op.Inputs()...)
	}
	nodes = slices.DeleteFunc(nodes, func(n *session.Node) bool { return n.DType().IsOpaque() || f[n.Op()].depth > 0 })
	slices.SortFunc(nodes, func(a, b *session.Node) int {
		return cmp.Or(compareAges(a.Op(), b.Op()), a.Index()-b.Index())
	})
	return slices.Compact(nodes)
}

// flow places the outputs of ops within TensorFlow 1's branches and loops.
type flow map[*session.Op]place

type place struct {
	depth     int // of loops
	mayBeDead bool
}

// flowOf takes ops oldest first, so that a loop's back edge is not yet known when it is met.
func flowOf(ops []*session.Op) flow {
	f := flow{}
	for _, op := range ops {
		var here place
		follow := func(source *session.Op) {
			here = place{max(here.depth, f[source].depth), here.mayBeDead || f[source].mayBeDead}
		}
		for _, input := range op.Inputs() {
			follow(input.Op())
		}
		for _, control := range op.Controls() {
			follow(control)
		}
		switch op.Type() {
		case "Enter", "RefEnter":
			here.depth++
		case "Exit", "RefExit":
			here.depth--
		case "Switch", "RefSwitch":
			here.mayBeDead = true
		}
		if here != (place{}) {
			f[op] = here
		}
	}
	return f
}

// The layout of DebugNumericSummary's output.
const (
	summaryFilled   = 0
	summaryNaN      = 2
	summaryNegInf   = 3
	summaryPosInf   = 7
	summaryMin      = 8
	summaryMax      = 9
	summaryMean     = 10
	summaryRank     = 13
	summaryFirstDim = 14
)

// summarise gives a vector as DebugNumericSummary does, or zeros if n is dead.
func summarise(b *session.Builder, n *session.Node, mayBeDead bool) *session.Node {
	switch dtype := n.DType(); {
	case dtype.IsComplex():
		part := map[tensor.DType]tensor.DType{tensor.Complex64: tensor.Float32, tensor.Complex128: tensor.Float64}[dtype]
		n = b.Op("ComplexAbs", n, session.Attrs{"Tout": part})
	case dtype == tensor.Float16 || dtype == tensor.BFloat16:
		n = b.Op("Cast", n, session.Attrs{"DstT": tensor.Float32})
	case !hasRange(dtype): // only its shape is read
		n = b.Op("Empty", b.Op("Shape", n), session.Attrs{"dtype": tensor.Uint8, "init": true})
	}
	summary := b.Op("DebugNumericSummary", n, session.Attrs{"tensor_name": "probed:0"})
	if !mayBeDead {
		return summary
	}
	// A ControlTrigger fires after its inputs even if they are dead, and Merge takes what comes first.
	nothing := b.After(b.After(summary).Op("ControlTrigger")).Op("Identity", tensor.Vector(make([]float64, summaryFirstDim)...))
	return b.Op("Merge", []*session.Node{summary, nothing})
}

func hasRange(dtype tensor.DType) bool {
	return dtype != tensor.String && slices.Contains(tensor.DTypes(), dtype)
}

// run also fetches extra, whole.
func (sv *survey) run(ctx context.Context, feeds session.Feeds, extra []*session.Node) (Readings, []*tensor.Tensor, error) {
	values, err := sv.session.Run(ctx, append([]*session.Node{sv.summaries}, extra...), feeds, session.Exact())
	if err != nil {
		return nil, nil, err
	}
	readings := make(Readings, len(sv.nodes))
	rest := tensor.Values[float64](values[0])
	for i, n := range sv.nodes {
		end := summaryFirstDim + int(rest[summaryRank])
		readings[i], rest = newReading(n, rest[:end]), rest[end:]
	}
	return readings, values[1:], nil
}

func newReading(n *session.Node, summary []float64) Reading {
	r := Reading{Node: n, Min: math.NaN(), Max: math.NaN(), Mean: math.NaN()}
	if summary[summaryFilled] == 0 {
		return r
	}
	r.Shape = tensor.Shape{}
	for _, size := range summary[summaryFirstDim:] {
		r.Shape = append(r.Shape, int(size))
	}
	r.NaN, r.Inf = int(summary[summaryNaN]), int(summary[summaryNegInf]+summary[summaryPosInf])
	if hasRange(n.DType()) && r.Shape.Len() > r.NaN+r.Inf {
		r.Min, r.Max, r.Mean = summary[summaryMin], summary[summaryMax], summary[summaryMean]
	}
	return r
}
