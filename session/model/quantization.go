package model

import (
	"fmt"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model/internal/lite"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

// QuantizationOf says what n's integers stand for, if n is a quantised tensor of a TFLite model. Otherwise it gives nil.
func QuantizationOf(n *graph.Node) *quant.Params {
	o := originOf(n.Op())
	if o == nil || o.tensor == nil || o.tensor.DType != n.DType() {
		return nil
	}
	return o.tensor.Quantization
}

// ToStored gives a value to feed to n. Floats for a quantised node are real values, and are quantised.
// Anything else comes back as it is.
func ToStored(n *graph.Node, value *tensor.Tensor) (*tensor.Tensor, error) {
	q := QuantizationOf(n)
	if q == nil || !value.DType().IsFloat() {
		return value, nil
	}
	stored, err := q.Quantize(value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.Name(), err)
	}
	return stored, nil
}

// ToReal gives the real values that a value of n stands for: the value itself, unless n is quantised.
func ToReal(n *graph.Node, value *tensor.Tensor) (*tensor.Tensor, error) {
	q := QuantizationOf(n)
	if q == nil || value.DType().IsFloat() {
		return value, nil
	}
	return q.Dequantize(value)
}

// StoredNode is [ToStored] in a graph: it gives a node that can take n's place.
func StoredNode(b *graph.Builder, n, value *graph.Node) *graph.Node {
	q := QuantizationOf(n)
	if q == nil || !value.DType().IsFloat() {
		return value
	}
	return lite.Quantize(b, value, q)
}

// RealNode is [ToReal] in a graph: it gives n, or the float32 values of a quantised n.
func RealNode(b *graph.Builder, n *graph.Node) *graph.Node {
	q := QuantizationOf(n)
	if q == nil {
		return n
	}
	return lite.Dequantize(b, n, q)
}
