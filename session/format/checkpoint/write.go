package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/atomicfile"
	"github.com/tfrepl/tfrepl/tensor"
)

// Write stores tensors as prefix.index and one data file. Whenever it fails or is killed, prefix
// names the old checkpoint or the new one, whole.
func Write(ctx context.Context, prefix string, tensors map[string]*tensor.Tensor, keying Keying) error {
	err := stageAndCommit(ctx, strings.TrimSuffix(prefix, indexSuffix), tensors, keying)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // it names a temporary file
	}
	if err != nil {
		return fmt.Errorf("cannot write the checkpoint %s: %w", prefix, err)
	}
	return nil
}

func stageAndCommit(ctx context.Context, prefix string, tensors map[string]*tensor.Tensor, keying Keying) error {
	folder, name := filepath.Split(prefix)
	if name == "" || name == "." || name == ".." {
		return fmt.Errorf("it needs a name for its files to start with, as in %s", filepath.Join(prefix, "model"))
	}
	folder = filepath.Clean(folder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(folder, ".checkpoint-*.tmp")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	staged := filepath.Join(stage, "data")
	rows, err := writeData(ctx, staged, tensors)
	if err != nil {
		return err
	}
	for _, step := range commitSteps(staged, rows, keying, prefix) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// writeData writes a data file, and gives the rows of its index.
func writeData(ctx context.Context, path string, tensors map[string]*tensor.Tensor) (rows []row, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	w := &summingWriter{ctx: ctx, out: bufio.NewWriterSize(file, 64<<10)}
	for _, key := range slices.Sorted(maps.Keys(tensors)) {
		t, start := tensors[key], w.written
		w.sum = 0
		switch {
		case key == "" || key[0] == 0:
			return nil, fmt.Errorf("%q cannot be a key", key)
		case t.DType().IsOpaque():
			return nil, fmt.Errorf("%s is a %v, which has no form on disk", key, t.DType())
		case t.DType() == tensor.String:
			tensor.Read(t, w.writeStrings)
		default:
			t.ReadBytes(w.write)
		}
		place, err := proto.Marshal(&tfpb.BundleEntryProto{
			Dtype:  tfpb.DataType(t.DType()),
			Shape:  tfpb.NewShape(t.Shape()),
			Offset: start,
			Size:   w.written - start,
			Crc32C: mask(w.sum),
		})
		if err := cmp.Or(w.err, err); err != nil {
			return nil, err
		}
		rows = append(rows, row{key, place})
	}
	return rows, cmp.Or(w.out.Flush(), file.Close(), ctx.Err())
}

// summingWriter keeps a checksum of what it writes, and its first error.
type summingWriter struct {
	ctx     context.Context
	out     *bufio.Writer
	written int64
	sum     uint32
	err     error
}

func (w *summingWriter) write(data []byte) {
	for next := range slices.Chunk(data, piece) {
		w.err = cmp.Or(w.err, w.ctx.Err())
		if w.err != nil {
			return
		}
		w.sum, w.written = extend(w.sum, next), w.written+int64(len(next))
		_, w.err = w.out.Write(next)
	}
}

// writeStrings is the inverse of [readStrings].
func (w *summingWriter) writeStrings(texts []string) {
	var stored, summed []byte
	for _, text := range texts {
		if len(text) > math.MaxUint32 {
			w.err = errors.New("it has a string of more than 4 GiB")
		}
		stored, summed = appendNumbers(stored, len(text)), binary.LittleEndian.AppendUint32(summed, uint32(len(text)))
	}
	w.write(stored)
	w.sum = extend(0, summed)
	w.write(binary.LittleEndian.AppendUint32(nil, mask(w.sum)))
	for _, text := range texts {
		w.write([]byte(text))
	}
}

// commitSteps moves a staged data file to prefix, which names a whole checkpoint after every step.
//
// Two files cannot be replaced at once, but the index decides the data file's name through its
// count of shards. So the index first points at the new data under a count that is not in use.
func commitSteps(staged string, rows []row, keying Keying, prefix string) []func() error {
	moveData := func() error { return os.Rename(staged, dataFile(prefix, 0, 1)) }
	writeIndex := func(shards int32) func() error {
		return func() error {
			header, err := proto.Marshal(
				&tfpb.BundleHeaderProto{NumShards: shards, Version: &tfpb.VersionDef{Producer: 1}},
			)
			if err != nil {
				return err
			}
			return atomicfile.Write(prefix+indexSuffix, func(w io.Writer) error {
				_, err := w.Write(encodeTable(append([]row{{"", append(header, keying...)}}, rows...)))
				return err
			})
		}
	}
	if !isFile(prefix + indexSuffix) {
		return []func() error{moveData, writeIndex(1)}
	}
	spare := int32(2)
	for isFile(dataFile(prefix, 0, spare)) {
		spare++
	}
	return []func() error{
		func() error { return duplicate(staged, dataFile(prefix, 0, spare), dataFile(prefix, 0, 1)) },
		writeIndex(spare),
		moveData,
		writeIndex(1),
		func() error { return removeOtherShards(prefix) },
	}
}

// duplicate flushes a file, gives it the permissions of the one it will replace, and a second name.
func duplicate(path, second, replaced string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if old, err := os.Stat(replaced); err == nil {
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := file.Sync(); err != nil || os.Link(path, second) == nil {
		return err
	}
	return atomicfile.Write(second, func(w io.Writer) error { // the file system has no links
		_, err := io.Copy(w, file)
		return err
	})
}

func removeOtherShards(prefix string) error {
	folder, name := filepath.Dir(prefix), filepath.Base(prefix)
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		other := entry.Name()
		isShard := other == name+bundleSuffix.FindString(other) && other != name && other != name+indexSuffix
		if isShard && other != dataFile(name, 0, 1) {
			err = errors.Join(err, os.Remove(filepath.Join(folder, other)))
		}
	}
	return err
}
