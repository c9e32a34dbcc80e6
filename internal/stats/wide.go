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

// ofWide summarises 64-bit integers by their exact distances from the first, so that
// neighbours such as timestamps keep their spread. t must not be empty.
func ofWide[T int64 | uint64](ctx context.Context, t *tensor.Tensor) (s Summary, err error) {
	tensor.Read(t, func(values []T) {
		origin := values[0]
		lows, highs := make([]T, blocks(len(values))), make([]T, blocks(len(values)))
		s, err = ofBlocks(ctx, len(values), func(block, start, end int) (s Summary) {
			var distances [chunkLen]float64
			low, high := origin, origin
			for chunk := range slices.Chunk(values[start:end], chunkLen) {
				for i, v := range chunk {
					low, high = min(low, v), max(high, v)
					distance := int64(v - origin)
					if distances[i] = float64(distance); (distance < 0) != (v < origin) { // it overflowed
						distances[i] = float64(v) - float64(origin)
					}
				}
				s.merge(ofChunk(distances[:len(chunk)]))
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
