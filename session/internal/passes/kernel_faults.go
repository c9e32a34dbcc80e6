package passes

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// The passes here step around faults of TensorFlow's kernels. They run in every tier.

// guardKernels mends the kernels that stall, overwrite their input or hide a NaN.
func guardKernels(c *Compilation) work.Request {
	return c.rewrite(func(b *graph.Builder, _, op *graph.Op) []*graph.Node {
		switch {
		case work.Is(op, opinfo.Stalls):
			return withFiniteInputs(b, op)
		case work.Is(op, opinfo.OverwritesInput):
			spec := op.Spec()
			spec.Inputs[0] = b.Op("DeepCopy", spec.Inputs[0])
			return b.Add(spec).Outputs()
		case work.Is(op, opinfo.HidesNaN) && op.Node().DType() != tensor.Float64 && hasOneDNN():
			return softmaxWithWholeNaNs(beside(b, op.Inputs()[0]), op)
		}
		return nil
	})
}

func withFiniteInputs(b *graph.Builder, op *graph.Op) []*graph.Node {
	spec := op.Spec()
	for i, input := range spec.Inputs {
		if input.DType().IsFloat() {
			message := op.Def().GetInputArg()[i].GetName() + " must be finite"
			spec.Inputs[i] = b.Op("CheckNumerics", input, graph.Attrs{"message": message})
		}
	}
	return b.Add(spec).Outputs()
}

// softmaxWithWholeNaNs makes all of a row NaN if any of it is, where oneDNN's kernel leaves zeros.
// It changes no other bit.
func softmaxWithWholeNaNs(b *graph.Builder, op *graph.Op) (outputs []*graph.Node) {
	_ = b.Try(func() { // if its input does not suit it, the run will say so
		y, logits := op.Node(), op.Inputs()[0]
		if len(logits.Shape()) > maxOneDNNRank && lastSize(logits) > 0 {
			rows := b.Op("Reshape", logits, []int{-1, lastSize(logits)})
			y = b.Op("Reshape", b.Op("Softmax", rows), b.Op("Shape", logits))
		}
		sums := b.Op("Sum", y, -1, graph.Attrs{"keep_dims": true})
		outputs = one(b.Op("AddV2", y, b.Op("Sub", sums, sums)))
	})
	return outputs
}

// emptyBatches gives each convolution or pool whose batch may be empty one image of zeros in that case,
// and drops its result. oneDNN's kernels would abort, or give the wrong shape. No other batch is copied.
func emptyBatches(c *Compilation) work.Request {
	return c.rewrite(func(b *graph.Builder, _, op *graph.Op) (outputs []*graph.Node) {
		ports := opinfo.Images(op.Type())
		if !work.Is(op, opinfo.Convolution|opinfo.Pool) || ports.Inputs == nil {
			return nil
		}
		image, rank := op.Inputs()[ports.Inputs[0]], len(op.IntsAttr("strides"))
		mayBeEmpty := image.Shape() == nil || len(image.Shape()) == rank && rank > 0 && image.Shape()[0] <= 0
		if rank < 4 || !mayBeEmpty {
			return nil
		}
		b = beside(b, image)
		_ = b.Try(func() {
			outputs = onSomeImage(b, op, ports, rank)
		}) // if its inputs do not suit it, the run will say so
		return outputs
	})
}

func onSomeImage(b *graph.Builder, op *graph.Op, ports opinfo.ImagePorts, rank int) []*graph.Node {
	inputs := slices.Clone(op.Inputs())
	image := inputs[ports.Inputs[0]]
	batchAxis := make([]int32, rank)
	batchAxis[0] = 1
	batch := b.Op("StridedSlice", b.Op("Shape", image), ints(0), ints(1), ints(1), graph.Attrs{"shrink_axis_mask": 1})
	extra := b.Op("Mul", b.Op("Sub", b.Op("Maximum", batch, 1), batch), ints(batchAxis...)) // for each axis
	paddings := b.Op("Pack", []*graph.Node{b.Op("ZerosLike", extra), extra}, graph.Attrs{"axis": 1})
	for _, i := range ports.Inputs {
		padded := graph.Type{DType: image.DType(), Shape: slices.Clone(inputs[i].Shape())}
		if len(padded.Shape) > 0 {
			padded.Shape[0] = tensor.Unknown
		}
		inputs[i] = addTyped(b, "Pad", padded, inputs[i], paddings)
	}
	if ports.Sizes && inputs[0].Shape().Len() != rank-2 {
		inputs[0] = b.Op("AddV2", inputs[0], b.Op("Cast", extra, graph.Attrs{"DstT": inputs[0].DType()}))
	}
	results := like(b, op, inputs, nil).Outputs()
	if ports.Output {
		start, sizes := b.Const(make([]int32, rank), tensor.Int32), b.Op("Sub", b.Op("Shape", results[0]), extra)
		results[0] = addTyped(b, "Slice", op.Node().Type(), results[0], start, sizes)
	}
	return results
}

// addTyped adds an op whose result is known better than inference could tell.
func addTyped(b *graph.Builder, opType string, result graph.Type, inputs ...*graph.Node) *graph.Node {
	return b.Add(graph.OpSpec{Type: opType, Inputs: inputs, Outputs: []graph.Type{result}}).Node()
}

// keepPadding stops TensorFlow from merging a Pad into the convolution after it, which it does where
// oneDNN is on, and which loses any padding of the batch or the channels.
func keepPadding(c *Compilation) work.Request {
	return c.rewrite(func(b *graph.Builder, _, op *graph.Op) []*graph.Node {
		if op.Type() != "Conv2D" || op.Inputs()[0].Op().Type() != "Pad" {
			return nil
		}
		spec := op.Spec()
		spec.Outputs = []graph.Type{op.Node().Type()}
		spec.Inputs[0] = b.Add(graph.OpSpec{
			Type:    "EnsureShape",
			Inputs:  spec.Inputs[:1],
			Attrs:   graph.Attrs{"shape": tensor.Shape(nil)},
			Outputs: []graph.Type{spec.Inputs[0].Type()},
		}).Node()
		return b.Add(spec).Outputs()
	})
}
