package autodiff

import (
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

var trialsPerCase = flag.Int("trials", 6, "random instances of each case to check against finite differences")

// cases build functions of random inputs. Each file of them adds to this from init.
var cases = map[string]func(c *trial) node{}

// knowledge is how much a trial's graph knows of its inputs before it runs.
type knowledge int

const (
	allSizes knowledge = iota
	someSizes
	noRanks // and axes and indices are fed
)

// trial is one random instance of a case.
type trial struct {
	algebra
	*rand.Rand
	s      *session.Session
	t      *testing.T
	knows  knowledge
	inputs []node
	feeds  session.Feeds

	orders          int
	step, tolerance float64
}

func TestRulesAgainstFiniteDifferences(t *testing.T) {
	testenv.Slow(t)
	applied := map[string]bool{}
	rules := allRules()
	original := maps.Clone(rules)
	t.Cleanup(func() { maps.Copy(rules, original) })
	for opType, apply := range original {
		rules[opType] = func(g *step) []node {
			applied[opType] = true
			return apply(g)
		}
	}
	ran := 0
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) {
			ran++
			for seed := range *trialsPerCase {
				t.Run(fmt.Sprint(seed), func(t *testing.T) { runTrial(t, name, seed) })
			}
		})
	}
	for opType := range rules {
		if ran == len(cases) && !applied[opType] {
			t.Errorf("no case checks the rule for %s", opType)
		}
	}
}

func build(t testing.TB, use func(s *session.Session, b *graph.Builder)) {
	t.Helper()
	s, err := session.New(session.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := s.Build(graph.Scope{}, func(b *graph.Builder) { use(s, b) }); err != nil {
		t.Fatal(err)
	}
}

func runTrial(t *testing.T, name string, seed int) {
	hash := fnv.New64()
	hash.Write([]byte(name))
	build(t, func(s *session.Session, b *graph.Builder) {
		c := &trial{
			algebra: algebra{b, map[node]node{}}, Rand: rand.New(rand.NewPCG(hash.Sum64(), uint64(seed))),
			s: s, t: t, knows: knowledge(seed % 3), feeds: session.Feeds{}, orders: 2, step: 1e-6, tolerance: 1e-5,
		}
		if seed == 0 {
			c.orders = 3 // which is the second for the gradient kernels
		}
		ys := []node{cases[name](c)}
		for order := 1; order <= c.orders; order++ {
			f := c.scalarOf(ys)
			gradients := Gradients(t.Context(), b, []node{f}, c.inputs)
			c.compare(order, f, gradients)
			ys = slices.DeleteFunc(gradients, func(n node) bool { return n == nil })
			if len(ys) == 0 {
				t.Fatalf("no input has a gradient of order %d", order)
			}
		}
	})
}

// scalarOf is curved, so that upstream gradients vary, and uneven, so that mistakes cannot cancel.
func (c *trial) scalarOf(ys []node) node {
	return c.op("AddN", lists.Map(ys, func(y node) node {
		y = c.reshape(c.cast(y, tensor.Float64), []int{-1})
		phase := c.plus(c.cast(c.upTo(c.op("Size", y)), tensor.Float64), c.Float64())
		return c.sumAll(c.mul(c.op("Asinh", c.plus(y, 0.5)), c.op("Sin", phase)))
	}))
}

// compare checks each gradient along a random direction.
func (c *trial) compare(order int, f node, gradients []node) {
	for i, x := range c.inputs {
		at := c.feeds[x].(*tensor.Tensor)
		direction := c.random(-1, 1, at.Shape())
		moved := func(step float64) float64 {
			values := tensor.Values[float64](at)
			for j := range values {
				values[j] += step * direction.Float(j)
			}
			c.feeds[x] = tensor.Of(at.Shape(), values)
			defer func() { c.feeds[x] = at }()
			return c.run(f)[0].Float(0)
		}
		want, got := (moved(c.step)-moved(-c.step))/(2*c.step), 0.0
		if gradients[i] != nil {
			all := slices.DeleteFunc(slices.Clone(gradients), func(n node) bool { return n == nil })
			gradient := c.run(all...)[slices.Index(all, gradients[i])]
			if !gradient.Shape().Equal(at.Shape()) {
				c.t.Fatalf("order %d: input %d is %s, but its gradient is %s", order, i, at.Type(), gradient.Type())
			}
			for j := range gradient.Len() {
				got += gradient.Float(j) * direction.Float(j)
			}
		}
		if !(math.Abs(got-want) <= c.tolerance*(1+math.Abs(want))) {
			c.t.Fatalf("order %d: input %d, %s: the slope is %v, but finite differences give %v",
				order, i, at.Type(), got, want)
		}
	}
}

func (c *trial) run(fetches ...node) []*tensor.Tensor {
	feeds := maps.Clone(c.feeds)
	for _, x := range c.inputs {
		if v := x.Variable(); v != nil {
			_, err := c.s.Compute(c.t.Context(), c.op("AssignVariableOp", v.Handle, feeds[x]))
			c.b.Check(err)
			delete(feeds, x)
		}
	}
	results, err := c.s.Run(c.t.Context(), fetches, feeds)
	c.b.Check(err)
	return results
}

func (c *trial) random(low, high float64, shape []int) *tensor.Tensor {
	shape = append(tensor.Shape{}, shape...)
	values := make([]float64, tensor.Shape(shape).Len())
	for i := range values {
		values[i] = low + (high-low)*c.Float64()
	}
	return tensor.Of(shape, values)
}

func (c *trial) fed(value *tensor.Tensor) node {
	shape := slices.Clone(value.Shape())
	for i := range shape {
		if c.knows == someSizes && c.coin() {
			shape[i] = tensor.Unknown
		}
	}
	if c.knows == noRanks {
		shape = nil
	}
	x := c.b.Placeholder(value.DType(), shape)
	c.feeds[x] = value
	return x
}

func (c *trial) input(value *tensor.Tensor) node {
	c.inputs = append(c.inputs, c.fed(value))
	return c.inputs[len(c.inputs)-1]
}

// between adds an input to differentiate by.
func (c *trial) between(low, high float64, shape ...int) node {
	return c.input(c.random(low, high, shape))
}

func (c *trial) real(shape ...int) node { return c.between(-1.5, 1.5, shape...) }

// sized is real, for the cases that need to know its shape.
func (c *trial) sized(shape ...int) node {
	return c.op("EnsureShape", c.real(shape...), attrs{"shape": shape})
}

func (c *trial) positive(shape ...int) node { return c.between(0.5, 2, shape...) }

// variable is an input too, and gives its handle.
func (c *trial) variable(shape ...int) node {
	value := c.random(-1, 1, shape)
	v := c.b.Variable(c.t.Context(), value)
	c.inputs, c.feeds[v.Value] = append(c.inputs, v.Value), value
	return v.Handle
}

// single gives x in float32, for kernels that have no float64, and makes the check as coarse as that needs.
func (c *trial) single(x node) node {
	c.step, c.tolerance, c.orders = 2e-3, 5e-3, 2
	return c.cast(x, tensor.Float32)
}

// ints gives axes or indices: a constant, unless nothing is to be known.
func (c *trial) ints(values any) node {
	n := c.b.Const(values, tensor.Int32)
	if c.knows == noRanks {
		return c.op("PlaceholderWithDefault", n, attrs{"shape": n.Shape()})
	}
	return n
}

// longs is ints, at times as int64.
func (c *trial) longs(values any) node {
	if c.coin() {
		return c.ints(values)
	}
	return c.cast(c.ints(values), tensor.Int64)
}

// indices are from low up to high.
func (c *trial) indices(low, high int, shape ...int) *tensor.Tensor {
	values := tensor.Values[float64](c.random(float64(low), float64(high), shape))
	return tensor.Of(append(tensor.Shape{}, shape...),
		lists.Map(values, func(v float64) int32 { return int32(math.Floor(v)) }))
}

func (c *trial) coin() bool { return c.IntN(2) == 0 }

func pick[T any](c *trial, choices ...T) T { return choices[c.IntN(len(choices))] }

// dims is a shape with a rank from least to most.
func (c *trial) dims(least, most int) []int {
	return lists.Map(make([]int, least+c.IntN(most-least+1)), func(int) int { return 1 + c.IntN(3) })
}

// within is a shape that broadcasts to the given one.
func (c *trial) within(shape []int) []int {
	return lists.Map(shape[c.IntN(len(shape)+1)/2:], func(size int) int { return pick(c, size, size, 1) })
}

// signed writes an axis from the front or from the end.
func (c *trial) signed(axis, rank int) int { return axis - rank*c.IntN(2) }

// axis is any of a shape's, signed.
func (c *trial) axis(shape []int) int { return c.signed(c.IntN(len(shape)), len(shape)) }

// someAxes are distinct and signed.
func (c *trial) someAxes(shape []int) []int {
	return lists.Map(
		c.Perm(len(shape))[:c.IntN(len(shape)+1)],
		func(axis int) int { return c.signed(axis, len(shape)) },
	)
}

// complex is an input with both parts.
func (c *trial) complex(shape ...int) node {
	return c.op("Complex", c.positive(shape...), c.real(shape...), attrs{"Tout": tensor.Complex128})
}

// parts stacks the two parts of z.
func (c *trial) parts(z node) node { return c.op("Pack", []node{c.part("Real", z), c.part("Imag", z)}) }
