package memory

import "golang.org/x/sys/unix"

// preferHugePages saves page faults and TLB misses. It is only advice, which may be declined.
func preferHugePages(data []byte) { _ = unix.Madvise(data, unix.MADV_HUGEPAGE) }
