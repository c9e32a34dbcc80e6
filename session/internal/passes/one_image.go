package passes

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// For a 2-D convolution of one image, TensorFlow asks oneDNN for another kernel unless the filter is constant. That
// kernel rounds otherwise, and without AVX-512 is up to five times slower. Each thread then keeps whichever of the
// two it met first. So one image is given another shape, which always gets the usual kernel.

// mayBeOfOneImage reports whether op could be such a convolution. One in groups is not.
func mayBeOfOneImage(op *graph.Op) bool {
	if !strings.HasSuffix(op.Type(), conv2D) {
		return false
	}
	image, filter := op.Inputs()[0].Shape(), op.Inputs()[1].Shape()
	if len(image) != 4 || len(filter) != 4 {
		return true
	}
	isGrouped := filter[2] > 0 && image[3] > filter[2]
	return image[0] <= 1 && !isGrouped
}

// needsAnotherShape reports whether it can also be given one.
func needsAnotherShape(op *graph.Op) bool {
	if !mayBeOfOneImage(op) || op.StringAttr("padding") == "EXPLICIT" {
		return false
	}
	image, filter := op.Inputs()[0].Shape(), op.Inputs()[1].Shape()
	return len(image) == 4 && len(filter) == 4 && filter[2] > 0 && image[3] == filter[2]
}

// asVolume adds the same convolution in 3-D, with a depth of 1.
func asVolume(b *graph.Builder, op *graph.Op) *graph.Op {
	withDepth := func(sizes []int) []int {
		if len(sizes) == 0 { // a result of unknown rank
			return nil
		}
		return slices.Insert(slices.Clone(sizes), 1, 1)
	}
	return b.Add(graph.OpSpec{
		Type:   conv3D,
		Inputs: []*graph.Node{b.Op("ExpandDims", op.Inputs()[0], 1), b.Op("ExpandDims", op.Inputs()[1], 0)},
		Attrs: graph.Attrs{
			"padding":   op.StringAttr("padding"),
			"strides":   withDepth(op.IntsAttr("strides")),
			"dilations": withDepth(op.IntsAttr("dilations")),
		},
		Outputs: []graph.Type{{DType: tensor.Float32, Shape: withDepth(op.Node().Shape())}},
	})
}

// asStrips adds the same convolution on a batch of strips of the image, whose shape is known.
// It gives nil unless each pixel is convolved by itself, and the rows can be shared out evenly.
func asStrips(b *graph.Builder, op *graph.Op) *graph.Op {
	image, filter := op.Inputs()[0], op.Inputs()[1]
	height, stride := image.Shape()[1], op.IntsAttr("strides")[1]
	if filter.Shape()[:2].Len() > 1 {
		return nil
	}
	for strips := 2; strips <= height; strips++ {
		if height%(strips*stride) == 0 {
			batch := b.Op("Reshape", image, []int{strips, height / strips, image.Shape()[2], lastSize(image)})
			return like(b, op, []*graph.Node{batch, filter}, nil)
		}
	}
	return nil
}
