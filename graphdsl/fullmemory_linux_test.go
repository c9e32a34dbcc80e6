//go:build !race

package graphdsl

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// The session runs in a child process, under a cap on its address space.
func TestASessionSurvivesFillingTheMemoryWithTensors(t *testing.T) {
	const childMark = "TFREPL_TEST_CAPPED"
	if os.Getenv(childMark) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		// oneDNN brings the allocator that keeps what is freed.
		child.Env = append(os.Environ(), childMark+"=1", "GOMAXPROCS=2", "MALLOC_ARENA_MAX=2",
			"TF_ENABLE_ONEDNN_OPTS=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%.2000s", err, output)
		}
		return
	}
	t.Chdir(t.TempDir())
	p := newTestPrompt(t)
	p.must("w = variable(3.0); small = fill([1000000], w); run(small); kept = []")
	limit := uint64(processBytes(t, addressSpace) + 1200<<20)
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
		t.Fatal(err)
	}
	p.expectError("while True: kept.append(ones([30000000]))", "memory")
	p.must("save_checkpoint('full'); kept = []; kept = [ones([30000000]) for _ in range(3)]; kept = []")
	p.expectError("while True: kept.append(run(small))", "nearly filled the memory")
	p.expectText("restore('full'); run(w)", "3.0\n")
}
