package autodiff

import (
	"maps"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
)

func init() {
	maps.Copy(cases, imageCases)
	for _, opType := range []string{"MaxPool", "AvgPool"} {
		cases[opType] = func(c *trial) node { return c.op(opType, c.real(2, 5, 4, 2), c.pooling(2)) }
		cases[opType+"3D"] = func(c *trial) node {
			image := c.single(c.apart(1, 3, 4, 3, 1))
			if opType == "MaxPool" {
				c.orders = 1
			}
			return c.op(opType+"3D", image, c.pooling(3))
		}
	}
	for _, opType := range []string{"ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor"} {
		cases[opType] = func(c *trial) node {
			image := c.real(1, 3, 4, 2)
			c.single(image) // the result is float32 whatever the image is
			return c.op(opType, image, c.ints(c.indices(1, 7, 2)),
				attrs{pick(c, "align_corners", "half_pixel_centers"): c.coin()})
		}
	}
	for _, opType := range []string{"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"} {
		cases[opType] = func(c *trial) node {
			return c.op(opType, c.single(c.real(2, 3, 3, 3)), c.single(c.real(3)), c.single(c.real(3)),
				c.single(c.real(3)), c.single(c.positive(3)),
				attrs{"is_training": c.coin(), "epsilon": 0.1, "data_format": pick(c, "NHWC", "NCHW")})
		}
	}
}

// apart is an input whose elements are further apart than any step, so that a step never changes which is largest.
func (c *trial) apart(shape ...int) node {
	return c.input(
		tensor.Of(shape, lists.Map(c.Perm(tensor.Shape(shape).Len()), func(i int) float64 { return float64(i) / 20 })),
	)
}

// spatial has a value from 1 to most for each axis of an image, between those for its batch and channels.
func (c *trial) spatial(axes, most int) []int {
	values := []int{1}
	for range axes {
		values = append(values, 1+c.IntN(most))
	}
	return append(values, 1)
}

func (c *trial) pooling(axes int) attrs {
	return attrs{"ksize": c.spatial(axes, 3), "strides": c.spatial(axes, 2), "padding": pick(c, "SAME", "VALID")}
}

var imageCases = map[string]func(*trial) node{
	"Conv2D": func(c *trial) node {
		settings := attrs{
			"strides":   c.spatial(2, 2),
			"dilations": c.spatial(2, 2),
			"padding":   pick(c, "SAME", "VALID", "EXPLICIT"),
		}
		if settings["padding"] == "EXPLICIT" {
			settings["explicit_paddings"] = []int{0, 0, 1, 0, 1, 2, 0, 0}
		}
		return c.op("Conv2D", c.real(2, 5, 6, 2), c.real(2, 3, 2, 3), settings)
	},
	"Conv2D in groups": func(c *trial) node {
		return c.op("Conv2D", c.sized(2, 4, 3, 4), c.sized(2, 2, 2, 6),
			attrs{"dilations": c.spatial(2, 2), "strides": c.spatial(2, 2), "padding": "SAME"})
	},
	"a transposed convolution": func(c *trial) node {
		return c.op("Conv2DBackpropInput", c.ints([]int{1, 4, 6, 2}), c.real(3, 3, 2, 3), c.real(1, 2, 3, 3),
			attrs{"strides": []int{1, 2, 2, 1}, "padding": "SAME"})
	},
	"Conv3D": func(c *trial) node {
		return c.op("Conv3D", c.real(1, 3, 4, 3, 2), c.real(2, 2, 1, 2, 2),
			attrs{"strides": c.spatial(3, 2), "padding": pick(c, "SAME", "VALID")})
	},
	"DepthwiseConv2dNative": func(c *trial) node {
		stride := 1 + c.IntN(2)
		return c.op("DepthwiseConv2dNative", c.real(2, 4, 5, 2), c.real(2, 3, 2, 1+c.IntN(2)),
			attrs{"strides": []int{1, stride, stride, 1}, "padding": pick(c, "SAME", "VALID")})
	},
	"ScaleAndTranslate": func(c *trial) node {
		return c.op("ScaleAndTranslate", c.single(c.real(1, 4, 4, 2)), []int{2, 6}, []float32{0.5, 1.5},
			[]float32{0, 0}, attrs{"kernel_type": pick(c, "lanczos3", "triangle", "keyscubic"), "antialias": c.coin()})
	},
	"MaxPool with explicit padding": func(c *trial) node {
		return c.op("MaxPool", c.real(2, 4, 4, 2), attrs{
			"ksize": []int{
				1,
				2,
				3,
				1,
			},
			"strides":           c.spatial(2, 2),
			"padding":           "EXPLICIT",
			"explicit_paddings": []int{0, 0, 1, 0, 1, 2, 0, 0},
		})
	},
	"MaxPool that keeps the size": func(c *trial) node {
		return c.op("MaxPool",
			c.real(2, 4, 4, 2), attrs{"ksize": c.spatial(2, 3), "strides": []int{1, 1, 1, 1}, "padding": "SAME"})
	},
	"ResizeArea": func(c *trial) node {
		return c.op("ResizeArea",
			c.single(c.real(2, 3, 4, 2)), c.ints(c.indices(1, 7, 2)), attrs{"align_corners": c.coin()})
	},
	"BiasAdd": func(c *trial) node { return c.op("BiasAdd", c.real(append(c.dims(1, 3), 3)...), c.real(3)) },
	"BiasAdd by the second axis": func(c *trial) node {
		return c.op("BiasAdd", c.real(2, 3, 4, 2), c.real(3), attrs{"data_format": "NCHW"})
	},
}
