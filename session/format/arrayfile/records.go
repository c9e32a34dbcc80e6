package arrayfile

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
	"unsafe"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/tensor"
)

// A TFRecord file is a run of records, each a length of 8 bytes, its checksum, the data and its checksum.
const (
	recordHeaderSize = 12
	checksumSize     = 4
)

var errNoRecords = errors.New("it is not a TFRecord file, or its first record is damaged")

func recordChecksum(data []byte) uint32 {
	return bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15) + 0xa282ead8
}

// IsRecordHeader reports whether some bytes begin as a TFRecord does.
func IsRecordHeader(header []byte) bool {
	return len(header) >= recordHeaderSize && recordChecksum(header[:8]) == binary.LittleEndian.Uint32(header[8:])
}

// recordReader reads a TFRecord file, plain or compressed. It does so without TensorFlow,
// whose reader must be told the compression and gives no record's number.
type recordReader struct {
	file       *input
	source     *bufio.Reader
	count      int
	consumed   int64 // bytes of source
	compressed bool
}

func newRecordReader(file *input) (*recordReader, error) {
	const bufferSize = 64 << 10
	r := &recordReader{file: file, source: bufio.NewReaderSize(file, bufferSize)}
	// The checksum comes first, since a record's length may look like the start of gzip.
	start, err := r.source.Peek(recordHeaderSize)
	if err != nil && !isEnd(err) {
		return nil, err
	}
	if len(start) == 0 || IsRecordHeader(start) {
		return r, nil
	}
	var unpacked io.Reader
	if start[0] == 0x1f {
		unpacked, err = gzip.NewReader(r.source)
	} else {
		unpacked, err = zlib.NewReader(r.source)
	}
	if err != nil {
		return nil, errNoRecords
	}
	r.source, r.compressed = bufio.NewReaderSize(unpacked, bufferSize), true
	start, err = r.source.Peek(recordHeaderSize)
	if IsRecordHeader(start) || len(start) == 0 && errors.Is(err, io.EOF) {
		return r, nil
	}
	return nil, errNoRecords
}

// taken is how many bytes of the file the records so far took; roughly, if it is compressed.
func (r *recordReader) taken() int64 {
	return int64(float64(r.file.taken) * float64(r.consumed) / float64(max(r.consumed+int64(r.source.Buffered()), 1)))
}

// next gives io.EOF after the last record.
func (r *recordReader) next() (string, error) {
	length, err := r.nextLength()
	if err != nil {
		return "", err
	}
	data := make([]byte, length+checksumSize)
	if _, err := io.ReadFull(r.source, data); err != nil {
		return "", damagedRecord(r.count, err)
	}
	record, err := checkedRecord(r.count, data)
	if err == nil {
		r.advance(length)
	}
	return record, err
}

// nextLength reads the header of a record.
func (r *recordReader) nextLength() (int64, error) {
	header, err := r.source.Peek(recordHeaderSize)
	switch {
	case len(header) == 0 && errors.Is(err, io.EOF):
		return 0, io.EOF
	case err != nil:
		return 0, damagedRecord(r.count, err)
	case !IsRecordHeader(header):
		return 0, damagedRecord(r.count, errors.New("the checksum of its length is wrong"))
	}
	length := int64(min(binary.LittleEndian.Uint64(header), math.MaxInt64/2))
	if err := memory.Check(length); err != nil {
		return 0, fmt.Errorf("record %d %w", r.count, err)
	}
	_, _ = r.source.Discard(recordHeaderSize) // it has been peeked at
	return length, nil
}

func (r *recordReader) advance(length int64) {
	r.count++
	r.consumed += recordHeaderSize + length + checksumSize
}

// checkedRecord takes the data of a record with its checksum, which nothing may change afterwards.
func checkedRecord(number int, data []byte) (string, error) {
	length := len(data) - checksumSize
	if recordChecksum(data[:length]) != binary.LittleEndian.Uint32(data[length:]) {
		return "", damagedRecord(number, errors.New("its checksum is wrong"))
	}
	return unsafe.String(&data[0], length), nil
}

func damagedRecord(number int, cause error) error {
	if isEnd(cause) {
		cause = ErrCutOff
	}
	return fmt.Errorf("record %d (counting from 0) is damaged: %w", number, cause)
}

func readRecords(file *input) (*tensor.Tensor, error) {
	r, err := newRecordReader(file)
	if err != nil {
		return nil, err
	}
	if err := memory.Check(file.size); err != nil {
		return nil, fmt.Errorf("it %w; batches(path, size) reads it a part at a time", err)
	}
	records, err := collectRecords(r.next, math.MaxInt)
	return tensor.Vector(records...), err
}

// EachRecord gives use the records of a TFRecord file, one at a time.
func EachRecord(ctx context.Context, path string, use func(record string) error) error {
	r, err := openRecords(ctx, path)
	if err != nil {
		return err
	}
	defer r.file.Close()
	for {
		record, err := r.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return describe(ctx, "read", path, err)
		}
		if err := use(record); err != nil {
			return describe(ctx, "read", path, fmt.Errorf("record %d: %w", r.count-1, err))
		}
	}
}

func openRecords(ctx context.Context, path string) (*recordReader, error) {
	file, err := open(ctx, path)
	if err != nil {
		return nil, describe(ctx, "read", path, err)
	}
	r, err := newRecordReader(file)
	if err != nil {
		file.Close()
		return nil, describe(ctx, "read", path, err)
	}
	return r, nil
}

// collectRecords watches the memory as it goes, since a compressed file does not tell its size.
func collectRecords(next func() (string, error), most int) ([]string, error) {
	const checkEvery = 64 << 20
	records := make([]string, 0, min(most, 1024))
	for room := checkEvery; len(records) < most; {
		record, err := next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		room -= len(record) + int(unsafe.Sizeof(record))
		if room < 0 {
			if err := memory.Check(checkEvery + tensor.Shape{2 * len(records)}.Bytes(tensor.String)); err != nil {
				return nil, fmt.Errorf("after %d records, the next part %w", len(records), err)
			}
			room = checkEvery
		}
		records = append(records, record)
	}
	return records, nil
}

func writeRecords(w io.Writer, value any) (err error) {
	t, ok := value.(*tensor.Tensor)
	if !ok || t.Rank() != 1 || t.DType() != tensor.String && t.Len() > 0 {
		return errors.New("a TFRecord file holds a list of records, such as [example({...}), ...]")
	}
	var framed []byte
	for i := 0; i < t.Len() && err == nil; i++ {
		framed = AppendRecord(framed[:0], t.At(i).(string))
		_, err = w.Write(framed)
	}
	return err
}

// AppendRecord adds a record to the content of a TFRecord file.
func AppendRecord(content []byte, record string) []byte {
	start := len(content)
	content = binary.LittleEndian.AppendUint64(content, uint64(len(record)))
	content = binary.LittleEndian.AppendUint32(content, recordChecksum(content[start:]))
	content = append(content, record...)
	return binary.LittleEndian.AppendUint32(content, recordChecksum(content[start+recordHeaderSize:]))
}

func writeGzippedRecords(w io.Writer, value any) error {
	packed := gzip.NewWriter(w)
	if err := writeRecords(packed, value); err != nil {
		return err
	}
	return packed.Close()
}
