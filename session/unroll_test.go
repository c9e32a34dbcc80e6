package session_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// heat repeats a run until its loops may be unrolled, and checks that its results stay the same.
func (f fixture) heat(fed feeds, fetches ...node) {
	f.Helper()
	first := fmt.Sprint(f.run(fed, fetches...))
	for range 250 {
		if got := fmt.Sprint(f.run(fed, fetches...)); got != first {
			f.Fatalf("the results changed from %s to %s", first, got)
		}
	}
}

func repeat(b builder, turns any, start []node, step func(i node, values []node) []node) []node {
	return flow.While(b, append([]node{b.Const(0, tensor.Int32)}, start...),
		func(v []node) node { return ops.Less(b, v[0], turns) },
		func(v []node) []node { return append([]node{ops.Add(b, v[0], 1)}, step(v[0], v[1:])...) })[1:]
}

func TestALoopThatIsOftenRunGivesTheSameBits(t *testing.T) {
	for name, build := range map[string]func(b builder, x, w node) node{
		"counted": func(b builder, x, w node) node {
			return repeat(b, 3, []node{w}, func(i node, v []node) []node {
				return []node{ops.Tanh(b, ops.Add(b, ops.Mul(b, v[0], w), ops.Index(b, x, i)))}
			})[0]
		},
		"no turns": func(b builder, x, w node) node {
			return repeat(b, 0, []node{w}, func(_ node, v []node) []node { return []node{ops.Mul(b, v[0], ops.Gather(b, x, 99, 0, 0))} })[0]
		},
		"nested": func(b builder, x, w node) node {
			return repeat(b, 2, []node{w}, func(i node, outer []node) []node {
				return repeat(b, ops.Add(b, i, 1), outer, func(j node, v []node) []node { return []node{ops.Mul(b, v[0], ops.Index(b, x, j))} })
			})[0]
		},
		"growing": func(b builder, x, w node) node {
			return repeat(b, ops.Size(b, x, tensor.Int32), []node{w}, func(_ node, v []node) []node {
				return []node{ops.Concat(b, []any{ops.Sin(b, v[0]), w}, 0)}
			})[0]
		},
		"scan": func(b builder, x, w node) node {
			return flow.Scan(b, []node{x}, []node{w}, true, func(state, rows []node) []node { return []node{ops.Mul(b, ops.Sin(b, state[0]), rows[0])} })[0]
		},
		"map": func(b builder, x, w node) node {
			return flow.Map(b, []node{x}, func(rows []node) []node { return []node{ops.Mul(b, rows[0], w)} })[0]
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t)
			x, w := f.placeholder("x", tensor.Float32, tensor.Shape{-1, 2}), f.variable([]float32{0.5, -2}).Value
			var fetches []node
			f.build(func(b builder) {
				y := build(b, x, w)
				fetches = slices.DeleteFunc(
					append(autodiff.Gradients(t.Context(), b, []node{y}, []node{x, w}), y),
					func(n node) bool { return n == nil },
				)
			})
			for _, rows := range [][][]float64{{{1, 2}, {-3, 0.25}, {5, 6}}, {{1, math.NaN()}, {0, math.Inf(1)}, {5, 6}, {7, 8}}} {
				fed, _ := tensor.From(rows, tensor.Float32)
				f.heat(feeds{x: fed}, fetches...)
			}
		})
	}
}

func TestALoopThatIsOftenRunStillFailsInATurnThatNothingUses(t *testing.T) {
	f := open(t)
	places := f.placeholder("places", tensor.Int32, tensor.Shape{3})
	var results []node
	f.build(func(b builder) {
		results = repeat(
			b,
			3,
			[]node{b.Const(0, tensor.Float32), b.Const(1, tensor.Float32)},
			func(i node, v []node) []node {
				return []node{
					ops.Gather(b, []float32{1, 2}, ops.Index(b, places, i), 0, 0).SetName("looked_up"),
					ops.Add(b, v[1], 1),
				}
			},
		)
	})
	f.heat(feeds{places: []int{0, 1, 0}}, results[1])
	_, err := f.Run(t.Context(), results[1:], session.Feeds{places: []int{0, 5, 0}})
	f.expectError(err, "looked_up", "5")
}
