package autodiff

import (
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// algebra is the shorthand that rules are written in. An operand may be a node or a Go number.
type algebra struct {
	b      *graph.Builder
	shapes map[node]node
}

func (a algebra) op(opType string, args ...any) node { return a.b.Op(opType, args...) }

func (a algebra) plus(x, y any) node  { return a.op("AddV2", x, y) }
func (a algebra) minus(x, y any) node { return a.op("Sub", x, y) }
func (a algebra) div(x, y any) node   { return a.op("RealDiv", x, y) }
func (a algebra) neg(x node) node     { return a.op("Neg", x) }
func (a algebra) square(x node) node  { return a.op("Square", x) }

func (a algebra) mul(x any, factors ...any) (product node) {
	for _, factor := range factors {
		product = a.op("Mul", x, factor)
		x = product
	}
	return product
}

func (a algebra) where(condition node, x, y any) node { return a.op("SelectV2", condition, x, y) }

func (a algebra) conj(x node) node {
	if !x.DType().IsComplex() {
		return x
	}
	return a.op("Conj", x)
}

func (a algebra) cast(x node, dtype tensor.DType) node {
	if x.DType() == dtype {
		return x
	}
	return a.op("Cast", x, attrs{"DstT": dtype})
}

// index casts sizes and axes to the dtype that all arithmetic on them uses here.
func (a algebra) index(x node) node { return a.cast(x, tensor.Int32) }

func (a algebra) sum(x node, axes any, keepDims bool) node {
	return a.op("Sum", x, axes, attrs{"keep_dims": keepDims})
}

func (a algebra) sumAll(x node) node { return a.sum(x, a.axes(x), false) }

func (a algebra) reshape(x node, shape any) node { return a.op("Reshape", x, shape) }

// filled has the shape and dtype of like, and one value everywhere.
func (a algebra) filled(like node, value float64) node {
	scalar := a.b.Const(value, like.DType())
	if like.Shape().Equal(tensor.Shape{}) {
		return scalar
	}
	return a.op("Fill", a.shape(like), scalar)
}

// zeros is the gradient of a node that has no effect.
func (a algebra) zeros(like node, dtype tensor.DType) node {
	if like.DType() == tensor.Variant {
		return a.op("ZerosLike", like)
	}
	return a.op("Fill", a.shape(like), a.b.Const(0, dtype))
}

// shape is a constant where it can be. For a variable's handle, it is the shape of the value.
func (a algebra) shape(x node) node {
	if a.shapes[x] == nil {
		static := gradientType(x, x.DType()).Shape
		switch {
		case static.Known():
			a.shapes[x] = a.b.Const([]int(static), tensor.Int32)
		case x.DType() == tensor.Resource:
			a.shapes[x] = a.op("VariableShape", behindIdentities(x, nil))
		default:
			a.shapes[x] = a.op("Shape", x)
		}
	}
	return a.shapes[x]
}

// size is that of one axis, counted from the end if it is negative.
func (a algebra) size(x node, axis int) node {
	static := gradientType(x, x.DType()).Shape
	if len(static) > 0 && static[(axis+len(static))%len(static)] != tensor.Unknown {
		return a.b.Const(static[(axis+len(static))%len(static)], tensor.Int32)
	}
	return a.op("StridedSlice", a.shape(x), []int{axis}, []int{axis + 1}, []int{1}, attrs{"shrink_axis_mask": 1})
}

func (a algebra) rank(x node) node {
	if x.Shape() == nil {
		return a.op("Rank", x)
	}
	return a.b.Const(len(x.Shape()), tensor.Int32)
}

// axes lists every axis of x.
func (a algebra) axes(x node) node {
	if x.Shape() == nil {
		return a.upTo(a.rank(x))
	}
	return a.b.Const(axesBelow(len(x.Shape())), tensor.Int32)
}

func (a algebra) upTo(limit any) node { return a.op("Range", 0, limit, 1) }

// head and tail are vector[:end] and vector[start:].
func (a algebra) head(vector node, end any) node {
	return a.op("StridedSlice", vector, []int{0}, []any{end}, []int{1}, attrs{"begin_mask": 1})
}

func (a algebra) tail(vector node, start any) node {
	return a.op("StridedSlice", vector, []any{start}, []int{0}, []int{1}, attrs{"end_mask": 1})
}

func (a algebra) join(vectors ...any) node { return a.op("ConcatV2", vectors, 0) }

func axesBelow(rank int) []int {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	return axes
}

// fixedInts gives the values of an integer constant. A run of the gradient may then not feed it.
func (a algebra) fixedInts(n node) (values []int, ok bool) {
	if n.Constant() == nil {
		return nil, false
	}
	t := a.b.Fixed(n)
	values = make([]int, t.Len())
	for i := range values {
		values[i] = int(t.Int(i))
	}
	return values, true
}

// behindIdentities follows n back to the node whose value it repeats, but not past stop.
func behindIdentities(n node, stop map[node]bool) node {
	for !stop[n] && n.Op().Type() == "Identity" {
		n = n.Op().Inputs()[0]
	}
	return n
}
