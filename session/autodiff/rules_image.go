package autodiff

import (
	"math"

	"github.com/tfrepl/tfrepl/tensor"
)

func (rules table) addImage() {
	for _, pool := range []string{"AvgPool", "AvgPool3D"} {
		rules[pool] = each(func(g *step) node { return g.op(pool+"Grad", g.shape(g.x), g.dy, window(g)) })
		rules[pool+"Grad"] = each(nil, func(g *step) node { return g.op(pool, g.dy, window(g)) })
	}
	for _, resize := range []string{"ResizeBilinear", "ResizeBicubic"} {
		rules[resize] = each(func(g *step) node {
			image := g.cast(g.x, tensor.Float32) // only its shape matters, and the kernels have few dtypes
			return g.cast(g.op(resize+"Grad", g.dy, image, sampling(g)), g.x.DType())
		})
		rules[resize+"Grad"] = each(func(g *step) node { return g.op(resize, g.dy, imageSize(g), sampling(g)) }, flat)
	}
	rules.define(table{
		"MaxPool":     each(maxPooled),
		"MaxPool3D":   each(maxPooled),
		"MaxPoolGrad": each(zerosForImage, flat, atMaxima),

		"ResizeArea": each(resizedByArea),
		"ResizeNearestNeighbor": each(func(g *step) node {
			return g.op("ResizeNearestNeighborGrad", g.dy, imageSize(g), sampling(g))
		}),
		"ResizeNearestNeighborGrad": each(func(g *step) node {
			return g.op("ResizeNearestNeighbor", g.dy, imageSize(g), sampling(g))
		}),
		"ScaleAndTranslate": each(func(g *step) node {
			d := g.op("ScaleAndTranslateGrad", g.dy, g.cast(g.x, tensor.Float32), g.in[2], g.in[3], sampling(g))
			return g.cast(d, g.x.DType())
		}),
		"ScaleAndTranslateGrad": each(func(g *step) node {
			return g.op("ScaleAndTranslate", g.dy, imageSize(g), g.in[2], g.in[3], sampling(g))
		}, flat),
	})
}

func window(g *step) attrs {
	return g.same("ksize", "strides", "padding", "explicit_paddings", "dilations", "data_format")
}

func sampling(g *step) attrs {
	return g.same("align_corners", "half_pixel_centers", "kernel_type", "antialias")
}

func imageSize(g *step) []node { return []node{g.size(g.x, 1), g.size(g.x, 2)} }

func zerosForImage(g *step) node { return g.zeros(g.x, g.x.DType()) }

func maxPooled(g *step) node { return g.op(g.Type()+"Grad", g.x, g.y, g.dy, window(g)) }

// atMaxima picks the gradient at each window's maximum. MaxPoolGradGrad would do
// so too, but gives zeros when it can reuse its input's memory.
func atMaxima(g *step) node {
	image, d, settings := g.x, g.dy, g.same("ksize", "strides", "padding")
	if g.StringAttr("data_format") != "NHWC" {
		g.refuse()
	} else if settings["padding"] == "EXPLICIT" {
		amounts := g.reshape(g.b.Const(g.Attr("explicit_paddings"), tensor.Int32), []int{-1, 2})
		image, d, settings["padding"] = g.op("PadV2", image, amounts, math.Inf(-1)), g.op("Pad", d, amounts), "VALID"
	}
	settings["include_batch_in_index"] = true
	places := g.b.Apply("MaxPoolWithArgmax", image, settings).Output(1)
	return g.op("GatherV2", g.reshape(d, []int{-1}), places, 0)
}

// resizedByArea has no kernel. The op is linear along each axis, so resizing an identity matrix gives its weights.
func resizedByArea(g *step) node {
	weights := func(axis int) node {
		size := g.size(g.x, axis)
		identity := g.reshape(g.op("OneHot", g.upTo(size), size, 1.0, 0.0), []any{1, size, 1, size})
		return g.op("ResizeArea", identity, []any{g.size(g.y, axis), 1}, sampling(g))
	}
	rows := g.einsum("bhwc,uhvy", "bywc", g.dy, weights(1))
	return g.cast(g.einsum("bywc,uwvx", "byxc", rows, weights(2)), g.x.DType())
}
