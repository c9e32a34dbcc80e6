package ops

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// withFilters gives the two operands of a convolution, whose filters have the named axes.
func withFilters(b *graph.Builder, function string, input, filters any, axes ...string) (x, kernel *graph.Node) {
	if graph.DTypeOf(filters) == tensor.Invalid {
		input = floats(b, input)
	}
	pair := alike(b, function, input, filters)
	if r := rank(pair[1]); r != tensor.Unknown && r != len(axes) {
		refuse(b, function, "filters need %d axes, [%s], not %d", len(axes), strings.Join(axes, ", "), r)
	}
	return pair[0], pair[1]
}

// Conv2D correlates images with filters of shape [height, width, channels in, channels out].
// The images may have several batch axes.
func Conv2D(b *graph.Builder, images, filters any, w Window) *graph.Node {
	x, kernel := withFilters(b, "Conv2D", images, filters, "height", "width", "channels in", "channels out")
	split := func(y *graph.Node) *graph.Node { return y }
	if rank(x) > 4 {
		x, split = mergeBatch(b, x, 3)
	}
	attrs := w.attrs(b, "Conv2D")
	dilations := w.perAxis(b, "Conv2D", "dilations", w.Dilations)
	attrs["dilations"] = dilations
	return split(w.inChannelsLast(b, "Conv2D", x, func(x *graph.Node) *graph.Node {
		if have, take := knownSize(x, 3), knownSize(kernel, 2); differ(have, take) && (take == 0 || have%take != 0) {
			refuse(b, "Conv2D", "the images have %s, but the filters take %d", words.Count(have, "channel"), take)
		}
		extent := func(axis int) int { return (knownSize(kernel, axis)-1)*dilations[axis+1] + 1 }
		y := b.Op("Conv2D", fitWindow(b, "Conv2D", x, attrs, extent(0), extent(1)), kernel, attrs)
		if knownSize(x, 0) == 0 && y.Shape().Known() { // oneDNN gives the input's shape
			return b.Op("Reshape", y, shapeOf(b, y))
		}
		return y
	}))
}

// Conv1D is [Conv2D] for sequences [batch, width, channels] and filters [width, channels in, channels out].
// The window's strides and dilations hold one number, or one for each of the three axes.
func Conv1D(b *graph.Builder, sequences, filters any, w Window) *graph.Node {
	x, kernel := withFilters(b, "Conv1D", sequences, filters, "width", "channels in", "channels out")
	needRank(b, "Conv1D", "the input", x, 3)
	height := -3
	if w.ChannelsFirst {
		height = -2
	}
	withHeight := func(arg string, numbers []int) []int {
		switch len(numbers) {
		case 0:
			return numbers
		case 1:
			return []int{1, numbers[0]}
		case 3:
		default:
			refuse(b, "Conv1D", "%s must hold 1 or 3 numbers, not %d", arg, len(numbers))
		}
		return slices.Insert(slices.Clone(numbers), 4+height, 1)
	}
	w.Strides, w.Dilations = withHeight("stride", w.Strides), withHeight("dilations", w.Dilations)
	return Squeeze(b, Conv2D(b, ExpandDims(b, x, height), ExpandDims(b, kernel, 0), w), height)
}

// DepthwiseConv2D correlates each channel with its own filters, of shape [height, width, channels, filters for each].
func DepthwiseConv2D(b *graph.Builder, images, filters any, w Window) *graph.Node {
	const opType = "DepthwiseConv2dNative"
	x, kernel := withFilters(b, opType, images, filters, "height", "width", "channels", "filters for each")
	attrs, rates := w.attrs(b, opType), w.rates(b, opType)
	return w.inChannelsLast(b, opType, x, func(x *graph.Node) *graph.Node {
		x = matchSizes(b, opType, x, sizesOf(b, x, 3, 4), sizesOf(b, kernel, 2, 3),
			"the images and the filters differ in channels")
		if slices.Max(rates) == 1 {
			return b.Op(opType, fitWindow(b, opType, x, attrs, knownSize(kernel, 0), knownSize(kernel, 1)), kernel,
				attrs)
		}
		// The kernel ignores dilations, so the pixels are dealt out to several images, in each of which the taps are adjacent.
		before, after := margins(b, attrs, reach(b, kernel, rates))
		extra := Mod(b, Neg(b, AddN(b, sizesOf(b, x, 1, 3), before, after)), rates)
		dealt := b.Op("SpaceToBatchND", x, rates, Stack(b, []any{before, Add(b, after, extra)}, 1))
		return b.Op("BatchToSpaceND",
			DepthwiseConv2D(b, dealt, kernel, Window{Padding: "VALID"}), rates, Stack(b, []any{[]int{0, 0}, extra}, 1))
	})
}

// Conv2DTranspose spreads images back through filters [height, width, channels out, channels in].
// It gives the gradient of a [Conv2D] for an input of outputShape.
func Conv2DTranspose(b *graph.Builder, images, filters, outputShape any, w Window) *graph.Node {
	const function = "Conv2DTranspose"
	x, kernel := withFilters(b, function, images, filters, "height", "width", "channels out", "channels in")
	shape := int32s(b, sizes(b, function, "output_shape", outputShape))
	if differ(knownSize(shape, 0), 4) {
		refuse(b, function, "output_shape must hold 4 sizes, for batch, height, width and channels, not %d",
			knownSize(shape, 0))
	}
	if w.ChannelsFirst {
		parts := Unstack(b, shape, 4, 0)
		shape = node(b, []any{parts[0], parts[2], parts[3], parts[1]})
	}
	attrs, rates := w.attrs(b, function), w.rates(b, function)
	return w.inChannelsLast(b, function, x, func(x *graph.Node) *graph.Node {
		x = matchSizes(b, function, x, sizesOf(b, x, 3, 4), sizesOf(b, kernel, 3, 4),
			"the images and the filters differ in channels")
		// oneDNN would make up a result for sizes that do not belong together.
		x = Checked(
			b,
			x,
			Equal(b, shapeOf(b, x), convolvedShape(b, shape, kernel, attrs, rates)),
			"output_shape is not that of images which a convolution with these filters, strides and padding turns into the input",
		)
		if slices.Max(rates) == 1 {
			return b.Op("Conv2DBackpropInput", shape, kernel, x, attrs)
		}
		// Only oneDNN has that kernel with dilations. Without strides it is a convolution by the mirrored filters.
		span, none := reach(b, kernel, rates), []int{0}
		before, after := margins(b, attrs, span)
		ends := func(margin *graph.Node) any { return Concat(b, []any{none, Sub(b, span, margin), none}, 0) }
		padded := Pad(b, x, Stack(b, []any{ends(before), ends(after)}, 1), "CONSTANT", nil)
		mirrored := Transpose(b, Reverse(b, kernel, []int{0, 1}), []int{0, 1, 3, 2})
		return Reshape(b, Conv2D(b, padded, mirrored, Window{Padding: "VALID", Dilations: rates}), shape)
	})
}

// convolvedShape is that of a convolution's result for images of this shape, or has a negative size if the filters do not take their channels.
func convolvedShape(b *graph.Builder, shape, kernel *graph.Node, attrs graph.Attrs, rates []int) *graph.Node {
	span := reach(b, kernel, rates)
	before, after := margins(b, attrs, span)
	parts := SplitSizes(b, shape, []int{1, 2, 1}, 3, 0)
	lastStart := Sub(b, AddN(b, parts[1], before, after), Add(b, span, 1))
	channels := Where(b, Equal(b, parts[2], sizesOf(b, kernel, 2, 3)), sizesOf(b, kernel, 3, 4), -1)
	return Concat(b, []any{parts[0], Add(b, FloorDiv(b, lastStart, attrs["strides"].([]int)[1:3]), 1), channels}, 0)
}

// rates gives the dilations along the height and width, for a convolution that cannot have strides too.
func (w Window) rates(b *graph.Builder, function string) []int {
	rates := w.perAxis(b, function, "dilations", w.Dilations)
	if slices.Min(rates) < 1 || rates[0] > 1 || rates[3] > 1 {
		refuse(b, function, "dilations must be at least 1, and 1 for the batch and the channels")
	}
	if slices.Max(rates) > 1 && slices.Max(w.perAxis(b, function, "strides", w.Strides)) > 1 {
		refuse(b, function, "strides and dilations cannot both be above 1")
	}
	return rates[1:3]
}

// reach is the distance from a filter's first tap to its last, along the height and width.
func reach(b *graph.Builder, kernel *graph.Node, rates []int) *graph.Node {
	return Mul(b, Sub(b, sizesOf(b, kernel, 0, 2), 1), rates)
}

// margins is the padding along the height and width that a filter of this reach gets without strides.
func margins(b *graph.Builder, attrs graph.Attrs, reach *graph.Node) (before, after *graph.Node) {
	if attrs["padding"] == "SAME" {
		before = FloorDiv(b, reach, 2)
		return before, Sub(b, reach, before)
	}
	p, explicit := attrs["explicit_paddings"].([]int)
	if !explicit {
		p = make([]int, 8)
	}
	return ints(b, []int{p[2], p[4]}), ints(b, []int{p[3], p[5]})
}
