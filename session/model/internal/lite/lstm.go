package lite

import (
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

// The inputs of an LSTM.
const (
	lstmSequence         = 0
	lstmProjection       = 16
	lstmProjectionBias   = 17
	lstmOutputState      = 18
	lstmCellState        = 19
	lstmHiddenQuantizing = 4 // among its intermediates
)

// lstmGate has the positions of a gate's inputs.
type lstmGate struct{ weights, recurrent, peephole, bias, norm int }

const noPeephole = 1 << 10

var (
	inputGate  = lstmGate{1, 5, 9, 12, 20}
	forgetGate = lstmGate{2, 6, 10, 13, 21}
	cellGate   = lstmGate{3, 7, noPeephole, 14, 22}
	outputGate = lstmGate{4, 8, 11, 15, 23}
)

// lstm is a fused LSTM in float, dynamic-range or int8 form.
type lstm struct {
	*op
	reals  map[int]*graph.Node // of its weights and biases, computed outside the loop
	hidden *quant.Params       // of the values before any projection, in the int8 form
}

// sequenceLSTM starts from the state that the last call left, as the interpreter does.
func sequenceLSTM(o *op) *graph.Node {
	l := newLSTM(o)
	swapTimeAndBatch := func(x *graph.Node) *graph.Node {
		if o.Options.Bool("time_major") {
			return x
		}
		return o.Op("Transpose", x, []int{1, 0, 2})
	}
	sequence := swapTimeAndBatch(o.real(lstmSequence))
	rows := o.Op("GatherV2", o.Op("Shape", sequence), 1, 0)
	recurrent := o.sizes(forgetGate.recurrent, 2)
	// A state need only have the right number of elements.
	start := []*graph.Node{
		o.Op("Reshape", o.in(lstmOutputState), []any{rows, recurrent[1]}),
		o.Op("Reshape", o.in(lstmCellState), []any{rows, recurrent[0]}),
	}
	states := flow.Scan(o.Builder, []*graph.Node{sequence}, start, false, func(state, x []*graph.Node) []*graph.Node {
		return l.step(x[0], state[0], state[1])
	})
	l.keepLast(states[0], lstmOutputState)
	l.keepLast(states[1], lstmCellState)
	return swapTimeAndBatch(states[0])
}

// keepLast writes the last step's value to a state.
func (l *lstm) keepLast(steps *graph.Node, state int) {
	v := l.in(state).Variable()
	if v == nil { // another op computes it in each call
		return
	}
	last := l.Op("StridedSlice", steps, []int{-1}, []int{0}, []int{1}, graph.Attrs{"shrink_axis_mask": 1})
	last = l.Op("Reshape", last, []int(l.Inputs[state].Shape))
	l.write(func(b *graph.Builder) *graph.Op { return b.Apply("AssignVariableOp", v.Handle, last) })
}

func newLSTM(o *op) *lstm {
	l := &lstm{op: o, reals: map[int]*graph.Node{}}
	for input := lstmSequence + 1; input < len(o.inputs); input++ {
		if o.has(input) && input != lstmOutputState && input != lstmCellState {
			l.reals[input] = o.realWeights(lstmSequence, input)
		}
	}
	if o.Options.Bool("diagonal") {
		o.Failf("diagonal recurrent weights are not supported")
	}
	if o.quantization(lstmSequence) == nil {
		return l
	}
	if len(o.Intermediates) != lstmHiddenQuantizing+1 || o.in(lstmSequence).DType() != tensor.Int8 ||
		o.has(forgetGate.norm) {
		o.Failf("of its integer forms, only int8 with a 16-bit cell and no layer normalisation is supported")
	}
	l.hidden = o.Intermediates[lstmHiddenQuantizing].Quantization
	if l.hidden == nil || o.quantization(lstmOutputState) == nil || o.quantization(lstmCellState) == nil {
		o.Failf("its states are not quantised")
	}
	return l
}

// step takes real inputs, and takes and gives the states as they are stored.
func (l *lstm) step(x, output, cell *graph.Node) []*graph.Node {
	x = l.operand(x)
	output = l.operand(l.fromState(output, lstmOutputState))
	cell = l.fromState(cell, lstmCellState)
	activation := l.Options.Int("cell_activation")
	if l.hidden != nil {
		activation = tanh // the integer kernel has no other
	}

	forget := l.Op("Sigmoid", l.gate(forgetGate, x, output, cell))
	admit := l.Op("Sub", 1, forget) // where the two gates are coupled
	if l.has(inputGate.weights) {
		admit = l.Op("Sigmoid", l.gate(inputGate, x, output, cell))
	}
	candidate := l.activateBy(activation, l.gate(cellGate, x, output, cell))
	cell = l.Op("AddV2", l.roundAsCell(l.Op("Mul", forget, cell)), l.roundAsCell(l.Op("Mul", admit, candidate)))
	storedCell := l.toState(l.clipBy("cell_clip", cell), lstmCellState)
	cell = l.fromState(storedCell, lstmCellState)

	hidden := l.Op("Mul", l.Op("Sigmoid", l.gate(outputGate, x, output, cell)), l.activateBy(activation, cell))
	if l.hidden != nil {
		hidden = Quantize(l.Builder, hidden, l.hidden)
	}
	if l.has(lstmProjection) {
		hidden = l.project(hidden)
	}
	return []*graph.Node{hidden, storedCell}
}

// gate gives what goes into a gate's activation.
func (l *lstm) gate(g lstmGate, x, output, cell *graph.Node) *graph.Node {
	sum := l.times(x, g.weights)
	if !l.has(g.norm) {
		sum = l.Op("AddV2", sum, l.weights(g.bias))
	}
	sum = l.Op("AddV2", l.roundAsGate(sum), l.roundAsGate(l.times(output, g.recurrent)))
	if l.has(g.peephole) {
		sum = l.Op("AddV2", sum, l.roundAsGate(l.Op("Mul", cell, l.weights(g.peephole))))
	}
	if l.hidden != nil {
		return l.clip(sum, -8, 8) // the range of the kernel's fixed point
	}
	if !l.has(g.norm) {
		return sum
	}
	const epsilon = 1e-8
	mean := func(x *graph.Node) *graph.Node { return l.Op("Mean", x, -1, graph.Attrs{"keep_dims": true}) }
	centred := l.Op("Sub", sum, mean(sum))
	normal := l.Op("Mul", centred, l.Op("Rsqrt", l.Op("AddV2", mean(l.Op("Square", centred)), epsilon)))
	return l.Op("AddV2", l.Op("Mul", normal, l.weights(g.norm)), l.weights(g.bias))
}

func (l *lstm) project(hidden *graph.Node) *graph.Node {
	if l.hidden != nil {
		hidden = Dequantize(l.Builder, hidden, l.hidden)
	}
	output := l.times(l.operand(hidden), lstmProjection)
	if l.has(lstmProjectionBias) {
		output = l.Op("AddV2", output, l.weights(lstmProjectionBias))
	}
	return l.toState(l.clipBy("projection_clip", output), lstmOutputState)
}

func (l *lstm) weights(input int) *graph.Node {
	l.in(input)
	return l.reals[input]
}

func (l *lstm) times(x *graph.Node, weights int) *graph.Node {
	return l.Op("MatMul", x, l.weights(weights), graph.Attrs{"transpose_b": true})
}

// operand gives x as a product with the weights sees it.
func (l *lstm) operand(x *graph.Node) *graph.Node {
	if l.isDynamicRange(lstmSequence, forgetGate.weights) {
		return l.roundRows(x, -1)
	}
	return x
}

func (l *lstm) clipBy(option string, x *graph.Node) *graph.Node {
	if limit := float64(l.Options.Float(option)); limit > 0 {
		return l.clip(x, -limit, limit)
	}
	return x
}

func (l *lstm) fromState(stored *graph.Node, state int) *graph.Node {
	if l.hidden == nil {
		return stored
	}
	return Dequantize(l.Builder, stored, l.quantization(state))
}

func (l *lstm) toState(x *graph.Node, state int) *graph.Node {
	if l.hidden == nil {
		return x
	}
	return Quantize(l.Builder, x, l.quantization(state))
}

// roundAsGate and roundAsCell round where the integer kernel does, since each step builds on the last.
func (l *lstm) roundAsGate(x *graph.Node) *graph.Node {
	const step = 1.0 / (1 << 12)
	if l.hidden == nil {
		return x
	}
	return l.Op("Mul", l.Op("Rint", l.Op("RealDiv", x, step)), step)
}

func (l *lstm) roundAsCell(x *graph.Node) *graph.Node {
	return l.fromState(l.toState(x, lstmCellState), lstmCellState)
}
