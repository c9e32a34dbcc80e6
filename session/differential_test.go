package session_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/session/train"
	"github.com/tfrepl/tfrepl/tensor"
)

var programs = flag.Int("programs", 16, "how many random programs to compare with their ops one by one")

const columns = 4

var awkward = []float32{
	0,
	0,
	1,
	1,
	-1,
	2,
	-2,
	0.5,
	-0.25,
	3,
	1e-9,
	1e-39,
	-1e-42,
	1e30,
	90,
	float32(math.Inf(1)),
	float32(math.Inf(-1)),
	float32(math.NaN()),
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func awkwardTensor(random *rand.Rand, shape ...int) *tensor.Tensor {
	shape = append(tensor.Shape{}, shape...) // nil would be an unknown rank
	values := make([]float32, tensor.Shape(shape).Len())
	choices := awkward[:oneOf(random, 10, len(awkward), len(awkward))]
	for i := range values {
		values[i] = oneOf(random, choices...)
	}
	return tensor.Of(shape, values)
}

// program is a random graph whose values are all float32[?, columns].
type program struct {
	*rand.Rand
	b         builder
	x, offset node // placeholders; an offset above 0 can put an index out of range
	variables []*graph.Variable
	writes    bool
	constants []node
	depth     int
}

func (p *program) constant() node {
	p.constants = append(p.constants, p.b.Const(oneOf(p.Rand, 0, 1, 1, 3, -1, 0.5, 1e-8), tensor.Float32))
	return p.constants[len(p.constants)-1]
}

// summable rounds x so that its sums are the same in any order. It keeps what is not finite.
func (p *program) summable(x node) node {
	return ops.Where(p.b, ops.IsFinite(p.b, x), ops.Round(p.b, ops.ClipByValue(p.b, x, -8, 8)), x)
}

// grow adds so many values to pool, each made from earlier ones.
func (p *program) grow(pool []node, count int) []node {
	pool = slices.Clone(pool)
	for range count {
		x, y := pool[len(pool)-1-p.IntN(min(len(pool), 2))], oneOf(p.Rand, pool...)
		makers := []func(x, y node) node{p.elementwise, p.elementwise, p.tempting, p.reducing, p.picking, p.stateful}
		if p.depth < 2 {
			makers = append(makers, func(x, y node) node { return p.controlled(x, y, pool) })
		}
		pool = append(pool, oneOf(p.Rand, makers...)(x, y))
	}
	return pool
}

func (p *program) elementwise(x, y node) node {
	if p.IntN(2) == 0 {
		return p.b.Op(
			oneOf(p.Rand, "Neg", "Abs", "Exp", "Log", "Sqrt", "Relu", "Relu6", "Tanh", "Sigmoid", "Square", "Sign",
				"Elu"),
			x,
		)
	}
	return p.b.Op(oneOf(p.Rand, "AddV2", "Sub", "Mul", "RealDiv", "Maximum", "Minimum"), x,
		oneOf(p.Rand, y, p.constant()))
}

// tempting gives expressions that an optimiser would like to simplify.
func (p *program) tempting(x, y node) node {
	b, c := p.b, p.constant()
	return oneOf(
		p.Rand,
		ops.Log(b, ops.Add(b, ops.Sub(b, 1, x), 1e-8)),
		ops.Sub(b, ops.Add(b, x, c), c),
		ops.Maximum(b, x, ops.Mul(b, x, c)),
		ops.Mul(b, ops.Mul(b, x, 1e30), 1e-30),
		ops.Sub(b, x, x),
		ops.Div(b, x, x),
		ops.Mul(b, x, ops.ZerosLike(b, y, tensor.Invalid)),
		ops.Where(b, ops.Not(b, ops.Greater(b, x, y)), x, c),
		ops.Log(b, ops.Exp(b, x)),
		ops.Div(b, y, ops.Sqrt(b, x)),
		ops.Relu(
			b,
			b.Op("BiasAdd",
				ops.MatMul(b, p.summable(x), p.summable(b.Const(awkwardTensor(p.Rand, columns, columns), 0))),
				[]float32{1, 0, -1, 2}),
		),
	)
}

func (p *program) reducing(x, y node) node {
	b, axis := p.b, p.IntN(2)
	return ops.Add(b, y, oneOf(p.Rand, ops.ReduceSum(b, p.summable(x), axis, true), ops.ReduceMax(b, x, axis, true),
		ops.ReduceMin(b, ops.Log(b, x), 1, true), ops.Cumsum(b, p.summable(x), 1, false, false),
		ops.Cast(b, ops.Size(b, x, tensor.Int32), tensor.Float32)))
}

func (p *program) picking(x, y node) node {
	b := p.b
	best := ops.ArgMax(b, oneOf(p.Rand, y, ops.Relu(b, y)), 1, tensor.Int32)
	return oneOf(
		p.Rand,
		ops.Mul(b, x, ops.Gather(b, x, ops.ExpandDims(b, ops.Add(b, best, p.offset), 1), 1, 1)),
		ops.Add(b, x, ops.OneHot(b, best, columns, ops.OneHotOptions{})),
		ops.Index(b, x, ops.Slice{Step: -1}),
		ops.Concat(b,
			[]any{ops.Index(b, x, ops.Slice{}, ops.Slice{Start: 1}), ops.Index(b, y, ops.Slice{}, ops.Slice{Stop: 1})},
			1),
	)
}

func (p *program) stateful(x, y node) node {
	v := oneOf(p.Rand, p.variables...)
	if !p.writes || p.IntN(3) == 0 {
		return ops.Mul(p.b, x, v.Value)
	}
	return ops.Add(p.b, x, oneOf(p.Rand, train.Assign, train.AssignAdd)(p.b, v, ops.ReduceMax(p.b, y, 0, false)))
}

// controlled gives a branch or a loop, whose body may use anything in pool.
func (p *program) controlled(x, y node, pool []node) node {
	b := p.b
	p.depth++
	defer func() { p.depth-- }()
	body := func(values ...node) node {
		grown := p.grow(slices.Concat(pool, values), 1+p.IntN(3))
		return grown[len(grown)-1]
	}
	positives := ops.ReduceSum(b, ops.Cast(b, ops.Greater(b, y, 0), tensor.Int32), nil, false)
	switch p.IntN(3) {
	case 0:
		branch := func() []any { return []any{body(x)} }
		return flow.Cond(b, ops.Equal(b, ops.Mod(b, positives, 2), 0), branch, branch)[0]
	case 1:
		states := flow.Scan(
			b,
			[]node{ops.Stack(b, []any{y, x}, 0)},
			[]node{x},
			p.IntN(2) == 0,
			func(state, rows []node) []node {
				return []node{body(rows[0], state[0])}
			},
		)
		return ops.Index(b, states[0], p.IntN(2))
	}
	turns := oneOf[any](p.Rand, 0, 2, 3, ops.Mod(b, positives, 4))
	return flow.While(b, []node{b.Const(0, tensor.Int32), x},
		func(v []node) node { return ops.Less(b, v[0], turns) },
		func(v []node) []node {
			return []node{ops.Add(b, v[0], 1), body(ops.Add(b, v[1], ops.Cast(b, v[0], tensor.Float32)))}
		})[1]
}

// TestARunGivesWhatItsOpsGiveOneByOne goes through sizes and feeds in one session, so that each run follows others.
func TestARunGivesWhatItsOpsGiveOneByOne(t *testing.T) {
	shared := open(t)
	for seed := range *programs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f := fixture{t, shared.Session}
			if err := f.Configure(t.Context(), session.Options{Threads: []int{0, 1, 4}[seed%3]}); err != nil {
				t.Fatal(err)
			}
			p := &program{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), writes: seed%2 == 0}
			p.x = f.placeholder("x", tensor.Float32, tensor.Shape{-1, columns})
			p.offset = f.placeholder("offset", tensor.Int32, tensor.Shape{})
			p.variables = []*graph.Variable{
				f.variable(awkwardTensor(p.Rand, columns)),
				f.variable(awkwardTensor(p.Rand, columns)),
			}
			var pool, slopes []node
			f.build(func(b builder) {
				p.b = b
				p.constant() // so that there is one to feed
				pool = p.grow([]node{p.x}, 10)
				if !p.writes {
					slopes = slices.DeleteFunc(
						autodiff.Gradients(t.Context(), b, pool[len(pool)-1:], pool[:1]),
						func(n node) bool { return n == nil },
					)
				}
			})
			fetches := []node{pool[len(pool)-1], oneOf(p.Rand, pool...), oneOf(p.Rand, pool...)}
			for _, rows := range []int{3, 30000, 0, 1, 3} {
				fed := feeds{
					p.x:      awkwardTensor(p.Rand, rows, columns),
					p.offset: tensor.Scalar(oneOf[int32](p.Rand, 0, 0, 0, 1)),
				}
				if p.IntN(2) == 0 {
					fed[oneOf(p.Rand, pool...)] = awkwardTensor(p.Rand, rows, columns)
					fed[oneOf(p.Rand, p.constants...)] = awkwardTensor(p.Rand)
				}
				f.compare(fed, 0, rows == 1, fetches...)
				if slopes != nil {
					f.compare(fed, 1e-3, rows == 1, slopes...)
				}
			}
		})
	}
}

// compare checks a run against its ops one by one. With often, it then checks that repeating the run
// until it is hot changes no bit.
func (f fixture) compare(fed feeds, tolerance float64, often bool, fetches ...node) {
	f.Helper()
	variables := graph.Variables(fetches...)
	start := f.run(nil, valuesOf(variables)...)
	want := f.oneByOne(fed, fetches...)
	first := f.together(fed, fetches...)
	if difference := first.differs(want, tolerance); difference != "" {
		f.Fatalf("%v: %s", fetches, difference)
	}
	var resets []node
	for i, v := range variables {
		resets = append(resets, f.op("AssignVariableOp", v.Handle, start[i]))
	}
	repeats := 1
	if often {
		repeats = 250
	}
	for i := range repeats {
		f.run(nil, resets...)
		if difference := f.together(fed, fetches...).differs(first, 0); difference != "" {
			f.Fatalf("%v in run %d: %s", fetches, i+2, difference)
		}
	}
}
