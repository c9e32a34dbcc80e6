package fold_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/display/fold"
)

// residual is a network of blocks, each two layers with a way around them.
func residual(blocks int) []fold.Op {
	ops := []fold.Op{{Name: "x", Type: "Placeholder", Role: fold.Input}}
	add := func(name, opType string, role fold.Role, inputs ...int) int {
		op := fold.Op{Name: strings.TrimPrefix(name, "net/"), Fetch: name, Path: name, Type: opType, Role: role}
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
			at = add(scope+"/MatMul", "MatMul", fold.Compute, at,
				add(fmt.Sprint("kernel", len(ops)), "variable", fold.Variable))
			at = add(scope+"/Relu", "Relu", fold.Compute, at)
		}
		add(fmt.Sprint("net/sum", block), "AddV2", fold.Compute, at, start)
	}
	return ops
}

func folded(t testing.TB, ops []fold.Op, most int) []fold.Box {
	t.Helper()
	graph, err := fold.Fold(t.Context(), ops, []fold.Link{{From: len(ops) - 1, Value: ops[len(ops)-1].Inputs[0].Value}},
		most)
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

// outline spells boxes as name, or name×times.
func outline(boxes []fold.Box) string {
	var names []string
	for _, box := range boxes {
		name := box.Name
		if box.Last != "" {
			name += ".." + box.Last
		}
		if box.Repeat != nil {
			name += fmt.Sprint("×", box.Repeat.Times)
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

// layered makes an op in a layer of its own of each "name kind parameters input...", where an input is how far back it is.
func layered(specs ...string) []fold.Op {
	ops := []fold.Op{{Name: "x", Role: fold.Input}}
	for _, spec := range specs {
		layer, back := new(fold.Layer), [2]int{}
		_, _ = fmt.Sscan(spec, &layer.Path, &layer.Kind, &layer.Parameters, &back[0], &back[1]) // the last is optional
		layer.Name = layer.Path
		op := fold.Op{Path: "model/" + layer.Path + "/op", Type: "Op", Layer: layer}
		for _, distance := range slices.DeleteFunc(back[:], func(distance int) bool { return distance == 0 }) {
			op.Inputs = append(op.Inputs, fold.Link{From: len(ops) - distance, Tensor: len(ops) - distance})
		}
		ops = append(ops, op)
	}
	return ops
}

func repeated(times int, specs ...string) (all []string) {
	for i := range times {
		for _, spec := range specs {
			all = append(all, strings.ReplaceAll(spec, "#", fmt.Sprint(i)))
		}
	}
	return all
}

func TestFolding(t *testing.T) {
	for want, c := range map[string]struct {
		ops  []fold.Op
		most int
	}{
		"x a0×1500 b0×1500 sum0×1500": {residual(1500), 4},
		// The repeat could also begin at norm_in, inside the residual connection.
		"x norm_9 attend_0×12 add_0×12 norm_0×12 head": {layered(slices.Concat([]string{"norm_9 Norm 2 1"},
			repeated(12, "attend_# Attention 9 1", "add_# Add 0 1 2", "norm_# Norm 2 1"), []string{"head Dense 3 1"})...), 40},
		"x dense_0 dense_1 dense_2":         {layered(repeated(3, "dense_# Dense 4 1")...), 40},
		"x dense_0..dense_5×6":              {layered(repeated(6, "dense_# Dense 4 1")...), 40},
		"x d_0 d_1 d_2 d_3 d_4 d_5":         {layered(repeated(6, "d_# Dense 1# 1")...), 40},
		"x block_0 block_1 block_2":         {layered(repeated(3, "block_#_conv Conv 1# 1", "block_#_bn Norm 2 1")...), 5},
		"x conv2d_0..mix_0 conv2d_1..mix_1": {layered(repeated(2, "conv2d_# Conv 1# 1", "pool_# Pool 0 1", "mix_# Concat 0 1 2")...), 3},
	} {
		if got := outline(folded(t, c.ops, c.most)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestJoinedBoxFetchesItsLastPart(t *testing.T) {
	if boxes := folded(t, residual(9), 4); boxes[1].Name != "a0" || boxes[1].Fetch != "net/a0/Relu" {
		t.Errorf("got %+v", boxes[1])
	}
}

func TestBlocksThatAreWiredDifferentlyAreNoRepeat(t *testing.T) {
	ops := layered(repeated(2, "a_# A 1 1", "b_# B 1 1", "c_# C 1 1", "add_# Add 0 1 3")...)
	if got := outline(folded(t, ops, 40)); !strings.Contains(got, "×2") {
		t.Errorf("got %s", got)
	}
	ops[len(ops)-1].Inputs[1].From++
	if got := outline(folded(t, ops, 40)); strings.Contains(got, "×") {
		t.Errorf("got %s", got)
	}
}

func TestWhatALoopFeedsIsKept(t *testing.T) {
	ops := append(layered("embed Embedding 0 1"),
		fold.Op{Name: "zeros", Role: fold.Constant},
		fold.Op{Name: "merge", Inputs: []fold.Link{{From: 2}, {From: 4}}},
		fold.Op{Name: "step", Inputs: []fold.Link{{From: 3}, {From: 1}}},
		fold.Op{Name: "dense", Inputs: []fold.Link{{From: 3}}},
		fold.Op{Name: "softmax", Inputs: []fold.Link{{From: 5}}})
	if got, want := outline(folded(t, ops, 40)), "x embed merge step dense softmax"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnyGraphFits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "ab", "b", "", "c"}
	for round := range 1000 {
		layers := make([]fold.Layer, 30)
		ops := make([]fold.Op, 1+random.IntN(300))
		for i := range ops {
			name := make([]string, random.IntN(5))
			for j := range name {
				name[j] = parts[random.IntN(len(parts))]
			}
			ops[i] = fold.Op{
				Path: strings.Join(name, "/"),
				Type: []string{"Identity", "Shape", "Add"}[random.IntN(3)],
				Role: fold.Role(random.IntN(4)),
			}
			if ops[i].Role == fold.Input {
				continue
			}
			for range random.IntN(3) { // cycles too
				ops[i].Inputs = append(ops[i].Inputs,
					fold.Link{From: random.IntN(len(ops)), Control: random.IntN(5) == 0})
			}
			if round%2 == 0 && random.IntN(3) > 0 {
				ops[i].Layer = &layers[i/10]
				ops[i].Layer.Path, ops[i].Layer.Parameters = ops[i].Path, random.IntN(2)
			}
		}
		most := 1 + random.IntN(60)
		graph, err := fold.Fold(t.Context(), ops,
			[]fold.Link{{From: len(ops) - 1, Name: "a"}, {From: random.IntN(len(ops)), Name: "b"}}, most)
		boxes, inputs := graph.Boxes, 0
		for i, box := range boxes {
			if box.Role == fold.Input {
				inputs++
			}
			for _, link := range slices.Concat(box.Inputs, graph.Outputs) {
				if link.From < 0 || link.From >= len(boxes) {
					t.Fatalf("box %d of %d uses %d", i, len(boxes), link.From)
				}
			}
		}
		wantInputs := len(slices.DeleteFunc(ops, func(op fold.Op) bool { return op.Role != fold.Input }))
		if err != nil || len(boxes)-inputs > most || inputs != wantInputs || len(graph.Outputs) != 2 {
			t.Fatalf("%d boxes for at most %d, %d of %d inputs, outputs %v: %v",
				len(boxes)-inputs, most, inputs, wantInputs, graph.Outputs, err)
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
