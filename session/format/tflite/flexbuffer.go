package tflite

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
)

// Custom ops keep their options in FlexBuffers, a format without a schema that Google's Go package does not read.

// The types of FlexBuffers that custom ops use.
const (
	flexInt          = 1
	flexUint         = 2
	flexFloat        = 3
	flexMap          = 9
	flexVector       = 10
	flexStringVector = 15
	flexBool         = 26
)

// flexList is a vector, or the values of a map.
type flexList struct {
	data         []byte
	start, width int // of its elements
	kind         int
}

func unsigned(data []byte, at, width int) int {
	var padded [8]byte
	copy(padded[:], data[at:at+width])
	return int(binary.LittleEndian.Uint64(padded[:]))
}

// flexRoot reads the end of a buffer: an offset, the type and width of what that leads to, and its own width.
func flexRoot(data []byte) flexList {
	packed, width := data[len(data)-2], int(data[len(data)-1])
	at := len(data) - 2 - width
	return flexList{data, at - unsigned(data, at, width), 1 << (packed & 3), int(packed >> 2)}
}

// word reads the element at an index. Those before the first hold the length, and a map's keys.
func (l flexList) word(index int) int { return unsigned(l.data, l.start+index*l.width, l.width) }

func (l flexList) length() int { return l.word(-1) }

// target is where the offset at an index leads.
func (l flexList) target(index int) int { return l.start + index*l.width - l.word(index) }

// packedType follows the elements of a list that may mix types.
func (l flexList) packedType(index int) byte { return l.data[l.start+l.length()*l.width+index] }

// scalar gives a number or a bool, and nil for anything else.
func (l flexList) scalar(index int) any {
	word, unused := l.word(index), 64-8*l.width
	kind := l.packedType(index) >> 2
	switch {
	case kind == flexInt:
		return word << unused >> unused
	case kind == flexUint:
		return word
	case kind == flexBool:
		return word != 0
	case kind == flexFloat && l.width == 4:
		return math.Float32frombits(uint32(word))
	case kind == flexFloat:
		return float32(math.Float64frombits(uint64(word)))
	}
	return nil
}

// CustomOptions gives the numbers and flags among the options of a custom op.
func (op *Operator) CustomOptions() (Options, error) {
	const longestKey = 256
	options := Options{}
	return options, guarded(func() {
		values := flexRoot(op.Custom)
		if values.kind != flexMap {
			failf("the options of %s are not a map", op.Type)
		}
		keys := flexList{data: op.Custom, start: values.target(-3), width: values.word(-2)}
		for i := range values.length() {
			rest := op.Custom[keys.target(i):]
			key, _, _ := bytes.Cut(rest[:min(len(rest), longestKey)], []byte{0})
			options[string(key)] = values.scalar(i)
		}
	})
}

// IsFlex reports whether op is borrowed from TensorFlow.
func (op *Operator) IsFlex() bool { return op.IsCustom && strings.HasPrefix(op.Type, "Flex") }

// FlexNode gives the serialized NodeDef of an op that is borrowed from TensorFlow.
func (op *Operator) FlexNode() (node []byte, err error) {
	const position = 1 // after the op's name
	err = guarded(func() {
		list := flexRoot(op.Custom)
		if list.kind != flexVector && list.kind != flexStringVector || list.length() <= position {
			failf("the options of %s do not hold a node", op.Type)
		}
		text := flexList{data: op.Custom, start: list.target(position), width: list.width}
		if list.kind == flexVector {
			text.width = 1 << (list.packedType(position) & 3)
		}
		node = op.Custom[text.start : text.start+text.length()]
	})
	return node, err
}
