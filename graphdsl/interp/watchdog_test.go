//go:build linux && !race

package interp_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// The loop runs in a child process, under a cap on its address space.
func TestALoopThatFillsMemoryIsStopped(t *testing.T) {
	const childMark = "TFREPL_TEST_CAPPED"
	if os.Getenv(childMark) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), childMark+"=1", "GOMAXPROCS=2")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%.2000s", err, output)
		}
		return
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: 2 << 30, Max: 2 << 30}); err != nil {
		t.Fatal(err)
	}
	h := newBareHost()
	_, err := h.run(t.Context(), "rows = []\nwhile True: rows.append([1] * 1000)")
	if !strings.Contains(failureOf(t, err).Message, "nearly filled the memory") {
		t.Fatal(err)
	}
	h.expect(t, "del rows\nsum(range(3000000))", "4499998500000")
}
