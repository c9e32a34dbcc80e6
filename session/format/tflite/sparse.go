package tflite

import (
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"
)

// sparsity says where the stored elements of a sparse constant belong. They are the leaves of a tree,
// which has a level for each axis of the tensor, and one more for each axis that is cut into blocks.
type sparsity struct{ levels []level }

type level struct {
	size, stride int // of its axis, in the dense tensor
	// In a compressed level, the children of node i have the indices between segments i and i+1.
	// In a dense one, each node has all of its children.
	isCompressed      bool
	segments, indices []int
}

// readSparsity also gives the number of elements that are stored.
func readSparsity(t *Tensor, stated table) (s *sparsity, stored int) {
	order, blocked := stated.integers(sparsityOrder), stated.integers(sparsityBlockMap)
	tables := stated.children(sparsityLevels)
	check := func(ok bool) {
		if !ok {
			failf("the sparse constant %q does not fit its shape %v", t.Name, t.Shape)
		}
	}
	rank := len(t.Shape)
	check(t.Shape.Len() > 0 && len(blocked) <= rank && len(order) == rank+len(blocked) && len(tables) == len(order))
	for i, axis := range slices.Sorted(slices.Values(order)) {
		check(axis == i)
	}
	axes := make([]level, len(order))
	for axis, size := range t.Shape {
		axes[axis] = level{size: size, stride: t.Shape[axis+1:].Len()}
	}
	for i, axis := range blocked {
		size := tables[slices.Index(order, rank+i)].integer(levelSize)
		check(axis >= 0 && axis < rank && size > 0 && axes[axis].size%size == 0)
		axes[rank+i] = level{size: size, stride: axes[axis].stride}
		axes[axis] = level{size: axes[axis].size / size, stride: axes[axis].stride * size}
	}
	s, stored = new(sparsity), 1
	for i, axis := range order {
		l := axes[axis]
		l.isCompressed = tables[i].boolean(levelIsSparse)
		if l.isCompressed {
			l.segments = indexVector(tables[i], levelSegmentsType, levelSegments)
			l.indices = indexVector(tables[i], levelIndicesType, levelIndices)
			check(l.fits(stored))
			stored = len(l.indices)
		} else {
			stored *= l.size
		}
		s.levels = append(s.levels, l)
	}
	return s, stored
}

// fits reports whether a compressed level is sound, below one with this many nodes.
func (l level) fits(parents int) bool {
	if len(l.segments) != parents+1 || !slices.IsSorted(l.segments) {
		return false
	}
	isOutside := func(index int) bool { return index < 0 || index >= l.size }
	return l.segments[0] == 0 && l.segments[parents] == len(l.indices) &&
		len(l.indices) <= parents*l.size && !slices.ContainsFunc(l.indices, isOutside)
}

// indexVector reads the union SparseIndexVector.
func indexVector(t table, typeField, field int) []int {
	const int32s, uint16s, uint8s = 1, 2, 3
	holder, present := t.child(field)
	if !present {
		return nil
	}
	switch t.enum(typeField) {
	case int32s:
		return holder.integers(0)
	case uint16s:
		return vector(holder, 0, 2, func(at flatbuffers.UOffsetT) int { return int(holder.GetUint16(at)) })
	case uint8s:
		return vector(holder, 0, 1, func(at flatbuffers.UOffsetT) int { return int(holder.GetUint8(at)) })
	}
	return nil
}

// each gives visit the position of every stored element, and its offset in the dense tensor.
func (s *sparsity) each(visit func(stored, offset int)) {
	var descend func(levels []level, node, offset int)
	descend = func(levels []level, node, offset int) {
		if len(levels) == 0 {
			visit(node, offset)
			return
		}
		l := levels[0]
		if l.isCompressed {
			for child := l.segments[node]; child < l.segments[node+1]; child++ {
				descend(levels[1:], child, offset+l.indices[child]*l.stride)
			}
			return
		}
		for index := range l.size {
			descend(levels[1:], node*l.size+index, offset+index*l.stride)
		}
	}
	descend(s.levels, 0, 0)
}
