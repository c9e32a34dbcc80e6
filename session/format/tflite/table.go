package tflite

import (
	"fmt"
	"runtime"

	flatbuffers "github.com/google/flatbuffers/go"
)

// damage is the panic that ends the reading of a bad file.
type damage struct{ error }

func failf(format string, args ...any) {
	panic(damage{fmt.Errorf("%w: "+format, append([]any{ErrDamaged}, args...)...)})
}

// guarded gives what ended read, if anything. The flatbuffers package checks no offsets, and leaves that to Go's slices.
func guarded(read func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case damage:
			err = r.error
		case runtime.Error:
			err = fmt.Errorf("%w: a part of it lies outside the file", ErrDamaged)
		default:
			panic(r)
		}
	}()
	read()
	return nil
}

// budget is how many more bytes may be decoded. Parts of a flatbuffer may overlap, so a small file could
// otherwise stand for a vast one.
type budget struct{ left int64 }

func (b *budget) spend(size int64) {
	b.left -= size
	if size < 0 || b.left < 0 {
		failf("it describes far more than it holds")
	}
}

// table is an object of the file. Its fields go by their positions in the schema.
type table struct {
	flatbuffers.Table
	budget *budget
}

func slotOf(field int) flatbuffers.VOffsetT {
	return flatbuffers.VOffsetT((flatbuffers.VtableMetadataFields + field) * flatbuffers.SizeVOffsetT)
}

// offset is that of a field within the table, or 0 if the field is left out.
func (t table) offset(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slotOf(field)))
}

func (t table) boolean(field int) bool { return t.GetBoolSlot(slotOf(field), false) }
func (t table) enum(field int) int     { return int(t.GetUint8Slot(slotOf(field), 0)) }
func (t table) integer(field int) int  { return int(t.GetInt32Slot(slotOf(field), 0)) }
func (t table) long(field int) int64   { return t.GetInt64Slot(slotOf(field), 0) }

func (t table) at(position flatbuffers.UOffsetT) table {
	t.Pos = t.Indirect(position)
	return t
}

func (t table) child(field int) (child table, present bool) {
	offset := t.offset(field)
	if offset == 0 {
		return table{}, false
	}
	return t.at(t.Pos + offset), true
}

// bytes shares the file's memory.
func (t table) bytes(field int) []byte {
	offset := t.offset(field)
	if offset == 0 {
		return nil
	}
	return t.span(int64(t.Vector(offset)), int64(t.VectorLen(offset)))
}

func (t table) span(start, size int64) []byte {
	if total := int64(len(t.Bytes)); start < 0 || size < 0 || start > total || size > total-start {
		failf("a part of it lies outside the file")
	}
	return t.Bytes[start : start+size : start+size]
}

func (t table) text(field int) string {
	text := t.bytes(field)
	t.budget.spend(int64(len(text)))
	return string(text)
}

// vector decodes a field whose elements each take size bytes. It gives nil if the field is left out.
func vector[T any](t table, field, size int, element func(position flatbuffers.UOffsetT) T) []T {
	offset := t.offset(field)
	if offset == 0 {
		return nil
	}
	start, length := t.Vector(offset), t.VectorLen(offset)
	t.budget.spend(int64(len(t.span(int64(start), int64(length)*int64(size)))))
	elements := make([]T, length)
	for i := range elements {
		elements[i] = element(start + flatbuffers.UOffsetT(i*size))
	}
	return elements
}

func (t table) children(field int) []table { return vector(t, field, flatbuffers.SizeUOffsetT, t.at) }
func (t table) floats(field int) []float32 {
	return vector(t, field, flatbuffers.SizeFloat32, t.GetFloat32)
}
func (t table) longs(field int) []int64 { return vector(t, field, flatbuffers.SizeInt64, t.GetInt64) }

func (t table) integers(field int) []int {
	return vector(t, field, flatbuffers.SizeInt32, func(at flatbuffers.UOffsetT) int { return int(t.GetInt32(at)) })
}

// pick resolves an index that the file gives.
func pick[T any](all []T, index int, what string) T {
	if index < 0 || index >= len(all) {
		failf("it refers to %s %d, and has %d", what, index, len(all))
	}
	return all[index]
}
