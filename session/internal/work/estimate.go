package work

import (
	"math"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Costs are in nanoseconds on one core. They follow from shapes, never from timings, because
// threads change how sums round, and a script must give the same numbers every time.
const (
	elementCost  = 0.5
	streamedCost = 0.07
	stringCost   = 50
	flopCost     = 0.025
	minSharedOp  = 5e3     // a cheaper op gains nothing from other threads
	minSharedRun = 300e3   // nor does a cheaper run
	maxQuickWork = 2e6     // beside more, a hand-over to another thread costs little
	maxQuickOps  = 2000    // their first run could delay an interrupt
	decodedGuess = 1 << 20 // elements, for a file or picture of unknown size
)

// Estimate is what a run is expected to take, with one turn of each loop.
type Estimate struct {
	Ops         int
	Depth       int     // of functions within functions
	Work        float64 // of the ops worth sharing among threads
	Longest     float64 // the part of Work on the longest path
	Unsized     int     // ops whose size only the run will tell
	Peak        int64   // bytes that must be in memory at once, at least
	PeakOp      *graph.Op
	WeightBytes int64 // of its variables and constants

	inLoops   float64 // the work of all ops in one turn of each loop
	largest   float64 // elements in the largest tensor
	sharedOps int     // that Work is of
	calls     int     // branches and calls
	slow      bool    // some op is not known to be quick
}

// Estimate needs a run whose shapes follow from those of its feeds.
func (r *Run) Estimate() (e Estimate) {
	e.Longest = e.add(r.Subgraph, 0, map[*graph.Func]float64{})
	for _, op := range r.Ops {
		if need := memoryNeed(op); need > e.Peak && !op.Conditional() {
			e.Peak, e.PeakOp = need, op
		}
	}
	return e
}

// Heavy reports whether the run gains from threads within its ops.
func (e Estimate) Heavy() bool {
	unsized := e.largest * elementCost
	return e.Work >= minSharedRun || unsized >= minSharedOp && unsized*float64(e.Unsized) >= minSharedRun
}

// RepaysWaking reports whether sharing products among cores saves more than it costs to wake those for
// each op. The layers of a mobile network are too light for that, at one row.
func (e Estimate) RepaysWaking(cores int) bool {
	const wakingCost = 100e3 // several times the true cost, as flopCost is for oneDNN
	saved := e.Work - e.Work/float64(cores)
	return saved > wakingCost*float64(e.sharedOps)
}

// WorkWithTurns guesses at the turns of loops, and counts their light ops too.
func (e Estimate) WorkWithTurns() float64 {
	const turns = 32
	return e.Work + turns*e.inLoops
}

// Without threads across ops, each branch or call runs on the stack of the one before, and takes some 10 kB of it.
const maxStackedCalls = 200

// Wide reports whether it also gains from running ops side by side, or needs the threads for that.
func (e Estimate) Wide() bool {
	return e.Heavy() && (e.Unsized > 0 || e.Work > 1.2*e.Longest) || e.calls > maxStackedCalls
}

// Quick reports whether the run is sure to end so soon that nothing need be able to stop it.
func (e Estimate) Quick() bool {
	return !e.slow && e.Unsized == 0 && e.Ops <= maxQuickOps && e.calls <= maxStackedCalls && e.Work < maxQuickWork
}

// add counts g's ops and gives the work on its longest path.
func (e *Estimate) add(g *graph.Subgraph, depth int, counted map[*graph.Func]float64) (longest float64) {
	e.Depth = max(e.Depth, depth)
	paths := make([]float64, len(g.Ops))
	for i, op := range g.Ops {
		for _, input := range op.Inputs() {
			if j, found := g.Position(input.Op()); found {
				paths[i] = max(paths[i], paths[j])
			}
		}
		paths[i] += e.count(op)
		if Is(op, opinfo.Calls|opinfo.Chooses) {
			e.calls++
		}
		for _, f := range op.Funcs() {
			if _, done := counted[f]; !done {
				counted[f] = e.add(f.Body(), depth+1, counted)
			}
			paths[i] += counted[f]
			if Is(op, opinfo.Loops) {
				for _, inner := range f.Ops() {
					e.inLoops += cost(inner, TraitsOf(inner))
				}
			}
		}
		longest = max(longest, paths[i])
	}
	return longest
}

func (e *Estimate) count(op *graph.Op) float64 {
	traits := TraitsOf(op)
	e.Ops++
	e.slow = e.slow || !traits.Is(opinfo.Quick|opinfo.Chooses) || op.Device() != ""
	if traits.Is(opinfo.Calls | opinfo.Chooses | opinfo.Loops) {
		return 0
	}
	for i := range op.NumOutputs() {
		n := op.Output(i)
		e.largest = max(e.largest, elements(n))
		if !n.Shape().Known() && !traits.Is(opinfo.Aliases) {
			e.Unsized++
			if traits.Is(opinfo.Decodes | opinfo.Product | opinfo.Convolution | opinfo.Decomposition) {
				e.largest = max(e.largest, decodedGuess)
			}
		}
	}
	for _, input := range op.Inputs() {
		e.largest = max(e.largest, elements(input))
	}
	if op.Type() == "ReadVariableOp" || op.Type() == "Const" {
		e.WeightBytes += int64(bytesOf(op.Node()))
	}
	work := cost(op, traits)
	if work < minSharedOp {
		return 0
	}
	e.Work += work
	e.sharedOps++
	return work
}

func cost(op *graph.Op, traits opinfo.Traits) float64 {
	if traits.Is(opinfo.Aliases) {
		return 0
	}
	var touched float64
	for i := range op.NumOutputs() {
		touched += elements(op.Output(i))
	}
	for _, input := range op.Inputs() {
		if !traits.Is(opinfo.ReadsPart | opinfo.ReadsShape) {
			touched += elements(input)
		}
	}
	if traits.Is(opinfo.Streams) && op.Node().DType() != tensor.String {
		return touched * streamedCost
	}
	return touched*elementCost + flops(op, traits)*flopCost
}

// elements counts a string as the numbers that take as long, and an unknown size as none.
func elements(n *graph.Node) float64 {
	size := float64(max(n.Shape().Len(), 0))
	if n.DType() == tensor.String {
		return size * stringCost / elementCost
	}
	return size
}

// flops is the arithmetic of the ops that do much more of it than they have elements.
func flops(op *graph.Op, traits opinfo.Traits) float64 {
	inputs := op.Inputs()
	if len(inputs) == 0 || op.NumOutputs() == 0 {
		return 0
	}
	first, result := inputs[0], op.Output(0)
	switch {
	case len(inputs) > 1 && traits.Is(opinfo.Product):
		return 2 * math.Sqrt(elements(first)*elements(inputs[1])*elements(result))
	case traits.Is(opinfo.Decomposition):
		const slowness = 20 // beside a product of the same size
		return slowness * elements(first) * lastSize(first)
	case len(inputs) > 1 && traits.Is(opinfo.Convolution):
		image, filter := result, inputs[1]
		if strings.Contains(op.Type(), "Backprop") {
			image = inputs[len(inputs)-1]
		}
		if strings.Contains(op.Type(), "BackpropFilter") {
			filter = result
		}
		return 2 * elements(image) * elements(filter) / lastSize(image)
	}
	return 0
}

func lastSize(n *graph.Node) float64 {
	if shape := n.Shape(); len(shape) > 0 {
		return float64(max(shape[len(shape)-1], 1))
	}
	return 1
}

func bytesOf(n *graph.Node) float64 { return float64(max(n.Shape().Bytes(n.DType()), 0)) }

// memoryNeed is the size of the op's outputs, and of the inputs that were made for it.
func memoryNeed(op *graph.Op) int64 {
	if Is(op, opinfo.Aliases|opinfo.Calls|opinfo.Chooses|opinfo.Loops) {
		return 0
	}
	var need, largestInput float64
	for i := range op.NumOutputs() {
		need += bytesOf(op.Output(i))
	}
	for _, input := range op.Inputs() {
		if !Is(input.Op(), opinfo.Aliases) {
			largestInput = max(largestInput, bytesOf(input))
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
