package ops

import (
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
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
const maxKeys = 31

// Index is x[keys...], with NumPy's meaning. A key is an integer or a scalar node or tensor, which
// picks from an axis and counts from its end if negative; an array of those; a bool mask over as
// many axes as it has; a [Slice]; or a [Marker]. A node of unknown rank is taken for a scalar.
func Index(b *graph.Builder, x any, keys ...any) *graph.Node {
	n := node(b, x)
	keys = slices.Clone(keys)
	for i, key := range keys {
		keys[i] = readKey(b, key)
	}
	checkKeys(b, n, keys)
	if slices.ContainsFunc(keys, isArrayKey) {
		return indexByArrays(b, n, keys)
	}
	return slice(b, n, keys)
}

// readKey gives a Slice, a Marker, an int, a scalar tensor or node, or an arrayKey.
func readKey(b *graph.Builder, key any) any {
	switch key.(type) {
	case Slice, Marker, int:
		return key
	}
	n := node(b, key)
	if n.Shape().Len() == 0 && graph.DTypeOf(key) == tensor.Invalid {
		n = b.Const(key, tensor.Int32)
	}
	switch {
	case n.DType() == tensor.Bool || rank(n) > 0:
		return newArrayKey(b, n, graph.HasNode(key))
	case rank(n) == tensor.Unknown:
		const rule = "an array of indices must be of known rank, as a placeholder with a shape such as [?] is"
		return Reshape(b, Checked(b, n, Equal(b, Rank(b, n), 0), rule), []int{})
	case graph.HasNode(key):
		return n
	}
	return n.Constant()
}

func slice(b *graph.Builder, x *graph.Node, keys []any) *graph.Node {
	if len(keys) > maxKeys {
		refuse(b, "StridedSlice", "there can be at most %d indices, not %d", maxKeys, len(keys))
	}
	s := slicing{b: b, dtype: tensor.Int32}
	for i, key := range keys {
		s.add(key, 1<<i)
	}
	return b.Op("StridedSlice", x, s.vector(s.begin), s.vector(s.end), s.vector(s.strides), graph.Attrs{
		"begin_mask":       s.openBegin,
		"end_mask":         s.openEnd,
		"ellipsis_mask":    s.ellipsis,
		"new_axis_mask":    s.newAxis,
		"shrink_axis_mask": s.picked,
	})
}

// axesTaken is the number of axes that keys name, which an Ellipsis does not.
func axesTaken(keys ...any) (axes int) {
	for _, key := range keys {
		switch key := key.(type) {
		case Marker:
		case arrayKey:
			axes += key.axes
		default:
			axes++
		}
	}
	return axes
}

// checkKeys refuses what can be seen to be wrong from x's shape.
func checkKeys(b *graph.Builder, x *graph.Node, keys []any) {
	used := axesTaken(keys...)
	first := slices.Index(keys, any(Ellipsis))
	switch {
	case first >= 0 && slices.Contains(keys[first+1:], any(Ellipsis)):
		refuse(b, "StridedSlice", "there can be only one ...")
	case rank(x) == tensor.Unknown:
		return
	case used > rank(x):
		refuse(b, "StridedSlice", "it has %s, but is indexed in %d", axesText(rank(x)), used)
	}
	axis := 0
	for _, key := range keys {
		var extremes []int
		switch key := key.(type) {
		case Marker:
			if key == Ellipsis {
				axis += rank(x) - used
			}
		case int:
			extremes = []int{key}
		case arrayKey:
			extremes = key.extremes
		}
		for _, index := range extremes {
			if size := x.Shape()[axis]; size != tensor.Unknown && (index < -size || index >= size) {
				refuse(b, "StridedSlice", "index %d is out of range: axis %d has size %d", index, axis, size)
			}
		}
		axis += axesTaken(key)
	}
}

// slicing gathers the arguments of a StridedSlice.
type slicing struct {
	b                   *graph.Builder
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

// integer gives an index as an int, unless it is a node. It widens s.dtype to hold it.
func (s *slicing) integer(index any) any {
	known, isKnown := index.(int)
	if !isKnown {
		n := node(s.b, index)
		if !n.DType().IsInteger() || rank(n) > 0 {
			refuse(s.b, "StridedSlice", "an index must be one integer, not %v", n.Type())
		}
		values, ok := knownInts(n)
		if !ok || graph.HasNode(index) {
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

func (s *slicing) vector(items []any) *graph.Node {
	for i, item := range items {
		if n, ok := item.(*graph.Node); ok {
			items[i] = Cast(s.b, n, s.dtype)
		}
	}
	return s.b.Node(append([]any{}, items...), s.dtype)
}
