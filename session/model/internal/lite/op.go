package lite

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

// op is an operator while it is translated.
type op struct {
	*graph.Builder
	*tflite.Operator
	body   *body
	inputs []*graph.Node // nil for those left out
}

// A translation gives a node for each output of an operator.
type translation func(o *op) []*graph.Node

// A formula gives the only output of an operator.
type formula func(o *op) *graph.Node

func (o *op) has(input int) bool { return input < len(o.inputs) && o.inputs[input] != nil }

func (o *op) in(input int) *graph.Node {
	if !o.has(input) {
		o.Failf("its input %d is missing", input)
	}
	return o.inputs[input]
}

// all gives the inputs of an op that needs each one that it has.
func (o *op) all() []*graph.Node {
	nodes := make([]*graph.Node, len(o.inputs))
	for i := range nodes {
		nodes[i] = o.in(i)
	}
	return nodes
}

// scalar gives an input that TFLite also takes as a vector of one element.
func (o *op) scalar(input int) *graph.Node {
	if o.in(input).Shape().Equal(tensor.Shape{}) {
		return o.in(input)
	}
	return o.Op("Reshape", o.in(input), tensor.Vector[int32]())
}

// sizes gives the shape of an input, such as weights, whose sizes must all be known.
func (o *op) sizes(input, rank int) tensor.Shape {
	shape := o.FixedShape(o.in(input))
	if len(shape) != rank || !shape.Known() {
		o.Failf("its input %d must have %d axes of known sizes, and has the shape %v", input, rank, shape)
	}
	return shape
}

// quantization is that of an input, or nil.
func (o *op) quantization(input int) *quant.Params {
	o.in(input)
	return o.Inputs[input].Quantization
}

// real gives the values that an input stands for.
func (o *op) real(input int) *graph.Node {
	if q := o.quantization(input); q != nil {
		return Dequantize(o.Builder, o.in(input), q)
	}
	return o.in(input)
}

// out is what the file says of the first output.
func (o *op) out() *tflite.Tensor {
	if len(o.Outputs) == 0 {
		o.Failf("it has no output")
	}
	return o.Outputs[0]
}

// store gives real values as the first output holds them.
func (o *op) store(values *graph.Node) *graph.Node {
	if q := o.out().Quantization; q != nil {
		return Quantize(o.Builder, values, q)
	}
	return values
}

// attrs gives the options that TensorFlow's op knows by the same names.
func (o *op) attrs(names ...string) graph.Attrs {
	attrs := graph.Attrs{}
	for _, name := range names {
		attrs[name] = o.Options[name]
	}
	return attrs
}

func (o *op) cast(x *graph.Node, dtype tensor.DType) *graph.Node { return cast(o.Builder, x, dtype) }

// translate runs the operator's translation, and holds its results to what the file says of them.
func (o *op) translate() []*graph.Node {
	outputs := translationOf(o.Operator)(o)
	if len(outputs) != len(o.Outputs) {
		o.Failf("it has %d outputs, and must have %d", len(o.Outputs), len(outputs))
	}
	for i, stated := range o.Outputs {
		// TFLite offers more dtypes for indices and sizes than TensorFlow does.
		if slices.Contains([]tensor.DType{tensor.Int32, tensor.Int64}, outputs[i].DType()) && stated.DType.IsInteger() {
			outputs[i] = o.cast(outputs[i], stated.DType)
		}
		if outputs[i].DType() != stated.DType {
			o.Failf("it would give %v, and the file says %v", outputs[i].DType(), stated.DType)
		}
		if isFarLarger(outputs[i].Shape(), stated.Shape) {
			o.Failf("%w: the op would give the shape %v, and the file says %v",
				tflite.ErrDamaged, outputs[i].Shape(), stated.Shape)
		}
	}
	return outputs
}

// isFarLarger tells a damaged size, which could fill the memory, from a stated shape that is only out of date.
// The interpreter works shapes out again, so a sound file may have those.
func isFarLarger(shape, stated tensor.Shape) bool {
	const harmless, outOfDate = 1 << 20, 1 << 6 // in elements; as a factor
	elements, growth := 1.0, 1.0
	for axis, size := range shape {
		elements *= float64(max(size, 1))
		if len(stated) == len(shape) && size > 0 && stated[axis] >= 0 {
			growth *= float64(size) / float64(max(stated[axis], 1))
		}
	}
	return elements > harmless && growth > outOfDate
}

func (o *op) givenInputs() []*graph.Node {
	return slices.DeleteFunc(slices.Clone(o.inputs), func(n *graph.Node) bool { return n == nil })
}

func (o *op) statedTypes() []graph.Type {
	types := make([]graph.Type, len(o.Outputs))
	for i, t := range o.Outputs {
		types[i] = typeOf(t)
	}
	return types
}

// refuse gives outputs that can be fed or replaced, but not computed.
func (o *op) refuse(err *UnsupportedError) []*graph.Node {
	o.body.report(err)
	inputs, outputs := o.givenInputs(), o.statedTypes()
	taken, given := make([]tensor.DType, len(inputs)), make([]tensor.DType, len(outputs))
	for i, n := range inputs {
		taken[i] = n.DType()
	}
	for i, typ := range outputs {
		given[i] = typ.DType
	}
	// This is TensorFlow's op for code that is not in the graph.
	spec := graph.OpSpec{
		Type:    "PyFuncStateless",
		Name:    o.Type,
		Inputs:  inputs,
		Attrs:   graph.Attrs{"token": o.Type, "Tin": taken, "Tout": given},
		Outputs: outputs,
		Refusal: err,
	}
	if len(outputs) > 0 && !o.changesState() {
		return o.Add(spec).Outputs()
	}
	return o.write(func(b *graph.Builder) *graph.Op { return b.Add(spec) }).Outputs()
}

// changesState reports whether a call's later results may depend on the operator, though they do not take its outputs.
func (o *op) changesState() bool {
	return slices.ContainsFunc(o.Inputs, func(t *tflite.Tensor) bool {
		return t != nil && (t.IsState || t.DType == tensor.Resource)
	})
}

// sketch adds one op that stands for the operator, and takes the constants of the subgraphs that it calls too.
func (o *op) sketch() []*graph.Node {
	if o.Type == "VAR_HANDLE" && len(o.Outputs) == 1 {
		return variableHandle(o)
	}
	inputs := o.givenInputs()
	called, seen := slices.Clone(o.Calls), map[*tflite.Subgraph]bool{}
	for len(called) > 0 && o.Type != "CALL_ONCE" {
		g := called[0]
		called = called[1:]
		if seen[g] {
			continue
		}
		seen[g] = true
		o.body.spend(g)
		for _, inner := range g.Operators {
			called = append(called, inner.Calls...)
			for _, t := range inner.Inputs {
				if t != nil && t.IsConstant() {
					inputs = append(inputs, o.body.node(t))
				}
			}
		}
	}
	// The prefix keeps a custom op from passing for one of TensorFlow's.
	spec := graph.OpSpec{Type: "TFLite " + o.Type, Inputs: inputs, Outputs: o.statedTypes()}
	if len(o.Outputs) > 0 {
		return o.Add(spec).Outputs()
	}
	return o.write(func(b *graph.Builder) *graph.Op { return b.Add(spec) }).Outputs()
}

// read adds an op that must see the writes before it, and none after it.
func (o *op) read(add func(b *graph.Builder) *graph.Op) *graph.Op {
	added := add(o.After(o.body.lastWrite...))
	o.body.laterReads = append(o.body.laterReads, added.Done())
	return added
}

// write adds an op that runs in every call, after the reads and writes before it.
func (o *op) write(add func(b *graph.Builder) *graph.Op) *graph.Op {
	added := add(o.afterEffects())
	o.wrote(added)
	return added
}

func (o *op) afterEffects() *graph.Builder {
	return o.After(o.body.lastWrite...).After(o.body.laterReads...)
}

func (o *op) wrote(added *graph.Op) {
	o.body.lastWrite, o.body.laterReads = []*graph.Node{added.Done()}, nil
}
