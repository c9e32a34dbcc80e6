// Package graph is a TensorFlow graph as ordinary Go data: nodes, functions, the [Builder] that
// adds them, one walk and one rewrite. It runs nothing.
//
// TensorFlow checks each op as it is added, and infers its shapes, but keeps none of them. So a
// bad node spoils nothing, and nodes that nothing refers to are collected.
package graph

import (
	"context"

	"github.com/tfrepl/tfrepl/tensor"
)

// Graph is what the nodes of one session share. It is safe for concurrent use.
type Graph struct {
	compute func(context.Context, ...*Node) ([]*tensor.Tensor, error)
	names   nameTable
	seeds   seeds

	sketched map[string]*opDef // for a [Sketch], which is not safe for concurrent use, in place of TensorFlow's registry
}

// New makes an empty graph, whose session computes nodes with the given function.
func New(compute func(context.Context, ...*Node) ([]*tensor.Tensor, error)) *Graph {
	return &Graph{compute: compute}
}

// Compute gives the values of nodes that need no feeds and will not be run again, as when computing
// on tensors. It remembers nothing of them, and is quick for any graph of a structure seen before.
func (g *Graph) Compute(ctx context.Context, nodes ...*Node) ([]*tensor.Tensor, error) {
	return g.compute(ctx, nodes...)
}
