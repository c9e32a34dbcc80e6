package checkpoint

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/tensor"
)

// region is a box of elements within a tensor.
type region struct {
	start []int
	shape tensor.Shape
}

var (
	errGaps     = errors.New("overlap or leave a gap")
	nameEscapes = strings.NewReplacer("\x00", "\x00\xff", "\xff", "\xff\x00")
)

func whole(shape tensor.Shape) region { return region{make([]int, len(shape)), slices.Clone(shape)} }

// narrow cuts one axis of a whole region down, and reports whether the cut lies within it.
func (r region) narrow(axis, start, length int) bool {
	fits := start >= 0 && length >= 0 && length <= r.shape[axis]-start
	r.start[axis], r.shape[axis] = start, length
	return fits
}

// parseRegion reads the sizes of a whole tensor, and then "start,length" or "-" for each axis: "6 4 3,3:-".
func parseRegion(spec string, shape tensor.Shape) (region, bool) {
	r, fields := whole(shape), strings.Fields(spec)
	if len(fields) == 0 {
		return r, true
	}
	extents := strings.Split(fields[len(fields)-1], ":")
	if len(fields) != len(shape)+1 || len(extents) != len(shape) {
		return r, false
	}
	for axis, extent := range extents {
		if fields[axis] != strconv.Itoa(shape[axis]) {
			return r, false
		}
		if extent == "-" {
			continue
		}
		first, second, _ := strings.Cut(extent, ",")
		start, errStart := strconv.Atoi(first)
		length, errLength := strconv.Atoi(second)
		if errStart != nil || errLength != nil || !r.narrow(axis, start, length) {
			return r, false
		}
	}
	return r, true
}

// decodeSlice gives the region of a tensor that a stored slice covers, and the key of the row that holds it.
func decodeSlice(name string, shape tensor.Shape, slice *tfpb.TensorSliceProto) (r region, key string, err error) {
	if len(slice.GetExtent()) != len(shape) {
		return r, "", errDamaged
	}
	// The key is a list of values, each encoded so that it sorts as it should: 0, the name, the rank and the extents.
	rank := bytes.TrimLeft([]byte{byte(len(shape))}, "\x00")
	encoded := slices.Concat([]byte("\x00"+nameEscapes.Replace(name)+"\x00\x01"), []byte{byte(len(rank))}, rank)
	r = whole(shape)
	for axis, extent := range slice.GetExtent() {
		length := int64(-1)
		if extent.GetHasLength() != nil {
			length = extent.GetLength()
			if !r.narrow(axis, int(extent.GetStart()), int(length)) {
				return r, "", errDamaged
			}
		}
		encoded = appendOrdered(appendOrdered(encoded, extent.GetStart()), length)
	}
	return r, string(encoded), nil
}

// appendOrdered writes n big-endian in as few bytes as it can, with a leading bit flipped for each of them.
func appendOrdered(key []byte, n int64) []byte {
	width := min(bits.Len64(uint64(max(n, ^n)))/7+1, 8) // no axis is long enough to need more
	return append(key, binary.BigEndian.AppendUint64(nil, uint64(n)<<(64-8*width)^(^uint64(0)<<(64-width)))[:width]...)
}

// within gives the elements that r and other share, which may be none.
func (r region) within(other region) region {
	shared := whole(r.shape)
	for axis := range r.start {
		shared.start[axis] = max(r.start[axis], other.start[axis])
		end := min(r.start[axis]+r.shape[axis], other.start[axis]+other.shape[axis])
		shared.shape[axis] = max(end-shared.start[axis], 0)
	}
	return shared
}

// offset is where the element at index, counted from the start of inner, lies among those of r.
func (r region) offset(inner region, index []int) (offset int) {
	for axis, size := range r.shape {
		offset = offset*size + inner.start[axis] + index[axis] - r.start[axis]
	}
	return offset
}

// assemble reads the parts that hold wanted, and joins them.
func (e entry) assemble(ctx context.Context, wanted region) (*tensor.Tensor, error) {
	var parts []part
	uncovered := wanted.shape.Len()
	for _, p := range e.parts {
		if slices.Equal(p.start, wanted.start) && slices.Equal(p.shape, wanted.shape) {
			return p.read(ctx)
		}
		if count := p.within(wanted).shape.Len(); count > 0 && uncovered >= 0 {
			parts, uncovered = append(parts, p), uncovered-count
		}
	}
	if uncovered != 0 {
		return nil, errGaps
	}
	if e.dtype != tensor.String {
		return fill(e.dtype, wanted.shape, func(data []byte) error {
			return join(ctx, parts, wanted, data, e.dtype.Size(), (*tensor.Tensor).ReadBytes)
		})
	}
	if err := memory.Check(wanted.shape.Bytes(tensor.String)); err != nil {
		return nil, err
	}
	texts := make([]string, wanted.shape.Len())
	return tensor.Of(wanted.shape, texts), join(ctx, parts, wanted, texts, 1, tensor.Read[string])
}

// join copies parts into their places, a row at a time. An element takes width items.
func join[T any](
	ctx context.Context,
	parts []part,
	wanted region,
	into []T,
	width int,
	lend func(*tensor.Tensor, func([]T)),
) error {
	for i, p := range parts {
		shared := p.within(wanted)
		if slices.ContainsFunc(parts[:i], func(earlier part) bool { return earlier.overlaps(shared) }) {
			return errGaps
		}
		t, err := p.read(ctx)
		if err != nil {
			return err
		}
		lend(t, func(from []T) {
			length := shared.shape[len(shared.shape)-1]
			for first := 0; first < shared.shape.Len(); first += length {
				index := shared.shape.Index(first)
				copy(into[wanted.offset(shared, index)*width:], from[p.offset(shared, index)*width:][:length*width])
			}
		})
	}
	return nil
}

func (r region) overlaps(other region) bool { return r.within(other).shape.Len() > 0 }

// fill is [tensor.Fill], but keeps a large tensor out of Go's heap.
func fill(dtype tensor.DType, shape tensor.Shape, write func(data []byte) error) (*tensor.Tensor, error) {
	const leastMapped = 1 << 20
	size := shape.Bytes(dtype)
	if size < leastMapped {
		return tensor.Fill(dtype, shape, write)
	}
	data, free, err := memory.Map(size)
	if err != nil {
		return nil, err
	}
	if err := write(data); err != nil {
		free()
		return nil, err
	}
	return tensor.Own(dtype, shape, data, free), nil
}
