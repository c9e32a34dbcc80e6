package example

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/tensor"
)

// Feature is what some records hold under one name.
type Feature struct {
	Name   string
	Values *tensor.Tensor // a vector, record after record
	Ends   []int          // for each record, where its values end. A record that lacks the feature has none
}

// Width is how many values each record has, if they all agree.
func (f Feature) Width() (width int, agreed bool) {
	for i, end := range f.Ends {
		if end != (i+1)*f.Ends[0] {
			return 0, false
		}
	}
	return f.Ends[0], true
}

// Parse gives the features that any of the records has, by name. It reads the wire format
// itself, straight into columns, which is many times as fast as making a message of each record.
func Parse(ctx context.Context, records []string) ([]Feature, error) {
	p := parser{named: map[string]*column{}, count: len(records)}
	for i, record := range records {
		p.record, p.position = i, 0
		err := p.example(unsafe.Slice(unsafe.StringData(record), len(record)))
		if err != nil {
			return nil, fmt.Errorf("record %d %w", i, err)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	features := make([]Feature, len(p.columns))
	for i, c := range p.columns {
		c.reach(len(records))
		features[i] = Feature{c.name, c.values(), c.ends}
	}
	slices.SortFunc(features, func(a, b Feature) int { return cmp.Compare(a.Name, b.Name) })
	return features, nil
}

// The kinds of feature are the numbers of their fields.
const (
	bytesKind protowire.Number = iota + 1
	floatKind
	int64Kind
)

var kindNames = [...]string{bytesKind: "bytes", floatKind: "float32", int64Kind: "int64"}

var errNoExample = errors.New("is not a tf.Example")

type parser struct {
	named    map[string]*column
	columns  []*column
	count    int
	record   int
	position int // of the feature within its record
}

// field is the first of a message: its number, and its content without a length before it.
func field(message []byte) (number protowire.Number, wire protowire.Type, content, rest []byte, err error) {
	number, wire, n := protowire.ConsumeTag(message)
	if n > 0 {
		message = message[n:]
		if wire == protowire.BytesType {
			content, n = protowire.ConsumeBytes(message)
		} else {
			n = protowire.ConsumeFieldValue(number, wire, message)
			content = message[:max(n, 0)]
		}
	}
	if n <= 0 {
		return 0, 0, nil, nil, errNoExample
	}
	return number, wire, content, message[n:], nil
}

// eachPart yields the fields of a message that has only messages and strings, numbered up to last.
func eachPart(message []byte, last protowire.Number, yield func(protowire.Number, []byte) error) error {
	for len(message) > 0 {
		number, wire, content, rest, err := field(message)
		if err != nil || wire != protowire.BytesType || number > last {
			return errNoExample
		}
		if err := yield(number, content); err != nil {
			return err
		}
		message = rest
	}
	return nil
}

func (p *parser) example(record []byte) error {
	const featureLists = 2
	return eachPart(record, featureLists, func(number protowire.Number, features []byte) error {
		if number == featureLists {
			return errors.New("is a tf.SequenceExample, which the op ParseSequenceExampleV2 reads")
		}
		return eachPart(features, 1, func(_ protowire.Number, entry []byte) error { return p.entry(entry) })
	})
}

func (p *parser) entry(entry []byte) error {
	var parts [3][]byte // the name is field 1, and the feature field 2
	err := eachPart(entry, 2, func(number protowire.Number, part []byte) error {
		parts[number] = part
		return nil
	})
	if err != nil {
		return err
	}
	c, err := p.column(parts[1])
	if err != nil {
		return err
	}
	c.reach(p.record)
	err = eachPart(parts[2], int64Kind, func(kind protowire.Number, list []byte) error {
		// An empty list has whatever kind its writer guessed.
		if c.length() == 0 {
			c.kind = kind
		} else if kind != c.kind && len(list) > 0 {
			first, _ := slices.BinarySearch(c.ends, 1)
			return fmt.Errorf("has the feature %q as %s, but record %d has it as %s",
				c.name, kindNames[kind], first, kindNames[c.kind])
		}
		return c.addList(list)
	})
	c.ends = append(c.ends, c.length())
	return err
}

func (p *parser) column(name []byte) (*column, error) {
	// Most writers keep to one order.
	p.position++
	if p.position <= len(p.columns) && p.columns[p.position-1].name == string(name) {
		return p.columns[p.position-1], nil
	}
	if c := p.named[string(name)]; c != nil {
		return c, nil
	}
	// Records whose names all differ would otherwise fill the memory with empty rows.
	if count := len(p.columns) + 1; count&(count-1) == 0 {
		if err := memory.Check(tensor.Shape{count, p.count}.Bytes(tensor.Int64)); err != nil {
			return nil, fmt.Errorf("brings the features to %d, which %w", count, err)
		}
	}
	c := &column{name: string(name), ends: make([]int, 0, p.count)}
	p.named[c.name] = c
	p.columns = append(p.columns, c)
	return c, nil
}

type column struct {
	name     string
	kind     protowire.Number
	texts    []string
	floats   []float32
	integers []int64
	ends     []int
}

func (c *column) length() int { return len(c.texts) + len(c.floats) + len(c.integers) }

// reach leaves the column with exactly so many records: those that lacked the feature are
// empty, and of a name that a record has twice the last counts, as in TensorFlow.
func (c *column) reach(records int) {
	if len(c.ends) > records {
		kept := 0
		c.ends = c.ends[:records]
		if records > 0 {
			kept = c.ends[records-1]
		}
		c.texts, c.floats, c.integers = c.texts[:min(kept, len(c.texts))], c.floats[:min(kept, len(c.floats))], c.integers[:min(kept, len(c.integers))]
	}
	for len(c.ends) < records {
		c.ends = append(c.ends, c.length())
	}
}

// addList takes numbers whether they are packed or have a field each.
func (c *column) addList(list []byte) error {
	for len(list) > 0 {
		number, wire, content, rest, err := field(list)
		packed := wire == protowire.BytesType
		switch {
		case err != nil || number != 1:
			return errNoExample
		case c.kind == bytesKind && packed:
			c.texts = append(grow(c.texts, 1),
				string(content)) // a copy, so that a label does not keep its record's image
		case c.kind == floatKind && (packed || wire == protowire.Fixed32Type) && len(content)%4 == 0:
			c.floats = appendFloats(c.floats, content)
		case c.kind == int64Kind && (packed || wire == protowire.VarintType):
			c.integers, err = appendIntegers(c.integers, content)
			if err != nil {
				return err
			}
		default:
			return errNoExample
		}
		list = rest
	}
	return nil
}

// grow doubles, where append would copy a long column every quarter.
func grow[T any](values []T, more int) []T {
	if len(values)+more > cap(values) {
		return slices.Grow(values, max(more, len(values), 16))
	}
	return values
}

func appendFloats(floats []float32, content []byte) []float32 {
	for floats = grow(floats, len(content)/4); len(content) >= 4; content = content[4:] {
		floats = append(floats, math.Float32frombits(binary.LittleEndian.Uint32(content)))
	}
	return floats
}

func appendIntegers(integers []int64, content []byte) ([]int64, error) {
	for len(content) > 0 {
		value, n := protowire.ConsumeVarint(content)
		if n < 0 {
			return nil, errNoExample
		}
		integers = append(grow(integers, 1), int64(value))
		content = content[n:]
	}
	return integers, nil
}

func (c *column) values() *tensor.Tensor {
	switch c.kind {
	case bytesKind:
		return tensor.Vector(c.texts...)
	case int64Kind:
		return tensor.Vector(c.integers...)
	}
	return tensor.Vector(c.floats...)
}
