package model

import (
	"runtime"
	"sync/atomic"

	"github.com/tfrepl/tfrepl/internal/memory"
)

// A model's weights outlive it by several collections, each of which takes them for live and puts
// the next one off. Left to that, reloading a large model would use ever more memory.
const largeModel = 32 << 20

// largeModels counts those that have not been collected.
var largeModels atomic.Int32

// IsLarge reports whether m holds enough memory to be worth a collection once it is dropped.
func (m *Model) IsLarge() bool {
	size := m.File.Size()
	for _, v := range m.Variables {
		size += max(v.Value.Shape().Bytes(v.Value.DType()), 0)
	}
	return size >= largeModel
}

// makeRoom frees the large models that have been dropped.
func makeRoom() {
	if largeModels.Load() > 0 {
		memory.Reclaim()
	}
}

func (m *Model) reclaimWhenDropped() {
	if !m.IsLarge() {
		return
	}
	largeModels.Add(1)
	runtime.AddCleanup(m, func(struct{}) {
		largeModels.Add(-1)
		go memory.Reclaim()
	}, struct{}{})
}
