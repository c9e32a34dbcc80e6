package autodiff

import "github.com/tfrepl/tfrepl/tensor"

func init() {
	defineConvolution("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter")
	defineConvolution("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2")
	defineConvolution("DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter")
	for _, pool := range []string{"AvgPool", "AvgPool3D"} {
		rules[pool] = each(func(g *step) node { return g.op(pool+"Grad", g.shape(g.x), g.dy, window(g)) })
		rules[pool+"Grad"] = each(nil, func(g *step) node { return g.op(pool, g.dy, window(g)) })
	}
	for _, pool := range []string{"MaxPool", "MaxPool3D"} {
		rules[pool] = each(func(g *step) node { return maxPoolKernel(g, pool+"Grad", g.y) })
		rules[pool+"Grad"] = each(zerosForImage, flat, func(g *step) node { return maxPoolKernel(g, pool+"GradGrad", g.in[1]) })
		rules[pool+"GradGrad"] = each(zerosForImage, flat, func(g *step) node { return maxPoolKernel(g, pool+"Grad", g.in[1]) })
	}
	for _, resize := range []string{"ResizeBilinear", "ResizeBicubic"} {
		rules[resize] = each(func(g *step) node {
			image := g.cast(g.x, tensor.Float32) // only its shape matters, and the kernels have few dtypes
			return g.cast(g.op(resize+"Grad", g.dy, image, sampling(g)), g.x.DType())
		})
		rules[resize+"Grad"] = each(func(g *step) node { return g.op(resize, g.dy, imageSize(g), sampling(g)) }, flat)
	}
	define(map[string]rule{
		"ResizeNearestNeighbor":     each(func(g *step) node { return g.op("ResizeNearestNeighborGrad", g.dy, imageSize(g), sampling(g)) }),
		"ResizeNearestNeighborGrad": each(func(g *step) node { return g.op("ResizeNearestNeighbor", g.dy, imageSize(g), sampling(g)) }),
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

// defineConvolution covers a convolution and its two gradient kernels. Each is linear
// in two of the image, the filter and the output, and gives the third.
func defineConvolution(forward, toImage, toFilter string) {
	image := func(g *step, shape, filter, output node) node { return g.op(toImage, shape, filter, output, window(g)) }
	filter := func(g *step, image, shape, output node) node { return g.op(toFilter, image, shape, output, window(g)) }
	define(map[string]rule{
		forward: each(
			func(g *step) node { return image(g, g.shape(g.x), g.in[1], g.dy) },
			func(g *step) node { return filter(g, g.x, g.shape(g.in[1]), g.dy) },
		),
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

func maxPoolKernel(g *step, kernel string, pooled node) node {
	settings := window(g)
	if g.StringAttr("padding") != "EXPLICIT" {
		delete(settings, "explicit_paddings")
	} else if kernel != "MaxPoolGrad" {
		g.refuse()
	}
	return g.op(kernel, g.x, pooled, g.dy, settings)
}
