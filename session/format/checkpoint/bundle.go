package checkpoint

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/session/format/lfs"
	"github.com/tfrepl/tfrepl/tensor"
)

// piece is how much is summed at a time, while it is still in the processor's cache.
const piece = 512 << 10

// bundle reads a checkpoint whose index says where in which data file each tensor is.
type bundle struct {
	prefix string
	header tfpb.BundleHeaderProto
	rows   map[string][]byte
	ends   map[int32]int64 // the least size of each data file
}

func dataFile(prefix string, shard, shards int32) string {
	return fmt.Sprintf("%s.data-%05d-of-%05d", prefix, shard, shards)
}

func (c *Checkpoint) addBundle() error {
	b := &bundle{prefix: c.path, ends: map[int32]int64{}}
	err := useTable(c.path+indexSuffix, func(t *table) (err error) {
		b.rows, err = t.all()
		if err != nil {
			return err
		}
		if err := b.decode("", &b.header); err != nil {
			return err
		}
		for key := range b.rows {
			// The other rows are the header and the slices.
			if key != "" && key[0] != 0 {
				c.entries[key], err = b.entry(key)
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
	b.rows = nil
	if err != nil {
		return err
	}
	c.keying = Keying(b.header.ProtoReflect().GetUnknown())
	return b.checkDataFiles()
}

func (b *bundle) decode(key string, message proto.Message) error {
	if value, ok := b.rows[key]; !ok || proto.Unmarshal(value, message) != nil {
		return errDamaged
	}
	return nil
}

func newEntry(dtype tfpb.DataType, shape *tfpb.TensorShapeProto) (entry, error) {
	e := entry{dtype: tensor.DType(dtype), shape: shape.Decode()}
	if !e.shape.Known() || len(e.shape) > tensor.MaxRank {
		return entry{}, errDamaged
	}
	return e, nil
}

func (b *bundle) entry(key string) (entry, error) {
	stored := new(tfpb.BundleEntryProto)
	if err := b.decode(key, stored); err != nil {
		return entry{}, err
	}
	e, err := newEntry(stored.GetDtype(), stored.GetShape())
	if err != nil {
		return e, err
	}
	addPart := func(r region, place *tfpb.BundleEntryProto) error {
		end := place.GetOffset() + place.GetSize()
		hasWrongSize := e.dtype.Size() > 0 && place.GetSize() != r.shape.Bytes(e.dtype)
		if hasWrongSize || min(place.GetOffset(), place.GetSize(), end) < 0 {
			return errDamaged
		}
		b.ends[place.GetShardId()] = max(b.ends[place.GetShardId()], end)
		e.size += place.GetSize()
		e.parts = append(e.parts, part{
			r,
			func(ctx context.Context) (*tensor.Tensor, error) { return b.read(ctx, key, e.dtype, r.shape, place) },
		})
		return nil
	}
	if len(stored.GetSlices()) == 0 {
		err = addPart(whole(e.shape), stored)
	}
	for _, slice := range stored.GetSlices() {
		r, sliceKey, err := decodeSlice(key, e.shape, slice)
		place := new(tfpb.BundleEntryProto)
		if err := cmp.Or(err, b.decode(sliceKey, place), addPart(r, place)); err != nil {
			return e, err
		}
	}
	return e, err
}

func (b *bundle) checkDataFiles() error {
	for shard, end := range b.ends {
		path := dataFile(b.prefix, shard, b.header.GetNumShards())
		file, size, err := open(path)
		if err != nil {
			return err
		}
		if err := cmp.Or(file.Close(), lfs.Check(path)); err != nil {
			return err
		}
		if size < end {
			return fmt.Errorf("the variable file %s is cut off: it has %d of %d bytes", path, size, end)
		}
	}
	return nil
}

func (b *bundle) read(
	ctx context.Context,
	key string,
	dtype tensor.DType,
	shape tensor.Shape,
	place *tfpb.BundleEntryProto,
) (t *tensor.Tensor, err error) {
	file, _, err := open(dataFile(b.prefix, place.GetShardId(), b.header.GetNumShards()))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := io.NewSectionReader(file, place.GetOffset(), place.GetSize())
	bigEndian := b.header.GetEndianness() == tfpb.BundleHeaderProto_BIG
	var sum uint32
	if dtype == tensor.String {
		t, sum, err = readStrings(content, shape, bigEndian)
	} else {
		t, sum, err = readNumeric(ctx, content, dtype, shape, bigEndian)
	}
	isCutShort := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
	if isCutShort || err == nil && mask(sum) != place.GetCrc32C() {
		return nil, fmt.Errorf("the variable file %s is damaged, or has changed: %q does not match its checksum",
			file.Name(), key)
	}
	return t, err
}

func readNumeric(
	ctx context.Context,
	r io.Reader,
	dtype tensor.DType,
	shape tensor.Shape,
	bigEndian bool,
) (t *tensor.Tensor, sum uint32, err error) {
	width := dtype.Size()
	if dtype.IsComplex() {
		width /= 2
	}
	t, err = fill(dtype, shape, func(data []byte) error {
		for next := range slices.Chunk(data, piece) {
			if _, err := io.ReadFull(r, next); err != nil || ctx.Err() != nil {
				return cmp.Or(ctx.Err(), err)
			}
			sum = extend(sum, next)
			for i := 0; bigEndian && i < len(next); i += width {
				slices.Reverse(next[i : i+width])
			}
		}
		return nil
	})
	return t, sum, err
}

// readStrings reads the lengths as varints, a checksum of those, and then the strings.
// Checksums take each length as four bytes.
func readStrings(r *io.SectionReader, shape tensor.Shape, bigEndian bool) (*tensor.Tensor, uint32, error) {
	if int64(shape.Len()) > r.Size() {
		return nil, 0, io.ErrUnexpectedEOF
	}
	if err := memory.Check(r.Size() + shape.Bytes(tensor.String)); err != nil {
		return nil, 0, err
	}
	var content strings.Builder
	content.Grow(int(r.Size()))
	if _, err := io.Copy(&content, r); err != nil {
		return nil, 0, err
	}
	var order binary.AppendByteOrder = binary.LittleEndian
	if bigEndian {
		order = binary.BigEndian
	}
	data, lengths := strings.NewReader(content.String()), make([]uint64, shape.Len())
	var summed []byte
	for i := range lengths {
		var err error
		lengths[i], err = binary.ReadUvarint(data)
		if err != nil {
			return nil, 0, io.ErrUnexpectedEOF
		}
		summed = order.AppendUint32(summed, uint32(lengths[i]))
	}
	rest := content.String()[content.Len()-data.Len():]
	sum := extend(0, summed)
	for i := 0; i < len(rest); i += piece {
		sum = extend(sum, []byte(rest[i:min(i+piece, len(rest))]))
	}
	rest = rest[min(crc32.Size, len(rest)):]
	values := make([]string, len(lengths))
	for i, length := range lengths {
		if length > uint64(len(rest)) {
			return nil, 0, io.ErrUnexpectedEOF
		}
		values[i], rest = rest[:length], rest[length:]
	}
	return tensor.Of(shape, values), sum, nil
}
