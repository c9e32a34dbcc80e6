package inspect

import (
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/record"
	"github.com/tfrepl/tfrepl/tensor"
)

// survey is the ops that sum up the tensors of a graph, or of one function within it.
//
// They write one vector of numbers, the log, since TensorFlow takes time in proportion to fetches times ops.
// A tensor adds its summary. A loop or branch adds, for each call that it made, the index of
// the function and that function's log; and then endOfCalls.
type survey struct {
	steps []*step // in the order of computation
	log   *graph.Node
}

const endOfCalls = -1

// step is a tensor, or an op whose functions are surveyed.
type step struct {
	node  *graph.Node
	given bool // it is fed, or is a parameter

	caller *graph.Op
	inner  []*survey
}

// newSurvey takes the ops that compute roots from given nodes.
func newSurvey(b *graph.Builder, ops []*graph.Op, roots []*graph.Node, isGiven func(*graph.Node) bool) *survey {
	// Some kernels do not even fill the outputs that nothing reads.
	used, outputs := map[*graph.Node]bool{}, map[*graph.Op][]*graph.Node{}
	sv := new(survey)
	use := func(nodes []*graph.Node) {
		for _, n := range nodes {
			switch {
			case used[n] || n.DType().IsOpaque():
			case isGiven(n):
				sv.steps = append(sv.steps, &step{node: n, given: true})
			default:
				outputs[record.Fullest(n.Op())] = append(outputs[record.Fullest(n.Op())], n)
			}
			used[n] = true
		}
	}
	for _, op := range ops {
		use(op.Inputs())
	}
	use(roots)
	for _, op := range ops {
		if op.InVersion1Loop() {
			continue
		} else if record.Opens(op) {
			sv.steps = append(sv.steps, &step{caller: op})
		}
		own := outputs[record.Fullest(op)]
		slices.SortFunc(own, func(a, b *graph.Node) int { return a.Index() - b.Index() })
		for _, n := range own {
			sv.steps = append(sv.steps, &step{node: n})
		}
	}

	nothing := b.Const([]float64{}, tensor.Float64)
	parts := []*graph.Node{nothing, nothing} // ConcatV2 takes no fewer than two
	for _, st := range sv.steps {
		if st.caller != nil {
			calls := b.Op("ConcatV2", []*graph.Node{st.open(b), b.Const([]float64{endOfCalls}, tensor.Float64)}, 0)
			parts = append(parts, ifAlive(b, calls, st.caller, endOfCalls))
		} else {
			summary := summarise(b.In(graph.Scope{Device: st.node.Op().Device()}), st.node)
			parts = append(parts, ifAlive(b, summary, st.node.Op(), make([]float64, summaryFirstDim)...))
		}
	}
	sv.log = b.Op("ConcatV2", parts, 0)
	return sv
}

func (st *step) open(b *graph.Builder) *graph.Node {
	return record.Within(b, st.caller, []tensor.DType{tensor.Float64}, func(index int, f *graph.Func) []*graph.Node {
		inner := newSurvey(b, f.Ops(), f.Results, graph.MemberOf(f.Params))
		st.inner = append(st.inner, inner)
		return []*graph.Node{b.Op("ConcatV2", []*graph.Node{b.Const([]int{index}, tensor.Float64), inner.log}, 0)}
	})[0]
}

// ifAlive gives n, or other values where its source is on a TensorFlow 1 branch that was not taken.
func ifAlive(b *graph.Builder, n *graph.Node, source *graph.Op, otherwise ...float64) *graph.Node {
	if !source.Conditional() {
		return n
	}
	// A ControlTrigger fires after its inputs even if they are dead, and Merge takes what comes first.
	return b.Op(
		"Merge",
		[]*graph.Node{n, b.After(b.After(n).Op("ControlTrigger")).Op("Identity", tensor.Vector(otherwise...))},
	)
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

// plainIntegers hold the same bits as the quantized dtypes.
var plainIntegers = map[tensor.DType]tensor.DType{
	tensor.QInt8:   tensor.Int8,
	tensor.QUint8:  tensor.Uint8,
	tensor.QInt16:  tensor.Int16,
	tensor.QUint16: tensor.Uint16,
	tensor.QInt32:  tensor.Int32,
}

func summarise(b *graph.Builder, n *graph.Node) *graph.Node {
	switch dtype := n.DType(); {
	case dtype.IsComplex():
		part := map[tensor.DType]tensor.DType{tensor.Complex64: tensor.Float32, tensor.Complex128: tensor.Float64}[dtype]
		n = b.Op("ComplexAbs", n, graph.Attrs{"Tout": part})
	case dtype.IsFloat() && dtype.Size() < tensor.Float32.Size():
		n = b.Op("Cast", n, graph.Attrs{"DstT": tensor.Float32})
	case plainIntegers[dtype] != tensor.Invalid:
		n = b.Op("Bitcast", n, graph.Attrs{"type": plainIntegers[dtype]})
	case dtype == tensor.String: // only its shape is read
		n = b.Op("Empty", b.Op("Shape", n), graph.Attrs{"dtype": tensor.Uint8, "init": true})
	}
	return b.Op("DebugNumericSummary", n, graph.Attrs{"tensor_name": "probed:0"})
}

// call is one run of a survey's graph or function, while its log is being read.
type call struct {
	outer  *call
	caller *graph.Op
	index  int // of the function among the caller's
	pass   int // how often this run of the caller has called it, this time included
	before int // how often it was called earlier in the whole run
}

// logReader goes through a log in the order of computation.
type logReader struct {
	rest  []float64
	calls map[*survey]int
	visit func(in *call, st *step, r Reading) (stop bool)
}

func readLog(sv *survey, log *tensor.Tensor, visit func(in *call, st *step, r Reading) (stop bool)) {
	tensor.Read(log, func(numbers []float64) {
		(&logReader{numbers, map[*survey]int{}, visit}).read(sv, new(call))
	})
}

func (l *logReader) read(sv *survey, in *call) (stop bool) {
	for _, st := range sv.steps {
		if st.caller == nil {
			if l.visit(in, st, l.reading(st.node)) {
				return true
			}
			continue
		}
		passes := make([]int, len(st.inner))
		for index := l.next(); index != endOfCalls; index = l.next() {
			inner := st.inner[index]
			passes[index]++
			l.calls[inner]++
			if l.read(inner, &call{in, st.caller, index, passes[index], l.calls[inner] - 1}) {
				return true
			}
		}
	}
	return false
}

func (l *logReader) next() (index int) {
	index, l.rest = int(l.rest[0]), l.rest[1:]
	return index
}

func (l *logReader) reading(n *graph.Node) Reading {
	summary := l.rest[:summaryFirstDim+int(l.rest[summaryRank])]
	l.rest = l.rest[len(summary):]
	r := noReading(n)
	if summary[summaryFilled] == 0 {
		return r
	}
	r.Runs, r.Shape = 1, make(tensor.Shape, len(summary)-summaryFirstDim)
	for axis := range r.Shape {
		r.Shape[axis] = int(summary[summaryFirstDim+axis])
	}
	r.NaN, r.Inf = int(summary[summaryNaN]), int(summary[summaryNegInf]+summary[summaryPosInf])
	if n.DType() != tensor.String {
		r.finite = r.Shape.Len() - r.NaN - r.Inf
	}
	if r.finite > 0 {
		r.Min, r.Max, r.Mean = summary[summaryMin], summary[summaryMax], summary[summaryMean]
	}
	return r
}

func noReading(n *graph.Node) Reading {
	return Reading{Node: n, Min: math.NaN(), Max: math.NaN(), Mean: math.NaN()}
}
