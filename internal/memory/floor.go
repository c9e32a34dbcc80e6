package memory

import "runtime"

var ballast []byte //nolint:unused // only the collector looks at it

// RaiseHeapFloor keeps Go from collecting after every few megabytes while little is live. A ballast that
// nothing uses counts as live, for the price of some 20 MB more of memory. That is for a main package to decide.
func RaiseHeapFloor() {
	// It waits for the first collection. Made at once it would cause one, and add a fifth to the shortest runs.
	runtime.AddCleanup(new(*int), func(size int) { ballast = make([]byte, size) }, 8<<20)
}
