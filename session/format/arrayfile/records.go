package arrayfile

import (
	"bufio"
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
	file     *input
	source   *bufio.Reader
	count    int
	consumed int64 // bytes of source
}

func newRecordReader(file *input) (*recordReader, error) {
	const bufferSize = 64 << 10
	r := &recordReader{file: file, source: bufio.NewReaderSize(file, bufferSize)}
	// The checksum comes first, since a record's length may look like the start of gzip.
	start, err := r.source.Peek(recordHeaderSize)
	if err != nil && !isEnd(err) {
		return nil, err
	} else if len(start) == 0 || IsRecordHeader(start) {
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
	r.source = bufio.NewReaderSize(unpacked, bufferSize)
	if start, err = r.source.Peek(
		recordHeaderSize,
	); IsRecordHeader(start) ||
		len(start) == 0 && errors.Is(err, io.EOF) {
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
	header, err := r.source.Peek(recordHeaderSize)
	switch {
	case len(header) == 0 && errors.Is(err, io.EOF):
		return "", io.EOF
	case err != nil:
		return "", r.damaged(err)
	case !IsRecordHeader(header):
		return "", r.damaged(errors.New("the checksum of its length is wrong"))
	}
	length := int64(min(binary.LittleEndian.Uint64(header), math.MaxInt64/2))
	if err := memory.Check(length); err != nil {
		return "", fmt.Errorf("record %d %w", r.count, err)
	}
	_, _ = r.source.Discard(recordHeaderSize) // it has been peeked at
	data := make([]byte, length+checksumSize)
	if _, err := io.ReadFull(r.source, data); err != nil {
		return "", r.damaged(err)
	}
	if recordChecksum(data[:length]) != binary.LittleEndian.Uint32(data[length:]) {
		return "", r.damaged(errors.New("its checksum is wrong"))
	}
	r.count, r.consumed = r.count+1, r.consumed+recordHeaderSize+int64(len(data))
	return unsafe.String(&data[0], length), nil
}

func (r *recordReader) damaged(cause error) error {
	if isEnd(cause) {
		cause = errCutOff
	}
	return fmt.Errorf("record %d (counting from 0) is damaged: %w", r.count, cause)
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

// collectRecords watches the memory as it goes, since a compressed file does not tell its size.
func collectRecords(next func() (string, error), most int) ([]string, error) {
	const checkEvery = 64 << 20
	records := make([]string, 0, min(most, 1024))
	for room := checkEvery; len(records) < most; {
		record, err := next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if room -= len(record) + int(unsafe.Sizeof(record)); room < 0 {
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
		record := t.At(i).(string)
		framed = binary.LittleEndian.AppendUint64(framed[:0], uint64(len(record)))
		framed = append(binary.LittleEndian.AppendUint32(framed, recordChecksum(framed)), record...)
		framed = binary.LittleEndian.AppendUint32(framed, recordChecksum(framed[recordHeaderSize:]))
		_, err = w.Write(framed)
	}
	return err
}

func writeGzippedRecords(w io.Writer, value any) error {
	packed := gzip.NewWriter(w)
	if err := writeRecords(packed, value); err != nil {
		return err
	}
	return packed.Close()
}
