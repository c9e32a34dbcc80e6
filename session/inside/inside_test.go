package inside_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inside"
	"github.com/tfrepl/tfrepl/tensor"
)

type node = *graph.Node

func ExampleRun() {
	s, err := session.New(session.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var doubled node
	if err := s.Build(graph.Scope{}, func(b *graph.Builder) {
		flow.While(b, []node{b.Const(1, tensor.Int32)},
			func(v []node) node { return b.Op("Less", v[0], 10) },
			func(v []node) []node {
				doubled = b.Op("Mul", v[0], 2)
				return []node{doubled}
			})
	}); err != nil {
		log.Fatal(err)
	}
	values, err := inside.Run(context.Background(), s, []node{doubled}, nil)
	fmt.Println(values[0], err)
	// Output: [2 4 8 16] <nil>
}

// program builds random nests of loops and branches, each beside a Go function that does the same.
type program struct {
	*graph.Builder
	random *rand.Rand
	nodes  []node
	want   map[node][]int64
}

func (p *program) noted(n node) func(int64) int64 {
	p.nodes = append(p.nodes, n)
	return func(value int64) int64 {
		p.want[n] = append(p.want[n], value)
		return value
	}
}

func (p *program) build(x node, depth int) (y node, compute func(int64) int64) {
	kind := p.random.IntN(3)
	switch {
	case depth == 0:
		step := 1 + p.random.Int64N(9)
		y = p.Op("AddV2", x, step)
		note := p.noted(y)
		return y, func(v int64) int64 { return note(v + step) }
	case kind == 0:
		var sides [2]func(int64) int64
		side := func(i int) func() []any {
			return func() []any {
				y, sides[i] = p.build(x, depth-1)
				return []any{y}
			}
		}
		y = flow.Cond(p.Builder, p.Op("Equal", p.Op("FloorMod", x, 2), 0), side(0), side(1))[0]
		return y, func(v int64) int64 { return sides[v%2](v) }
	case kind == 1:
		first, before := p.build(x, depth-1)
		y, after := p.build(first, depth-1)
		return y, func(v int64) int64 { return after(before(v)) }
	}
	var body, test func(int64) int64
	y = flow.While(p.Builder, []node{p.Op("FloorMod", x, 3), x},
		func(v []node) node {
			left := p.Op("Mul", v[0], 1)
			test = p.noted(left)
			return p.Op("Greater", left, 0)
		},
		func(v []node) []node {
			y, body = p.build(v[1], depth-1)
			return []node{p.Op("Sub", v[0], 1), y}
		})[1]
	return y, func(v int64) int64 {
		for left := v % 3; test(left) > 0; left-- {
			v = body(v)
		}
		return v
	}
}

func TestAnyNestGivesEveryValueInOrder(t *testing.T) {
	s, err := session.New(session.Options{})
	testenv.Must(t, err)
	defer s.Close()
	random := rand.New(rand.NewPCG(3, 4))
	for trial := range 25 {
		p := &program{random: random, want: map[node][]int64{}}
		var x, y node
		var compute func(int64) int64
		testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) {
			p.Builder, x = b, b.Placeholder(tensor.Int64, tensor.Shape{})
			y, compute = p.build(x, 3)
		}))
		start := random.Int64N(100)
		result := compute(start)
		fetches := append(slices.DeleteFunc(p.nodes, func(node) bool { return random.IntN(3) == 0 }), y)
		p.want[y] = []int64{result}
		values, err := inside.Run(t.Context(), s, fetches, session.Feeds{x: start})
		testenv.Must(t, err)
		for i, n := range fetches {
			if !slices.EqualFunc(values[i], p.want[n], func(got *tensor.Tensor, want int64) bool {
				return got.Rank() == 0 && got.Int(0) == want
			}) {
				t.Errorf("trial %d: %v has the values %v, want %v", trial, n, values[i], p.want[n])
			}
		}
	}
}
