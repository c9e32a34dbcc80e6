package autodiff

import (
	"strings"

	"github.com/tfrepl/tfrepl/internal/lists"
)

func (rules table) addChannel() {
	rules.define(table{
		"BiasAdd": each(unchanged, func(g *step) node { return g.op("BiasAddGrad", g.dy, g.same("data_format")) }),
		"BiasAddGrad": each(func(g *step) node {
			return g.op("BiasAdd", g.zeros(g.x, g.x.DType()), g.dy, g.same("data_format"))
		}),
		"FusedBatchNorm":   batchNorm,
		"FusedBatchNormV2": batchNorm,
		"FusedBatchNormV3": batchNorm,
	})
}

// batchNorm is written in plain arithmetic, which can be differentiated again as the fused kernel cannot.
// Its inputs are the image, scale, offset, mean and variance.
func batchNorm(g *step) []node {
	for _, d := range g.dys[1:] {
		if d != nil {
			g.refuse()
		}
	}
	format, training := g.StringAttr("data_format"), g.BoolAttr("is_training")
	channel := strings.Index(format, "C")
	across := append(axesBelow(channel), axesBelow(len(format))[channel+1:]...)
	perChannel := func(vector node) node {
		return g.reshape(vector, lists.Map([]byte(format), func(axis byte) int {
			if axis == 'C' {
				return -1
			}
			return 1
		}))
	}
	average := func(n node) node { return g.op("Mean", n, across, attrs{"keep_dims": true}) }
	x, dy := g.cast(g.x, g.in[1].DType()), g.cast(g.dy, g.in[1].DType())
	var centred, variance node
	if training {
		centred = g.minus(x, average(x))
		variance = average(g.square(centred))
	} else {
		centred, variance = g.minus(x, perChannel(g.in[3])), perChannel(g.in[4])
	}
	precision := g.op("Rsqrt", g.plus(variance, g.FloatAttr("epsilon")))
	normal, gain := g.mul(centred, precision), g.mul(perChannel(g.in[1]), precision)
	byImage := func(*step) node {
		d := dy
		if training {
			d = g.minus(g.minus(dy, average(dy)), g.mul(normal, average(g.mul(dy, normal))))
		}
		return g.cast(g.mul(d, gain), g.x.DType())
	}
	byScale := func(*step) node { return g.sum(g.mul(dy, normal), across, false) }
	byOffset := func(*step) node { return g.sum(dy, across, false) }
	if training {
		return each(byImage, byScale, byOffset, flat, flat)(g)
	}
	return each(byImage, byScale, byOffset,
		func(*step) node { return g.neg(g.sum(g.mul(dy, gain), across, false)) },
		func(*step) node { return g.sum(g.mul(g.mul(gain, precision, -0.5), dy, normal), across, false) },
	)(g)
}
