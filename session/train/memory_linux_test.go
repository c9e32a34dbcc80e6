package train_test

import (
	"flag"
	"syscall"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

var steps = flag.Int("steps", 100_000, "how many training steps memory must stay level for")

func peakBytes(t *testing.T) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return usage.Maxrss << 10
}

func TestMemoryStaysLevelOverManySteps(t *testing.T) {
	testenv.Slow(t)
	const warmUp, allowed = 20_000, 4 << 20
	step := adamStep(t, 2, 4)
	for range warmUp {
		step()
	}
	before := peakBytes(t)
	for range *steps {
		step()
	}
	if grown := peakBytes(t) - before; grown > allowed {
		t.Errorf("memory grew by %d bytes in %d steps", grown, *steps)
	}
}
