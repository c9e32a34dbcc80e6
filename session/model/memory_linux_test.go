package model_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

func resident(t *testing.T) int {
	t.Helper()
	counts, err := os.ReadFile("/proc/self/statm")
	testenv.Must(t, err)
	pages, err := strconv.Atoi(strings.Fields(string(counts))[1])
	testenv.Must(t, err)
	return pages * os.Getpagesize()
}

func TestALargeModelIsHeldOnceAndGivenBack(t *testing.T) {
	testenv.Slow(t)
	const side, size = 6000, 6000 * 6000 * 4
	s, prefix := newSession(t), filepath.Join(t.TempDir(), "weights")
	testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) {
		weights := []*graph.Node{b.Op("Fill", []int{side, side}, 1.0)}
		_, err := s.Compute(t.Context(), b.Op("SaveV2", prefix, []string{"w"}, []string{""}, weights))
		b.Check(err)
	}))
	nodes := []string{node("w", "VariableV2", "dtype=type: DT_FLOAT"), placeholder("y0", "DT_FLOAT")}
	for i := range 10 {
		nodes = append(nodes, node("y"+strconv.Itoa(i+1), "MatMul", "y"+strconv.Itoa(i), "w", float))
	}
	graph := writeGraph(t, nodes...)
	x, err := tensor.Zeros(tensor.Float32, tensor.Shape{1, side})
	testenv.Must(t, err)

	memory.Reclaim()
	before := resident(t)
	for round := range 3 {
		m := loadInto(t, s, graph, model.Options{Checkpoint: prefix})
		for i := range 10 {
			m.run(m.node("y"+strconv.Itoa(i+1)), session.Feeds{m.node("y0"): x})
		}
		if grown := resident(t) - before; grown < size/2 || grown > size*7/4 {
			t.Errorf("load %d of %d bytes took %d", round, size, grown)
		}
		runtime.KeepAlive(m)
	}
}
