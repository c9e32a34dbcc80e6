package stats

import (
	"context"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

// Ends gives Min and Max exactly: as int64 or uint64 for a tensor of those, which a float64
// cannot hold above 2^53, and otherwise as float64.
func (s Summary) Ends() (least, most any) {
	if s.least == nil {
		return s.Min, s.Max
	}
	return s.least, s.most
}

// IsBlurred reports whether the elements are integers that lie too close, for their size, to be told apart as float64.
func (s Summary) IsBlurred() bool {
	const exactUpTo, leastSteps = 1 << 53, 256
	size := max(-s.Min, s.Max)
	return s.least != s.most && size >= exactUpTo && s.Max-s.Min < leastSteps*size/exactUpTo
}

// ofWide summarises 64-bit integers by their exact distances from the first, so that
// neighbours such as timestamps keep their spread. t must not be empty.
func ofWide[T int64 | uint64](ctx context.Context, t *tensor.Tensor) (s Summary, err error) {
	tensor.Read(t, func(values []T) {
		origin := values[0]
		lows, highs := make([]T, blocks(len(values))), make([]T, blocks(len(values)))
		s, err = ofBlocks(ctx, len(values), func(block, start, end int) (s Summary) {
			low, high := origin, origin
			for chunk := range slices.Chunk(values[start:end], chunkLen) {
				var sum, squares float64
				for _, v := range chunk {
					if v < low || v > high {
						low, high = min(low, v), max(high, v)
					}
					distance := float64(int64(v - chunk[0]))
					sum, squares = sum+distance, squares+distance*distance
				}
				s.merge(ofSums(len(chunk), float64(int64(chunk[0]-origin)), sum, squares))
			}
			if int64(high-low) < 0 { // distances may have overflowed, and so wide a spread needs none
				s = ofBlock(t, start, end)
				s.Mean -= float64(origin)
			}
			lows[block], highs[block] = low, high
			return s
		})
		least, most := slices.Min(lows), slices.Max(highs)
		s.least, s.most = least, most
		s.Min, s.Max, s.Mean = float64(least), float64(most), float64(origin)+s.Mean
	})
	return s, err
}
