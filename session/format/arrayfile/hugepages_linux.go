package arrayfile

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages spares a large fresh buffer most of its page faults, which otherwise
// cost more than reading the file into it.
func adviseHugePages(buffer []byte) {
	if len(buffer) >= 2<<20 {
		toNextPage := -uintptr(unsafe.Pointer(&buffer[0])) % uintptr(os.Getpagesize())
		_ = unix.Madvise(buffer[toNextPage:], unix.MADV_HUGEPAGE)
	}
}
