package memory

import "golang.org/x/sys/unix"

// Map allocates n zeroed bytes outside Go's heap, or refuses as [Check] does. The collector
// lets garbage grow to the size of the live heap, so large data that lasts is better kept here.
func Map(n int64) (data []byte, free func(), err error) {
	if err := Check(n); err != nil {
		return nil, nil, err
	}
	data, err = unix.Mmap(-1, 0, int(n), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, err
	}
	preferHugePages(data)
	Hold(n)
	free = func() {
		_ = unix.Munmap(data) // fails only for memory that was not mapped
		Release(n)
	}
	return data, free, nil
}
