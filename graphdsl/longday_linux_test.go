package graphdsl

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/memory"
)

// usage is what the process holds, and how many allocations it has made, which stands in for time.
type usage struct {
	resident, heap, allocations int64
}

func measureUsage(t *testing.T) usage {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		t.Fatal(err)
	}
	pages, err := strconv.ParseInt(strings.Fields(string(statm))[1], 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	memory.Reclaim()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return usage{pages * int64(os.Getpagesize()), int64(stats.HeapAlloc), int64(stats.Mallocs)}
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
