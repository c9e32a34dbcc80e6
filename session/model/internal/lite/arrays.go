package lite

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// These are the formulas of the ops whose inputs or options differ a little from TensorFlow's.

func divide(o *op) *graph.Node {
	if o.in(0).DType().IsInteger() {
		return o.Op("TruncateDiv", o.in(0), o.in(1))
	}
	return o.Op("RealDiv", o.in(0), o.in(1))
}

func convert(o *op) *graph.Node { return o.cast(o.in(0), o.out().DType) }

func bitcast(o *op) *graph.Node { return o.Op("Bitcast", o.in(0), graph.Attrs{"type": o.out().DType}) }

func complexPart(opType string) formula {
	return func(o *op) *graph.Node { return o.Op(opType, o.in(0), graph.Attrs{"Tout": o.out().DType}) }
}

// fourierTransform pads an input that is shorter than the transform, which TensorFlow's op would refuse.
func fourierTransform(o *op) *graph.Node {
	x, lengths := o.in(0), o.in(1)
	sizes := o.Op("Shape", x)
	leading := o.Op("StridedSlice", sizes, []int{0}, []int{-2}, []int{1})
	missing := o.Op("Maximum", o.Op("Sub", o.Op("ConcatV2", []*graph.Node{leading, lengths}, 0), sizes), 0)
	margins := o.Op("Pack", []*graph.Node{o.Op("ZerosLike", missing), missing}, graph.Attrs{"axis": 1})
	return o.Op("RFFT2D", o.Op("Pad", x, margins), lengths)
}

// alongScalar is the formula of an op whose second input is an axis.
func alongScalar(opType string, options ...string) formula {
	return func(o *op) *graph.Node { return o.Op(opType, o.in(0), o.scalar(1), o.attrs(options...)) }
}

func unsortedSegments(opType string) formula {
	return func(o *op) *graph.Node { return o.Op(opType, o.in(0), o.in(1), o.scalar(2)) }
}

func reshape(o *op) *graph.Node {
	if o.has(1) && o.in(1).DType() == tensor.Int32 && (o.in(1).Shape() == nil || len(o.in(1).Shape()) == 1) {
		return o.Op("Reshape", o.in(0), o.in(1))
	}
	shape, _ := o.Options["new_shape"].([]int)
	if slices.Equal(shape, []int{0}) { // how old files spell a scalar
		shape = nil
	}
	return o.Op("Reshape", o.in(0), o.Const(append([]int{}, shape...), tensor.Int32))
}

func transpose(o *op) *graph.Node {
	order := o.in(1)
	if known := order.Constant(); known != nil && known.DType() == tensor.Int32 {
		if slices.ContainsFunc(tensor.Values[int32](known), func(axis int32) bool { return axis < 0 }) {
			order = o.Op("FloorMod", order, known.Len())
		}
	}
	return o.Op("Transpose", o.in(0), order)
}

// concatenate requantises the inputs whose scale is not the output's.
func concatenate(o *op) *graph.Node {
	parts := o.all()
	for i := range parts {
		if q := o.quantization(i); q != nil && o.out().Quantization != nil && !q.Equal(o.out().Quantization) {
			parts[i] = o.store(o.real(i))
		}
	}
	if o.Options.Int("activation") != noActivation {
		o.Failf("it has a fused activation, which TFLite does not allow either")
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return o.Op("ConcatV2", parts, o.Options.Int("axis"))
}

func unpack(o *op) []*graph.Node {
	return o.Apply("Unpack", o.in(0), graph.Attrs{"num": len(o.Outputs), "axis": o.Options.Int("axis")}).Outputs()
}

func split(o *op) []*graph.Node {
	return o.Apply("Split", o.scalar(0), o.in(1), graph.Attrs{"num_split": len(o.Outputs)}).Outputs()
}

func splitBySizes(o *op) []*graph.Node {
	return o.Apply("SplitV", o.in(0), o.in(1), o.scalar(2), graph.Attrs{"num_split": len(o.Outputs)}).Outputs()
}

func pad(o *op) *graph.Node {
	q := o.out().Quantization
	switch {
	case o.has(2):
		return o.Op("PadV2", o.in(0), o.in(1), o.scalar(2))
	case q != nil:
		return o.Op("PadV2", o.in(0), o.in(1), o.Const(q.ZeroPoint[0], q.DType))
	}
	return o.Op("Pad", o.in(0), o.in(1))
}

func mirrorPad(o *op) *graph.Node {
	mode := "REFLECT"
	if o.Options.Int("mode") != 0 {
		mode = "SYMMETRIC"
	}
	return o.Op("MirrorPad", o.in(0), o.in(1), graph.Attrs{"mode": mode})
}

func stridedSlice(o *op) *graph.Node {
	begin, end := o.in(1), o.in(2)
	if o.Options.Bool("offset") {
		end = o.Op("AddV2", begin, end)
	}
	masks := o.attrs("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
	return o.Op("StridedSlice", o.in(0), begin, end, o.in(3), masks)
}

func gather(o *op) *graph.Node {
	return o.Op("GatherV2", o.in(0), o.in(1), o.Options.Int("axis"), o.attrs("batch_dims"))
}

// lookUpEmbeddings dequantises the rows that it picks, if the output is float.
func lookUpEmbeddings(o *op) *graph.Node {
	ids, rows := o.in(0), o.in(1)
	if !o.out().DType.IsFloat() || o.quantization(1) == nil {
		return o.Op("GatherV2", rows, ids, 0)
	}
	if rows.DType() == tensor.Uint8 { // as in [op.realWeights]
		rows = o.Op("Bitcast", rows, graph.Attrs{"type": tensor.Int8})
	}
	q := o.quantization(1)
	scale := o.Const(alongAxis(q.Scale, q, rows), tensor.Invalid)
	if q.PerChannel() && q.Axis == 0 {
		scale = o.Op("GatherV2", scale, ids, 0)
	}
	return o.Op("Mul", o.cast(o.Op("GatherV2", rows, ids, 0), tensor.Float32), scale)
}

// updateSlice pads the update to the operand's shape, and picks it wherever it is not padding.
func updateSlice(o *op) *graph.Node {
	operand, update := o.in(0), o.in(1)
	size := o.Op("Shape", update)
	room := o.Op("Sub", o.Op("Shape", operand), size)
	before := o.Op("Minimum", o.Op("Maximum", o.cast(o.in(2), tensor.Int32), 0), room)
	margins := o.Op("Pack", []*graph.Node{before, o.Op("Sub", room, before)}, graph.Attrs{"axis": 1})
	isUpdated := o.Op("Pad", o.Op("Fill", size, true), margins)
	return o.Op("SelectV2", isUpdated, o.Op("Pad", update, margins), operand)
}

func oneHot(o *op) *graph.Node {
	return o.Op("OneHot", o.in(0), o.scalar(1), o.scalar(2), o.scalar(3), graph.Attrs{"axis": o.Options.Int("axis")})
}

func sparseToDense(o *op) *graph.Node {
	shape := o.cast(o.in(1), o.in(0).DType())
	return o.Op("SparseToDense", o.in(0), shape, o.in(2), o.scalar(3), graph.Attrs{"validate_indices": false})
}

func random(opType string) formula {
	return func(o *op) *graph.Node {
		attrs := o.attrs("seed", "seed2")
		attrs["dtype"] = o.out().DType
		return o.Op(opType, o.in(0), attrs)
	}
}
