package arrayfile

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/tensor"
)

// readNpy reads a file of the given size.
func readNpy(ctx context.Context, r io.Reader, size int64) (*tensor.Tensor, error) {
	h, err := readCheckedHeader(r, size)
	if err != nil {
		return nil, err
	}
	return h.readArray(ctx, r)
}

// readCheckedHeader holds the header against the file's size, so that nothing is allocated on its word alone.
func readCheckedHeader(r io.Reader, size int64) (npyHeader, error) {
	h, headerSize, err := readNpyHeader(r)
	if err != nil {
		return h, err
	}
	left := size - headerSize
	if int64(h.shape.Len()) > left/int64(max(h.itemSize, 1)) {
		claim := tensor.TypeString(h.dtype, h.shape)
		return h, fmt.Errorf("%w: its header claims %s, but only %d bytes follow", ErrCutOff, claim, left)
	}
	return h, nil
}

// readArray reads all that follows the header.
func (h npyHeader) readArray(ctx context.Context, r io.Reader) (*tensor.Tensor, error) {
	shape := append(tensor.Shape{}, h.shape...)
	if !h.fortran {
		return h.readItems(r, shape)
	}
	slices.Reverse(shape)
	t, err := h.readItems(r, shape)
	if err != nil {
		return nil, err
	}
	return reverseAxes(ctx, t)
}

// readItems reads as many items as shape holds, and no further.
func (h npyHeader) readItems(r io.Reader, shape tensor.Shape) (t *tensor.Tensor, err error) {
	switch {
	case shape.Len() == 0 || len(shape) > tensor.MaxRank:
		t, err = tensor.Zeros(h.dtype, shape)
	case h.dtype == tensor.String:
		t, err = h.readText(r, shape)
	default:
		t, err = h.readNumbers(r, shape)
	}
	if isEnd(err) {
		return nil, ErrCutOff
	}
	return t, err
}

func (h npyHeader) readNumbers(r io.Reader, shape tensor.Shape) (*tensor.Tensor, error) {
	if err := memory.Check(shape.Bytes(h.dtype)); err != nil {
		return nil, fmt.Errorf("%s %w", tensor.TypeString(h.dtype, shape), err)
	}
	data := uncleared(shape.Bytes(h.dtype))
	wordSize := h.itemSize
	if h.dtype.IsComplex() {
		wordSize /= 2
	}
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, err
	}
	if h.bigEndian {
		swapBytes(data, wordSize)
	}
	if h.dtype == tensor.Bool { // TensorFlow's kernels assume 0 or 1
		for i, b := range data {
			data[i] = min(b, 1)
		}
	}
	return reusable(h.dtype, shape, data), nil
}

func swapBytes(data []byte, wordSize int) {
	switch wordSize {
	case 2:
		words := view[uint16](data)
		for i, word := range words {
			words[i] = bits.ReverseBytes16(word)
		}
	case 4:
		words := view[uint32](data)
		for i, word := range words {
			words[i] = bits.ReverseBytes32(word)
		}
	case 8:
		words := view[uint64](data)
		for i, word := range words {
			words[i] = bits.ReverseBytes64(word)
		}
	}
}

func view[T any](data []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(element)))
}

// readText reads items of one width, padded with zeros.
func (h npyHeader) readText(r io.Reader, shape tensor.Shape) (*tensor.Tensor, error) {
	if err := memory.Check(shape.Bytes(tensor.String) + int64(shape.Len()+1)*int64(h.itemSize)); err != nil {
		return nil, fmt.Errorf("its text %w", err)
	}
	texts := make([]string, shape.Len())
	buffered := bufio.NewReaderSize(io.LimitReader(r, int64(len(texts))*int64(h.itemSize)), 64<<10)
	item := make([]byte, h.itemSize)
	for i := range texts {
		if _, err := io.ReadFull(buffered, item); err != nil {
			return nil, err
		}
		if !h.utf32 {
			texts[i] = string(bytes.TrimRight(item, "\x00"))
			continue
		}
		if h.bigEndian {
			swapBytes(item, 4)
		}
		runes := view[rune](item)
		if slices.ContainsFunc(runes, func(r rune) bool { return !utf8.ValidRune(r) }) {
			return nil, fmt.Errorf("its text number %d is not valid Unicode", i)
		}
		for len(runes) > 0 && runes[len(runes)-1] == 0 {
			runes = runes[:len(runes)-1]
		}
		texts[i] = string(runes)
	}
	return tensor.Of(shape, texts), nil
}

func writeNpy(w io.Writer, t *tensor.Tensor) (err error) {
	if t.DType() == tensor.String {
		tensor.Read(t, func(texts []string) { err = writeNpyText(w, t.Shape(), texts) })
		return err
	}
	if t.DType() == tensor.BFloat16 { // NumPy has none, and float32 holds every value
		t, err = tensor.Convert(t, tensor.Float32)
		if err != nil {
			return err
		}
	}
	code, ok := npyCodes[t.DType()]
	if !ok {
		return fmt.Errorf("NumPy has no dtype for %v", t.DType())
	}
	order := "<"
	if t.DType().Size() == 1 {
		order = "|"
	}
	if err := writeNpyHeader(w, order+code, t.Shape()); err != nil {
		return err
	}
	t.ReadBytes(func(data []byte) { _, err = w.Write(data) })
	return err
}

// writeNpyText writes NumPy's str, or its bytes if any item is not UTF-8.
func writeNpyText(w io.Writer, shape tensor.Shape, texts []string) error {
	maxBytes, maxRunes, unicode := 1, 1, true
	for i, text := range texts {
		if strings.HasSuffix(text, "\x00") {
			return fmt.Errorf("the string at %v ends in a zero byte, which NumPy would drop", shape.Index(i))
		}
		maxBytes, maxRunes = max(maxBytes, len(text)), max(maxRunes, utf8.RuneCountInString(text))
		unicode = unicode && utf8.ValidString(text)
	}
	descr, itemSize := fmt.Sprintf("|S%d", maxBytes), maxBytes
	if unicode {
		descr, itemSize = fmt.Sprintf("<U%d", maxRunes), 4*maxRunes
	}
	if err := writeNpyHeader(w, descr, shape); err != nil {
		return err
	}
	item := make([]byte, 0, itemSize)
	for _, text := range texts {
		if unicode {
			for _, r := range text {
				item = binary.LittleEndian.AppendUint32(item, uint32(r))
			}
		} else {
			item = append(item, text...)
		}
		if _, err := w.Write(item[:itemSize]); err != nil {
			return err
		}
		clear(item)
		item = item[:0]
	}
	return nil
}
