package autodiff

import (
	"slices"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
)

func (rules table) addReduce() {
	rules.define(table{
		"Sum":           each(func(g *step) node { return spread(g, g.dy) }),
		"Mean":          each(func(g *step) node { return spread(g, g.div(g.dy, reducedCount(g))) }),
		"Max":           each(sharedAmongTies),
		"Min":           each(sharedAmongTies),
		"Prod":          each(productOfOthers),
		"EuclideanNorm": each(func(g *step) node { return g.mul(g.x, withReducedAxes(g, g.div(g.dy, g.y))) }),
		"L2Loss":        each(func(g *step) node { return g.mul(g.x, g.dy) }),
		"Cumsum":        each(func(g *step) node { return sumBack(g, g.dy) }),
		"Cumprod":       each(cumulativeProduct),
	})
}

// reducedAxes gives a reduction's axes, sorted and counted from the front, if they and the rank are known.
func reducedAxes(g *step) ([]int, bool) {
	axes, ok := g.fixedInts(g.in[1])
	rank := len(g.x.Shape())
	if !ok || rank == 0 {
		return nil, false
	}
	for i, axis := range axes {
		axes[i] = (axis + rank) % rank
	}
	slices.Sort(axes)
	return slices.Compact(axes), true
}

// isReduced has a bool for each axis of a reduction's input.
func isReduced(g *step) node {
	axes := g.op("FloorMod", g.reshape(g.index(g.in[1]), []int{-1, 1}), g.op("Maximum", g.rank(g.x), 1))
	return g.op("Any", g.op("Equal", axes, g.axes(g.x)), 0)
}

// withReducedAxes makes d, which has the shape of a reduction's output, broadcast against its input.
func withReducedAxes(g *step, d node) node {
	if g.BoolAttr("keep_dims") || g.y.Shape().Equal(tensor.Shape{}) {
		return d
	}
	axes, known := reducedAxes(g)
	if !known {
		return g.reshape(d, g.where(isReduced(g), 1, g.shape(g.x)))
	}
	for i, axis := range axes {
		if axis != i { // broadcasting adds the leading axes
			d = g.op("ExpandDims", d, axis-len(g.x.Shape())+len(axes)-1-i)
		}
	}
	return d
}

// spread repeats d along a reduction's axes.
func spread(g *step, d node) node {
	const maxBroadcastAxes = 5 // TensorFlow's limit
	shape := g.shape(g.x)
	if static := g.x.Shape(); static != nil && len(static) <= maxBroadcastAxes || g.y.Shape().Equal(tensor.Shape{}) {
		return g.op("BroadcastTo", withReducedAxes(g, d), shape)
	}
	reduced := isReduced(g)
	return g.op("Tile", g.reshape(d, g.where(reduced, 1, shape)), g.where(reduced, shape, 1))
}

// reducedCount is how many elements go into each of a reduction's results.
func reducedCount(g *step) node {
	if axes, known := reducedAxes(g); known {
		sizes := tensor.Shape(lists.Map(axes, func(axis int) int { return g.x.Shape()[axis] }))
		if sizes.Known() {
			return g.b.Const(float64(sizes.Len()), g.x.DType())
		}
	}
	count := g.op("Size", g.x)
	if !g.y.Shape().Equal(tensor.Shape{}) {
		count = g.op("FloorDiv", count, g.op("Maximum", g.op("Size", g.y), 1))
	}
	return g.cast(count, g.x.DType())
}

func sharedAmongTies(g *step) node {
	chosen := g.cast(g.op("Equal", g.x, withReducedAxes(g, g.y)), g.x.DType())
	return g.mul(chosen, g.div(withReducedAxes(g, g.dy), g.sum(chosen, g.in[1], true)))
}

// productOfOthers multiplies what comes before and after each element, since dividing by it fails at 0.
func productOfOthers(g *step) node {
	reduced := isReduced(g)
	positions := func(mask node) node { return g.index(g.reshape(g.op("Where", mask), []int{-1})) }
	front, back := positions(reduced), positions(g.op("LogicalNot", reduced))
	order := g.join(front, back)
	moved := g.op("Transpose", g.x, order)
	count := func(axes node) node { return g.op("Prod", g.op("GatherV2", g.shape(g.x), axes, 0), 0) }
	rows := g.reshape(moved, []any{count(front), count(back)})
	others := g.mul(g.op("Cumprod", rows, 0, attrs{"exclusive": true}),
		g.op("Cumprod", rows, 0, attrs{"exclusive": true, "reverse": true}))
	others = g.op("Transpose", g.reshape(others, g.shape(moved)), g.op("InvertPermutation", order))
	return g.mul(withReducedAxes(g, g.dy), g.conj(others))
}

// sumBack sums, for each input of a scan, the elements of d at the outputs that it goes into.
func sumBack(g *step, d node) node {
	return g.op("Cumsum", d, g.in[1], attrs{"exclusive": g.BoolAttr("exclusive"), "reverse": !g.BoolAttr("reverse")})
}

// cumulativeProduct divides each element out of the products that hold it. The first zero
// of a row cannot be, so it takes the products that there would be with 1 in its place.
func cumulativeProduct(g *step) node {
	isZero := g.op("Equal", g.x, 0)
	zerosSoFar := g.op("Cumsum", g.index(isZero), g.in[1], g.same("reverse"))
	isFirstZero := g.op("LogicalAnd", isZero, g.op("Equal", zerosSoFar, 1))
	without := g.op("Cumprod", g.where(isFirstZero, 1, g.x), g.in[1], g.same("exclusive", "reverse"))
	return g.where(isFirstZero,
		sumBack(g, g.mul(g.dy, g.conj(without))),
		g.op("DivNoNan", sumBack(g, g.mul(g.dy, g.conj(g.y))), g.conj(g.x)))
}
