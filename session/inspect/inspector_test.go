package inspect

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/tensor"
)

func emptySession(t *testing.T) *session.Session {
	s, err := session.New(session.Options{})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	return s
}

// randomNetwork mixes ops that make NaNs and infinities, carry them and hide them.
func randomNetwork(b *graph.Builder, random *rand.Rand, x *graph.Node) *graph.Node {
	nodes := []*graph.Node{x}
	for range 6 {
		last, other := nodes[len(nodes)-1], nodes[random.IntN(len(nodes))]
		var next *graph.Node
		switch random.IntN(8) {
		case 0, 1, 2:
			next = b.Op([]string{"AddV2", "Sub", "Mul", "RealDiv", "Maximum"}[random.IntN(5)], last, other)
		case 3:
			next = b.Op("SelectV2", b.Op("IsFinite", last), last, b.Const(1, tensor.Float32))
		case 4: // a product with nothing hides all
			nothing := b.Op("Mul", b.Op("ExpandDims", last, 2), b.Const([]float32{}, tensor.Float32))
			next = b.Op("Sum", nothing, 2)
		default:
			next = b.Op([]string{"Log", "Exp", "Tanh", "Neg", "Abs", "Square", "Sqrt"}[random.IntN(7)], last)
		}
		nodes = append(nodes, next)
	}
	return nodes[len(nodes)-1]
}

// loopedNetwork has such a network in a loop, with ops before and after.
func loopedNetwork(b *graph.Builder, random *rand.Rand, x *graph.Node) *graph.Node {
	goesOn := func(v []*graph.Node) *graph.Node { return b.Op("Less", v[0], 2) }
	body := func(v []*graph.Node) []*graph.Node {
		return []*graph.Node{b.Op("AddV2", v[0], 1), randomNetwork(b, random, v[1])}
	}
	start := []*graph.Node{b.Const(0, tensor.Int32), b.Op("Square", x)}
	return b.Op("Tanh", flow.While(b, start, goesOn, body)[1])
}

func TestLesserSummariesSayWhatFullOnesSay(t *testing.T) {
	s, random := emptySession(t), rand.New(rand.NewPCG(8, 9))
	faults := 0
	for i := range 25 {
		var x, y *graph.Node
		testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) {
			x = b.Placeholder(tensor.Float32, tensor.Shape{tensor.Unknown, 3})
			if i%3 == 0 {
				y = loopedNetwork(b, random, x)
			} else {
				y = randomNetwork(b, random, x)
			}
		}))
		var exact *instrumentation
		for _, odd := range []float32{2, 0, -1, 2, 3e38} {
			fetches, feeds := []*graph.Node{y}, session.Feeds{x: [][]float32{{1.5, 2, 3}, {4, odd, 6}}}
			traced, err := inspectorFor(s, fetches, feeds).run(t.Context(), s, &exact, policy{}, feeds)
			testenv.Must(t, err)
			want := newReport(traced, fetches)
			fault, err := FindNaN(t.Context(), s, fetches, feeds)
			testenv.Must(t, err)
			if (fault == nil) != (want.Fault == nil) || fault != nil && fault.Node != want.Fault.Node {
				t.Fatalf("found %+v, want %+v", fault, want.Fault)
			}
			if fault != nil {
				faults++
			}
			got, err := Probe(t.Context(), s, fetches, feeds)
			testenv.Must(t, err)
			for i, r := range got.Readings {
				if !sameReading(r, want.Readings[i]) {
					t.Fatalf("read %+v, want %+v", r, want.Readings[i])
				}
			}
		}
	}
	if faults < 20 || faults > 105 {
		t.Errorf("%d of 125 runs have a fault, which tests little", faults)
	}
}

func sameReading(a, b Reading) bool {
	tolerance := 1e-6 * max(math.Abs(b.Min), math.Abs(b.Max))
	near := func(x, y float64) bool { return math.Abs(x-y) <= tolerance || math.IsNaN(x) && math.IsNaN(y) }
	return a.NaN == b.NaN && a.Inf == b.Inf && a.Shape.Equal(b.Shape) &&
		near(a.Min, b.Min) && near(a.Max, b.Max) && near(a.Mean, b.Mean)
}

// recorder notes what is fetched. The session compiles only for fetches and shapes that are new to it.
type recorder struct {
	*session.Session
	fetched []*graph.Node
}

func (r *recorder) Run(
	ctx context.Context,
	fetches []*graph.Node,
	feeds session.Feeds,
	options ...session.RunOption,
) ([]*tensor.Tensor, error) {
	r.fetched = append(r.fetched, fetches[0])
	return r.Session.Run(ctx, fetches, feeds, options...)
}

func TestASecondInspectionRepeatsOneRunOfTheFirst(t *testing.T) {
	s := emptySession(t)
	for _, mask := range []float64{0, math.Inf(-1)} {
		var x, y *graph.Node
		testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) {
			x = b.Placeholder(tensor.Float32, tensor.Shape{tensor.Unknown, 2})
			y = b.Op("Softmax", b.Op("AddV2", x, b.Const([]float64{0, mask}, tensor.Float32)))
		}))
		inspect := func() []*graph.Node {
			r := &recorder{Session: s}
			again := &search{&dryrun.Runner{Session: s}, []*graph.Node{y}, session.Feeds{x: [][]int{{1, 2}}}}
			fault, err := again.find(t.Context(), r)
			if fault != nil || err != nil {
				t.Fatalf("found %+v (%v)", fault, err)
			}
			return r.fetched
		}
		first, second := inspect(), inspect()
		if len(second) != 1 || second[0] != first[len(first)-1] {
			t.Errorf("with a mask of %v it ran %v, and then %v", mask, first, second)
		}
	}
}

func TestAProbeThatFailsReportsWhatCameBefore(t *testing.T) {
	s := emptySession(t)
	var x, indices, y *graph.Node
	testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) {
		x = b.Placeholder(tensor.Int32, nil)
		indices = b.Op("Square", x)
		y = b.Op("Neg", b.Op("GatherV2", []float32{1, 2}, indices, 0))
	}))
	report, err := Probe(t.Context(), s, []*graph.Node{y}, session.Feeds{x: []int{0, 3}})
	testenv.WantError(t, err, "GatherV2")
	isCause := func(r Reading) bool { return r.Node == indices && r.Max == 9 }
	if report == nil || !slices.ContainsFunc(report.Readings, isCause) {
		t.Errorf("got the report %+v", report)
	}
}
