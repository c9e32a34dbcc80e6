package graphdsl

import (
	"context"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/memory"
)

// usage is what the process holds, and how many allocations it has made, which stands in for time.
type usage struct {
	resident, heap, allocations int64
}

// Fields of /proc/self/statm.
const addressSpace, residentSet = 0, 1

func processBytes(t *testing.T, field int) int64 {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		t.Fatal(err)
	}
	pages, err := strconv.ParseInt(strings.Fields(string(statm))[field], 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return pages * int64(os.Getpagesize())
}

func measureUsage(t *testing.T) usage {
	resident := processBytes(t, residentSet)
	memory.Reclaim()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return usage{resident, int64(stats.HeapAlloc), int64(stats.Mallocs)}
}

// A cell with large values would hold 1 GB more after each stretch if it leaked them.
func TestALongDayLeavesMemoryAndWorkLevel(t *testing.T) {
	const mostResident, mostHeap = 600 << 20, 2 << 20
	t.Chdir(t.TempDir())
	newTestPrompt(t).must(`x = placeholder float[?]; export("model", {"x": x}, {"y": x + variable(ones([5000000]))[0]})`)
	for name, day := range map[string]struct {
		runs int
		cell string
	}{
		"defining": {5000, "x = placeholder int; y = x + const 2; run(y, {x: 3})"},
		"training": {300, "w = variable(ones([4])); step = adam(reduce_sum(dropout(w, 0.5))); run(step)"},
		"looping":  {300, "w = variable(2.0); run(gradients(while_loop(lambda h: h < 9, lambda h: [h * w], [w]), [w]))"},
		"strings":  {50, "s = placeholder string; run(raw_ops.StringLength(s), {s: 'text' * 5000000})"},
		"tensors":  {50, "x = placeholder float[?]; y = run(x + 1, {x: ones([5000000])})"},
		"models":   {50, "m = load_model('model'); m([1])"},
		"reset":    {50, "reset(); w = variable(ones([5000000]))"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newTestPrompt(t)
			stretch := func() usage {
				for range day.runs {
					p.must(day.cell)
				}
				return measureUsage(t)
			}
			start, early, late := measureUsage(t), stretch(), stretch()
			if grown := late.resident - early.resident; grown > mostResident {
				t.Errorf("resident memory grew by %d MB", grown>>20)
			}
			if grown := late.heap - early.heap; grown > mostHeap {
				t.Errorf("the heap grew by %d kB", grown>>10)
			}
			if first, second := early.allocations-start.allocations, late.allocations-early.allocations; second > first*3/2 {
				t.Errorf("the first stretch made %d allocations and the second %d", first, second)
			}
		})
	}
}

func TestARunThatWaitsForAnUnstoppableOpSaysSo(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := syscall.Mkfifo("pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile("pipe", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	p := newTestPrompt(t)
	p.must(`w, other = variable(1), variable(2)
stuck = group(assign_add(w, 0), raw_ops.PrintV2(const("x" * 1000000), output_stream="file://pipe"))`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = pipe.Read(make([]byte, 1)) // the op has begun, and the pipe is too small for it to end
		cancel()
	}()
	if err := p.Eval(ctx, cell.Source{Code: "run(stuck)"}, p); err == nil || !strings.Contains(reportOf(err), "cannot be stopped") {
		t.Fatalf("got %v", err)
	}
	p.expectText("run(other)", "2\n")
	p.expectError("run(w, timeout=0.5)", "timed out", "cannot be stopped")
	go func() { _, _ = io.Copy(io.Discard, pipe) }()
	p.expectText("run(w)", "1\n")
}
