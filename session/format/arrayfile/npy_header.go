package arrayfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/tensor"
)

const (
	npyMagic      = "\x93NUMPY"
	longestHeader = math.MaxUint16
)

// npyCodes are NumPy's names for the dtypes, without the byte order.
var npyCodes = map[tensor.DType]string{
	tensor.Bool: "b1",
	tensor.Int8: "i1", tensor.Int16: "i2", tensor.Int32: "i4", tensor.Int64: "i8",
	tensor.Uint8: "u1", tensor.Uint16: "u2", tensor.Uint32: "u4", tensor.Uint64: "u8",
	tensor.Float16: "f2", tensor.Float32: "f4", tensor.Float64: "f8",
	tensor.Complex64: "c8", tensor.Complex128: "c16",
}

var (
	// ErrCutOff is the cause of the error for a file that ends too early.
	ErrCutOff = errors.New("the file is cut off")
	errPickle = errors.New("it holds pickled Python objects, which can run code and are never loaded; " +
		"save an array of numbers or text whose rows have one length")
)

type npyHeader struct {
	dtype     tensor.DType
	shape     tensor.Shape
	itemSize  int
	utf32     bool // text is stored as code points, not bytes
	bigEndian bool
	fortran   bool
}

// readNpyHeader also gives the number of bytes that it read.
func readNpyHeader(r io.Reader) (npyHeader, int64, error) {
	var start [12]byte
	_, err := io.ReadFull(r, start[:10])
	switch {
	case err != nil && !isEnd(err):
		return npyHeader{}, 0, err
	case start[0] == 0x80:
		return npyHeader{}, 0, errPickle
	case string(start[:2]) == "PK":
		return npyHeader{}, 0, errors.New("it is a zip archive; give it a name that ends in .npz")
	case string(start[:7]) == "version":
		return npyHeader{}, 0, errors.New("it is a Git LFS pointer; fetch the data with `git lfs pull`")
	case string(start[:6]) != npyMagic:
		return npyHeader{}, 0, errors.New("it is not a NumPy .npy file")
	case start[6] < 1 || start[6] > 3:
		return npyHeader{}, 0, fmt.Errorf("version %d of the .npy format is unknown", start[6])
	}
	read := int64(10)
	if start[6] > 1 && err == nil {
		read = 12
		_, err = io.ReadFull(r, start[10:])
	}
	if err != nil {
		return npyHeader{}, 0, ErrCutOff
	}
	length := binary.LittleEndian.Uint32(start[8:])
	if length > longestHeader {
		return npyHeader{}, 0, fmt.Errorf("its header claims %d bytes, and the limit is %d", length, longestHeader)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return npyHeader{}, 0, ErrCutOff
	}
	header, err := parseNpyHeader(string(text))
	return header, read + int64(length), err
}

// parseNpyHeader reads a Python dict such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
func parseNpyHeader(text string) (h npyHeader, err error) {
	compact := strings.ReplaceAll(strings.Join(strings.Fields(text), ""), `"`, "'")
	between := func(before, after string) (string, bool) {
		_, rest, _ := strings.Cut(compact, before)
		inner, _, found := strings.Cut(rest, after)
		return inner, found
	}
	if strings.Contains(compact, "'descr':[") {
		return h, errors.New("it is a structured array; save its fields as the arrays of an .npz file")
	}
	damaged := fmt.Errorf("its header is damaged: %.100q", strings.TrimSpace(text))
	descr, hasDescr := between("'descr':'", "'")
	sizes, hasShape := between("'shape':(", ")")
	h.fortran = strings.Contains(compact, "'fortran_order':True")
	if !hasDescr || !hasShape || !h.fortran && !strings.Contains(compact, "'fortran_order':False") {
		return h, damaged
	}
	h.shape = tensor.Shape{}
	for field := range strings.FieldsFuncSeq(sizes, func(r rune) bool { return r == ',' }) {
		size, err := strconv.Atoi(strings.TrimSuffix(field, "L")) // as Python 2 wrote them
		if err != nil || size < 0 {
			return h, damaged
		}
		h.shape = append(h.shape, size)
	}
	return h, h.setType(descr)
}

func (h *npyHeader) setType(descr string) error {
	h.bigEndian = strings.HasPrefix(descr, ">")
	code := strings.TrimLeft(descr, "<>|=")
	for dtype, known := range npyCodes {
		if code == known {
			h.dtype, h.itemSize = dtype, dtype.Size()
			return nil
		}
	}
	kind, digits := code[:min(1, len(code))], code[min(1, len(code)):]
	width, err := strconv.ParseUint(digits, 10, 29)
	switch {
	case kind == "O":
		return errPickle
	case kind == "S" && err == nil:
		h.dtype, h.itemSize = tensor.String, int(width)
	case kind == "U" && err == nil:
		h.dtype, h.itemSize, h.utf32 = tensor.String, 4*int(width), true
	default:
		name := map[string]string{"M": " (datetime)", "m": " (timedelta)", "f": " (long double)", "c": " (long double)"}[kind]
		return fmt.Errorf("TensorFlow has no dtype for NumPy's %.20q%s; convert it with astype before saving",
			descr, name)
	}
	return nil
}

func writeNpyHeader(w io.Writer, descr string, shape tensor.Shape) error {
	var sizes strings.Builder
	for _, size := range shape {
		fmt.Fprintf(&sizes, "%d, ", size)
	}
	tuple := strings.TrimSuffix(sizes.String(), " ")
	if len(shape) > 1 {
		tuple = strings.TrimSuffix(tuple, ",")
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, tuple)
	const prefix, alignment = 10, 64
	text += strings.Repeat(" ", alignment-1-(prefix+len(text))%alignment) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(text)))
	_, err := w.Write(append(header, text...))
	return err
}
