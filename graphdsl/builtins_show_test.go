package graphdsl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/memory"
)

// liveScreen is a front end that can redraw.
type liveScreen struct {
	cell.Output
	shown   []cell.Display
	onPrint func()
}

func (*liveScreen) Format() cell.Format         { return cell.Format{Width: 100, Terminal: true} }
func (s *liveScreen) Print(string)              { s.onPrint() }
func (s *liveScreen) Show(display cell.Display) { s.shown = append(s.shown, display) }

func TestProgressEndsHoweverTheLoopDoes(t *testing.T) {
	for ending, want := range map[string]string{
		"pass":                           "9/9  loss 4.5  took",
		"break":                          "4/9  loss 2.5  stopped",
		"1 // 0":                         "4/9  loss 2.5  stopped",
		"while True: print('interrupt')": "4/9  loss 2.5  stopped",
	} {
		ctx, interrupt := context.WithCancel(t.Context())
		screen := &liveScreen{onPrint: interrupt}
		code := "bar = progress(range(9), 'fit')\nfor i in bar:\n  bar.set(loss=tensor((i + 1) / 2))\n  if i == 4:\n    " + ending
		err := newTestPrompt(t).Eval(ctx, cell.Source{Code: code}, screen)
		interrupt()
		if (err == nil) != (ending == "pass" || ending == "break") || len(screen.shown) < 2 {
			t.Fatalf("%s: %v, after %v", ending, err, screen.shown)
		}
		first, last := screen.shown[0], screen.shown[len(screen.shown)-2] // the curves come after
		if first.ID == "" || first.ID != last.ID || first.Final || !last.Final || !strings.Contains(last.Text, want) {
			t.Errorf("%s: from %+v to %+v, want %q", ending, first, last, want)
		}
	}
}

func TestProgressIsSilentInAPipe(t *testing.T) {
	if got := newTestPrompt(t).must("[2 * i for i in progress([1, 2])]"); got != "[2, 4]\n" {
		t.Errorf("got %q", got)
	}
}

func TestInterruptedPictureIsAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	source := cell.Source{Code: "plot([1, 2], label=print() or 'a')"}
	err := newTestPrompt(t).Eval(ctx, source, &liveScreen{onPrint: interrupt})
	if failure, ok := errors.AsType[*cell.Error](err); !ok || failure.Kind != cell.Interrupted {
		t.Errorf("got %v", err)
	}
}

func BenchmarkProgressStep(b *testing.B) {
	for _, items := range []string{"range(1000000)", "progress(range(1000000))"} {
		b.Run(items, func(b *testing.B) {
			prompt := newTestPrompt(b)
			for b.Loop() {
				err := prompt.Eval(b.Context(), cell.Source{Code: "for i in " + items + ": pass"}, &liveScreen{})
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestCPUHasTheMachinesMemory(t *testing.T) {
	total, err := memory.Total()
	if got := newTestPrompt(t).must("devices()[0].memory_bytes"); err != nil || got != fmt.Sprintln(total) {
		t.Errorf("got %s, want %d, %v", got, total, err)
	}
}

func TestProgressDrawsCurves(t *testing.T) {
	const loop = "for i in bar:\n  bar.set(loss=tensor(1 / (i + 1)), file='a', right=i)"
	for code, want := range map[string]bool{"bar = progress(range(50))\n": true, "bar = progress(range(50), curves=False)\n": false} {
		screen := new(liveScreen)
		if err := newTestPrompt(t).Eval(t.Context(), cell.Source{Code: code + loop}, screen); err != nil {
			t.Fatal(err)
		}
		last := screen.shown[len(screen.shown)-1]
		got := strings.HasPrefix(last.Text, "loss\n") && strings.Contains(last.Text, "\nright\n") &&
			!strings.Contains(last.Text, "file")
		if got != want ||
			!last.Final {
			t.Errorf("%s ends with\n%s", code, last.Text)
		}
	}
}

func TestModelsAreDrawnByLayer(t *testing.T) {
	t.Chdir(modelFixtures)
	prompt := newTestPrompt(t)
	prompt.must(fmt.Sprintf(`x = placeholder float[?, 4]; unused = placeholder float; w = variable(ones([4, 4])); h = x
for t in range(7): h = raw_ops.Tanh(x=raw_ops.MatMul(a=h, b=w, name=f"net/cell/MatMul_{t}"), name=f"net/cell/Tanh_{t}")
best, where = raw_ops.TopKV2(input=raw_ops.MatMul(a=h, b=variable(ones([4, 2])), name="net/head/MatMul"), k=1, name="net/head/top")
folder = %q
export(folder, {"x": x, "spare": unused}, {"best": best, "where": where})`, t.TempDir()+"/unrolled"))
	for code, wants := range map[string][]string{
		`show_graph(load_model(folder))`:                            {"cell#7", "best: float32[?, 1]", "where: int32[?, 1]", "spare", "not used"},
		`show_graph(load_model("attention")(placeholder(float32)))`: {"attend  Attention", "norm  Normalization"},
		`show_graph(load_model("lstm"))`:                            {"head  Dense, 8 parameters", "memory  LSTM", `of a loop: "memory/while"`},
		`show_graph(load_model("lstm"), body="memory")`:             {"Sigmoid", "recurrent_kernel", "next value"},
		`show_graph(load_model("convolutional"), within="conv")`:    {"Conv2D", "Relu", "conv/kernel"},
	} {
		got := prompt.must(code)
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s does not show %q:\n%s", code, want, got)
			}
		}
	}
}

// notebookScreen is a front end that takes HTML and images.
type notebookScreen struct{ liveScreen }

func (*notebookScreen) Format() cell.Format { return cell.Format{Width: 100, Rich: true} }

func TestPicturesInAListFollowIt(t *testing.T) {
	screen := new(notebookScreen)
	err := newTestPrompt(t).Eval(t.Context(), cell.Source{Code: "[plot([1, 2]), 3, image([[1]])]"}, screen)
	if err != nil ||
		len(screen.shown) != 3 {
		t.Fatalf("%d displays, %v", len(screen.shown), err)
	}
	list, image := screen.shown[0], screen.shown[2]
	if !list.Result ||
		!strings.Contains(string(list.Rich["text/html"]), "picture 2 below") ||
		image.Rich["image/png"] == nil {
		t.Errorf("got %s, then %s", list.Rich, image.Text)
	}
}

func BenchmarkProgressCurves(b *testing.B) {
	for name, screen := range map[string]cell.Output{"terminal": new(liveScreen), "notebook": new(notebookScreen)} {
		b.Run(name, func(b *testing.B) {
			code := fmt.Sprintf("bar = progress(range(%d))\nfor i in bar: bar.set(loss=1 / (i + 1), right=i %% 97)",
				b.N)
			if err := newTestPrompt(b).Eval(b.Context(), cell.Source{Code: code}, screen); err != nil {
				b.Fatal(err)
			}
		})
	}
}

func BenchmarkGraphPicture(b *testing.B) {
	for name, layer := range map[string]string{
		"repeated": "y = y + relu(y @ variable(ones([4, 4])) + 1)",
		"tangled":  "y = [sin, cos, tanh, exp][i * i % 97 % 4](y * 2 + made[i * i % 101 % len(made)]) + 1; made.append(y)",
	} {
		b.Run(name, func(b *testing.B) {
			prompt := newTestPrompt(b)
			prompt.must("y = placeholder float[?, 4]; made = [y]\nfor i in range(1700): " + layer)
			for b.Loop() {
				err := prompt.Eval(b.Context(), cell.Source{Code: "show_graph(y)"}, new(notebookScreen))
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestActivationIsAGridOfItsChannels(t *testing.T) {
	prompt := newTestPrompt(t)
	drawn := func(code string) string {
		screen := new(liveScreen)
		if err := prompt.Eval(t.Context(), cell.Source{Code: code}, screen); err != nil {
			t.Fatal(err)
		}
		return screen.shown[0].Text
	}
	prompt.must("t = sin(reshape(arange(120.0), [2, 3, 4, 5]))\npairs = [(i, c) for i in range(2) for c in range(5)]")
	want := drawn(
		`image(stack([t[i, :, :, c, None] for i, c in pairs]), label=[f"[{i}, :, :, {c}]" for i, c in pairs])`,
	)
	if got := drawn("image(t)"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCurvesStayByTheirOwnBar(t *testing.T) {
	const code = "outer = progress(range(3), 'outer')\nfor i in outer:\n  for j in progress(range(2)): pass\n  outer.set(loss=i)"
	screen := new(notebookScreen)
	if err := newTestPrompt(t).Eval(t.Context(), cell.Source{Code: code}, screen); err != nil {
		t.Fatal(err)
	}
	// A notebook keeps each display where its ID first came.
	if curves := screen.shown[len(screen.shown)-1]; curves.Rich["image/png"] == nil || curves.ID != screen.shown[1].ID {
		t.Errorf("the second display is %q, and the curves are %q", screen.shown[1].Text, curves.Text)
	}
}

// blocksModel exports eight equal blocks, in each of which the activation lacks the block's name.
const blocksModel = `x = placeholder float[?, 4]; h = x
def dense(h, name): return raw_ops.MatMul(a=h, b=variable(eye(4)), name=f"net/{name}/MatMul")
for i in range(8): h = dense(raw_ops.Relu(features=dense(h, f"block_{i}_expand"), name=f"net/relu_{i}/Relu"), f"block_{i}_project")
export(folder, {"x": x}, {"y": h})
m = load_model(folder)`

func promptWithBlocks(t *testing.T) *testPrompt {
	prompt := newTestPrompt(t)
	prompt.must(fmt.Sprintf("folder = %q\n%s", t.TempDir()+"/blocks", blocksModel))
	return prompt
}

func TestWithinKeepsWhatLiesBetween(t *testing.T) {
	got := promptWithBlocks(t).must(`show_graph(m, within="block_2")`)
	if !strings.Contains(got, "relu_2  Relu") || strings.Contains(got, "relu_1") || strings.Contains(got, "boxes=") {
		t.Errorf("got\n%s", got)
	}
}

func TestNotebookNamesEveryLayerAndFoldsRepeats(t *testing.T) {
	screen := new(notebookScreen)
	if err := promptWithBlocks(t).Eval(t.Context(), cell.Source{Code: "m"}, screen); err != nil {
		t.Fatal(err)
	}
	markup := string(screen.shown[0].Rich["text/html"])
	if !strings.Contains(markup, "block_3_expand, relu_3, block_3_project") || strings.Count(markup, ">Dense<") != 2 {
		t.Errorf("got %s", markup)
	}
}

func TestProbeLeadsWithWhatLayersGive(t *testing.T) {
	prompt := promptWithBlocks(t)
	got := prompt.must(`p = probe(m.outputs, {m.inputs["x"]: ones([1, 4])}); p`)
	layers, weights, _ := strings.Cut(got, "Weights and constants")
	if !strings.Contains(layers, "block_3_project") || strings.Contains(layers, "variable") ||
		!strings.Contains(weights, "variable") {
		t.Errorf("got\n%s", got)
	}
	if _, err := prompt.try(`p["Relu"]`); err == nil || !strings.Contains(err.Error(), "relu_0/Relu, relu_1/Relu") {
		t.Errorf("a tail of eight names gives %v", err)
	}
}
