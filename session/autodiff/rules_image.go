package autodiff

import "github.com/tfrepl/tfrepl/tensor"

func init() {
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
	define(map[string]rule{
		"MaxPool":         each(func(g *step) node { return maxPoolKernel(g, "MaxPoolGrad", g.y) }),
		"MaxPoolGrad":     each(zerosForImage, flat, func(g *step) node { return maxPoolKernel(g, "MaxPoolGradGrad", g.in[1]) }),
		"MaxPoolGradGrad": each(zerosForImage, flat, func(g *step) node { return maxPoolKernel(g, "MaxPoolGrad", g.in[1]) }),
		// This has no second derivative, since MaxPool3DGradGrad gives wrong values for some windows.
		"MaxPool3D": each(func(g *step) node { return maxPoolKernel(g, "MaxPool3DGrad", g.y) }),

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

func maxPoolKernel(g *step, kernel string, pooled node) node {
	settings := window(g)
	if g.StringAttr("padding") != "EXPLICIT" {
		delete(settings, "explicit_paddings")
	} else if kernel != "MaxPoolGrad" {
		g.refuse()
	}
	return g.op(kernel, g.x, pooled, g.dy, settings)
}
