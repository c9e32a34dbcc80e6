package ops

import (
	"fmt"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Window says how a filter or pool moves over images.
//
// Strides, Dilations and a pool's size each hold one number, one for height and one for width,
// or one for each of the four axes. Nil means 1.
type Window struct {
	Strides       []int
	Dilations     []int  // for convolutions
	Padding       string // "VALID" or "SAME"; ignored if there is Explicit padding
	Explicit      []int  // the padding before and after each of the four axes
	ChannelsFirst bool   // the layout is NCHW, not NHWC
}

// MaxPool2D gives the largest value under each place of a window of the given size.
func MaxPool2D(b *graph.Builder, images any, size []int, w Window) *graph.Node {
	return pool(b, "MaxPool", node(b, images), size, w)
}

// AvgPool2D gives the mean under each place of a window of the given size, leaving out any padding.
func AvgPool2D(b *graph.Builder, images any, size []int, w Window) *graph.Node {
	if w.Explicit != nil {
		refuse(b, "AvgPool", `padding must be "VALID" or "SAME"`)
	}
	return pool(b, "AvgPool", floats(b, images), size, w)
}

func pool(b *graph.Builder, opType string, images *graph.Node, size []int, w Window) *graph.Node {
	attrs := w.attrs(b, opType)
	size = w.perAxis(b, opType, "ksize", size)
	attrs["ksize"] = size
	return w.inChannelsLast(b, opType, images, func(x *graph.Node) *graph.Node {
		return b.Op(opType, fitWindow(b, opType, x, attrs, size[1], size[2]), attrs)
	})
}

// fitWindow gives images if a window fits within them and their padding. Where it does not, oneDNN
// divides by zero. An extent that is not known is negative.
func fitWindow(b *graph.Builder, opType string, images *graph.Node, attrs graph.Attrs, height, width int) *graph.Node {
	if attrs["padding"] == "SAME" {
		return images
	}
	least := []int{height, width}
	if p, ok := attrs["explicit_paddings"].([]int); ok {
		least = []int{height - p[2] - p[3], width - p[4] - p[5]}
	}
	message := fmt.Sprintf("a window of %d by %d does not fit in the images", height, width)
	sizes := b.FixedShape(images)[1:3]
	switch {
	case !sizes.Known() && max(least[0], least[1]) > 1:
		fits := GreaterEqual(b, Index(b, Shape(b, images, tensor.Int64), Slice{Start: 1, Stop: 3}), least)
		return Checked(b, images, fits, message)
	case sizes.Known() && (sizes[0] < least[0] || sizes[1] < least[1]):
		refuse(b, opType, "%s, which are %d by %d", message, sizes[0], sizes[1])
	}
	return images
}

// inChannelsLast applies an op in NHWC, the one layout for which every CPU build has kernels.
func (w Window) inChannelsLast(
	b *graph.Builder,
	opType string,
	x *graph.Node,
	apply func(*graph.Node) *graph.Node,
) *graph.Node {
	if rank(x) != tensor.Unknown && rank(x) != 4 {
		refuse(
			b,
			opType,
			"the input needs 4 axes, for batch, height, width and channels, not %d; x[None] adds the first and x[..., None] the last",
			rank(x),
		)
	}
	if rank(x) == tensor.Unknown { // oneDNN's kernels would ignore a fifth axis
		x = b.Op("EnsureShape", x, graph.Attrs{"shape": slices.Repeat([]int{tensor.Unknown}, 4)})
	}
	var p permutation
	if w.ChannelsFirst {
		p.order = ints(b, []int{0, 2, 3, 1})
	}
	return p.undo(b, apply(p.apply(b, x)))
}

func (w Window) attrs(b *graph.Builder, opType string) graph.Attrs {
	attrs := graph.Attrs{"strides": w.perAxis(b, opType, "strides", w.Strides), "padding": w.Padding}
	p := w.Explicit
	switch {
	case p == nil && w.Padding != "VALID" && w.Padding != "SAME":
		refuse(b, opType, `padding must be "VALID" or "SAME", not %q`, w.Padding)
	case p == nil:
	case len(p) != 8 || slices.Min(p) < 0 || slices.Max(p) > math.MaxInt32:
		refuse(b, opType, "padding must be a [before, after] pair of sizes for each of the 4 axes")
	case w.ChannelsFirst:
		attrs["padding"], attrs["explicit_paddings"] = "EXPLICIT", slices.Concat(p[:2], p[4:], p[2:4])
	default:
		attrs["padding"], attrs["explicit_paddings"] = "EXPLICIT", p
	}
	return attrs
}

// perAxis gives a number for each axis of NHWC.
func (w Window) perAxis(b *graph.Builder, opType, arg string, numbers []int) []int {
	switch {
	case numbers == nil:
		return []int{1, 1, 1, 1}
	case len(numbers) != 1 && len(numbers) != 2 && len(numbers) != 4:
		refuse(b, opType, "%s must hold 1, 2 or 4 numbers, not %d", arg, len(numbers))
	case len(numbers) < 4:
		return []int{1, numbers[0], numbers[len(numbers)-1], 1}
	case w.ChannelsFirst:
		return []int{numbers[0], numbers[2], numbers[3], numbers[1]}
	}
	return numbers
}
