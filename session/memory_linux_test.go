package session_test

import (
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"weak"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/tensor"
)

func residentBytes(t *testing.T) int {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		t.Fatal(err)
	}
	pages, err := strconv.Atoi(strings.Fields(string(statm))[1])
	if err != nil {
		t.Fatal(err)
	}
	return pages * os.Getpagesize()
}

// Each case would hold 4 GB if it leaked, and makes next to no Go garbage to prompt a collection.
func TestMemoryStaysLevel(t *testing.T) {
	testenv.Slow(t)
	const size, rounds, allowed = 10 << 20, 100, 1 << 30
	f := open(t)
	fill := func(value int) node { return f.op("Fill", []int{size}, float64(value)) }
	v := f.variable(fill(0))
	assignments := []node{
		f.op("AssignVariableOp", v.Handle, fill(1)),
		f.op("AssignVariableOp", v.Handle, f.op("Neg", fill(1))),
	}
	text := f.placeholder("text", tensor.String, nil)
	length, long := f.op("StringLength", text), tensor.Scalar(strings.Repeat("long", size))
	for name, round := range map[string]func(i int){
		"results":     func(i int) { f.run(nil, fill(i)) },
		"variables":   func(i int) { f.run(nil, f.op("Size", f.variable(fill(i)).Value)) },
		"assignments": func(i int) { f.run(nil, assignments[i%2]) },
		"strings":     func(int) { f.run(feeds{text: long}, length) },
	} {
		debug.FreeOSMemory()
		before := residentBytes(t)
		for i := range rounds {
			round(i)
		}
		if grown := residentBytes(t) - before; grown > allowed {
			t.Errorf("%s: memory grew by %d MB", name, grown>>20)
		}
	}
}

func TestANodeThatWasNamedAndRunIsCollected(t *testing.T) {
	f := open(t)
	x := f.placeholder("x", tensor.Int32, nil)
	y := f.op("AddV2", x, f.variable(1).Value).SetName("y")
	f.expect(y, feeds{x: 1}, "2")
	gone := weak.Make(y)
	runtime.GC()
	if _, found := f.Lookup("y"); found || gone.Value() != nil || len(f.Variables()) > 0 {
		t.Error("the session kept a node alive")
	}
	runtime.KeepAlive(x)
}

// Each write makes the request cold, and five more runs fold a new copy of the 9 MB filter.
func TestWritingAFoldedWeightFreesItsCopies(t *testing.T) {
	testenv.Slow(t)
	f := open(t)
	x := f.placeholder("x", tensor.Float32, tensor.Shape{1, 4, 4, 512})
	filter := f.variable(f.op("Fill", []int{3, 3, 512, 512}, 0.01))
	y := f.op("Conv2D", x, filter, attrs{"strides": []int{1, 1, 1, 1}, "padding": "SAME"})
	fed := feeds{x: f.run(nil, f.op("Fill", []int(x.Shape()), 1.0))[0]}
	write := f.op("AssignAddVariableOp", filter, f.op("ZerosLike", filter))
	cycle := func(times int) int {
		for range times {
			f.run(nil, write)
			for range 6 {
				f.run(fed, y)
			}
		}
		return residentBytes(t)
	}
	before := cycle(30) // by when the allocators have filled their pools
	if grown := cycle(50) - before; grown > 200<<20 {
		t.Errorf("memory grew by %d MB", grown>>20)
	}
}
