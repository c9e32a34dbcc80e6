package session

import (
	"errors"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/tensor"
)

// The mode of a run is chosen from shapes, never from timings: modes can round differently, and
// a script must give the same numbers every time. Costs are in nanoseconds on one core.
const (
	elementCost    = 0.5
	stringCost     = 50
	flopCost       = 0.025
	leastSharedOp  = 5e3     // a cheaper op gains nothing from other threads
	leastSharedRun = 300e3   // nor does a cheaper run
	mostDirectWork = 2e6     // beside more, handing over to other threads costs little
	mostInlineOps  = 2000    // their first run could delay an interrupt
	decodedGuess   = 1 << 20 // elements, for a file or picture of unknown size
)

// estimate is what a run is expected to take.
type estimate struct {
	work    float64 // of the ops worth sharing among threads
	unsized int     // ops whose size only the run will tell
	largest float64 // elements in the largest tensor
	ops     int
	peak    int64 // bytes that must be in memory at once, at least
}

// estimator works out an estimate by inferring shapes again, from those of the feeds.
type estimator struct {
	estimate
	builder *Builder
	peakOp  *Op
	refusal *RunError // by a guard
	refined *copier   // maps the top-level nodes to ones with those shapes
}

func (s *Session) estimate(g *subgraph, feeds []*Node, values []*tensor.Tensor) *estimator {
	e := &estimator{builder: &Builder{session: s}}
	given := map[*Node]*Node{}
	for i, value := range values {
		switch typ := (Type{DType: value.DType(), Shape: value.Shape()}); {
		case maySetShapes(value):
			given[feeds[i]] = e.builder.Const(value, tensor.Invalid)
		case !typ.Shape.Equal(feeds[i].Shape()):
			given[feeds[i]] = e.builder.Param(typ)
		}
	}
	e.refined = e.graph(g, given, true)
	return e
}

// maySetShapes reports whether a fed value could be a size or a list of sizes.
func maySetShapes(t *tensor.Tensor) bool {
	return (t.DType() == tensor.Int32 || t.DType() == tensor.Int64) && t.Len() <= 8
}

// sizeClass is equal for feeds that can share an estimate: those whose sizes are within a factor of two.
// A guard must see each new shape, though, and each new value of a feed that it reads. So
// guarded is nil if there is no guard, and otherwise marks those feeds.
func sizeClass(values []*tensor.Tensor, guarded []bool) (class uint64) {
	mix := func(size int, exact bool) {
		if !exact {
			size = bits.Len(uint(max(size, 0)))
		}
		class = (class ^ uint64(size+1)) * 0x100000001b3
	}
	for i, t := range values {
		mix(math.MaxInt32-t.Rank(), true)
		for _, size := range t.Shape() {
			mix(size, guarded != nil)
		}
		if maySetShapes(t) {
			for j := range t.Len() {
				mix(int(t.Int(j)), guarded != nil && guarded[i])
			}
		}
	}
	return class
}

// guardedFeeds is the second argument of sizeClass.
func guardedFeeds(g *subgraph, feeds []*Node) (guarded []bool) {
	for _, op := range g.ops {
		if op.def.guards == nil {
			continue
		}
		if guarded == nil {
			guarded = make([]bool, len(feeds))
		}
		for i, feed := range feeds {
			guarded[i] = guarded[i] || slices.Contains(op.inputs, feed)
		}
	}
	return guarded
}

func (e *estimator) graph(g *subgraph, given map[*Node]*Node, topLevel bool) *copier {
	c := &copier{graph: g, replaced: given}
	for _, op := range g.ops {
		actual := op
		if len(given) > 0 {
			// An op that the shapes do not suit may be on a branch not taken; if not, the run will fail on it.
			if copied, err := c.copyOp(op, false); err == nil {
				actual = copied
			} else if _, unsafe := errors.AsType[guardError](err); unsafe && topLevel && !op.conditional && e.refusal == nil {
				e.refusal = &RunError{Op: op, Inputs: typesOf(copied.inputs), Err: err}
			}
		}
		e.ops++
		if functions := op.Funcs(); len(functions) > 0 {
			e.call(op, actual.inputs, functions, given)
			continue
		}
		e.count(actual)
		if need := memoryNeed(actual); topLevel && !op.conditional && need > e.peak {
			e.peak, e.peakOp = need, op
		}
	}
	return c
}

// call counts one call of each function, and refines op's outputs by their results.
func (e *estimator) call(op *Op, inputs []*Node, functions []*Func, refined map[*Node]*Node) {
	var outputs []Type
	if op.def.is(loops) {
		outputs = typesOf(inputs)
	}
	for _, f := range functions {
		given := map[*Node]*Node{}
		if params := f.arguments(); len(params) <= len(inputs) {
			for i, arg := range inputs[len(inputs)-len(params):] {
				if arg.DType() == params[i].DType() && arg.Shape().Known() && !params[i].Shape().Known() {
					given[params[i]] = e.builder.Param(arg.typ)
				}
			}
		}
		results := typesOf(e.graph(f.subgraph(), given, false).nodes(f.Results))
		switch {
		case f == op.FuncAttr("cond"):
		case len(outputs) != len(results):
			outputs = results
		default:
			for i := range outputs {
				outputs[i] = outputs[i].Common(results[i])
			}
		}
	}
	for i := range min(len(outputs), len(op.outputs)) {
		if n := &op.outputs[i]; outputs[i].DType == n.DType() && outputs[i].Shape.Known() && !n.Shape().Known() {
			refined[n] = e.builder.Param(outputs[i])
		}
	}
}

func (e *estimator) count(op *Op) {
	var touched float64
	for i := range op.outputs {
		n := &op.outputs[i]
		size := elements(n)
		e.largest = max(e.largest, size)
		touched += size
		if !n.Shape().Known() && !op.def.is(aliases) {
			e.unsized++
			if name := op.Type(); strings.HasPrefix(name, "Decode") && n.DType() == tensor.Uint8 || strings.Contains(name, "Iterator") {
				e.largest = max(e.largest, decodedGuess)
			}
		}
	}
	for _, input := range op.inputs {
		e.largest = max(e.largest, elements(input))
		if !readsPart(op) {
			touched += elements(input)
		}
	}
	if cost := touched*elementCost + flops(op)*flopCost; cost >= leastSharedOp && !op.def.is(aliases) {
		e.work += cost
	}
}

// elements counts a string as the numbers that take as long, and an unknown size as none.
func elements(n *Node) float64 {
	size := float64(max(n.Shape().Len(), 0))
	if n.DType() == tensor.String {
		return size * stringCost / elementCost
	}
	return size
}

func readsPart(op *Op) bool {
	switch op.Type() {
	case "Gather", "GatherV2", "GatherNd", "Slice", "StridedSlice":
		return true
	}
	return op.def.is(readsShape)
}

var decompositions = []string{
	"Cholesky", "Eig", "LogMatrixDeterminant", "Lu", "MatrixDeterminant", "MatrixInverse", "MatrixLogarithm", "MatrixSolve",
	"MatrixSolveLs", "MatrixSquareRoot", "MatrixTriangularSolve", "Qr", "SelfAdjointEigV2", "Svd",
}

// flops is the arithmetic of the ops that do much more of it than they have elements.
func flops(op *Op) float64 {
	name := op.Type()
	if len(op.inputs) == 0 || len(op.outputs) == 0 {
		return 0
	}
	first, result := op.inputs[0], &op.outputs[0]
	switch {
	case len(op.inputs) > 1 && (strings.Contains(name, "MatMul") || name == "Einsum"):
		return 2 * math.Sqrt(elements(first)*elements(op.inputs[1])*elements(result))
	case slices.Contains(decompositions, name) && len(first.Shape()) > 0:
		const slowness = 20 // beside a product of the same size
		return slowness * elements(first) * float64(max(first.Shape()[len(first.Shape())-1], 1))
	case len(op.inputs) > 1 && (strings.Contains(name, "Conv2") || strings.Contains(name, "Conv3")):
		image, filter := result, op.inputs[1]
		if strings.Contains(name, "Backprop") {
			image = op.inputs[len(op.inputs)-1]
		}
		if strings.Contains(name, "BackpropFilter") {
			filter = result
		}
		if shape := image.Shape(); len(shape) > 0 {
			return 2 * elements(image) * elements(filter) / float64(max(shape[len(shape)-1], 1))
		}
	}
	return 0
}

// memoryNeed is the size of the op's outputs, and of the inputs that were made for it.
func memoryNeed(op *Op) int64 {
	if op.def.is(aliases) {
		return 0
	}
	var need float64
	for i := range op.outputs {
		need += float64(max(op.outputs[i].Shape().Bytes(op.outputs[i].DType()), 0))
	}
	var largestInput float64
	for _, input := range op.inputs {
		if !input.op.def.is(aliases) {
			largestInput = max(largestInput, float64(input.Shape().Bytes(input.DType())))
		}
	}
	if largestInput != need { // an output as large as an input may take over its memory
		need += largestInput
	}
	if need >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(need)
}

// isBounded reports whether the estimate accounts for all that the run can take.
func (e estimate) isBounded(t traits) bool {
	return e.unsized == 0 && e.ops <= mostInlineOps && !t.is(loops|waits|sessionBound)
}

func (e estimate) mode(t traits) mode {
	switch {
	case e.work >= leastSharedRun || e.unsized > 0 && e.largest*elementCost*float64(e.unsized) >= leastSharedRun && e.largest*elementCost >= leastSharedOp:
		return optimized
	case !e.isBounded(t):
		return serial
	}
	return inline
}
