package graphdsl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
)

func createFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666))
		if err != nil {
			t.Fatal(err)
		}
	}
}

func (p *testPrompt) expectText(code, want string) {
	p.tb.Helper()
	if got := p.must(code); got != want {
		p.tb.Errorf("%s: got %q, want %q", code, got, want)
	}
}

func (p *testPrompt) expectError(code string, texts ...string) {
	p.tb.Helper()
	_, err := p.try(code)
	if err == nil {
		p.tb.Fatalf("%s: no error", code)
	}
	for _, text := range texts {
		if !strings.Contains(reportOf(err), text) {
			p.tb.Errorf("%s: the error lacks %q:\n%s", code, text, reportOf(err))
		}
	}
}

func TestIncludeFindsFilesFromTheIncludingOne(t *testing.T) {
	createFiles(t, map[string]string{
		"lib/outer.tfs": "\uFEFFdef load_inner():\r\n\tinclude('inner.tfs')\r\n",
		"lib/inner.tfs": "answer = 42",
		"lib/self.tfs":  "include('../lib/self.tfs')",
		"lib/bad.tfs":   "\nx = (",
	})
	p := newTestPrompt(t)
	p.expectText("include('lib/outer.tfs'); load_inner(); answer", "42\n")
	p.expectError("include('lib/self.tfs')", "lib/self.tfs includes itself")
	p.expectError("include('lib/bad.tfs')", "lib/bad.tfs:2:5", "in include, called at In[3]:1:1")
	p.expectError("include('lib')", "not a file")
	p.expectError("include('inner.tfs')", "cannot include inner.tfs: no such file")
}

func TestSavedScriptRunsAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	p := newTestPrompt(t)
	for _, entry := range []string{
		"x = placeholder int", "help", "def f(n):\n    return n + 1\n", "y = f(x)", "run?", "1 / 0",
		"    x = placeholder int\n    z = x * 2", "save_script('early.tfs')", "run(y + z, {x: 3})", "assert _ == 10",
	} {
		if _, err := p.try(entry); (err != nil) != (entry == "1 / 0") {
			t.Fatalf("%s: %v", entry, err)
		}
	}
	p.must("save_script('saved.tfs')")
	script, err := os.ReadFile("saved.tfs")
	const want = "x = placeholder int\ndef f(n):\n    return n + 1\ny = f(x)\n# %%\nx = placeholder int\nz = x * 2\nrun(y + z, {x: 3})\nassert _ == 10\n"
	if string(script) != want || err != nil {
		t.Fatalf("got %q, %v", script, err)
	}
	again := newTestPrompt(t)
	again.Engine = New(Options{})
	again.expectText(string(script), "10\n")
}

func TestSavedScriptKeepsWritesThatWereOnlyShown(t *testing.T) {
	t.Chdir(t.TempDir())
	p := newTestPrompt(t)
	for _, entry := range []string{
		"w = variable(1)", "assign(w, 5)", "n = 1; (assign(w, 6))  # never", "[assign(w, 7)]",
		"assign_add(w, 2)", "run(_);", "step = assign(w, 8)", "step", "print(run(w))", "save_script('saved.tfs')",
	} {
		p.must(entry)
	}
	script, err := os.ReadFile("saved.tfs")
	if err != nil {
		t.Fatal(err)
	}
	again := newTestPrompt(t)
	again.Engine = New(Options{})
	again.expectText(string(script), "<assignment step int32[]> (not run)\n3\n")
}

func TestWritesOfALoopDoNotRunWhileItIsBuilt(t *testing.T) {
	p := newTestPrompt(t)
	p.must("w = variable(1.0); x = placeholder float[?]")
	for _, flow := range []string{"while_loop(lambda i: i < 3, body, [0])", "cond(w > 0, lambda: body(0), lambda: 0)"} {
		define := func(statement string) {
			p.must("def body(i):\n    new = assign_add(w, 1.0)\n    " + statement + "\n    return i + 1\n")
		}
		for _, statement := range []string{
			"run(w * 2)", "run(new)", "variable(w * 2)", "run(x * w, {x: [1]})", "run(cond(w > 0, lambda: w, lambda: -w))",
		} {
			define(statement)
			p.expectError(flow, "still being built")
			p.expectText("print(run(w))", "1.0\n")
		}
		define("assert reduce_sum(tensor([2.0, 2.0])) == 4")
		p.must(flow)
		p.expectText("print(run(w))", "1.0\n")
	}
}

func TestARunInsideABranchOrLoopIsRefused(t *testing.T) {
	p := newTestPrompt(t)
	p.must("w = variable(1.0); read = make_callable(w)")
	for _, code := range []string{
		"while_loop(lambda v: v < 9, lambda v: assign(w, run(w) * 2), [0.0])",
		"while_loop(lambda i: run(w) < 9, lambda i: assign_add(w, 1.0), [0.0])",
		"cond(w > 0, lambda: read(), lambda: 0.0)",
		"map_fn(lambda x: x + run(random_normal([])), const([1.0, 2.0]))",
		"scan(lambda total, x: total + run(w), const([1.0, 2.0]))",
	} {
		p.expectError(code, "nothing can be run inside a branch or loop")
	}
	p.expectText("start = run(w); print(run(cond(w > 0, lambda: w + start, lambda: w)))", "2.0\n")
}

func TestSavedScriptTellsWhatDidNotEndAndKeepsOtherFiles(t *testing.T) {
	createFiles(t, map[string]string{"mine.tfs": "# precious"})
	p := newTestPrompt(t)
	const loop = "total = 0\nfor i in range(10 ** 15):\n    if i == 0: print()"
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if p.Eval(ctx, cell.Source{Name: "In[0]", Code: loop + "\nnever = 1"}, interrupter{p, cancel}) == nil {
		t.Fatal("the loop ended")
	}
	p.expectError("half = 1; 1 / 0", "zero")
	p.expectError("save_script('mine.tfs')", "exists already", "overwrite=True")
	p.expectText("print(read_file('mine.tfs'))", "# precious\n")
	const interrupted, failed = "In[0] was interrupted, but in the script it runs to its end\n", "In[1] failed at line 1, so the script has only what came before that\n"
	p.expectText("save_script('mine.tfs', overwrite=True)", "note: "+interrupted+"note: "+failed)
	p.must("save_script('mine.tfs')")
	script, err := os.ReadFile("mine.tfs")
	want := "# " + interrupted + loop + "\n# " + failed + "half = 1\nprint(read_file('mine.tfs'))\n"
	if string(script) != want ||
		err != nil {
		t.Errorf("got %q, %v", script, err)
	}
}

func TestExit(t *testing.T) {
	for code, want := range map[string]int{
		"exit()": 0, "quit": 0, "exit(3)": 3, "exit('why')": 1, "assert_error(lambda: [exit(4) for i in [1]])": 4,
	} {
		_, err := newTestPrompt(t).try(code)
		if exit, ok := errors.AsType[*cell.Exit](err); !ok || exit.Status != want {
			t.Errorf("%s: got %v, want status %d", code, err, want)
		}
	}
	newTestPrompt(t).expectError("exit(256)", "0 to 255")
}

func TestArgsAndTempDirs(t *testing.T) {
	p := &testPrompt{Engine: New(Options{Args: []string{"-v", "é"}}), tb: t}
	p.expectText("print(args)", "['-v', 'é']\n")
	dir := p.must("d = temp_dir(); save(d + '/x.npy', [1]); print(d, end='')")
	_, before := os.Stat(dir)
	if err := errors.Join(before, p.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%s outlived the engine: %v", dir, err)
	}
}

func TestTestFunctions(t *testing.T) {
	p := newTestPrompt(t)
	p.must("def test_b(): print('b')\ntest_data = 1\ndef test_a():\n    assert 1 > 2\ndef helper(): pass")
	if names := p.TestNames(); !slices.Equal(names, []string{"test_b", "test_a"}) {
		t.Errorf("got %v", names)
	}
	if err := p.CallTest(t.Context(), "test_b", p); err != nil || p.text.String() != "b\n" {
		t.Errorf("got %q, %v", p.text.String(), err)
	}
	failure, ok := errors.AsType[*cell.Error](p.CallTest(t.Context(), "test_a", p))
	if !ok || failure.Kind != cell.CheckFailed || failure.Place.Line != 4 {
		t.Errorf("got %+v", failure)
	}
}

// interrupter cancels a cell shortly after its first print.
type interrupter struct {
	*testPrompt
	cancel func()
}

func (i interrupter) Print(string) { time.AfterFunc(20*time.Millisecond, i.cancel) }

func TestInterruptKeepsNamesAndLeavesTheDevice(t *testing.T) {
	p := newTestPrompt(t)
	p.must("x = placeholder int; y = x + 2")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := p.Eval(ctx, cell.Source{Code: "with device('/device:GPU:7'):\n    print()\n    while True: run(y, {x: 1})"},
		interrupter{p, cancel})
	if failure, ok := errors.AsType[*cell.Error](err); !ok || failure.Kind != cell.Interrupted {
		t.Fatalf("got %v", err)
	}
	p.expectText("run(y * 2, {x: 3})", "10\n")
}

func TestRunningACellAgainKeepsNothingOfTheLastTime(t *testing.T) {
	const code = "x = placeholder float[?]\ndef f(v): return [v * k for k in range(2)]\ny = f(x)[1] + const(1.0, name='one')\ny\nrun(y, {x: [1]})"
	p := newTestPrompt(t)
	p.must(code)
	y := p.state.Thread.Lookup("y")
	node, file := weak.Make(y.Value().(*graph.Node)), weak.Make[syntax.File](y.Pos.File)
	for range 2000 {
		p.must(code)
	}
	runtime.GC()
	runtime.GC()
	if node.Value() != nil || file.Value() != nil {
		t.Errorf("still held: node %v, cell %v", node.Value(), file.Value() != nil)
	}
}

func TestATFLiteConvolutionOfOneImageIsProfiledAsOneCall(t *testing.T) {
	path, err := filepath.Abs("../session/format/tflite/testdata/small_int8.tflite")
	if err != nil {
		t.Fatal(err)
	}
	p := newTestPrompt(t)
	p.must(fmt.Sprintf("rows = profile(load_model(%q), zeros([1, 6, 6, 2], int8))", path))
	p.expectText(`print([row.calls for row in rows if row.op == "CONV_2D"])`, "[1]\n")
}

func BenchmarkEngine(b *testing.B) {
	for name, statement := range map[string]string{
		"run":      "run(y, {x: 3})",
		"callable": "f(3)",
		"add op":   "z = x + i",
		"compute":  "z = t + i",
	} {
		b.Run(name, func(b *testing.B) {
			p := newTestPrompt(b)
			p.must("x = placeholder int; y = x + const 2; f = make_callable(y, [x]); t = f(1)")
			b.ReportAllocs()
			b.ResetTimer()
			p.must(fmt.Sprintf("for i in range(%d): %s", b.N, statement))
		})
	}
}

func TestAGradientCountsThePlaceholdersThatAFeedServes(t *testing.T) {
	p := newTestPrompt(t)
	p.must("x = placeholder float[]; y = x * x")
	p.must("x = placeholder float[]; run(y, {x: 1})") // which gives the notice
	p.expectText("print(run([gradients(y, [x]), gradients(y + x, [x])], {x: 3}))", "[[6.0], [7.0]]\n")
}
