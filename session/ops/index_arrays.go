package ops

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// arrayKey is a key of [Index] that is an array of indices or a mask.
type arrayKey struct {
	values   *graph.Node
	axes     int   // that it takes
	extremes []int // the least and greatest index, if no feed can change them
}

func newArrayKey(b *graph.Builder, values *graph.Node, feedable bool) arrayKey {
	dtype := values.DType()
	switch {
	case dtype == tensor.Bool:
		return arrayKey{values: values, axes: maskRank(b, values)}
	case !dtype.IsInteger():
		refuse(b, "StridedSlice", "an array of indices must hold integers or bools, not %v", dtype)
	}
	key := arrayKey{values: values, axes: 1}
	if known, _ := knownInts(values); len(known) > 0 && !feedable {
		key.extremes = []int{slices.Min(known), slices.Max(known)}
	}
	if values.DType() != tensor.Int32 {
		key.values = Cast(b, values, tensor.Int64)
	}
	return key
}

func isArrayKey(key any) bool {
	_, ok := key.(arrayKey)
	return ok
}

func (k arrayKey) isMask() bool { return k.values.DType() == tensor.Bool }

// places gives the indices, none of them negative, for each of the key's axes from this one of x.
func (k arrayKey) places(b *graph.Builder, x *graph.Node, axis int) []*graph.Node {
	switch {
	case k.isMask():
		return Unstack(b, NonZero(b, fitMask(b, x, k.values, axis)), k.axes, 1)
	case k.extremes != nil && k.extremes[0] >= 0:
		return []*graph.Node{k.values}
	}
	return []*graph.Node{fromStart(b, k.values, sizeOf(b, x, axis))}
}

// indexByArrays first applies the keys that are no arrays, and then gathers from what is left.
func indexByArrays(b *graph.Builder, x *graph.Node, keys []any) *graph.Node {
	rest, arrays, starts := withoutArrays(b, x, keys)
	if slices.ContainsFunc(rest, func(key any) bool { return key != any(Slice{}) && key != any(Ellipsis) }) {
		x = slice(b, x, rest)
	}
	// The axes of the indices go where the arrays stood, or first if other keys part them.
	at := starts[0]
	if areParted(keys) {
		at = 0
	}
	only := arrays[0]
	switch {
	case len(arrays) > 1 || at != starts[0]:
	case only.isMask():
		return BooleanMask(b, x, only.values, at)
	default:
		return Gather(b, x, only.places(b, x, at)[0], at, 0)
	}
	var axes []int
	var places []*graph.Node
	for i, key := range arrays {
		axes, places = append(axes,
			upTo(starts[i] + key.axes)[starts[i]:]...), append(places, key.places(b, x, starts[i])...)
	}
	others := slices.DeleteFunc(upTo(slices.Max(axes)), func(axis int) bool { return slices.Contains(axes, axis) })
	coordinates := stackPlaces(b, places)
	picked := GatherND(b, leading(b, x, slices.Concat(axes, others)).apply(b, x), coordinates, 0, false)
	added := rank(coordinates) - 1
	order := upTo(added + at)
	return leading(b, picked, slices.Concat(order[added:], order[:added])).apply(b, picked)
}

// withoutArrays gives keys with whole slices in place of the arrays, and where each array starts in the result of those.
func withoutArrays(b *graph.Builder, x *graph.Node, keys []any) (rest []any, arrays []arrayKey, starts []int) {
	axis := 0
	for i, key := range keys {
		if array, ok := key.(arrayKey); ok {
			rest = append(rest, slices.Repeat([]any{Slice{}}, array.axes)...)
			arrays, starts, axis = append(arrays, array), append(starts, axis), axis+array.axes
			continue
		}
		rest = append(rest, key)
		switch {
		case picks(key):
		case key != any(Ellipsis):
			axis++
		case rank(x) == tensor.Unknown && slices.ContainsFunc(keys[i:], isArrayKey):
			refuse(b, "StridedSlice", "an array after ... needs a tensor of known rank")
		default:
			axis += rank(x) - axesTaken(keys...)
		}
	}
	return rest, arrays, starts
}

// picks reports whether a key is an index or an array.
func picks(key any) bool {
	switch key.(type) {
	case Slice, Marker:
		return false
	}
	return true
}

// areParted reports whether a slice or marker stands between two keys that pick.
func areParted(keys []any) bool {
	keys = keys[slices.IndexFunc(keys, picks):]
	gap := slices.IndexFunc(keys, func(key any) bool { return !picks(key) })
	return gap >= 0 && slices.ContainsFunc(keys[gap:], picks)
}

// stackPlaces broadcasts arrays of indices against each other, and stacks them along a last axis.
func stackPlaces(b *graph.Builder, places []*graph.Node) *graph.Node {
	var common *graph.Node
	for i := range places {
		places[i] = Cast(b, places[i], tensor.Int64)
		if zeros := b.Op("ZerosLike", places[i]); common == nil {
			common = zeros
		} else if err := b.Try(func() { common = Add(b, common, zeros) }); err != nil {
			refuse(b, "StridedSlice", "arrays of indices with the shapes %v and %v cannot be broadcast together",
				common.Shape(), zeros.Shape())
		}
	}
	for i := range places {
		places[i] = Add(b, places[i], common)
	}
	return b.Op("Pack", places, graph.Attrs{"axis": -1})
}
