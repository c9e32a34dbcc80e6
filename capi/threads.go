package capi

/*
#include <stdint.h>

// Gives the age of the calling thread, which is born when it first asks.
static int64_t tfr_thread_age(int64_t now) {
  static __thread int64_t birth = -1;
  if (birth < 0) birth = now;
  return now - birth;
}
*/
import "C"

import (
	"runtime"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// oneDNN keeps about 100 kB for each shape that it has met, on each thread that met it, and frees
// that only when the thread ends. So a thread ends once this many new shapes have come in its life.
const maxShapesInThread = 256

var (
	shapesSeen   atomic.Int64
	recentShapes = sync.OnceValue(func() *lru.Cache[uint64, struct{}] {
		recent, _ := lru.New[uint64, struct{}](maxShapesInThread) // the size is valid
		return recent
	})
)

// NoteShapes is told a hash of the shapes that a new program will give to oneDNN.
func NoteShapes(hash uint64) {
	if seen, _ := recentShapes().ContainsOrAdd(hash, struct{}{}); seen {
		return
	}
	if shapesSeen.Add(1)%maxShapesInThread == 0 {
		TrimHeap() // since each thread has a heap of its own, which the next would not use
	}
}

// retireThreadIfOld is for a goroutine that is about to end. Go then ends a thread that is locked to it.
func retireThreadIfOld() {
	if C.tfr_thread_age(C.int64_t(shapesSeen.Load())) > maxShapesInThread {
		runtime.LockOSThread()
	}
}
