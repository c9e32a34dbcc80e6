package fold_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/render/fold"
)

// residual is a network of blocks, each two layers with a way around them.
func residual(blocks int) []fold.Op {
	ops := []fold.Op{{Name: "x", Type: "Placeholder", Role: fold.Input}}
	add := func(name, opType string, role fold.Role, inputs ...int) int {
		op := fold.Op{Name: name, Type: opType, Role: role}
		for _, from := range inputs {
			op.Inputs = append(op.Inputs, fold.Link{From: from, Value: "float32[?, 8]"})
		}
		ops = append(ops, op)
		return len(ops) - 1
	}
	for block := range blocks {
		start, at := len(ops)-1, len(ops)-1
		for _, layer := range []string{"a", "b"} {
			scope := fmt.Sprint("net/", layer, block)
			at = add(scope+"/MatMul", "MatMul", fold.Compute, at, add(fmt.Sprint("kernel", len(ops)), "variable", fold.Variable))
			at = add(scope+"/Relu", "Relu", fold.Compute, at)
		}
		add(fmt.Sprint("net/sum", block), "AddV2", fold.Compute, at, start)
	}
	return ops
}

func folded(t testing.TB, ops []fold.Op, most int) []fold.Box {
	t.Helper()
	graph, err := fold.Fold(t.Context(), ops, []fold.Link{{From: len(ops) - 1}}, most)
	if err != nil {
		t.Fatal(err)
	}
	return graph.Boxes
}

func TestSmallGraphIsLeftWhole(t *testing.T) {
	if ops := residual(2); len(folded(t, ops, 40)) != len(ops) {
		t.Errorf("got %+v", folded(t, ops, 40))
	}
}

func TestOpsFoldIntoLayers(t *testing.T) {
	var got []string
	for _, box := range folded(t, residual(2), 8) {
		got = append(got, fmt.Sprint(box.Name, ":", box.Ops))
	}
	if want := strings.Fields("x:1 net/a0:3 net/b0:3 net/sum0:1 net/a1:3 net/b1:3 net/sum1:1"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLayersAreJoinedBetweenBlocks(t *testing.T) {
	for i, box := range folded(t, residual(1500), 40)[1:] {
		if !strings.HasPrefix(box.Last, "net/sum") || len(box.Inputs) != 1 || box.Inputs[0].From != i {
			t.Fatalf("box %d is %+v", i+1, box)
		}
	}
}

func TestLayerUsedTwiceMakesNoCycle(t *testing.T) {
	ops := residual(100)
	ops[2].Name, ops[400].Name = "net/shared/MatMul", "net/shared/MatMul_1"
	for i, box := range folded(t, ops, 40) {
		if slices.ContainsFunc(box.Inputs, func(input fold.Link) bool { return input.From > i }) {
			t.Errorf("box %d is %+v", i, box)
		}
	}
}

func TestAnyGraphFits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "ab", "b", "", "c"}
	for range 500 {
		ops := make([]fold.Op, 1+random.IntN(300))
		for i := range ops {
			name := make([]string, random.IntN(5))
			for j := range name {
				name[j] = parts[random.IntN(len(parts))]
			}
			ops[i] = fold.Op{Name: strings.Join(name, "/"), Type: "Identity", Role: fold.Role(random.IntN(4))}
			for range random.IntN(3) { // cycles too
				ops[i].Inputs = append(ops[i].Inputs, fold.Link{From: random.IntN(len(ops))})
			}
		}
		most := 1 + random.IntN(60)
		boxes, counted := folded(t, ops, most), 0
		for i, box := range boxes {
			counted += box.Ops
			for _, input := range box.Inputs {
				if input.From == i || input.From >= len(boxes) {
					t.Fatalf("box %d of %d uses %d", i, len(boxes), input.From)
				}
			}
		}
		if len(boxes) > most || counted > len(ops) {
			t.Fatalf("%d ops in %d boxes; there are %d, for at most %d", counted, len(boxes), len(ops), most)
		}
	}
}

func BenchmarkFold(b *testing.B) {
	for _, blocks := range []int{1500, 15000} {
		ops := residual(blocks)
		b.Run(fmt.Sprint(len(ops), " ops"), func(b *testing.B) {
			for b.Loop() {
				folded(b, ops, 40)
			}
		})
	}
}
