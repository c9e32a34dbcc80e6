package passes

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/session/internal/jit"
	"github.com/tfrepl/tfrepl/tensor"
)

// isExpansion reports whether k gives each pixel more channels, as mobile networks do before a depthwise
// convolution, and so makes images too large for a core's cache. A few of their lines must fit there.
func (k *kernel) isExpansion(result tensor.Shape) bool {
	const minImageSize, maxLineSize = 160 << 10, 32 << 10
	if !k.CanExpand() || result[1:].Len() < minImageSize || result[2:].Len() > maxLineSize {
		return false
	}
	isPerChannel := func(o jit.Operand) bool {
		n := k.inputs[o.Input]
		return n.Shape().Len() == max(lastSize(n), 1)
	}
	image, filter := k.inputs[0], k.inputs[1]
	return filter.Shape()[:2].Len() == 1 && lastSize(image) < result[3] && all(k.Operands[2:], isPerChannel)
}

// takeExpansion lets a plain depthwise convolution compute its own images, from the inputs of e.
func (k *kernel) takeExpansion(e *kernel) {
	inputs := slices.Concat(e.inputs[:1], k.inputs[1:], e.inputs[1:])
	if k.Window == nil || !k.Window.Depthwise || lastSize(k.inputs[1]) > 1 || len(inputs) > capi.MaxKernelInputs {
		return
	}
	expansion := e.Formula
	expansion.Operands = slices.Clone(e.Operands)
	for i := 1; i < len(expansion.Operands); i++ {
		expansion.Operands[i].Input += len(k.inputs) - 1
	}
	k.Expansion, k.inputs = &expansion, inputs
}
