package session

import (
	"runtime"
	"sync"
	"weak"

	"github.com/tfrepl/tfrepl/session/internal/exec"
	"github.com/tfrepl/tfrepl/tensor"
)

// weights implements [passes.Weights].
type weights struct {
	*exec.Runtime
	*foldedWeights
}

type foldedWeights struct{ values sync.Map }

func (f *foldedWeights) Folded(fingerprint uint64) *tensor.Tensor {
	kept, _ := f.values.Load(fingerprint)
	value, _ := kept.(weak.Pointer[tensor.Tensor])
	return value.Value()
}

func (f *foldedWeights) KeepFolded(fingerprint uint64, value *tensor.Tensor) {
	kept := weak.Make(value)
	f.values.Store(fingerprint, kept)
	runtime.AddCleanup(value, func(fingerprint uint64) { f.values.CompareAndDelete(fingerprint, kept) }, fingerprint)
}
