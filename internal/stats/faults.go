package stats

import "github.com/tfrepl/tfrepl/tensor"

// FaultsBetween counts the NaNs and Infs between two offsets of t, which s summarises.
// It reads at most the two blocks at the ends again.
func (s Summary) FaultsBetween(t *tensor.Tensor, start, end int) (nan, inf int) {
	for block := start / blockLen; s.Faults() > 0 && block*blockLen < end; block++ {
		part := s.blocks[block]
		if from, to := max(start, block*blockLen), min(end, (block+1)*blockLen); part.Faults() > 0 && to-from < part.Count+part.Faults() {
			part = ofBlock(t, from, to)
		}
		nan, inf = nan+part.NaN, inf+part.Inf
	}
	return nan, inf
}
