package memory

var ballast []byte //nolint:unused // only the collector looks at it

// RaiseHeapFloor keeps Go from collecting after every few megabytes while little is live. The ballast
// counts as live, but is never touched; the price is up to 16 MB more of garbage. That is
// for a main package to decide.
func RaiseHeapFloor() { ballast = make([]byte, 8<<20) }
