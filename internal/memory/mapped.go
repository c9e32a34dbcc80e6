package memory

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// Mapping is zeroed memory outside Go's heap, freed once the Mapping is unreachable. The collector
// lets garbage grow to the size of the live heap, so large data that lasts is better kept here.
type Mapping struct {
	Bytes []byte
}

// Map allocates n bytes, or refuses as [Check] does.
func Map(n int64) (*Mapping, error) {
	if err := Check(n); err != nil {
		return nil, err
	}
	data, err := unix.Mmap(-1, 0, int(n), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	preferHugePages(data)
	m := &Mapping{data}
	runtime.AddCleanup(m, func(data []byte) {
		_ = unix.Munmap(data) // fails only for memory that was not mapped
		Release(n)
	}, data)
	Hold(n)
	return m, nil
}
