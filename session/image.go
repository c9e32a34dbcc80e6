package session

import (
	"context"
	"errors"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// DecodeImage runs the op DecodePng or DecodeJpeg on the content of a file.
func (s *Session) DecodeImage(ctx context.Context, op, content string, dtype tensor.DType) (*tensor.Tensor, error) {
	attrs := graph.Attrs{}
	if op == "DecodePng" {
		attrs["dtype"] = dtype
	}
	var image *graph.Node
	err := s.Build(graph.Scope{}, func(b *graph.Builder) { image = b.Op(op, tensor.Scalar(content), attrs) })
	if err != nil {
		return nil, err
	}
	decoded, err := s.Compute(ctx, image)
	if _, failed := errors.AsType[*graph.RunError](err); failed {
		return nil, errors.New("the image is damaged or cut off, or has more pixels than TensorFlow decodes")
	}
	if err != nil {
		return nil, err
	}
	return decoded[0], nil
}
