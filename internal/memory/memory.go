// Package memory refuses allocations that cannot fit, and makes Go's collector
// feel memory that C holds.
package memory

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// Requests below this size are not worth reading the system's counters for.
const smallRequest = 64 << 20

// reserve is kept back for those, and for new threads, so that a full session can still be saved.
const reserve = 192 << 20

// Error reports an allocation that was refused.
type Error struct {
	Need, Free int64
}

func (e *Error) Error() string {
	need := humanize.IBytes(uint64(e.Need))
	if e.Need == math.MaxInt64 {
		need = "more than " + need
	}
	return fmt.Sprintf("needs %s of memory, and %s is free", need, humanize.IBytes(uint64(e.Free)))
}

// Check returns an *Error if n more bytes do not fit in the machine, the
// container or the process's address space.
func Check(n int64) error { return check(n, Free) }

func check(n int64, available func() int64) error {
	if n < smallRequest || n <= available() {
		return nil
	}
	Reclaim()
	if free := available(); n > free {
		return &Error{Need: n, Free: free}
	}
	return nil
}

// Free is how many more bytes this process can use.
func Free() int64 {
	free := int64(math.MaxInt64)
	if total, err := memlimit.FromSystem(); err == nil {
		free = int64(total)
	}
	if available := procSize("/proc/meminfo", "MemAvailable:"); available > 0 {
		free = available
	}
	if limit, err := memlimit.FromCgroup(); err == nil && limit < math.MaxInt64 {
		free = min(free, int64(limit)-procSize("/proc/self/status", "RssAnon:"))
	}
	var space unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &space) == nil && space.Cur < math.MaxInt64 {
		free = min(free, int64(space.Cur)-procSize("/proc/self/status", "VmSize:"))
	}
	return max(free-reserve, 0)
}

// procSize reads a "Key: N kB" line as bytes. It is 0 where there is no /proc.
func procSize(path, key string) int64 {
	text, _ := os.ReadFile(path)
	_, rest, _ := bytes.Cut(text, []byte(key))
	number, _, _ := bytes.Cut(rest, []byte("kB"))
	kilobytes, _ := strconv.ParseInt(string(bytes.TrimSpace(number)), 10, 64)
	return kilobytes << 10
}

// Total is how many bytes the machine has, or the container if that has fewer.
func Total() (int64, error) {
	total, err := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total), err
}
