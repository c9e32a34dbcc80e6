package stats

import (
	"context"

	"github.com/tfrepl/tfrepl/tensor"
)

// Start is the first of n indices that falls in the given one of some equal parts.
func Start(part, parts, n int) int { return (part*n + parts - 1) / parts }

// Shrink gives the means of equal blocks of a matrix, or of each channel of an image,
// as rows × columns × channels values. It cannot enlarge. A block that holds a NaN or an
// Inf has no finite mean. It fails only if ctx ends.
func Shrink(ctx context.Context, t *tensor.Tensor, rows, columns int) ([]float64, error) {
	height, width := t.Shape()[0], t.Shape()[1]
	channels := t.Len() / height / width
	means := make([]float64, rows*columns*channels)
	each(ctx, rows, func(row int) {
		top, bottom := Start(row, rows, height), Start(row+1, rows, height)
		// The walk through the band's elements is at a channel of pixel x, which is in a column that ends at right.
		var channel, x, column, right int
		var sums []float64
		var weight float64
		for _, chunk := range t.Floats(top*width*channels, bottom*width*channels) {
			if ctx.Err() != nil {
				return
			}
			for _, v := range chunk {
				if x == right {
					if x == width {
						x, column = 0, 0
					}
					sums, right = means[(row*columns+column)*channels:], Start(column+1, columns, width)
					weight = 1 / float64((right-x)*(bottom-top))
					column++
				}
				sums[channel] += v * weight
				channel++
				if channel == channels {
					channel, x = 0, x+1
				}
			}
		}
	})
	return means, ctx.Err()
}
