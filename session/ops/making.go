package ops

import (
	"cmp"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Fill repeats a scalar in a shape.
func Fill(b *graph.Builder, dims, value any) *graph.Node {
	v := node(b, value)
	if rank(v) > 0 {
		refuse(b, "Fill", "value must be a scalar, not %v; broadcast_to repeats a larger one", v.Type())
	}
	return b.Op("Fill", sizes(b, "Fill", "the shape", dims), v)
}

// Zeros is a tensor of zeros, False or empty strings; float32 unless dtype is given.
func Zeros(b *graph.Builder, shape any, dtype tensor.DType) *graph.Node {
	return Fill(b, shape, zero(b, orFloat32(dtype)))
}

// Ones is a tensor of ones or True; float32 unless dtype is given.
func Ones(b *graph.Builder, shape any, dtype tensor.DType) *graph.Node {
	return Fill(b, shape, one(b, orFloat32(dtype)))
}

// ZerosLike is [Zeros] with x's shape, and its dtype unless one is given.
func ZerosLike(b *graph.Builder, x any, dtype tensor.DType) *graph.Node {
	n := node(b, x)
	return Zeros(b, fullShape(b, n), cmp.Or(dtype, n.DType()))
}

// OnesLike is [Ones] with x's shape, and its dtype unless one is given.
func OnesLike(b *graph.Builder, x any, dtype tensor.DType) *graph.Node {
	n := node(b, x)
	return Ones(b, fullShape(b, n), cmp.Or(dtype, n.DType()))
}

// fullShape is x's shape as an operand: a list if it is known, whose sizes may need int64.
func fullShape(b *graph.Builder, x *graph.Node) any {
	if x.Shape().Known() {
		return []int(b.FixedShape(x))
	}
	return shapeOf(b, x)
}

// Eye is an identity matrix, square if columns is nil, and repeated if there is a batchShape.
func Eye(b *graph.Builder, rows, columns, batchShape any, dtype tensor.DType) *graph.Node {
	height := count(b, "Eye", "num_rows", rows)
	width := height
	if columns != nil {
		width = count(b, "Eye", "num_columns", columns)
	}
	matrix := OneHot(b, b.Op("Range", 0, height, 1), width, OneHotOptions{DType: dtype})
	if batchShape == nil {
		return matrix
	}
	batch := int32s(b, sizes(b, "Eye", "batch_shape", batchShape))
	return b.Op("BroadcastTo", matrix, b.Op("ConcatV2", []any{batch, []any{height, width}}, 0))
}

// Range counts from start up to, but not including, limit. With no limit it counts from 0 up
// to start. Unless dtype is given, the result has the widest among the operands'.
func Range(b *graph.Builder, start, limit, delta any, dtype tensor.DType) *graph.Node {
	if limit == nil {
		start, limit = 0, start
	}
	operands := []any{start, limit, orElse(delta, 1)}
	if dtype == tensor.Invalid {
		for _, x := range operands {
			n := node(b, x)
			needDType(b, "Range", "each bound", n, widening...)
			dtype = wider(dtype, n.DType())
		}
	}
	for i, x := range operands {
		operands[i] = Cast(b, b.Node(x, dtype), dtype)
	}
	return b.Op("Range", operands...)
}

// Linspace gives num evenly spaced values from start to stop, both included, along a new axis.
// Integers give floats, as in [Div].
func Linspace(b *graph.Builder, start, stop, num any, axis int) *graph.Node {
	ends := alike(b, "Linspace", start, stop)
	dtype := quotientDType(ends[0].DType())
	for i, end := range ends {
		ends[i] = Cast(b, end, dtype)
		if rank(end) != 0 {
			ends[i] = ExpandDims(b, ends[i], -1)
		}
	}
	n := count(b, "Linspace", "num", num)
	var steps *graph.Node
	if known, ok := knownInts(n); ok && !graph.HasNode(num) {
		steps = node(b, max(known[0]-1, 1))
	} else {
		steps = Maximum(b, Sub(b, n, 1), 1)
	}
	position := b.Op("Range", 0, n, 1)
	delta := Div(b, Sub(b, ends[1], ends[0]), Cast(b, steps, dtype))
	values := Add(b, ends[0], Mul(b, delta, Cast(b, position, dtype)))
	values = Where(b, Equal(b, position, 0), ends[0], Where(b, Equal(b, position, steps), ends[1], values))
	return toLast(b, "Linspace", values, axis).undo(b, values)
}

// OneHotOptions are the optional arguments of [OneHot].
type OneHotOptions struct {
	On, Off any  // 1 and 0 unless given
	Axis    *int // of the new axis; the last unless given
	DType   tensor.DType
}

// OneHot gives a vector of length depth for each index, on at that index and off elsewhere.
func OneHot(b *graph.Builder, indices, depth any, options OneHotOptions) *graph.Node {
	dtype := cmp.Or(options.DType, graph.DTypeOf([]any{options.On, options.Off}))
	if dtype == tensor.Invalid {
		for _, value := range []any{options.On, options.Off} {
			if value != nil {
				dtype = wider(dtype, node(b, value).DType())
			}
		}
	}
	dtype = orFloat32(dtype)
	level := func(arg string, value any, usual func(*graph.Builder, tensor.DType) *graph.Node) *graph.Node {
		if value == nil {
			return usual(b, dtype)
		}
		n := b.Node(value, dtype)
		needDType(b, "OneHot", arg, n, dtype)
		return n
	}
	axis := -1
	if options.Axis != nil && *options.Axis != -1 {
		axis = checkAxis(b, "OneHot", *options.Axis, withNewAxis(node(b, indices)))
	}
	return b.Op("OneHot", indices, count(b, "OneHot", "depth", depth),
		level("on_value", options.On, one), level("off_value", options.Off, zero), graph.Attrs{"axis": axis})
}
