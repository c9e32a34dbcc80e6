package dataset

import (
	"fmt"
	"math/bits"

	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

const (
	batchBytes  = 64 << 20 // of a batch's largest tensor
	maxBatch    = 2048     // beyond which the cost of a run no longer counts
	modestBatch = 32       // where the graph does not tell how large a row grows
)

// chooseSize settles how many rows make a batch.
func (r *Reader) chooseSize() error {
	good := maxBatch
	for _, column := range r.set.columns {
		good = min(good, max(batchBytes/batchesAhead/max(column.Bytes, 1), 1))
	}
	for i, feeds := range r.feeds {
		for _, f := range feeds {
			fixed := f.fixedSize()
			if fixed > 0 && r.fixed && fixed != r.size {
				return fmt.Errorf("the input %s is fixed to %d rows, and another to %d", f.port.Key, fixed, r.size)
			}
			if fixed > 0 {
				r.size, r.fixed = fixed, true
			}
			good = min(good, f.goodSize())
		}
		good = min(good, goodSize(r.signatures[i]))
	}
	switch {
	case r.fixed:
	case r.options.Batch > 0:
		r.size = r.options.Batch
	default:
		r.size = good
	}
	return nil
}

func (f *feed) goodSize() int {
	if f.decoder != nil {
		if layout, _ := layoutOf(f.port.Shape); !layout.hasSize() {
			return 1
		}
	}
	if f.port.DType == tensor.String && (f.port.Features == nil || f.port.Decoder != "") {
		return modestBatch
	}
	if f.port.DType != tensor.String && rowWidth(f.port.Shape) == tensor.Unknown {
		return modestBatch
	}
	return maxBatch
}

// goodSize is a power of two, at which the largest tensor that grows with the batch takes about batchBytes.
func goodSize(signature *model.Signature) int {
	rowBytes := int64(1)
	for _, op := range signature.Ops() {
		for _, input := range op.Inputs() {
			shape := input.Shape()
			if len(shape) > 0 && shape[0] == tensor.Unknown {
				rowBytes = max(rowBytes, shape[1:].Bytes(input.DType()))
			}
		}
	}
	rows := max(batchBytes/rowBytes, 1)
	return 1 << (bits.Len64(uint64(rows)) - 1)
}
