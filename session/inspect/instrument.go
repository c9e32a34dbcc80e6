package inspect

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/record"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// instrumentation is the ops that sum up the tensors of a graph, or of one function within it.
//
// They write a few vectors, since TensorFlow takes time in proportion to fetches times ops. In the log, a tensor
// has its full summary. A loop or branch has, for each call that it made, the index of the function
// and that function's log; and then endOfCalls. Lesser summaries go in the other two vectors.
type instrumentation struct {
	steps   []*step       // in the order of computation
	vectors []*graph.Node // one for each of vectorTypes
}

// The vectors of an instrumentation.
const (
	logVector     = iota
	numbersVector // means, each with a least and a greatest value after it if its detail is ranges
	sizesVector   // the shapes of the tensors that have ranges
)

var vectorTypes = []tensor.DType{logVector: tensor.Float64, numbersVector: tensor.Float32, sizesVector: tensor.Int64}

const endOfCalls = -1

// step is a tensor, or an op whose functions are instrumented.
type step struct {
	node   *graph.Node
	given  bool // it is fed, or is a parameter
	detail detail

	caller *graph.Op
	inner  []*instrumentation
}

// detail is how much is found out about a tensor.
type detail int

const (
	// full counts NaNs and infinities. Its kernel takes ten times as long as a plain reduction.
	full detail = iota
	// ranges is a mean, the least and the greatest value, which say all if the mean is finite.
	ranges
	// meanOnly tells only whether the tensor is finite.
	meanOnly
)

// policy says which tensors to sum up, and how.
type policy struct {
	screening bool                   // it need only show whether any is not finite
	needsFull func(*graph.Node) bool // nil for all
}

// instrument takes the ops that compute roots from given nodes.
func (p policy) instrument(
	b *graph.Builder,
	ops []*graph.Op,
	roots []*graph.Node,
	isGiven func(*graph.Node) bool,
) *instrumentation {
	in := &instrumentation{steps: listSteps(ops, roots, isGiven)}
	if p.screening {
		in.steps = worthScreening(in.steps)
	}
	w := writer{Builder: b}
	for _, st := range in.steps {
		if st.caller != nil {
			w.addCalls(st.caller, p.open(b, st))
			continue
		}
		beside := b.In(graph.Scope{Device: st.node.Op().Device()})
		value := model.RealNode(beside, st.node)
		st.detail = p.detailFor(st.node, value)
		w.addTensor(beside, st, value)
	}
	w.packScalars()
	for i, dtype := range vectorTypes {
		in.vectors = append(in.vectors, join(b, dtype, w.parts[i]...))
	}
	return in
}

// writer gathers the parts of each vector.
type writer struct {
	*graph.Builder
	parts   [sizesVector + 1][]*graph.Node
	scalars []*graph.Node // that come next among the numbers
}

func (w *writer) add(vector int, part *graph.Node) { w.parts[vector] = append(w.parts[vector], part) }

func (w *writer) packScalars() {
	if len(w.scalars) > 0 {
		w.add(numbersVector, w.Op("Pack", w.scalars))
		w.scalars = nil
	}
}

// addCalls takes the vectors that the functions of an op wrote.
func (w *writer) addCalls(caller *graph.Op, vectors []*graph.Node) {
	log := join(w.Builder, tensor.Float64, vectors[logVector], w.Const([]float64{endOfCalls}, tensor.Float64))
	w.add(logVector, ifAlive(w.Builder, log, caller, endOfCalls))
	if !caller.Conditional() {
		w.packScalars()
		w.add(numbersVector, vectors[numbersVector])
		w.add(sizesVector, vectors[sizesVector])
	}
}

// addTensor takes the real value of a step, and a builder for its device.
func (w *writer) addTensor(beside *graph.Builder, st *step, value *graph.Node) {
	if st.detail == full {
		notComputed := make([]float64, summaryFirstDim)
		w.add(logVector, ifAlive(w.Builder, summarise(beside, value), st.node.Op(), notComputed...))
		return
	}
	axes := beside.Const(allAxes(value), tensor.Int32)
	w.scalars = append(w.scalars, beside.Op("Mean", value, axes))
	if st.detail == ranges {
		w.scalars = append(w.scalars, beside.Op("Min", value, axes), beside.Op("Max", value, axes))
		w.add(sizesVector, beside.Op("Shape", value, graph.Attrs{"out_type": tensor.Int64}))
	}
}

// listSteps leaves out the outputs that nothing reads, which some kernels do not even fill.
func listSteps(ops []*graph.Op, roots []*graph.Node, isGiven func(*graph.Node) bool) (steps []*step) {
	used, outputs := map[*graph.Node]bool{}, map[*graph.Op][]*graph.Node{}
	use := func(nodes []*graph.Node) {
		for _, n := range nodes {
			switch {
			case used[n] || n.DType().IsOpaque():
			case isGiven(n):
				steps = append(steps, &step{node: n, given: true})
			case !model.IsIntermediate(n.Op()) || n.Op().Enclosing() == nil && slices.Contains(roots, n):
				maker := record.Fullest(n.Op())
				outputs[maker] = append(outputs[maker], n)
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
		}
		if record.Opens(op) {
			steps = append(steps, &step{caller: op})
		}
		own := outputs[record.Fullest(op)]
		slices.SortFunc(own, func(a, b *graph.Node) int { return a.Index() - b.Index() })
		for _, n := range own {
			steps = append(steps, &step{node: n})
		}
	}
	return steps
}

// worthScreening leaves out the tensors that cannot be NaN, and those whose NaNs would show in a later one.
func worthScreening(steps []*step) []*step {
	showsLater := map[*graph.Node]bool{}
	for _, st := range steps {
		if st.caller == nil && !st.given && !st.node.Op().Conditional() {
			for _, input := range carriedInputs(st.node.Op()) {
				showsLater[input] = true
			}
		}
	}
	return slices.DeleteFunc(steps, func(st *step) bool {
		return st.caller == nil && (showsLater[st.node] || !canBeNaN(st.node))
	})
}

func canBeNaN(n *graph.Node) bool { return n.DType().Base().IsFloat() || n.DType().Base().IsComplex() }

// carriedInputs are those whose every NaN or infinity leaves one in op's output, unless that is empty.
// An empty tensor stays empty through all these ops, or has a mean of NaN, and so does not pass a screening either.
func carriedInputs(op *graph.Op) []*graph.Node {
	switch op.Type() {
	case "Add", "AddV2", "AddN", "BiasAdd", "Sub", "Mul", "SquaredDifference", "Pack":
		return op.Inputs()
	case "Identity", "StopGradient", "Reshape", "Squeeze", "ExpandDims", "Transpose",
		"Neg", "Abs", "Square", "RealDiv", "Mean":
		return op.Inputs()[:1]
	}
	return nil
}

// detailFor takes a tensor and its real value.
func (p policy) detailFor(n, value *graph.Node) detail {
	const fewElements = 256 // for which one slow op beats several quick ones
	shape := value.Shape()
	isLarge := shape != nil && (!shape.Known() || shape.Len() > fewElements)
	switch {
	case p.needsFull == nil || p.needsFull(n):
		return full
	case !isLarge || value.DType() != tensor.Float32 || n.Op().Conditional():
		return full
	case p.screening:
		return meanOnly
	}
	return ranges
}

// open instruments the functions of a step, and gives the vectors of all their calls.
func (p policy) open(b *graph.Builder, st *step) []*graph.Node {
	if st.caller.Conditional() { // only the log can say that a TensorFlow 1 branch was not taken
		p.needsFull = nil
	}
	return record.Within(b, st.caller, vectorTypes, func(index int, f *graph.Func) []*graph.Node {
		inner := p.instrument(b, f.Ops(), f.Results, graph.MemberOf(f.Params))
		st.inner = append(st.inner, inner)
		vectors := slices.Clone(inner.vectors)
		vectors[logVector] = join(b, tensor.Float64, b.Const([]int{index}, tensor.Float64), vectors[logVector])
		return vectors
	})
}

func allAxes(n *graph.Node) []int {
	axes := make([]int, len(n.Shape()))
	for i := range axes {
		axes[i] = i
	}
	return axes
}

func join(b *graph.Builder, dtype tensor.DType, vectors ...*graph.Node) *graph.Node {
	for len(vectors) < 2 { // ConcatV2 takes no fewer
		vectors = append(vectors, b.Const([]int{}, dtype))
	}
	return b.Op("ConcatV2", vectors, 0)
}

// ifAlive gives n, or other values where its source is on a TensorFlow 1 branch that was not taken.
func ifAlive(b *graph.Builder, n *graph.Node, source *graph.Op, otherwise ...float64) *graph.Node {
	if !source.Conditional() {
		return n
	}
	// A ControlTrigger fires after its inputs even if they are dead, and Merge takes what comes first.
	trigger := b.After(n).Op("ControlTrigger")
	return b.Op("Merge", []*graph.Node{n, b.After(trigger).Op("Identity", tensor.Vector(otherwise...))})
}

// plainIntegers hold the same bits as the quantized dtypes.
var plainIntegers = map[tensor.DType]tensor.DType{
	tensor.QInt8:   tensor.Int8,
	tensor.QUint8:  tensor.Uint8,
	tensor.QInt16:  tensor.Int16,
	tensor.QUint16: tensor.Uint16,
	tensor.QInt32:  tensor.Int32,
}

// summarise gives a full summary.
func summarise(b *graph.Builder, n *graph.Node) *graph.Node {
	dtype := n.DType()
	switch {
	case dtype == tensor.Complex64:
		n = b.Op("ComplexAbs", n, graph.Attrs{"Tout": tensor.Float32})
	case dtype == tensor.Complex128:
		n = b.Op("ComplexAbs", n, graph.Attrs{"Tout": tensor.Float64})
	case dtype.IsFloat() && dtype.Size() < tensor.Float32.Size():
		n = b.Op("Cast", n, graph.Attrs{"DstT": tensor.Float32})
	case plainIntegers[dtype] != tensor.Invalid:
		n = b.Op("Bitcast", n, graph.Attrs{"type": plainIntegers[dtype]})
	case dtype == tensor.String: // only its shape is read
		n = b.Op("Empty", b.Op("Shape", n), graph.Attrs{"dtype": tensor.Uint8, "init": true})
	}
	return b.Op("DebugNumericSummary", n, graph.Attrs{"tensor_name": "probed:0"})
}
