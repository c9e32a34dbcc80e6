package model

import (
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Counts are floats here, so that NaN can stand for one that is unknown, and spoil whatever it goes into.

// multiplyAdds is as in [Layer].
func multiplyAdds(ops []*graph.Op) int64 {
	count := countMultiplyAdds(ops)
	if math.IsNaN(count) || count >= math.MaxInt64 {
		return -1
	}
	return int64(count)
}

func countMultiplyAdds(ops []*graph.Op) (total float64) {
	// A product on more than two axes is made on a matrix, whose first axis then holds more than the batch.
	unflattened := map[*graph.Node]*graph.Node{}
	for _, op := range ops {
		if op.Type() == "Reshape" && len(op.Inputs()) > 0 {
			unflattened[op.Inputs()[0]] = op.Node()
		}
	}
	for _, op := range ops {
		count := opMultiplyAdds(op, unflattened)
		for _, f := range op.Funcs() {
			count = max(count, countMultiplyAdds(f.Ops())) // the dearest branch
		}
		if count != 0 && (op.InVersion1Loop() || opinfo.Named(op.Type()).Is(opinfo.Loops)) {
			count *= turnsOf(op)
		}
		total += count
	}
	return total
}

func opMultiplyAdds(op *graph.Op, unflattened map[*graph.Node]*graph.Node) float64 {
	inputs := op.Inputs()
	if len(inputs) < 2 || op.NumOutputs() == 0 || !opinfo.Named(op.Type()).Is(opinfo.Product|opinfo.Convolution) {
		return 0
	}
	first, second, result := statedShape(inputs[0]), statedShape(inputs[1]), statedShape(op.Node())
	switch op.Type() {
	case "MatMul", "_FusedMatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3":
		if whole := unflattened[op.Node()]; whole != nil && len(result) == 2 && result[0] < 0 {
			result = statedShape(whole)
		}
		inner := sizeFromEnd(second, 2)
		if op.BoolAttr("transpose_b") || op.BoolAttr("adj_y") {
			inner = sizeFromEnd(second, 1)
		}
		return elementsPerRow(result) * inner
	case "Einsum":
		return einsumMultiplyAdds(op.StringAttr("equation"), first, second, result)
	case "Conv", "Conv2D", "Conv3D", "_FusedConv2D":
		return elementsPerRow(result) * elements(second) / sizeFromEnd(second, 1)
	case "DepthwiseConv2dNative":
		return elementsPerRow(result) * sizeFromEnd(second, 3) * sizeFromEnd(second, 4)
	case "Conv2DBackpropInput", "Conv3DBackpropInputV2":
		return elementsPerRow(statedShape(inputs[len(inputs)-1])) * elements(second) / sizeFromEnd(second, 1)
	}
	return math.NaN()
}

// einsumMultiplyAdds has one for each element of the result and each place on the axes that are summed.
func einsumMultiplyAdds(equation string, first, second, result tensor.Shape) float64 {
	operands, kept, _ := strings.Cut(equation, "->")
	summed := map[rune]float64{}
	for i, labels := range strings.SplitN(operands, ",", 2) {
		shape := []tensor.Shape{first, second}[i]
		dots := strings.Index(labels, "...")
		for at, label := range labels {
			fromEnd := len(labels) - at
			if at < dots {
				fromEnd = len(shape) - at
			}
			size, seen := summed[label]
			isSummed := label != '.' && !strings.ContainsRune(kept, label)
			if isSummed && (!seen || math.IsNaN(size)) {
				summed[label] = sizeFromEnd(shape, fromEnd)
			}
		}
	}
	count := elementsPerRow(result)
	for _, size := range summed {
		count *= size
	}
	return count
}

// turnsOf gives the length of the sequence that a loop is given, as an RNN's is.
func turnsOf(loop *graph.Op) float64 {
	for _, input := range loop.Inputs() {
		if list := input.Source().Op(); list.Type() == "TensorListFromTensor" && len(list.Inputs()) > 0 {
			sequence := statedShape(list.Inputs()[0])
			return sizeFromEnd(sequence, len(sequence))
		}
	}
	return math.NaN()
}

// sizeFromEnd gives that of the last axis for 1.
func sizeFromEnd(shape tensor.Shape, place int) float64 {
	if place < 1 || place > len(shape) || shape[len(shape)-place] < 0 {
		return math.NaN()
	}
	return float64(shape[len(shape)-place])
}

func elements(shape tensor.Shape) float64 {
	if !shape.Known() {
		return math.NaN()
	}
	return float64(shape.Len())
}

// elementsPerRow takes a first axis of unknown size for a batch of one.
func elementsPerRow(shape tensor.Shape) float64 {
	if slices.Index(shape, tensor.Unknown) == 0 {
		return elements(shape[1:])
	}
	return elements(shape)
}
