package ops

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// rank is the number of x's axes, or tensor.Unknown.
func rank(x *graph.Node) int {
	if x.Shape() == nil {
		return tensor.Unknown
	}
	return len(x.Shape())
}

// knownSize is the size of an axis, or tensor.Unknown.
func knownSize(x *graph.Node, axis int) int {
	if axis < -rank(x) || axis >= rank(x) {
		return tensor.Unknown
	}
	return x.Shape()[(axis+rank(x))%rank(x)]
}

func axesText(n int) string {
	if n == 1 {
		return "1 axis"
	}
	return fmt.Sprintf("%d axes", n)
}

// needRank refuses an operand known to have fewer than least axes.
func needRank(b *graph.Builder, function, arg string, x *graph.Node, least int) {
	if r := rank(x); r != tensor.Unknown && r < least {
		refuse(b, function, "%s needs at least %s, but has %d", arg, axesText(least), r)
	}
}

// checkAxis refuses an axis that is not among so many. Where their number is known, it counts the axis from the start.
func checkAxis(b *graph.Builder, function string, axis, axes int) int {
	switch {
	case axes == tensor.Unknown && (axis < -tensor.MaxRank || axis >= tensor.MaxRank):
		refuse(b, function, "axis %d is out of range for any tensor", axis)
	case axes == tensor.Unknown:
	case axes == 0:
		refuse(b, function, "axis %d is out of range: a scalar has no axes", axis)
	case axis < -axes || axis >= axes:
		refuse(b, function, "axis %d is out of range: it must be from %d to %d", axis, -axes, axes-1)
	case axis < 0:
		return axis + axes
	}
	return axis
}

// checkEachAxis is checkAxis for each of several, and refuses one given twice.
func checkEachAxis(b *graph.Builder, function string, given []int, axes int) []int {
	checked := make([]int, len(given))
	for i, axis := range given {
		checked[i] = checkAxis(b, function, axis, axes)
		if slices.Contains(checked[:i], checked[i]) {
			refuse(b, function, "axis %d is given twice", axis)
		}
	}
	return checked
}

// checkAxes gives axis itself, so that a feed reaches it, after checking it if it is a constant.
func checkAxes(b *graph.Builder, function string, axis *graph.Node, axes int) *graph.Node {
	known, _ := knownInts(axis)
	checkEachAxis(b, function, known, axes)
	return axis
}

// oneAxis gives an operand that names one of so many axes.
func oneAxis(b *graph.Builder, function string, axis any, axes int) *graph.Node {
	if a, ok := axis.(int); ok {
		return node(b, checkAxis(b, function, a, axes))
	}
	return checkAxes(b, function, scalar(b, function, "axis", axis), axes)
}

// withNewAxis is the rank of x with one axis more.
func withNewAxis(x *graph.Node) int {
	if rank(x) == tensor.Unknown {
		return tensor.Unknown
	}
	return rank(x) + 1
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func ints(b *graph.Builder, values []int) *graph.Node {
	return integers(b, "Const", "value", append([]int{}, values...))
}

func allAxes(b *graph.Builder, x *graph.Node) *graph.Node {
	if rank(x) == tensor.Unknown {
		return b.Op("Range", 0, b.Op("Rank", x), 1)
	}
	return ints(b, upTo(rank(x)))
}

// shapeOf is x's shape as int32.
func shapeOf(b *graph.Builder, x *graph.Node) *graph.Node { return Shape(b, x, tensor.Int32) }

// sizeOf is the size of one of x's axes as int32.
func sizeOf(b *graph.Builder, x *graph.Node, axis int) *graph.Node {
	if size := knownSize(x, axis); size != tensor.Unknown {
		b.FixedShape(x)
		return b.Const(size, tensor.Int32)
	}
	return Index(b, shapeOf(b, x), axis)
}

// sizesOf is a slice of x's shape as int32. The bounds are as in a Slice.
func sizesOf(b *graph.Builder, x *graph.Node, start, stop any) *graph.Node {
	bound := func(value any, absent int) int {
		axis, given := value.(int)
		if !given {
			return absent
		}
		if axis < 0 {
			return max(axis+rank(x), 0)
		}
		return min(axis, rank(x))
	}
	if rank(x) != tensor.Unknown {
		if part := x.Shape()[bound(start, 0):bound(stop, rank(x))]; part.Known() {
			b.FixedShape(x)
			return b.Const([]int(part), tensor.Int32)
		}
	}
	return Index(b, shapeOf(b, x), Slice{Start: start, Stop: stop})
}

// joinSizes concatenates parts of a shape, into a constant if they all are. No part may be the caller's own node.
func joinSizes(b *graph.Builder, parts ...*graph.Node) *graph.Node {
	var joined []int
	for _, part := range parts {
		known, ok := knownInts(part)
		if !ok {
			return b.Op("ConcatV2", parts, 0)
		}
		joined = append(joined, known...)
	}
	return ints(b, joined)
}

// product multiplies sizes together, and gives a vector of one element.
func product(b *graph.Builder, shape *graph.Node) *graph.Node {
	if known, ok := knownInts(shape); ok {
		return b.Const([]int{tensor.Shape(known).Len()}, shape.DType())
	}
	return b.Op("Prod", shape, 0, graph.Attrs{"keep_dims": true})
}

// mergeBatch makes one axis of all but the last inner ones. The function that it also gives
// splits the first axis of a result in the same way.
func mergeBatch(b *graph.Builder, x *graph.Node, inner int) (merged *graph.Node, split func(*graph.Node) *graph.Node) {
	if rank(x) == inner+1 {
		return x, func(y *graph.Node) *graph.Node { return y }
	}
	batch := sizesOf(b, x, nil, -inner)
	merged = b.Op("Reshape", x, joinSizes(b, product(b, batch), sizesOf(b, x, -inner, nil)))
	return merged, func(y *graph.Node) *graph.Node {
		return b.Op("Reshape", y, joinSizes(b, batch, sizesOf(b, y, 1, nil)))
	}
}

// fromStart counts the negative ones of places, among so many, from the start.
func fromStart(b *graph.Builder, places, count *graph.Node) *graph.Node {
	return Where(b, Less(b, places, 0), Add(b, places, Cast(b, count, places.DType())), places)
}

// permutation is an order of axes. A nil one changes nothing.
type permutation struct{ order *graph.Node }

// toLast is the permutation that moves some of x's axes to the end, in the order given.
func toLast(b *graph.Builder, function string, x *graph.Node, axes ...int) permutation {
	axes = checkEachAxis(b, function, axes, rank(x))
	if rank(x) == tensor.Unknown {
		if slices.Equal(axes, []int{-1}) {
			return permutation{}
		}
		moved := fromStart(b, ints(b, axes), b.Op("Rank", x))
		inRange := And(b, GreaterEqual(b, moved, 0), Less(b, moved, b.Op("Rank", x)))
		moved = Checked(b, moved, inRange, fmt.Sprintf("axis %v is out of range", strings.Trim(fmt.Sprint(axes), "[]")))
		return permutation{joinSizes(b, b.Op("ListDiff", allAxes(b, x), moved), moved)}
	}
	order := slices.DeleteFunc(upTo(rank(x)), func(axis int) bool { return slices.Contains(axes, axis) })
	order = append(order, axes...)
	if slices.IsSorted(order) {
		return permutation{}
	}
	return permutation{ints(b, order)}
}

// leading is the permutation that puts x's first axes in the given order.
func leading(b *graph.Builder, x *graph.Node, order []int) permutation {
	switch {
	case slices.IsSorted(order):
		return permutation{}
	case rank(x) == tensor.Unknown:
		return permutation{joinSizes(b, ints(b, order), b.Op("Range", len(order), b.Op("Rank", x), 1))}
	}
	return permutation{ints(b, slices.Concat(order, upTo(rank(x))[len(order):]))}
}

func (p permutation) apply(b *graph.Builder, x *graph.Node) *graph.Node {
	if p.order == nil {
		return x
	}
	return b.Op("Transpose", x, p.order)
}

func (p permutation) undo(b *graph.Builder, x *graph.Node) *graph.Node {
	if p.order == nil {
		return x
	}
	order, known := knownInts(p.order)
	if !known {
		return b.Op("Transpose", x, b.Op("InvertPermutation", p.order))
	}
	inverse := make([]int, len(order))
	for i, axis := range order {
		inverse[axis] = i
	}
	return b.Op("Transpose", x, inverse)
}

// alongAxis applies to any axis a function that works along the last.
func alongAxis(
	b *graph.Builder,
	function string,
	x *graph.Node,
	axis int,
	alongLast func(*graph.Node) *graph.Node,
) *graph.Node {
	p := toLast(b, function, x, axis)
	return p.undo(b, alongLast(p.apply(b, x)))
}

// differ reports whether two sizes are known and unequal.
func differ(a, b int) bool { return a != b && a != tensor.Unknown && b != tensor.Unknown }
