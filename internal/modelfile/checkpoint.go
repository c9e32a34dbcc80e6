package modelfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"math/bits"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/storage"
	"github.com/syndtr/goleveldb/leveldb/table"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Checkpoint is a set of stored tensors.
type Checkpoint struct {
	prefix  string
	entries map[string]*tfpb.BundleEntryProto
	shards  int
}

const objectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH"

var checkpointSuffix = regexp.MustCompile(`\.(index|data-\d+-of-\d+)$`)

// OpenCheckpoint reads a checkpoint's index and checks that its data files are whole.
func OpenCheckpoint(prefix string) (*Checkpoint, error) {
	prefix, err := filepath.Abs(checkpointSuffix.ReplaceAllString(prefix, ""))
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{prefix: prefix}
	index := prefix + ".index"
	if !exists(index) {
		if shards, _ := filepath.Glob(prefix + "-?????-of-?????"); len(shards) > 0 {
			c.prefix += "-?????-of-?????"
		} else if _, err := readHead(prefix); err != nil {
			return nil, fmt.Errorf("the variables are missing: there is no %s", index)
		}
		return c, checkNotPointer(prefix)
	}
	if _, err := readHead(index); err != nil {
		return nil, err
	}
	if err := checkNotPointer(index); err != nil {
		return nil, err
	}
	data, err := readWhole(index)
	if err != nil {
		return nil, err
	}
	if err := c.readIndex(data); err != nil {
		return nil, fmt.Errorf("the variables' index %s is cut off or damaged", index)
	}
	return c, c.checkShards()
}

// readIndex reads a LevelDB table from each tensor's key to its place.
func (c *Checkpoint) readIndex(data []byte) (err error) {
	defer func() {
		// The table reader trusts the offsets in a file's footer.
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	if err := checkFooter(data); err != nil {
		return err
	}
	options := &opt.Options{Strict: opt.StrictAll}
	reader, err := table.NewReader(bytes.NewReader(data), int64(len(data)), storage.FileDesc{}, nil, nil, options)
	if err != nil {
		return err
	}
	defer reader.Release()
	rows := reader.NewIterator(nil, nil)
	defer rows.Release()
	c.entries = map[string]*tfpb.BundleEntryProto{}
	header := new(tfpb.BundleHeaderProto)
	for rows.Next() {
		var row proto.Message = header
		if key := string(rows.Key()); key != "" {
			c.entries[key] = new(tfpb.BundleEntryProto)
			row = c.entries[key]
		}
		if err := proto.Unmarshal(rows.Value(), row); err != nil {
			return err
		}
	}
	c.shards = int(header.GetNumShards())
	return rows.Error()
}

// checkFooter keeps damaged block sizes, which no checksum covers, from being allocated.
func checkFooter(data []byte) error {
	const footerSize, numbers = 48, 4
	footer := bytes.NewReader(data[max(len(data)-footerSize, 0):])
	for range numbers {
		if n, err := binary.ReadUvarint(footer); err != nil || n > uint64(len(data)) {
			return io.ErrUnexpectedEOF
		}
	}
	return nil
}

func (c *Checkpoint) shardPath(shard int32) string {
	return fmt.Sprintf("%s.data-%05d-of-%05d", c.prefix, shard, c.shards)
}

func (c *Checkpoint) checkShards() error {
	ends := map[int32]int64{}
	for key, entry := range c.entries {
		end := entry.GetOffset() + entry.GetSize()
		if entry.GetOffset() < 0 || entry.GetSize() < 0 || end < 0 {
			return fmt.Errorf("%s.index is damaged at %q", c.prefix, key)
		}
		ends[entry.GetShardId()] = max(ends[entry.GetShardId()], end)
	}
	for shard, end := range ends {
		path := c.shardPath(shard)
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the variables are missing: there is no %s", path)
		} else if err != nil {
			return err
		}
		if err := checkNotPointer(path); err != nil {
			return err
		}
		if info.Size() < end {
			return fmt.Errorf("the variable file %s is cut off: it has %d of %d bytes", path, info.Size(), end)
		}
	}
	return nil
}

// Path is what TensorFlow's restore ops take. In the oldest format, which only they can
// read, it may be a pattern. It is empty for a nil Checkpoint.
func (c *Checkpoint) Path() string {
	if c == nil {
		return ""
	}
	return c.prefix
}

// Size is the bytes that a tensor takes on disk, or 0 if c is nil or lacks it.
func (c *Checkpoint) Size(key string) int64 {
	if c == nil {
		return 0
	}
	entry := c.entries[key]
	return max(entry.GetSize(), entry.GetShape().Decode().Bytes(tensor.DType(entry.GetDtype())))
}

// checkHolds fails if c lacks any of keys. The oldest format has no index to tell by.
func (c *Checkpoint) checkHolds(keys []string) error {
	if c == nil || c.entries == nil {
		return nil
	}
	isBookkeeping := func(key string) bool { return key == objectGraphKey }
	keys = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(keys))), isBookkeeping)
	missing := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return c.entries[key] != nil })
	if len(missing) == 0 {
		return nil
	}
	spare := slices.DeleteFunc(slices.Sorted(maps.Keys(c.entries)), func(key string) bool {
		_, wanted := slices.BinarySearch(keys, key)
		return wanted || isBookkeeping(key)
	})
	problem := fmt.Sprintf("the checkpoint %s does not fit the model: it lacks %d of %s, such as %q",
		c.prefix, len(missing), render.Count(len(keys), "key"), missing[0])
	if len(spare) > 0 {
		problem += fmt.Sprintf("\nit has %s that the model does not ask for, such as %q", render.Count(len(spare), "key"), spare[0])
	}
	return errors.New(problem)
}

// canRead reports whether key is stored in one piece, in a form that Read knows.
func (c *Checkpoint) canRead(key string) bool {
	if c == nil {
		return false
	}
	entry := c.entries[key]
	return entry != nil && len(entry.GetSlices()) == 0 && !tensor.DType(entry.GetDtype()).IsOpaque()
}

// Read gives a stored tensor, having checked it against its checksum.
func (c *Checkpoint) Read(ctx context.Context, key string) (*tensor.Tensor, error) {
	if !c.canRead(key) {
		return nil, fmt.Errorf("the checkpoint %s has no whole tensor %q", c.prefix, key)
	}
	entry := c.entries[key]
	file, err := os.Open(c.shardPath(entry.GetShardId()))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t, sum, err := readEntry(ctx, io.NewSectionReader(file, entry.GetOffset(), entry.GetSize()), entry)
	// LevelDB masks checksums, so that data which holds its own still checks well.
	const maskDelta = 0xa282ead8
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) ||
		err == nil && bits.RotateLeft32(sum, -15)+maskDelta != entry.GetCrc32C() {
		return nil, fmt.Errorf("the variable file %s is damaged, or has changed: %q does not match its checksum", file.Name(), key)
	}
	return t, err
}

func readEntry(ctx context.Context, r io.Reader, entry *tfpb.BundleEntryProto) (*tensor.Tensor, uint32, error) {
	dtype, shape := tensor.DType(entry.GetDtype()), entry.GetShape().Decode()
	if dtype == tensor.String {
		return readStrings(r, shape, entry.GetSize())
	}
	if shape.Bytes(dtype) != entry.GetSize() {
		return nil, 0, io.ErrUnexpectedEOF
	}
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	t, err := fill(dtype, shape, func(data []byte) (err error) {
		// A piece is summed while it is still in the cache.
		const piece = 512 << 10
		for ; len(data) > 0 && err == nil; data = data[min(piece, len(data)):] {
			if err = ctx.Err(); err == nil {
				_, err = io.ReadFull(io.TeeReader(r, sum), data[:min(piece, len(data))])
			}
		}
		return err
	})
	return t, sum.Sum32(), err
}

// fill is [tensor.Fill], but keeps a large tensor out of Go's heap.
func fill(dtype tensor.DType, shape tensor.Shape, write func(data []byte) error) (*tensor.Tensor, error) {
	const leastMapped = 1 << 20
	size := shape.Bytes(dtype)
	if size < leastMapped || len(shape) > tensor.MaxRank {
		return tensor.Fill(dtype, shape, write)
	}
	mapping, err := memory.Map(size)
	if err != nil {
		return nil, err
	}
	if err := write(mapping.Bytes); err != nil {
		return nil, err
	}
	return tensor.Adopt(dtype, shape, mapping.Bytes, mapping), nil
}

// readStrings reads the lengths as varints, a checksum of those, and then the strings.
func readStrings(r io.Reader, shape tensor.Shape, size int64) (*tensor.Tensor, uint32, error) {
	if !shape.Known() || int64(shape.Len()) > size {
		return nil, 0, io.ErrUnexpectedEOF
	}
	if err := memory.Check(size + shape.Bytes(tensor.String)); err != nil {
		return nil, 0, err
	}
	var whole strings.Builder
	if _, err := io.Copy(&whole, r); err != nil {
		return nil, 0, err
	}
	data := strings.NewReader(whole.String())
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	lengths := make([]uint64, shape.Len())
	for i := range lengths {
		var err error
		if lengths[i], err = binary.ReadUvarint(data); err != nil {
			return nil, 0, io.ErrUnexpectedEOF
		}
		sum.Write(binary.LittleEndian.AppendUint32(nil, uint32(lengths[i])))
	}
	rest := whole.String()[whole.Len()-data.Len():]
	_, _ = data.WriteTo(sum) // a hash never fails
	rest = rest[min(crc32.Size, len(rest)):]
	values := make([]string, len(lengths))
	for i, length := range lengths {
		if length > uint64(len(rest)) {
			return nil, 0, io.ErrUnexpectedEOF
		}
		values[i], rest = rest[:length], rest[length:]
	}
	return tensor.Of(shape, values), sum.Sum32(), nil
}

// objects reads the graph of Python objects that TensorFlow 2 stores beside the tensors.
func (c *Checkpoint) objects() ([]*tfpb.TrackableObjectGraph_TrackableObject, error) {
	if entry := c.entries[objectGraphKey]; entry.GetDtype() != tfpb.DataType_DT_STRING || entry.GetShape().Decode().Len() != 1 {
		return nil, nil
	}
	stored, err := c.Read(context.Background(), objectGraphKey)
	if err != nil {
		return nil, err
	}
	graph := new(tfpb.TrackableObjectGraph)
	if err := proto.Unmarshal([]byte(tensor.Values[string](stored)[0]), graph); err != nil {
		return nil, fmt.Errorf("the object graph in %s is damaged: %w", c.prefix, err)
	}
	return graph.GetNodes(), nil
}
