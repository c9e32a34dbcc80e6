package inspect

import (
	"math"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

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

// trace is what an instrumentation wrote in one run.
type trace struct {
	*instrumentation
	values []*tensor.Tensor // of its vectors
}

// call is one run of an instrumented graph or function.
type call struct {
	outer  *call
	caller *graph.Op
	index  int // of the function among the caller's
	pass   int // how often this run of the caller has called it, this time included
	before int // how often it was called earlier in the whole run
}

// A visitor is given each reading of a trace, in the order of computation.
type visitor func(in *call, st *step, r Reading) (stop bool)

func (t trace) each(visit visitor) {
	reader := traceReader{
		numbers: tensor.Values[float32](t.values[numbersVector]),
		sizes:   tensor.Values[int64](t.values[sizesVector]),
		calls:   map[*instrumentation]int{},
		visit:   visit,
	}
	tensor.Read(t.values[logVector], func(log []float64) {
		reader.log = log
		reader.read(t.instrumentation, new(call))
	})
}

// unsettled lists the tensors whose lesser summary is not finite, and so does not say how many are what.
func (t trace) unsettled() (nodes []*graph.Node) {
	t.each(func(_ *call, st *step, r Reading) bool {
		if st.detail != full && !stats.IsFinite(r.Mean) {
			nodes = append(nodes, st.node)
		}
		return false
	})
	return nodes
}

// isClean reports whether every tensor of floats that was computed has a finite mean, and only finite elements.
func (t trace) isClean() bool {
	clean := true
	t.each(func(_ *call, st *step, r Reading) bool {
		lacksMean := r.Runs > 0 && canBeNaN(st.node) && !stats.IsFinite(r.Mean)
		clean = r.NaN+r.Inf == 0 && !lacksMean
		return !clean
	})
	return clean
}

// traceReader holds what is left of each vector.
type traceReader struct {
	log     []float64
	numbers []float32
	sizes   []int64
	calls   map[*instrumentation]int
	visit   visitor
}

func (t *traceReader) read(in *instrumentation, current *call) (stop bool) {
	for _, st := range in.steps {
		if st.caller == nil {
			if t.visit(current, st, t.reading(st)) {
				return true
			}
			continue
		}
		passes := make([]int, len(st.inner))
		for index := t.nextCall(); index != endOfCalls; index = t.nextCall() {
			inner := st.inner[index]
			passes[index]++
			t.calls[inner]++
			if t.read(inner, &call{current, st.caller, index, passes[index], t.calls[inner] - 1}) {
				return true
			}
		}
	}
	return false
}

func (t *traceReader) nextCall() int { return int(take(&t.log, 1)[0]) }

func take[T any](vector *[]T, count int) []T {
	taken := (*vector)[:count]
	*vector = (*vector)[count:]
	return taken
}

func (t *traceReader) reading(st *step) Reading {
	if st.detail == full {
		return t.fullReading(st.node)
	}
	r := Reading{Node: st.node, Runs: 1, Mean: float64(take(&t.numbers, 1)[0])}
	if st.detail == meanOnly {
		return r
	}
	ends := take(&t.numbers, 2)
	r.Min, r.Max, r.Shape = float64(ends[0]), float64(ends[1]), tensor.Shape{}
	for _, size := range take(&t.sizes, len(st.node.Shape())) {
		r.Shape = append(r.Shape, int(size))
	}
	if stats.IsFinite(r.Mean) {
		r.Mean = min(max(r.Mean, r.Min), r.Max) // a sum in float32 may stray just outside
		r.finite = float64(r.Shape.Len())
	}
	return r
}

func (t *traceReader) fullReading(n *graph.Node) Reading {
	summary := take(&t.log, summaryFirstDim+int(t.log[summaryRank]))
	r := noReading(n)
	if summary[summaryFilled] == 0 {
		return r
	}
	r.Runs, r.Shape = 1, tensor.Shape{}
	for _, size := range summary[summaryFirstDim:] {
		r.Shape = append(r.Shape, int(size))
	}
	r.NaN, r.Inf = int(summary[summaryNaN]), int(summary[summaryNegInf]+summary[summaryPosInf])
	if n.DType() != tensor.String {
		r.finite = float64(r.Shape.Len() - r.NaN - r.Inf)
	}
	if r.finite > 0 {
		r.Min, r.Max, r.Mean = summary[summaryMin], summary[summaryMax], summary[summaryMean]
	}
	return r
}

func noReading(n *graph.Node) Reading {
	return Reading{Node: n, Min: math.NaN(), Max: math.NaN(), Mean: math.NaN()}
}
