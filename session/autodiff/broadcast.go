package autodiff

import "github.com/tfrepl/tfrepl/tensor"

// broadcasting is [each] for an op that broadcasts its inputs. The partials have the shape of the output.
func broadcasting(partials ...partial) rule {
	full := each(partials...)
	return func(g *step) []node {
		gradients := full(g)
		for i, d := range gradients {
			var others []tensor.Shape
			for _, other := range g.in {
				if other != g.in[i] {
					others = append(others, other.Shape())
				}
			}
			if d != nil {
				gradients[i] = g.unbroadcast(d, g.in[i], others...)
			}
		}
		return gradients
	}
}

// unbroadcast sums d over the axes along which x was repeated to match values of the other shapes.
func (a algebra) unbroadcast(d, x node, others ...tensor.Shape) node {
	axes, added, known := repeatedAxes(x.Shape(), others)
	switch {
	case !known:
		repeated := a.op("BroadcastGradientArgs", a.shape(x), a.shape(d))
		if added == 0 {
			return a.sum(d, repeated, true)
		}
		return a.reshape(a.sum(d, repeated, false), a.shape(x))
	case len(axes) == 0:
		return d
	case added == 0 || added == len(axes):
		return a.sum(d, axes, added == 0)
	}
	return a.sum(a.sum(d, axes[added:], true), axes[:added], false)
}

// repeatedAxes gives the axes of a broadcast along which a value of this shape is repeated,
// if shapes alone tell. The first few are added in front of its own; their number may be Unknown.
func repeatedAxes(shape tensor.Shape, others []tensor.Shape) (axes []int, added int, known bool) {
	rank := len(shape)
	for _, other := range others {
		if other == nil || shape == nil && len(other) > 0 {
			return nil, tensor.Unknown, false
		}
		rank = max(rank, len(other))
	}
	added = rank - len(shape)
	axes = axesBelow(added)
	for i, size := range shape {
		stretched := false
		for _, other := range others {
			j := i + len(other) - len(shape)
			stretched = stretched || j >= 0 && other[j] != 1
		}
		if stretched && size == tensor.Unknown {
			return nil, added, false
		}
		if stretched && size == 1 {
			axes = append(axes, added+i)
		}
	}
	return axes, added, true
}
