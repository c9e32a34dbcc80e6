package record

import (
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Flatten gives two vectors for each node: its elements, and its rank followed by its sizes.
// In that form values of different shapes can be joined.
func Flatten(b *graph.Builder, nodes ...node) (vectors []node) {
	wide := graph.Attrs{"out_type": tensor.Int64}
	for _, n := range nodes {
		shape := b.Op("Shape", n, wide)
		vectors = append(vectors, b.Op("Reshape", n, []int{-1}),
			b.Op("ConcatV2", []node{b.Op("Shape", shape, wide), shape}, 0))
	}
	return vectors
}

// FlatTypes are the dtypes of what [Flatten] gives.
func FlatTypes(nodes []node) (dtypes []tensor.DType) {
	for _, n := range nodes {
		dtypes = append(dtypes, n.DType(), tensor.Int64)
	}
	return dtypes
}

// Unflatten gives the values that were flattened and joined. They share the memory of elements.
func Unflatten(elements, shapes *tensor.Tensor) (values []*tensor.Tensor) {
	for start, sizes := 0, tensor.Values[int64](shapes); len(sizes) > 0; {
		shape := make(tensor.Shape, sizes[0])
		for axis := range shape {
			shape[axis] = int(sizes[1+axis])
		}
		values = append(values, elements.Rows(start, start+shape.Len()).Reshape(shape))
		start, sizes = start+shape.Len(), sizes[1+len(shape):]
	}
	return values
}
