package tflite

import (
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

// MultiplyAdds counts those of each operator, for a batch of one unless the file fixes another size.
// A count is infinite if it depends on a size that the file leaves open, or on how often a subgraph runs.
func MultiplyAdds(operators []*Operator) []float64 {
	// A product on more than two axes may be made on a matrix, whose first axis then holds more than the batch.
	unflattened := map[*Tensor]tensor.Shape{}
	for _, op := range operators {
		if op.Type == "RESHAPE" && len(op.Inputs) > 0 && len(shapeAt(op.Inputs, 0)) == 2 &&
			!op.Inputs[0].Shape.Known() {
			unflattened[op.Inputs[0]] = shapeAt(op.Outputs, 0)
		}
	}
	counts := make([]float64, len(operators))
	for i, op := range operators {
		output := shapeAt(op.Outputs, 0)
		if output != nil && unflattened[op.Outputs[0]] != nil {
			output = unflattened[op.Outputs[0]]
		}
		counts[i] = op.countMultiplyAdds(output)
		if math.IsNaN(counts[i]) {
			counts[i] = math.Inf(1)
		}
	}
	return counts
}

func mayMultiply(op *Operator) bool { return len(op.Calls) > 0 || op.countMultiplyAdds(nil) != 0 }

// countMultiplyAdds gives NaN for a count that is unknown.
func (op *Operator) countMultiplyAdds(output tensor.Shape) float64 {
	input := func(i int) tensor.Shape { return shapeAt(op.Inputs, i) }
	weights := input(1)
	switch op.Type {
	case "CONV_2D", "FULLY_CONNECTED":
		return elementsPerRow(output) * elementsPerRow(weights) / sizeAt(weights, 0)
	case "DEPTHWISE_CONV_2D", "CONV_3D":
		return elementsPerRow(output) * elementsPerRow(weights) / sizeAt(weights, len(weights)-1)
	case "TRANSPOSE_CONV", "CONV_3D_TRANSPOSE":
		return elementsPerRow(input(2)) * elementsPerRow(weights) / sizeAt(weights, len(weights)-1)
	case "BATCH_MATMUL":
		if op.Options.Bool("adj_y") {
			return elementsPerRow(output) * sizeAt(weights, len(weights)-1)
		}
		return elementsPerRow(output) * sizeAt(weights, len(weights)-2)
	case "UNIDIRECTIONAL_SEQUENCE_LSTM":
		var perStep float64
		for _, matrix := range []int{1, 2, 3, 4, 5, 6, 7, 8, 16} {
			if shape := input(matrix); shape != nil {
				perStep += elementsPerRow(shape)
			}
		}
		return elementsPerRow(input(0)) / sizeAt(input(0), 2) * perStep
	}
	for _, g := range op.Calls {
		if slices.ContainsFunc(g.Operators, mayMultiply) {
			return math.NaN()
		}
	}
	return 0
}

func shapeAt(tensors []*Tensor, i int) tensor.Shape {
	if i >= len(tensors) || tensors[i] == nil {
		return nil
	}
	return tensors[i].Shape
}

func sizeAt(shape tensor.Shape, axis int) float64 {
	if axis < 0 || axis >= len(shape) || shape[axis] < 0 {
		return math.NaN()
	}
	return float64(shape[axis])
}

// elementsPerRow takes a first axis of unknown size for a batch of one.
func elementsPerRow(shape tensor.Shape) float64 {
	if slices.Index(shape, tensor.Unknown) == 0 {
		shape = shape[1:]
	}
	if !shape.Known() {
		return math.NaN()
	}
	return float64(shape.Len())
}
