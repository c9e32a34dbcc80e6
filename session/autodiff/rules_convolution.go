package autodiff

import (
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

func (rules table) addConvolution() {
	rules.defineConvolution("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter")
	rules.defineConvolution("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2")
	rules.defineConvolution("DepthwiseConv2dNative",
		"DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter")

	// On the CPU, the gradient kernels lack the groups and dilations that Conv2D has.
	plain := rules["Conv2D"]
	rules["Conv2D"] = func(g *step) []node {
		switch {
		case g.StringAttr("data_format") != "NHWC":
		case groupCount(g) > 1:
			return g.asIf(groupByGroup)
		case slices.Max(g.IntsAttr("dilations")) > 1:
			return g.asIf(withoutDilation)
		case groupCount(g) == tensor.Unknown:
			return inAnyGroups(g)
		}
		return plain(g)
	}
}

// defineConvolution covers a convolution and its two gradient kernels. Each is linear
// in two of the image, the filter and the output, and gives the third.
func (rules table) defineConvolution(forward, toImage, toFilter string) {
	image := func(g *step, shape, filter, output node) node { return g.op(toImage, shape, filter, output, window(g)) }
	filter := func(g *step, image, shape, output node) node { return g.op(toFilter, image, shape, output, window(g)) }
	rules.define(table{
		forward: each(func(g *step) node { return image(g, g.shape(g.x), g.in[1], g.dy) }, func(g *step) node {
			return filter(g, g.x, g.shape(g.in[1]), g.dy)
		}),
		toImage: each(nil,
			func(g *step) node { return filter(g, g.dy, g.shape(g.in[1]), g.in[2]) },
			func(g *step) node { return g.op(forward, g.dy, g.in[1], window(g)) },
		),
		toFilter: each(
			func(g *step) node { return image(g, g.shape(g.x), g.dy, g.in[2]) }, nil,
			func(g *step) node { return g.op(forward, g.x, g.dy, window(g)) },
		),
	})
}

// groupCount is Unknown where shapes do not tell.
func groupCount(g *step) int {
	image, filter := g.x.Shape(), g.in[1].Shape()
	if image == nil || filter == nil || image[3] == tensor.Unknown || filter[2] == tensor.Unknown {
		return tensor.Unknown
	}
	return max(image[3]/max(filter[2], 1), 1)
}

// inAnyGroups widens the filter to all the image's channels, with zeros between different groups.
func inAnyGroups(g *step) []node {
	filter := g.in[1]
	channels, perGroup, outputs := g.size(g.x, 3), g.size(filter, 2), g.size(filter, 3)
	groups := g.op("FloorDiv", channels, perGroup)
	ofChannel := g.op("ExpandDims", g.op("FloorDiv", g.upTo(channels), perGroup), 1)
	sameGroup := g.op("Equal", ofChannel, g.op("FloorDiv", g.mul(g.upTo(outputs), groups), outputs))
	wide := g.where(sameGroup, g.op("Tile", filter, []any{1, 1, groups, 1}), 0)
	return each(
		func(g *step) node { return g.op("Conv2DBackpropInput", g.shape(g.x), wide, g.dy, window(g)) },
		func(g *step) node {
			d := g.where(sameGroup, g.op("Conv2DBackpropFilter", g.x, g.shape(wide), g.dy, window(g)), 0)
			return g.sum(g.reshape(d, []any{g.size(filter, 0), g.size(filter, 1), groups, perGroup, outputs}), 2, false)
		},
	)(g)
}

func groupByGroup(g *step, in []node) node {
	split := func(n node) []node { return g.b.Apply("Split", 3, n, attrs{"num_split": groupCount(g)}).Outputs() }
	results, filters := split(in[0]), split(in[1])
	for i, image := range results {
		results[i] = g.op("Conv2D", image, filters[i], window(g))
	}
	return g.op("ConcatV2", results, 3)
}

// withoutDilation deals the pixels out to several images, in each of which the filter's taps are adjacent.
func withoutDilation(g *step, in []node) node {
	rates, strides := g.IntsAttr("dilations")[1:3], g.IntsAttr("strides")
	var paddings, crops []any
	for i, rate := range rates {
		before, after := padding(g, 1+i)
		extra := g.op("FloorMod", g.neg(g.plus(g.size(g.x, 1+i), g.plus(before, after))), rate)
		paddings, crops = append(paddings, []any{before, g.plus(after, extra)}), append(crops, []any{0, extra})
	}
	dealt := g.op("SpaceToBatchND", in[0], rates, paddings)
	result := g.op("Conv2D", dealt, in[1], attrs{"strides": []int{1, 1, 1, 1}, "padding": "VALID"})
	result = g.op("BatchToSpaceND", result, rates, crops)
	if slices.Max(strides) == 1 {
		return result
	}
	const everyAxis = 0b1111
	unused := make([]int, len(strides))
	return g.op("StridedSlice", result, unused, unused, strides, attrs{"begin_mask": everyAxis, "end_mask": everyAxis})
}

// padding is what a Conv2D adds at the two ends of an axis of its image.
func padding(g *step, axis int) (before, after node) {
	amounts := []int{0, 0}
	switch g.StringAttr("padding") {
	case "SAME":
		span := g.plus(g.mul(g.minus(g.size(g.in[1], axis-1), 1), g.IntsAttr("dilations")[axis]), 1)
		lastStart := g.mul(g.minus(g.size(g.y, axis), 1), g.IntsAttr("strides")[axis])
		total := g.op("Maximum", g.minus(g.plus(lastStart, span), g.size(g.x, axis)), 0)
		before = g.op("FloorDiv", total, 2)
		return before, g.minus(total, before)
	case "EXPLICIT":
		amounts = g.IntsAttr("explicit_paddings")[2*axis:]
	}
	return g.b.Const(amounts[0], tensor.Int32), g.b.Const(amounts[1], tensor.Int32)
}
