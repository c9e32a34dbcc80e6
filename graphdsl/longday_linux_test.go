package graphdsl

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/testenv"
)

// usage is the most memory that the process has had, what it holds on Go's heap, and how many allocations it has made, which stands in for time.
type usage struct {
	peak, heap, allocations int64
}

// addressSpace is a field of /proc/self/statm.
const addressSpace = 0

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
	// Unlike getrusage, this does not count the parent's memory.
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		t.Fatal(err)
	}
	var kilobytes int64
	if _, peak, _ := strings.Cut(string(status), "VmHWM:"); peak == "" {
		t.Fatal("the system gives no peak")
	} else if _, err := fmt.Sscan(peak, &kilobytes); err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return usage{kilobytes << 10, int64(stats.HeapAlloc), int64(stats.Mallocs)}
}

// longDay is a cell that is run again and again, or the body of a loop. Both have the number of the turn in i.
type longDay struct {
	turns       int
	setup, code string // in a notebook, setup is the cell that builds step on what code defines
	as          string // "loop", "prompt" or "notebook"
}

var longDays = map[string]longDay{
	"returned feeds": {200, "x = placeholder float", "run(x, {x: ones([500, 500])})", "loop"},
	"views": {
		200,
		"x = placeholder float; y = expand_dims(x, 0)",
		"run(y, {x: ones([500, 500])}); reshape(ones([500, 500]), [-1])",
		"loop",
	},
	"temporaries": {100, "t = ones([500, 500])", "(t + i) * 2 - t", "loop"},
	"defining":    {500, "", "x = placeholder int; y = x + const 2; run(y, {x: 3})", "prompt"},
	"training": {
		40,
		"",
		"w = variable(ones([4])); step = adam(reduce_sum(dropout(w, 0.5))); run(step)",
		"prompt",
	},
	"looping": {
		40,
		"",
		"w = variable(2.0); run(gradients(while_loop(lambda h: h < 9, lambda h: [h * w], [w]), [w]))",
		"prompt",
	},
	"strings": {8, "", "s = placeholder string; run(raw_ops.StringLength(s), {s: 'text' * 1000000})", "prompt"},
	"tensors": {8, "", "x = placeholder float[?]; y = run(x + 1, {x: ones([2000000])})", "prompt"},
	"models": {
		8,
		`x = placeholder float[?]; export("model", {"x": x}, {"y": x + variable(ones([2000000]))[0]})`,
		"m = load_model('model'); m([1])",
		"prompt",
	},
	"reset":          {5, "", "reset(); w = variable(ones([5000000]))", "prompt"},
	"edited weights": {8, "step = adam(reduce_sum(w * w))", "w = variable(ones([1000000]))", "notebook"},
	"edited graphs":  {6, "step = add_n([sin(const(k) + j) for j in range(700)])", "k = 0.5 + i", "notebook"},
}

// live takes the turns from first up to last.
func (day longDay) live(n *testNotebook, first, last int) {
	if day.as == "loop" {
		n.must(fmt.Sprintf("for i in range(%d, %d): %s", first, last, day.code))
		return
	}
	for i := first; i < last; i++ {
		code := strings.ReplaceAll(day.code, "+ i", fmt.Sprint("+ ", i))
		if day.as == "prompt" {
			n.must(code)
			continue
		}
		n.mustRun("edited", code)
		if i == 0 {
			n.mustRun("step", day.setup)
		}
		n.mustRun("run", "run(step)")
	}
}

// Each day has a process of its own, since a peak is never forgotten.
func TestALongDayLeavesMemoryAndWorkLevel(t *testing.T) {
	testenv.Slow(t)
	const childMark, maxHeap = "TFREPL_TEST_DAY", 2 << 20
	day, isChild := longDays[os.Getenv(childMark)]
	if !isChild {
		for name := range longDays {
			t.Run(name, func(t *testing.T) {
				child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestALongDay")
				child.Env = append(os.Environ(), childMark+"="+name)
				output, err := child.CombinedOutput()
				t.Logf("%.2000s", output)
				if err != nil {
					t.Error(err)
				}
			})
		}
		return
	}
	capi.TuneHeap() // as the commands do
	t.Chdir(t.TempDir())
	n := &testNotebook{testPrompt: newTestPrompt(t)}
	if day.as != "notebook" {
		n.must(day.setup)
	}
	start := measureUsage(t)
	day.live(n, 0, day.turns)
	early := measureUsage(t)
	day.live(n, day.turns, 10*day.turns)
	late := measureUsage(t)
	t.Logf("the peak went from %d MB to %d MB", early.peak>>20, late.peak>>20)
	if late.peak > early.peak*6/5 {
		t.Error("ten times the turns took more than 1.2 times the memory")
	}
	if grown := late.heap - early.heap; grown > maxHeap {
		t.Errorf("the heap grew by %d kB", grown>>10)
	}
	if first, rest := early.allocations-start.allocations, late.allocations-early.allocations; rest > 9*first*3/2 {
		t.Errorf("the first tenth made %d allocations and the rest %d", first, rest)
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
	if err := p.Eval(ctx, cell.Source{Code: "run(stuck)"}, p); err == nil ||
		!strings.Contains(reportOf(err), "cannot be stopped") {
		t.Fatalf("got %v", err)
	}
	p.expectText("run(other)", "2\n")
	p.expectError("run(w, timeout=0.5)", "timed out", "cannot be stopped")
	go func() { _, _ = io.Copy(io.Discard, pipe) }()
	p.expectText("run(w)", "1\n")
}
