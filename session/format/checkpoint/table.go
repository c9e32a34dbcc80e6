package checkpoint

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/snappy"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/session/format/lfs"
)

// Both formats keep rows in a LevelDB table: blocks of sorted rows, a block that indexes those, and
// a footer that points to it. LevelDB's own readers allocate whatever size a file states.
const (
	footerSize  = 48
	tableMagic  = "\x57\xfb\x80\x8b\x24\x75\x47\xdb"
	trailerSize = 1 + crc32.Size // after each block: how it is compressed, and its checksum
)

var errDamaged = errors.New("is cut off or damaged")

type row struct {
	key   string
	value []byte
}

type table struct {
	file  io.ReaderAt
	size  int64
	index []row // for each block, a key not below any of its own, and its place
}

// useTable opens the table at path for as long as use takes, and names the file if it is damaged.
func useTable(path string, use func(*table) error) error {
	file, size, err := open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	t, err := newTable(file, size)
	if err == nil {
		err = use(t)
	}
	if errors.Is(err, errDamaged) {
		return cmp.Or(lfs.Check(path), fmt.Errorf("the checkpoint file %s %w", path, err))
	}
	return err
}

func isTable(path string) bool { return useTable(path, func(*table) error { return nil }) == nil }

func newTable(file io.ReaderAt, size int64) (t *table, err error) {
	footer := make([]byte, footerSize)
	if _, err := file.ReadAt(footer, size-footerSize); err != nil || !bytes.HasSuffix(footer, []byte(tableMagic)) {
		return nil, errDamaged
	}
	var unusedOffset, unusedSize uint64
	t = &table{file: file, size: size}
	t.index, err = t.block(readNumbers(footer, &unusedOffset, &unusedSize))
	return t, err
}

// readNumbers reads varints, and gives what follows them, or nil if they are not all there.
func readNumbers(data []byte, numbers ...*uint64) []byte {
	for _, number := range numbers {
		var width int
		*number, width = binary.Uvarint(data)
		if width <= 0 {
			return nil
		}
		data = data[width:]
	}
	return data
}

// block reads the rows at a place, which is an offset and a size.
func (t *table) block(place []byte) ([]row, error) {
	var offset, size uint64
	if readNumbers(place, &offset, &size) == nil || max(offset, size) > uint64(t.size) {
		return nil, errDamaged
	}
	if err := memory.Check(int64(size)); err != nil {
		return nil, err
	}
	data := make([]byte, size+trailerSize)
	_, err := t.file.ReadAt(data, int64(offset))
	if err != nil || binary.LittleEndian.Uint32(data[size+1:]) != mask(extend(0, data[:size+1])) {
		return nil, errDamaged
	}
	if data[size] == 0 {
		return parseRows(data[:size])
	}
	const snappyMostGain = 32
	if plain, err := snappy.DecodedLen(data[:size]); err != nil || plain > snappyMostGain*len(data) {
		return nil, errDamaged
	}
	data, err = snappy.DecodeStrict(nil, data[:size])
	if err != nil {
		return nil, errDamaged
	}
	return parseRows(data)
}

// parseRows reads a block. Each key is stored as what it adds to the one before, and a list of
// the rows that add to nothing, which only a search needs, comes last.
func parseRows(data []byte) (rows []row, err error) {
	if len(data) < 4 {
		return nil, errDamaged
	}
	end := int64(len(data)) - 4*(1+int64(binary.LittleEndian.Uint32(data[len(data)-4:])))
	if end < 0 {
		return nil, errDamaged
	}
	// TensorFlow stores every 16th key whole, so its keys take no more than 16 times their block.
	key, keyBytesLeft := "", 32*len(data)
	for data = data[:end]; len(data) > 0; {
		var shared, added, size uint64
		data = readNumbers(data, &shared, &added, &size)
		left := uint64(len(data))
		fitsBlock := data != nil && added <= left && size <= left-added
		if !fitsBlock || shared > uint64(len(key)) {
			return nil, errDamaged
		}
		key = key[:shared] + string(data[:added])
		keyBytesLeft -= len(key)
		if keyBytesLeft < 0 {
			return nil, errDamaged
		}
		rows, data = append(rows, row{key, data[added:][:size]}), data[added+size:]
	}
	return rows, nil
}

// all gives every row, by its key.
func (t *table) all() (map[string][]byte, error) {
	values, last := map[string][]byte{}, ""
	for _, place := range t.index {
		rows, err := t.block(place.value)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			if len(values) > 0 && r.key <= last {
				return nil, errDamaged
			}
			values[r.key], last = r.value, r.key
		}
	}
	return values, nil
}

// get reads only the block that holds key.
func (t *table) get(key string) ([]byte, error) {
	byKey := func(r row, key string) int { return cmp.Compare(r.key, key) }
	i, _ := slices.BinarySearchFunc(t.index, key, byKey)
	if i == len(t.index) {
		return nil, errDamaged
	}
	rows, err := t.block(t.index[i].value)
	if i, found := slices.BinarySearchFunc(rows, key, byKey); found {
		return rows[i].value, nil
	}
	return nil, cmp.Or(err, errDamaged)
}

// encodeTable makes a table of sorted rows, of which there is at least one.
func encodeTable(rows []row) []byte {
	var file []byte
	addBlock := func(rows []row) (place []byte) {
		start := len(file)
		var starts []byte
		for _, r := range rows {
			starts = binary.LittleEndian.AppendUint32(starts, uint32(len(file)-start))
			file = appendNumbers(file, 0, len(r.key), len(r.value))
			file = append(append(file, r.key...), r.value...)
		}
		file = binary.LittleEndian.AppendUint32(append(file, starts...), uint32(len(rows)))
		place = appendNumbers(nil, start, len(file)-start)
		file = append(file, 0) // not compressed
		file = binary.LittleEndian.AppendUint32(file, mask(extend(0, file[start:])))
		return place
	}
	const rowsPerBlock = 64 // TensorFlow reads a whole block to find one row
	var index []row
	for block := range slices.Chunk(rows, rowsPerBlock) {
		index = append(index, row{block[len(block)-1].key, addBlock(block)})
	}
	footer := make([]byte, footerSize-len(tableMagic))
	copy(footer, append(addBlock(nil), addBlock(index)...))
	return slices.Concat(file, footer, []byte(tableMagic))
}

func appendNumbers(data []byte, numbers ...int) []byte {
	for _, number := range numbers {
		data = binary.AppendUvarint(data, uint64(number))
	}
	return data
}

// extend gives the checksum of what sum covers, followed by data.
func extend(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

// mask is how a checksum is stored, so that data which holds its own still checks well.
func mask(sum uint32) uint32 { return bits.RotateLeft32(sum, -15) + 0xa282ead8 }
