package memory

import (
	"runtime/metrics"
	"sync/atomic"
)

// TensorFlow keeps what large tensors took in a pool for later ones, and never
// gives that back. The pool is in pieces, so it is counted on only for sizes that it has met before.
var largestPooled atomic.Int64

const alwaysPooled = 256 << 20

// CheckTensors is [Check] for memory that TensorFlow will allocate, which may come from its pool.
func CheckTensors(n int64) error {
	known := max(largestPooled.Load(), alwaysPooled)
	if n <= known {
		return check(n, func() int64 { return Free() + idlePool() })
	}
	err := Check(n)
	if err == nil {
		largestPooled.Store(n)
	}
	return err
}

// idlePool is the resident memory that neither Go nor a live tensor accounts for.
func idlePool() int64 {
	const library = 32 << 20 // about what TensorFlow takes for itself
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	inGo := int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
	return max(procSize("/proc/self/status", "RssAnon:")-inGo-Held()-library, 0)
}
