// Package ops builds TensorFlow's everyday functions, with the results that they have in Python.
//
//	err := s.Build(graph.Scope{}, func(b *graph.Builder) {
//		x := b.Placeholder(tensor.Float32, tensor.Shape{-1, 3})
//		y := ops.Relu(b, ops.Add(b, ops.MatMul(b, x, w), 0.5))
//		loss = ops.ReduceMean(b, ops.Index(b, y, ops.Slice{}, 0), nil, false)
//	})
//
// An operand of type any is a *graph.Node, a *tensor.Tensor, a Go value as for tensor.From,
// or a list of those. A Go value takes the dtype of the nodes and tensors beside it. Where an
// operand is optional, nil leaves it out, and so does tensor.Invalid for a dtype.
//
// A mistake ends the build with a *graph.BuildError. Sizes and ranks may be unknown; the
// more is known, the fewer ops are added. A function with nothing to do, such as a cast to the
// same dtype, returns its operand.
package ops
