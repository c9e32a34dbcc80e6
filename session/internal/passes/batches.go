package passes

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// emptyBatches gives each convolution or pool whose batch may be empty one image of zeros in that case,
// and drops its result. oneDNN's kernels would abort, or give the wrong shape. No other batch is copied.
func emptyBatches(c *Compilation) work.Request {
	return c.rewrite(func(b *graph.Builder, _, op *graph.Op) (outputs []*graph.Node) {
		ports := opinfo.Images(op.Type())
		if !work.Is(op, opinfo.Convolution|opinfo.Pool) || ports.Inputs == nil {
			return nil
		}
		inputs := slices.Clone(op.Inputs())
		image := inputs[ports.Inputs[0]]
		rank := len(op.IntsAttr("strides"))
		if shape := image.Shape(); rank < 4 || shape != nil && (len(shape) != rank || shape[0] > 0) {
			return nil
		}
		b = beside(b, image)
		_ = b.Try(func() { // if its inputs do not suit it, the run will say so
			batchAxis := make([]int32, rank)
			batchAxis[0] = 1
			batch := b.Op(
				"StridedSlice",
				b.Op("Shape", image),
				ints(0),
				ints(1),
				ints(1),
				graph.Attrs{"shrink_axis_mask": 1},
			)
			extra := b.Op("Mul", b.Op("Sub", b.Op("Maximum", batch, 1), batch), ints(batchAxis...))
			paddings := b.Op("Pack", []*graph.Node{b.Op("ZerosLike", extra), extra}, graph.Attrs{"axis": 1})
			for _, i := range ports.Inputs {
				shape := slices.Clone(inputs[i].Shape())
				if len(shape) > 0 {
					shape[0] = tensor.Unknown
				}
				inputs[i] = b.Add(graph.OpSpec{
					Type:    "Pad",
					Inputs:  []*graph.Node{inputs[i], paddings},
					Outputs: []graph.Type{{DType: image.DType(), Shape: shape}},
				}).Node()
			}
			if ports.Sizes && inputs[0].Shape().Len() != rank-2 {
				inputs[0] = b.Op("AddV2", inputs[0], b.Op("Cast", extra, graph.Attrs{"DstT": inputs[0].DType()}))
			}
			results := like(b, op, inputs, nil).Outputs()
			if ports.Output {
				sizes := b.Op("Sub", b.Op("Shape", results[0]), extra)
				results[0] = b.Add(graph.OpSpec{
					Type: "Slice", Inputs: []*graph.Node{results[0], b.Const(make([]int32, rank), tensor.Int32), sizes},
					Outputs: []graph.Type{op.Node().Type()},
				}).Node()
			}
			outputs = results
		})
		return outputs
	})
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
