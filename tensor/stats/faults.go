package stats

import "github.com/tfrepl/tfrepl/tensor"

// faultRun is a short stretch of elements that begins and ends with a fault. A summary keeps
// them, so that faults can be located without reading everything again.
type faultRun struct {
	start, end int
	nan, inf   int
}

// FaultsBetween counts the NaNs and Infs between two offsets of t, which s summarises.
func (s Summary) FaultsBetween(t *tensor.Tensor, start, end int) (nan, inf int) {
	for _, stretch := range s.faultRuns {
		from, to := max(start, stretch.start), min(end, stretch.end)
		switch {
		case to-from == stretch.end-stretch.start:
			nan, inf = nan+stretch.nan, inf+stretch.inf
		case from < to:
			part := ofBlock(t, from, to)
			nan, inf = nan+part.NaN, inf+part.Inf
		}
	}
	return nan, inf
}

// FaultyBlocks tells which of rows × columns equal blocks of a matrix, which s summarises, hold a NaN or an Inf.
func (s Summary) FaultyBlocks(matrix *tensor.Tensor, rows, columns int) []bool {
	height, width := matrix.Shape()[0], matrix.Shape()[1]
	faulty := make([]bool, rows*columns)
	for _, stretch := range s.faultRuns {
		for i := stretch.start; i < stretch.end; {
			y, x := i/width, i%width
			column := x * columns / width
			block, end := y*rows/height*columns+column, min(y*width+Start(column+1, columns, width), stretch.end)
			for ; i < end && !faulty[block]; i++ {
				faulty[block] = !IsFinite(matrix.Float(i))
			}
			i = end
		}
	}
	return faulty
}
