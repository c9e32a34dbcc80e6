package memory

var ballast []byte

// RaiseHeapFloor keeps Go from collecting after every few megabytes while little is live. The ballast
// counts as live, but is never touched and so takes no memory. That is for a main package to decide.
func RaiseHeapFloor() { ballast = make([]byte, 8<<20) }
