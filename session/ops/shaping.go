package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Shape gives the sizes of x's axes, as int32 unless dtype is given. It is a constant if they are known.
func Shape(b *graph.Builder, x any, dtype tensor.DType) *graph.Node {
	n := node(b, x)
	return measure(b, "Shape", n, []int(n.Shape()), dtype)
}

// Size is the number of x's elements, as int32 unless dtype is given. It is a constant if that is known.
func Size(b *graph.Builder, x any, dtype tensor.DType) *graph.Node {
	n := node(b, x)
	return measure(b, "Size", n, n.Shape().Len(), dtype)
}

func measure(b *graph.Builder, opType string, x *graph.Node, known any, dtype tensor.DType) *graph.Node {
	dtype = cmp.Or(dtype, tensor.Int32)
	if dtype != tensor.Int32 && dtype != tensor.Int64 {
		refuse(b, opType, "out_type must be int32 or int64, not %v", dtype)
	}
	if x.Shape().Known() {
		b.FixedShape(x)
		return b.Const(known, dtype)
	}
	return b.Op(opType, x, graph.Attrs{"out_type": dtype})
}

// Rank is the number of x's axes. It is a constant if that is known.
func Rank(b *graph.Builder, x any) *graph.Node {
	n := node(b, x)
	if rank(n) == tensor.Unknown {
		return b.Op("Rank", n)
	}
	return node(b, rank(n))
}

// Reshape gives x's elements in another shape, in which one size may be -1 for whatever fits.
func Reshape(b *graph.Builder, x, shape any) *graph.Node {
	n, dims := node(b, x), vector(b, "Reshape", "the shape", shape)
	if known, ok := knownInts(dims); ok {
		checkReshape(b, n, known)
	}
	return b.Op("Reshape", n, dims)
}

func checkReshape(b *graph.Builder, x *graph.Node, dims []int) {
	fixed := tensor.Shape(slices.DeleteFunc(slices.Clone(dims), func(size int) bool { return size == -1 }))
	have, free := x.Shape().Len(), len(dims)-len(fixed)
	switch {
	case len(fixed) > 0 && slices.Min(fixed) < 0:
		refuse(b, "Reshape", "the shape holds the negative size %d", slices.Min(fixed))
	case free > 1:
		refuse(b, "Reshape", "only one size can be -1")
	case have == tensor.Unknown:
	case free == 0 && have != fixed.Len():
		refuse(b, "Reshape", "it has %d elements, but the shape %v holds %d", have, tensor.Shape(dims), fixed.Len())
	case free == 1 && have > 0 && (fixed.Len() == 0 || have%fixed.Len() != 0):
		refuse(b, "Reshape", "its %d elements are not a multiple of %d", have, fixed.Len())
	}
}

// Transpose puts x's axes in the order perm, or if that is nil in reverse.
func Transpose(b *graph.Builder, x, perm any) *graph.Node {
	return transpose(b, "Transpose", node(b, x), perm)
}

// ConjugateTranspose is [Transpose], and takes the conjugates of complex numbers.
func ConjugateTranspose(b *graph.Builder, x, perm any) *graph.Node {
	n := node(b, x)
	if n.DType().IsComplex() {
		return transpose(b, "ConjugateTranspose", n, perm)
	}
	return Transpose(b, n, perm)
}

func transpose(b *graph.Builder, opType string, x *graph.Node, perm any) *graph.Node {
	given := perm != nil
	switch {
	case given:
	case rank(x) == tensor.Unknown:
		perm = b.Op("Range", Sub(b, Rank(b, x), 1), -1, -1)
	default:
		reversed := upTo(rank(x))
		slices.Reverse(reversed)
		perm = reversed
	}
	order := vector(b, opType, "perm", perm)
	listed := knownSize(order, 0)
	if listed != tensor.Unknown && rank(x) != tensor.Unknown && listed != rank(x) {
		refuse(b, opType, "perm lists %s, but there are %d", axesText(listed), rank(x))
	}
	// The kernel aborts on a negative axis.
	known, _ := knownInts(order)
	positive := checkEachAxis(b, opType, known, listed)
	switch {
	case order.Constant() != nil && slices.Equal(positive, known): // the session checks what is fed to it
	case given && graph.HasNode(perm):
		order = fromStart(b, order, Rank(b, x))
		order = Checked(b, order, GreaterEqual(b, order, 0), "perm holds an axis that is out of range")
	case given:
		order = ints(b, positive)
	}
	return b.Op(opType, x, order)
}

// ExpandDims inserts an axis of size 1.
func ExpandDims(b *graph.Builder, x, axis any) *graph.Node {
	n := node(b, x)
	return b.Op("ExpandDims", n, checkAxes(b, "ExpandDims", integers(b, "ExpandDims", "axis", axis), withNewAxis(n)))
}

// Squeeze removes the given axes, which must have size 1, or else all that have.
func Squeeze(b *graph.Builder, x any, axes ...int) *graph.Node {
	n := node(b, x)
	for _, axis := range axes {
		if size := knownSize(n, checkAxis(b, "Squeeze", axis, rank(n))); size != tensor.Unknown && size != 1 {
			refuse(b, "Squeeze", "axis %d has size %d, not 1", axis, size)
		}
	}
	return b.Op("Squeeze", n, graph.Attrs{"squeeze_dims": axes})
}

// Concat joins values along an axis that they have.
func Concat(b *graph.Builder, values []any, axis any) *graph.Node {
	if len(values) == 0 {
		refuse(b, "ConcatV2", "there is nothing to join")
	}
	parts := alike(b, "ConcatV2", values...)
	if len(parts) == 1 {
		return parts[0]
	}
	axes := tensor.Unknown
	for _, part := range parts {
		if rank(part) == 0 {
			refuse(b, "ConcatV2", "a scalar has no axis to join along; stack joins scalars")
		}
		if axes != tensor.Unknown && rank(part) != tensor.Unknown && rank(part) != axes {
			refuse(b, "ConcatV2", "one part has %s and another %d", axesText(axes), rank(part))
		}
		axes = max(axes, rank(part))
	}
	along := oneAxis(b, "ConcatV2", axis, axes)
	if known, ok := knownInts(along); ok {
		checkOtherAxes(b, parts, checkAxis(b, "ConcatV2", known[0], axes))
	}
	return b.Op("ConcatV2", parts, along)
}

func checkOtherAxes(b *graph.Builder, parts []*graph.Node, along int) {
	for _, part := range parts[1:] {
		for axis, size := range part.Shape() {
			if first := knownSize(parts[0], axis); axis != along && differ(first, size) {
				refuse(b, "ConcatV2",
					"parts joined along axis %d must agree on the others, but axis %d has sizes %d and %d", along, axis,
					first, size)
			}
		}
	}
}

// Stack joins values of one shape along a new axis.
func Stack(b *graph.Builder, values []any, axis int) *graph.Node {
	if len(values) == 0 {
		checkAxis(b, "Pack", axis, 1)
		return Zeros(b, 0, tensor.Float32)
	}
	parts := alike(b, "Pack", values...)
	for _, part := range parts {
		if !part.Shape().Compatible(parts[0].Shape()) {
			refuse(b, "Pack", "the shapes %v and %v differ", parts[0].Shape(), part.Shape())
		}
	}
	axis = checkAxis(b, "Pack", axis, withNewAxis(parts[0]))
	if axis == 0 && rank(parts[0]) < tensor.MaxRank &&
		!graph.HasNode(values) {
		return b.Const(values, parts[0].DType()) // one constant, rather than an input for each of thousands of results
	}
	return b.Op("Pack", parts, graph.Attrs{"axis": axis})
}

// Unstack gives the num slices of x along an axis. With tensor.Unknown for num, the axis's size must be known.
func Unstack(b *graph.Builder, x any, num, axis int) []*graph.Node {
	n := node(b, x)
	axis = checkAxis(b, "Unpack", axis, rank(n))
	size := knownSize(n, axis)
	switch {
	case num == tensor.Unknown && size == tensor.Unknown:
		refuse(b, "Unpack", "the size of axis %d is not known, so num must be given", axis)
	case num == tensor.Unknown:
		num = size
	case size != tensor.Unknown && num != size:
		refuse(b, "Unpack", "num is %d, but axis %d has size %d", num, axis, size)
	}
	return b.Apply("Unpack", n, graph.Attrs{"num": num, "axis": axis}).Outputs()
}

// Split cuts x along an axis into num equal parts.
func Split(b *graph.Builder, x any, num int, axis any) []*graph.Node {
	n := node(b, x)
	along := oneAxis(b, "Split", axis, rank(n))
	if num < 1 {
		refuse(b, "Split", "there must be at least one part, not %d", num)
	}
	if known, ok := knownInts(along); ok && knownSize(n, known[0]) > 0 && knownSize(n, known[0])%num != 0 {
		refuse(b, "Split", "axis %d has size %d, which does not divide into %d equal parts", known[0],
			knownSize(n, known[0]), num)
	}
	return b.Apply("Split", int32s(b, along), n, graph.Attrs{"num_split": num}).Outputs()
}

// SplitSizes cuts x along an axis into num parts of the given sizes, one of which may be -1 for
// the rest. With tensor.Unknown for num, the number of sizes must be known.
func SplitSizes(b *graph.Builder, x, partSizes any, num int, axis any) []*graph.Node {
	n, dims := node(b, x), vector(b, "SplitV", "the sizes", partSizes)
	listed := knownSize(dims, 0)
	switch {
	case num == tensor.Unknown && listed == tensor.Unknown:
		refuse(b, "SplitV", "the number of sizes is not known, so num must be given")
	case num == tensor.Unknown:
		num = listed
	case listed != tensor.Unknown && num != listed:
		refuse(b, "SplitV", "num is %d, but there are %d sizes", num, listed)
	}
	along := int32s(b, oneAxis(b, "SplitV", axis, rank(n)))
	if along.Constant() == nil { // shape inference would apply sizes that it can see to the last axis
		dims = Add(b, dims, Cast(b, Mul(b, along, 0), dims.DType()))
	}
	return b.Apply("SplitV", n, dims, along, graph.Attrs{"num_split": num}).Outputs()
}

// Tile repeats x along each axis as often as multiples says.
func Tile(b *graph.Builder, x, multiples any) *graph.Node {
	n, times := node(b, x), sizes(b, "Tile", "multiples", multiples)
	needOneEach(b, "Tile", "multiples", times, n)
	return b.Op("Tile", n, times)
}

// needOneEach refuses a list that is known not to have an item for each of x's axes.
func needOneEach(b *graph.Builder, function, arg string, list, x *graph.Node) {
	if listed := knownSize(list, 0); listed != tensor.Unknown && rank(x) != tensor.Unknown && listed != rank(x) {
		refuse(b, function, "%s needs one item for each axis: %d, not %d", arg, rank(x), listed)
	}
}

// Pad adds a [before, after] number of elements to each axis. The mode is "CONSTANT", which
// adds value, or zeros if that is nil; "REFLECT"; or "SYMMETRIC", which also mirrors the edge.
func Pad(b *graph.Builder, x, paddings any, mode string, value any) *graph.Node {
	n, amounts := node(b, x), integers(b, "Pad", "paddings", paddings)
	if !amounts.Shape().Compatible(tensor.Shape{tensor.Unknown, 2}) {
		refuse(b, "Pad", "paddings must be a list of [before, after] pairs, not %v", amounts.Type())
	}
	needOneEach(b, "Pad", "paddings", amounts, n)
	switch mode := strings.ToUpper(mode); {
	case mode == "REFLECT" || mode == "SYMMETRIC":
		return b.Op("MirrorPad", n, amounts, graph.Attrs{"mode": mode})
	case mode != "CONSTANT":
		refuse(b, "Pad", `mode must be "CONSTANT", "REFLECT" or "SYMMETRIC", not %q`, mode)
	case value != nil && !isLiteral(value, 0):
		return b.Op("PadV2", n, amounts, value)
	}
	return b.Op("Pad", n, amounts)
}

// Reverse turns the given axes end for end.
func Reverse(b *graph.Builder, x, axes any) *graph.Node {
	n := node(b, x)
	return b.Op("ReverseV2", n, checkAxes(b, "ReverseV2", vector(b, "ReverseV2", "axis", axes), rank(n)))
}

// BroadcastTo repeats x to fill a shape.
func BroadcastTo(b *graph.Builder, x, shape any) *graph.Node {
	n, dims := node(b, x), sizes(b, "BroadcastTo", "the shape", shape)
	if target, ok := knownInts(dims); ok {
		for axis := -rank(n); axis < 0; axis++ {
			size := knownSize(n, axis)
			if -axis > len(target) ||
				size != tensor.Unknown && size != 1 && size != target[len(target)+axis] {
				refuse(b, "BroadcastTo", "the shape %v cannot be broadcast to %v", n.Shape(), tensor.Shape(target))
			}
		}
	}
	return b.Op("BroadcastTo", n, dims)
}
