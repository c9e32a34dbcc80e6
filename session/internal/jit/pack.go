package jit

import (
	"runtime"
	"sync"
	"unsafe"
	"weak"

	"github.com/tfrepl/tfrepl/internal/memory"
)

// pack copies columns of the right tensor block by block, so that the code reads straight through them.
func (p *plan) pack(to, from []float32, columns int) {
	width, depth, stride := p.product.width, p.depth(), p.columns.strides[right]
	termStride := p.termStride
	if stride > 1 {
		for column := range columns {
			block := to[column/width*width*depth+column%width:]
			for term := range depth {
				block[term*width] = from[column*stride+term*termStride]
			}
		}
		return
	}
	for term := range depth {
		row := from[term*termStride:][:columns]
		for first := 0; first < columns; first += width {
			copy(to[first*depth+term*width:][:width], row[first:])
		}
	}
}

func (p *plan) packedSize(columns int) int { return roundUp(columns, p.product.width) * p.depth() }

// packGroup has nothing to do if the thread's last task had the same group.
func (p *plan) packGroup(w *workspace, from []float32, columns int) *float32 {
	if w.packedFrom != &from[0] {
		w.packed, w.packedFrom = resized(w.packed, p.packedSize(columns)), &from[0]
		p.pack(w.packed, from, columns)
	}
	return &w.packed[0]
}

// keptWeights is a right tensor that has been packed whole. Kernels share it for as long as one of them lasts.
type keptWeights struct {
	layout layout
	once   sync.Once
	packed []float32 // nil if there was no room
}

// layout is equal for two plans that pack the same numbers into the same places.
type layout struct {
	weights                  uint64
	width, depth, columns    int
	termStride, columnStride int
}

var kept = struct {
	sync.Mutex
	weights map[layout]weak.Pointer[keptWeights]
}{weights: map[layout]weak.Pointer[keptWeights]{}}

// keep gives nil if each task must pack its own group after all.
func (k *Kernel) keep(p *plan, from []float32) *keptWeights {
	wanted := layout{k.weights, p.product.width, p.depth(), p.columns.size, p.termStride, p.columns.strides[right]}
	w := k.kept.Load()
	if w == nil || w.layout != wanted {
		w = shared(wanted)
		k.kept.Store(w)
	}
	w.once.Do(func() {
		size := p.packedSize(p.columns.size)
		if data, free, err := memory.Map(int64(size * floatSize)); err == nil {
			runtime.AddCleanup(w, func(free func()) { free() }, free)
			w.packed = unsafe.Slice((*float32)(unsafe.Pointer(&data[0])), size)
			p.pack(w.packed, from, p.columns.size)
		}
	})
	if w.packed == nil {
		return nil
	}
	return w
}

func shared(wanted layout) *keptWeights {
	kept.Lock()
	defer kept.Unlock()
	w := kept.weights[wanted].Value()
	if w == nil {
		w = &keptWeights{layout: wanted}
		kept.weights[wanted] = weak.Make(w)
		runtime.AddCleanup(w, forget, wanted)
	}
	return w
}

func forget(unused layout) {
	kept.Lock()
	defer kept.Unlock()
	if kept.weights[unused].Value() == nil {
		delete(kept.weights, unused)
	}
}
