package memory

import "golang.org/x/sys/unix"

// PreferHugePages saves page faults and TLB misses on large data that is still untouched.
// It is only advice, which may be declined.
func PreferHugePages(data []byte) {
	const hugePage = 2 << 20
	if len(data) >= 2*hugePage {
		_ = unix.Madvise(data, unix.MADV_HUGEPAGE)
	}
}
