package arrayfile

import (
	"context"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

// reverseAxes turns an array that was stored in Fortran order into a row-major one.
func reverseAxes(ctx context.Context, t *tensor.Tensor) (*tensor.Tensor, error) {
	shape := slices.Clone(t.Shape())
	slices.Reverse(shape)
	axes := slices.DeleteFunc(slices.Clone(shape), func(size int) bool { return size == 1 })
	if len(axes) < 2 || t.Len() == 0 {
		return t.Reshape(shape), nil
	}
	if t.DType() == tensor.String {
		texts := make([]string, t.Len())
		tensor.Read(t, func(source []string) { transpose(ctx, texts, source, axes) })
		return tensor.Of(shape, texts), ctx.Err()
	}
	return tensor.Fill(t.DType(), shape, func(data []byte) error {
		adviseHugePages(data)
		t.ReadBytes(func(source []byte) {
			switch t.DType().Size() {
			case 1:
				transpose(ctx, data, source, axes)
			case 2:
				transpose(ctx, view[uint16](data), view[uint16](source), axes)
			case 4:
				transpose(ctx, view[uint32](data), view[uint32](source), axes)
			case 8:
				transpose(ctx, view[uint64](data), view[uint64](source), axes)
			default:
				transpose(ctx, view[[2]uint64](data), view[[2]uint64](source), axes)
			}
		})
		return ctx.Err()
	})
}

// transpose fills target, of the given shape, from source, whose axes run the other way.
// It swaps the outer axes in tiles that fit the cache, and stops early on an interrupt.
func transpose[T any](ctx context.Context, target, source []T, shape tensor.Shape) {
	const tile = 32
	rows, inner, columns := shape[0], shape[1:len(shape)-1], shape[len(shape)-1]
	planes := inner.Len()
	for top := 0; top < rows; top += tile {
		for plane := range planes {
			sourcePlane, rest := 0, plane
			for _, size := range slices.Backward(inner) {
				sourcePlane, rest = sourcePlane*size+rest%size, rest/size
			}
			for left := 0; left < columns; left += tile {
				if ctx.Err() != nil {
					return
				}
				for row := top; row < min(top+tile, rows); row++ {
					line := target[(row*planes+plane)*columns:][left:min(left+tile, columns)]
					for i := range line {
						line[i] = source[((left+i)*planes+sourcePlane)*rows+row]
					}
				}
			}
		}
	}
}
