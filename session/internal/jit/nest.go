package jit

import (
	"fmt"
	"slices"
)

// nest is a formula on certain shapes, as loops over the axes of its result. Strides are in floats.
type nest struct {
	shape   []int
	axes    []axis // but for the last
	columns axis
	// These are set if there is a sum.
	terms      []level
	termStride int      // in the right tensor
	padding    *padding // the left tensor's strides are those of the image with this around it
}

type axis struct {
	size    int
	strides offsets
}

// times gives the axis that takes steps of so many along this one.
func (x axis) times(step int) axis {
	coarse := axis{size: ceilDiv(x.size, step)}
	coarse.strides.add(&x.strides, step)
	return coarse
}

// newNest takes the shape of the expansion's result, if there is one.
func newNest(f *Formula, inputs [][]int, expanded []int) (n *nest, err error) {
	shapes := make([][]int, len(f.Operands))
	for t, operand := range f.Operands {
		if shapes[t], err = operand.shape(inputs); err != nil {
			return nil, err
		}
	}
	if f.Expansion != nil {
		shapes[left] = expanded
	}
	groups := 1
	switch {
	case f.Equation != nil:
		n, err = f.Equation.nest(shapes[left], shapes[right])
	case f.Window != nil:
		n, groups, err = f.Window.nest(shapes[left], shapes[right], f.Expansion != nil)
	default:
		n = nestOver(broadcast(shapes))
	}
	if err != nil {
		return nil, err
	}
	for t := f.summed(); t < len(shapes); t++ {
		if !n.takes(shapes[t]) {
			return nil, fmt.Errorf("the shape %v cannot be broadcast to %v", shapes[t], n.shape)
		}
		n.place(t, shapes[t], stridesOf(inputs[f.Operands[t].Input]))
	}
	if groups > 1 {
		n.splitChannels(groups)
	}
	n.merge(f.hasSum())
	return n, nil
}

func (o Operand) shape(inputs [][]int) ([]int, error) {
	if o.Input >= len(inputs) {
		return nil, fmt.Errorf("there is no input %d", o.Input)
	}
	whole, last := inputs[o.Input], len(inputs[o.Input])-1
	switch {
	case o.Size == 0:
		return whole, nil
	case last < 0 || o.Size > whole[last]-o.Start:
		return nil, fmt.Errorf("the shape %v has no part %v", whole, o)
	}
	return append(slices.Clone(whole[:last]), o.Size), nil
}

// broadcast gives the shape that the shapes have together. Where they do not suit each other, the later one wins.
func broadcast(shapes [][]int) (joint []int) {
	for _, shape := range shapes {
		for len(joint) < len(shape) {
			joint = slices.Insert(joint, 0, 1)
		}
		for i, size := range shape {
			if size != 1 {
				joint[len(joint)-len(shape)+i] = size
			}
		}
	}
	return joint
}

func nestOver(shape []int) *nest {
	n := &nest{shape: shape, axes: make([]axis, len(shape))}
	for i, size := range shape {
		n.axes[i].size = size
	}
	n.place(result, shape, stridesOf(shape))
	return n
}

// takes reports whether a shape can be broadcast to the result's.
func (n *nest) takes(shape []int) bool {
	return slices.Equal(broadcast([][]int{n.shape, shape}), n.shape)
}

// place sets a tensor's strides. They stay 0 along the axes that it is broadcast over.
func (n *nest) place(tensor int, shape, strides []int) {
	axes := n.axes[len(n.axes)-len(shape):]
	for i, size := range shape {
		if size != 1 {
			axes[i].strides[tensor] = strides[i]
		}
	}
}

func stridesOf(shape []int) []int {
	strides := make([]int, len(shape))
	for i := range shape {
		strides[i] = elements(shape[i+1:])
	}
	return strides
}

func elements(shape []int) int {
	count := 1
	for _, size := range shape {
		count *= size
	}
	return count
}

// splitChannels makes an axis of a convolution's groups, each of which reads its own channels of the image.
func (n *nest) splitChannels(groups int) {
	last := len(n.axes) - 1
	channels := n.axes[last]
	channels.size /= groups
	group := n.axes[last].times(channels.size)
	group.strides[left] = n.terms[len(n.terms)-1].size
	n.axes = append(n.axes[:last], group, channels)
	if channels.size == 1 && group.strides[left] == 1 { // depthwise: the groups are the columns
		n.axes = n.axes[:last+1]
	}
}

// merge makes one loop of neighbours that every tensor goes through evenly, and takes out the columns.
func (n *nest) merge(hasSum bool) {
	var merged []axis
	for i, x := range n.axes {
		last := len(merged) - 1
		switch {
		case x.size == 1 && (!hasSum || i < len(n.axes)-1):
		case last >= 0 && x.size > 1 && merged[last].strides == x.times(x.size).strides:
			merged[last] = axis{merged[last].size * x.size, x.strides}
		default:
			merged = append(merged, x)
		}
	}
	if merged == nil || !hasSum && slices.Max(merged[len(merged)-1].strides[:]) > 1 { // a row must lie together
		merged = append(merged, axis{size: 1})
	}
	n.axes, n.columns = merged[:len(merged)-1], merged[len(merged)-1]

	var terms []level
	for _, l := range n.terms {
		last := len(terms) - 1
		switch {
		case l.size == 1 && last >= 0:
		case last >= 0 && (terms[last].size == 1 || terms[last].stride == l.size*l.stride):
			terms[last] = level{terms[last].size * l.size, l.stride}
		default:
			terms = append(terms, l)
		}
	}
	n.terms = terms
}

// depth is the number of terms in each sum.
func (n *nest) depth() int {
	depth := 1
	for _, l := range n.terms {
		depth *= l.size
	}
	return depth
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, b int) int { return ceilDiv(a, b) * b }
