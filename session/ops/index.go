package ops

import (
	"math"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// Slice is start:stop:step for [Index]. Each is an integer, a scalar node or tensor, or nil.
type Slice struct {
	Start, Stop, Step any
}

// Marker is a key for [Index] that picks no elements.
type Marker int

// The markers.
const (
	NewAxis  Marker = iota // adds an axis of size 1, as None does in Python
	Ellipsis               // stands for all the axes that no other key does
)

// TensorFlow keeps a bit for each key in an int32.
const mostKeys = 31

// Index is x[keys...]. A key is an integer or a scalar node or tensor, which picks from an axis
// and counts from its end if negative; a [Slice]; or a [Marker].
//
// One key alone may also be a bool mask, as for [BooleanMask], or an array of indices, as for [Gather].
func Index(b *session.Builder, x any, keys ...any) *session.Node {
	n := node(b, x)
	if len(keys) == 1 && session.DTypeOf(keys[0]) != tensor.Invalid {
		if key := node(b, keys[0]); key.DType() == tensor.Bool {
			return BooleanMask(b, n, key, 0)
		} else if rank(key) > 0 {
			return Gather(b, n, key, 0, 0)
		}
	}
	checkKeys(b, n, keys)
	s := slicing{b: b, dtype: tensor.Int32}
	for i, key := range keys {
		s.add(key, 1<<i)
	}
	return b.Op("StridedSlice", n, s.vector(s.begin), s.vector(s.end), s.vector(s.strides), session.Attrs{
		"begin_mask": s.openBegin, "end_mask": s.openEnd, "ellipsis_mask": s.ellipsis, "new_axis_mask": s.newAxis, "shrink_axis_mask": s.picked,
	})
}

// checkKeys refuses what can be seen to be wrong from x's shape.
func checkKeys(b *session.Builder, x *session.Node, keys []any) {
	var used, ellipses int
	for _, key := range keys {
		if marker, isMarker := key.(Marker); !isMarker {
			used++
		} else if marker == Ellipsis {
			ellipses++
		}
	}
	switch {
	case len(keys) > mostKeys:
		refuse(b, "StridedSlice", "there can be at most %d indices, not %d", mostKeys, len(keys))
	case ellipses > 1:
		refuse(b, "StridedSlice", "there can be only one ...")
	case rank(x) == tensor.Unknown:
		return
	case used > rank(x):
		refuse(b, "StridedSlice", "it has %s, but is indexed in %d", axesText(rank(x)), used)
	}
	axis := 0
	for _, key := range keys {
		switch key := key.(type) {
		case Marker:
			if key == Ellipsis {
				axis += rank(x) - used
			}
			continue
		case int:
			if size := x.Shape()[axis]; size != tensor.Unknown && (key < -size || key >= size) {
				refuse(b, "StridedSlice", "index %d is out of range: axis %d has size %d", key, axis, size)
			}
		}
		axis++
	}
}

// slicing gathers the arguments of a StridedSlice.
type slicing struct {
	b                   *session.Builder
	dtype               tensor.DType
	begin, end, strides []any // of ints and scalar nodes

	openBegin, openEnd, ellipsis, newAxis, picked int // a bit for each key
}

func (s *slicing) add(key any, bit int) {
	var begin, end, stride any = 0, 0, 1
	switch key := key.(type) {
	case Marker:
		if key == Ellipsis {
			s.ellipsis |= bit
		} else {
			s.newAxis |= bit
		}
	case Slice:
		if key.Start == nil {
			s.openBegin |= bit
		} else {
			begin = s.integer(key.Start)
		}
		if key.Stop == nil {
			s.openEnd |= bit
		} else {
			end = s.integer(key.Stop)
		}
		if key.Step != nil {
			stride = s.integer(key.Step)
		}
		if stride == any(0) {
			refuse(s.b, "StridedSlice", "the step of a slice cannot be 0")
		}
	default:
		// TensorFlow reads no end for an axis that it picks from.
		s.picked |= bit
		begin = s.integer(key)
	}
	s.begin, s.end, s.strides = append(s.begin, begin), append(s.end, end), append(s.strides, stride)
}

// integer gives an index as an int if it is known, and else as a node. It widens s.dtype to hold it.
func (s *slicing) integer(index any) any {
	known, isKnown := index.(int)
	if !isKnown {
		n := node(s.b, index)
		if !n.DType().IsInteger() || rank(n) > 0 {
			refuse(s.b, "StridedSlice", "an index must be one integer, not %v; gather takes several", n.Type())
		}
		values, ok := knownInts(n)
		if !ok {
			if n.DType().Size() >= tensor.Int32.Size() && n.DType() != tensor.Int32 {
				s.dtype = tensor.Int64
			}
			return n
		}
		known = values[0]
	}
	if known < math.MinInt32 || known > math.MaxInt32 {
		s.dtype = tensor.Int64
	}
	return known
}

func (s *slicing) vector(items []any) *session.Node {
	for i, item := range items {
		if n, ok := item.(*session.Node); ok {
			items[i] = Cast(s.b, n, s.dtype)
		}
	}
	return s.b.Node(append([]any{}, items...), s.dtype)
}
