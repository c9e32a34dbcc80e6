package measure

import (
	"cmp"
	"context"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// distance is the squared error between two sets of outputs. Each output counts relative to its own size, and so
// does each part of one that is a concatenation, so that boxes in pixels do not hide what happens to scores.
func (s *splicer) distance(ctx context.Context, these, those []*tensor.Tensor) (total float64) {
	const beyondNumbers = 1e30 // for a NaN, or another shape: more than any error, and yet it can be subtracted
	for _, i := range s.counted {
		a, b, reference := these[i], those[i], s.outputs[0][i]
		switch {
		case a == nil || b == nil:
		case !compare.Comparable(a, b) || !compare.Comparable(a, reference):
			total += beyondNumbers
		case a.DType().IsFloat() && b.DType().IsFloat():
			parts := partsOf(s.Outputs.Matches[i].Ports[0].Node, a.Shape())
			sizes := parts.signals(reference, reference)
			for part, signal := range parts.signals(a, b) {
				total += min(signal.Noise/cmp.Or(sizes[part].Power, 1), beyondNumbers)
			}
		default:
			result, _ := compare.Tensors(ctx, a, b, compare.Tolerance{EqualNaN: true}) // it fails only if ctx does
			total += float64(result.Differing) / float64(max(1, result.Total))
		}
	}
	return total
}

// parts is how many elements in a row each part of a tensor has. They take turns until the tensor ends.
type parts []int

// partsOf gives those of a value of n: one, unless n is a concatenation of known sizes.
func partsOf(n *graph.Node, shape tensor.Shape) parts {
	whole := parts{shape.Len()}
	copies := copiedFrom(n)
	op := copies[len(copies)-1].Op()
	if op.Type() != "ConcatV2" || len(n.Shape()) != len(shape) {
		return whole
	}
	inputs := op.Inputs()
	stated := inputs[len(inputs)-1].Constant()
	if stated == nil {
		return whole
	}
	axis := (int(stated.Int(0)) + len(shape)) % len(shape)
	var lengths parts
	for _, input := range inputs[:len(inputs)-1] {
		if axis == 0 || len(input.Shape()) != len(shape) || input.Shape()[axis] < 0 {
			return whole
		}
		lengths = append(lengths, input.Shape()[axis]*shape[axis+1:].Len())
	}
	return lengths
}

// signals compares two tensors part by part.
func (p parts) signals(a, b *tensor.Tensor) []compare.Signal {
	signals := make([]compare.Signal, len(p))
	first, second := floatsOf(a), floatsOf(b)
	for len(first) > 0 {
		for i, length := range p {
			signals[i].AddFloats(first[:length], second[:length])
			first, second = first[length:], second[length:]
		}
	}
	return signals
}
