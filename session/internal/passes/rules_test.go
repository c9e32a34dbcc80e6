package passes_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/passes"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// bench is a session, and a product that makes any run that has it as a target heavy enough to be fused.
type bench struct {
	testing.TB
	*session.Session
	random  *rand.Rand
	ballast *graph.Node
}

func newBench(t *testing.T) bench {
	t.Helper()
	s, err := session.New(session.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	e := bench{TB: t, Session: s, random: rand.New(rand.NewPCG(1, 2))}
	e.build(func(b *graph.Builder) {
		square := passes.Normal(e.random, 1, 192, 192)
		e.ballast = b.Op("MatMul", square, square)
	})
	return e
}

func (e bench) build(build func(*graph.Builder)) {
	e.Helper()
	if err := e.Build(graph.Scope{}, build); err != nil {
		e.Fatal(err)
	}
}

func (e bench) walk(x *graph.Node, fetches ...*graph.Node) *work.Run {
	return work.Request{Fetches: fetches, Targets: []*graph.Node{e.ballast}, Feeds: []*graph.Node{x}}.Walk()
}

// oneByOne computes each op in a run of its own, where there is nothing to fuse it with.
func (e bench) oneByOne(x *graph.Node, value *tensor.Tensor, fetches []*graph.Node) (results []*tensor.Tensor) {
	e.Helper()
	e.build(func(b *graph.Builder) {
		known := map[*graph.Node]*graph.Node{x: b.Const(value, tensor.Invalid)}
		for _, op := range graph.Needed(fetches, func(n *graph.Node) bool { return n == x }) {
			spec := op.Spec()
			for i, input := range spec.Inputs {
				spec.Inputs[i] = known[input]
			}
			values, err := e.Compute(e.Context(), b.Add(spec).Node())
			b.Check(err)
			known[op.Node()] = b.Const(values[0], tensor.Invalid)
		}
		for _, fetch := range fetches {
			results = append(results, known[fetch].Constant())
		}
	})
	return results
}

func (e bench) compare(what fmt.Stringer, x *graph.Node, value *tensor.Tensor, fetches []*graph.Node) {
	e.Helper()
	got, err := e.Run(e.Context(), fetches, session.Feeds{x: value}, session.Targets(e.ballast))
	if err != nil {
		e.Fatalf("%v: %v", what, err)
	}
	for i, want := range e.oneByOne(x, value, fetches) {
		if difference := differs(got[i], want); difference != "" {
			e.Errorf("%v: %s", what, difference)
		}
	}
}

func differs(got, want *tensor.Tensor) string {
	if got.Type() != want.Type() {
		return fmt.Sprintf("got %s, want %s", got.Type(), want.Type())
	}
	for i := range want.Len() {
		a, b := got.Float(i), want.Float(i)
		isNear := !math.IsInf(b, 0) && math.Abs(a-b) <= 5e-4*(1+math.Abs(b))
		if a != b && !isNear && (!math.IsNaN(a) || !math.IsNaN(b)) {
			return fmt.Sprintf("element %d is %v, want %v", i, a, b)
		}
	}
	return ""
}

// Each rule must fire on its own pattern. That pattern, and every small change to it, must then give
// what the ops give one by one.
func TestNearMissesOfEveryRule(t *testing.T) {
	e := newBench(t)
	firing := map[string][]passes.Sample{} // by rule and kernel
	var keys []string
	for _, sample := range passes.Samples() {
		var x *graph.Node
		var fetches []*graph.Node
		e.build(func(b *graph.Builder) { x, fetches = sample.Build(b, e.random) })
		key := sample.Rule + " after " + sample.Kernel
		keys = append(keys, key)
		if slices.Contains(passes.RulesFired(e.walk(x, fetches...)), sample.Rule) {
			firing[key] = append(firing[key], sample)
		}
		value := passes.Normal(e.random, 1, x.Shape()...)
		e.compare(sample, x, value, fetches)
		for _, awkward := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
			spoilt := tensor.Values[float32](value)
			spoilt[e.random.IntN(len(spoilt))] = float32(awkward)
			e.compare(sample, x, tensor.Of(x.Shape(), spoilt), fetches)
		}
	}
	var misses int
	for _, key := range slices.Compact(keys) {
		if firing[key] == nil {
			t.Errorf("%s never fires", key)
			continue
		}
		misses += e.compareNearMisses(firing[key])
	}
	if misses < 10*len(firing) {
		t.Errorf("only %d near misses of %d patterns could be built", misses, len(firing))
	}
}

func (e bench) compareNearMisses(samples []passes.Sample) (built int) {
	for position := -1; position < samples[0].Positions(); position++ {
		for _, change := range passes.Changes {
			miss := samples[e.random.IntN(len(samples))]
			miss.Change, miss.Position = change, position
			var x *graph.Node
			var fetches []*graph.Node
			if e.Build(graph.Scope{}, func(b *graph.Builder) { x, fetches = miss.Build(b, e.random) }) == nil {
				e.compare(miss, x, passes.Normal(e.random, 1, x.Shape()...), fetches)
				built++
			}
		}
	}
	return built
}
