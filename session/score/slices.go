package score

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/tensor"
)

// slicer groups the rows by their value in one column.
type slicer struct {
	found []group
	index map[any]int // of a value, among found
	rows  int32
}

type group struct {
	value any // a bool, int, float64 or string, or nil for a missing number
	rows  []int32
}

func (s *slicer) add(name string, column *tensor.Tensor) error {
	if column.Len() != column.Shape()[0] || !isReal(column.DType()) && column.DType() != tensor.String {
		return fmt.Errorf("slices need one number or text for each row, and %q has %s", name, column.Row(0).Type())
	}
	for i := range column.Len() {
		g := s.groupOf(valueAt(column, i))
		g.rows = append(g.rows, s.rows)
		s.rows++
	}
	return nil
}

func (s *slicer) groupOf(value any) *group {
	at, known := s.index[value]
	if known {
		return &s.found[at]
	}
	if text, isText := value.(string); isText {
		value = strings.Clone(text) // or it would keep a block of its file
	}
	if s.index == nil {
		s.index = map[any]int{}
	}
	s.index[value] = len(s.found)
	s.found = append(s.found, group{value: value})
	return &s.found[len(s.found)-1]
}

// valueAt gives equal numbers as one value, whatever dtype each batch has them in.
func valueAt(column *tensor.Tensor, i int) any {
	switch v := column.At(i).(type) {
	case int64:
		return int(v)
	case uint64:
		if v > math.MaxInt64 {
			return strconv.FormatUint(v, 10)
		}
		return int(v)
	case float64:
		if math.IsNaN(v) {
			return nil
		}
		if v == math.Trunc(v) && math.Abs(v) < 1<<53 {
			return int(v)
		}
		if column.DType() != tensor.Float64 { // so that 0.1 finds the slice that shows as 0.1
			v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', -1, 32), 64)
		}
		return v
	default:
		return v
	}
}

// groups are sorted by value. If spelled, the values are a table's cells, and become what load makes of them.
func (s *slicer) groups(spelled bool) []group {
	found := s.found
	switch {
	case spelled:
		cells := make([]string, len(found))
		for i, g := range found {
			cells[i] = fmt.Sprint(g.value)
		}
		values := arrayfile.ParseCells(cells)
		found = s.regroup(func(i int) any { return valueAt(values, i) })
	case slices.ContainsFunc(found, group.isText): // a batch with nothing but gaps could not know that they are text
		found = s.regroup(func(i int) any { return cmp.Or(s.found[i].value, "") })
	}
	slices.SortFunc(found, func(a, b group) int { return compareValues(a.value, b.value) })
	return found
}

func (g group) isText() bool {
	_, is := g.value.(string)
	return is
}

// regroup gives each group a new value, and joins those that then have the same.
func (s *slicer) regroup(valueOf func(index int) any) []group {
	var merged slicer
	for i, g := range s.found {
		same := merged.groupOf(valueOf(i))
		same.rows = append(same.rows, g.rows...)
	}
	return merged.found
}

// compareValues puts numbers before text, and a missing value last.
func compareValues(a, b any) int {
	type key struct {
		kind    int
		number  float64
		integer int // tells apart those that round to one float
		text    string
	}
	keyOf := func(value any) key {
		switch v := value.(type) {
		case int:
			return key{number: float64(v), integer: v}
		case float64:
			return key{number: v}
		case nil:
			return key{kind: 2}
		}
		return key{kind: 1, text: fmt.Sprint(value)}
	}
	x, y := keyOf(a), keyOf(b)
	return cmp.Or(cmp.Compare(x.kind, y.kind), cmp.Compare(x.number, y.number),
		cmp.Compare(x.integer, y.integer), cmp.Compare(x.text, y.text))
}
