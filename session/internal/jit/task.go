package jit

import (
	"slices"
	"sync"
	"unsafe"
)

// run is one computation of a plan.
type run struct {
	*plan
	data      [maxTensors][]float32
	kept      *keptWeights
	expanding [maxTensors][]float32 // the operands of its expansion
}

// workspace is the memory that one thread uses for its tasks.
type workspace struct {
	padded, packed []float32
	packedFrom     *float32 // in this run's right tensor
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// resized gives memory that starts on a cache line, as Go's does for a large object.
func resized(memory []float32, length int) []float32 {
	const large = 16 << 10
	if cap(memory) < length {
		return make([]float32, length, max(length, large))
	}
	return memory[:length]
}

// task is where a band of a group starts in each tensor, and which of the two sizes each has.
type task struct {
	start       offsets
	group, band int
}

func (p *plan) task(index int) (t task) {
	for i := len(p.outer) - 1; i >= 0; i-- {
		x := &p.outer[i]
		at := index % x.size
		index /= x.size
		t.start.add(&x.strides, at)
		switch {
		case at < x.size-1:
		case i == p.group.loop:
			t.group = 1
		case i == p.band.loop:
			t.band = 1
		}
	}
	return t
}

func (r *run) do(index int, w *workspace) {
	p, data, t := r.plan, &r.data, r.task(index)
	rows, columns, code := p.band.sizes[t.band], p.group.sizes[t.group], &p.routines[t.group]
	f := frame{constants: unsafe.SliceData(p.steps.constants)}
	for i, elements := range data {
		if elements != nil && (i != left || p.padding == nil) {
			f.tensors[i] = &elements[t.start[i]]
		}
	}
	switch {
	case p.expansion.line != nil:
		f.tensors[left] = r.expand(w, t.start[left], p.leftSpan(rows, columns))
	case p.padding != nil:
		f.tensors[left] = p.pad(w, data[left], t.start[left], rows, columns)
	}
	switch {
	case r.kept != nil:
		f.tensors[right] = &r.kept.packed[t.start[right]/max(p.columns.strides[right], 1)*p.depth()]
	case p.packs:
		f.tensors[right] = p.packGroup(w, data[right][t.start[right]:], columns)
	}
	call := func(routine, row, turns int) {
		f.rows, f.turns = &p.rows[row], turns
		p.executable.call(routine, &f)
	}
	for row := 0; row < rows; row += p.stripRows {
		strip := min(p.stripRows, rows-row)
		if blocks := strip / maxBlockRows; p.product != nil && blocks > 0 {
			call(code.blocks[maxBlockRows], row, blocks)
		}
		if rest := strip % maxBlockRows; p.product != nil && rest > 0 {
			call(code.blocks[rest], row+strip-rest, 1)
		}
		if p.steps.terms != nil {
			call(code.steps, row, strip)
		}
	}
}

// leftSpan is how far a task's reads of the left tensor reach, from the first to the last.
func (p *plan) leftSpan(rows, columns int) int {
	span := p.rows[rows-1][left]/floatSize + (columns-1)*p.columns.strides[left] + 1
	for _, l := range p.terms {
		span += (l.size - 1) * l.stride
	}
	return span
}

// pad copies what a task reads of the padded images.
func (p *plan) pad(w *workspace, images []float32, start, rows, columns int) *float32 {
	channels := p.padding.depth
	if p.product.isDepthwise {
		channels = columns
	}
	w.padded = resized(w.padded, p.leftSpan(rows, columns))
	p.padding.copyPart(w.padded, images, start, channels)
	return &w.padded[0]
}

func (p *plan) isFor(shapes [][]int) bool {
	return p != nil && slices.EqualFunc(p.shapes, shapes, slices.Equal)
}
