package session_test

import (
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"weak"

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
