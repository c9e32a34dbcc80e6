package tflite

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
)

// constant is a value as the file stores it.
type constant struct {
	data     []byte
	isInt4   bool
	strings  []string
	sparsity *sparsity
}

// constant checks that data is a value of t.
func (d *decoder) constant(t *Tensor, stated table, data []byte) *constant {
	if !t.Shape.Known() {
		failf("the constant %q has the shape %v", t.Name, t.Shape)
	}
	c := &constant{data: data, isInt4: stated.enum(tensorType) == typeInt4}
	if t.DType == tensor.String {
		stated.budget.spend(int64(len(data)))
		c.strings = splitStrings(t, data)
		return c
	}
	stored := t.Shape.Len()
	if format, isSparse := stated.child(tensorSparsity); isSparse {
		d.unpacked.spend(t.Shape.Bytes(t.DType))
		c.sparsity, stored = readSparsity(t, format)
	}
	size := tensor.Shape{stored}.Bytes(t.DType)
	if c.isInt4 {
		d.unpacked.spend(size)
		size = (size + 1) / 2
	}
	if int64(len(data)) < size {
		failf("the constant %q is %s, and has only %d bytes", t.Name, tensor.TypeString(t.DType, t.Shape), len(data))
	}
	c.data = data[:size]
	if t.DType == tensor.Bool {
		d.unpacked.spend(size)
		if slices.ContainsFunc(c.data, func(b byte) bool { return b > 1 }) {
			failf("the constant %q holds a bool that is neither true nor false", t.Name)
		}
	}
	return c
}

// splitStrings reads a count, that many offsets and one more, and the text between them.
func splitStrings(t *Tensor, data []byte) []string {
	const width = 4
	word := func(i int) int { return int(binary.LittleEndian.Uint32(data[i*width:])) }
	count := word(0)
	if count != t.Shape.Len() || count > len(data)/width {
		failf("the constant %q has the shape %v, and %d strings", t.Name, t.Shape, count)
	}
	text, texts := string(data), make([]string, count)
	for i := range texts {
		texts[i] = text[word(i+1):word(i+2)]
	}
	return texts
}

// Value gives a constant, with sparse weights made dense. A plain one shares the file's memory.
func (t *Tensor) Value() (*tensor.Tensor, error) {
	c := t.constant
	switch {
	case c == nil && t.Shape.Len() == 0:
		return tensor.Zeros(t.DType, t.Shape)
	case c == nil:
		return nil, errors.New("nothing gives the tensor " + t.Name + " a value")
	case t.DType == tensor.String:
		return tensor.Of(t.Shape, c.strings), nil
	}
	data := c.data
	if c.isInt4 {
		data = unpackInt4(data)
	}
	if c.sparsity == nil {
		return tensor.Adopt(t.DType, t.Shape, data[:t.Shape.Bytes(t.DType)], nil), nil
	}
	return tensor.Fill(t.DType, t.Shape, func(dense []byte) error {
		size := t.DType.Size()
		c.sparsity.each(func(stored, offset int) { copy(dense[offset*size:], data[stored*size:][:size]) })
		return nil
	})
}

// unpackInt4 takes the low half of each byte first.
func unpackInt4(packed []byte) []byte {
	data := make([]byte, 0, 2*len(packed))
	for _, pair := range packed {
		data = append(data, byte(int8(pair<<4)>>4), byte(int8(pair)>>4))
	}
	return data
}
