package tensor

import "fmt"

// Concat joins one or more tensors along their first axis. They must have one dtype, and rows of one shape.
func Concat(parts ...*Tensor) (*Tensor, error) {
	first := parts[0]
	if len(parts) == 1 {
		return first, nil
	}
	rows := 0
	for _, part := range parts {
		if part.Rank() == 0 || part.dtype != first.dtype || !part.shape[1:].Equal(first.shape[1:]) {
			return nil, fmt.Errorf("the rows of %s cannot follow those of %s", part.Type(), first.Type())
		}
		rows += part.shape[0]
	}
	joined, err := Zeros(first.dtype, append(Shape{rows}, first.shape[1:]...))
	if err != nil {
		return nil, err
	}
	offset := 0
	for _, part := range parts {
		if err := joined.setTensor(offset, part); err != nil {
			return nil, err
		}
		offset += part.n
	}
	return joined, nil
}
