package graphdsl

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

var includedFiles = map[string]string{
	"lib.tfs":        "include('deep/more.tfs')\ndef helper(): return rate * more\ndef unused(): return nowhere",
	"deep/more.tfs":  "include('../lib.tfs') if False else None\nmore = 2\ndef len(a, b): pass",
	"misspelled.tfs": "\n\nprnt(1)",
}

// checked pairs programs with the first words of their mistakes. A ? marks one that does not stop a script.
var checked = map[string][]string{
	"x = 1\nprint(x, _, args, __file__, pi)":            nil,
	"los = 1\nprint(loss)":                              {"2:7: loss is not defined | did you mean los?"},
	"def f(size): return sise\nf(1)":                    {"1:21: sise is not defined | did you mean size?"},
	"def f(): return g()\ndef g(): return h\nprint(f)":  {"2:17: h is not"},
	"def f(): return nowhere":                           {"?1:17: nowhere"},
	"def test_a(): return nowhere":                      {"1:22: nowhere"},
	"if False: tf.reduce_sum(1)":                        {"1:11: tf is not defined | write reduce_sum"},
	"total += 1":                                        {"1:1: total"},
	"[i for i in [1]]\ni":                               {"2:1: i is not"},
	"main()\ndef main(): pass":                          {"1:1: main is not defined | only later, at main.tfs:2"},
	"for i in [0, 1]:\n  if i: print(last)\n  last = i": nil,
	"def f():\n  global g\n  g = 1\nf()\ng":             nil,
	"len(1, 2)\nsorted([], revers=1)\nint(1, 2, 3)\nlen()": {
		"1:1: len takes at most",
		"2:1: sorted has no parameter named revers | reverse?",
		"3:1: int takes",
		"4:1: len is missing",
	},
	"t = zeros([3])\nt[1] -= 2 + 3\nw = variable(t)\nw[:2] = 0": {
		"2:2: cannot assign into t | write t = t.at[1].add(-(2 + 3))",
		"4:2: cannot assign into w | write run(assign(w, w.at[:2].set(0)))",
	},
	"w = variable(1.0)\nw -= 2\nfor i in [0]: sgd(w, 1)\nw.assign(3)\nassign(w, 4)": {
		"2:3: -= does not change the variable w | run(assign_sub(w, 2))",
		"3:15: this assignment or step is never run | step = sgd(w, 1), and then write run(step)",
		"4:1: this assignment",
	},
	"def train(w): assign(w, 1)\ntrain(variable(0))":                 {"1:15: this assignment"},
	"def f(w): assign(w, 1)":                                         nil,
	"w = variable(0)\ndef f(): assign(w, 1)\ncond(const True, f, f)": nil,
	"def f(w):\n  w += 1\n  w = variable(0)\nf(1)":                   nil,
	"w = variable(1)\nw = w * 2\nw += 1":                             nil,
	"t = zeros([3])\nt = t.tolist()\nt[0] = 1":                       nil,
	"def f(t):\n  t[0] = 1\n  t = zeros([3])\nf([0])":                nil,
	"t = zeros([3])\nfor t in [[0]]: t[0] = 1":                       nil,
	"def zeros(n): return [0] * n\nt = zeros(3)\nt[0] = 1":           nil,
	"len(*[[]]); sorted([], **{}); lambda len: len(1, 2)":            nil,
	"a = $\nb = a +\nprint(a, b, c)\nbreak": {
		"1:5: unexpected",
		"2:8: expected a value",
		"3:13: c is not",
		"4:1: break",
	},

	"assert_error(lambda: nowhere + len(1, 2))":                               nil,
	"def bad(): worse()\ndef worse(): nowhere\nassert_error(bad)":             nil,
	"assert_error(lambda: 1, nowhere)":                                        {"1:25: nowhere"},
	"def bad(): len()\nfor f in [bad, lambda: nowhere]: assert_error(f)":      nil,
	"def fails(f):\n  try: f()\n  except: pass\nfails(lambda: nowhere)\ntypo": {"5:1: typo"},
	"try: a\nexcept: b\nfinally: c":                                           {"2:9: b", "3:10: c"},
	"try: a\nfinally: pass":                                                   {"1:6: a"},
	"try: cached\nexcept: cached = 1":                                         nil,

	"rate = 1\ninclude('lib.tfs')\nhelper(), len(more, 2)": nil,
	"include('lib.tfs')\nhelper()":                         {"lib.tfs:2:22: rate"},
	"include('misspelled.tfs')":                            {"misspelled.tfs:3:1: prnt"},
	"assert_error(lambda: include('misspelled.tfs'))":      nil,
	"include('~/misspelled.tfs')":                          {"/"},
	"include(args[0])\nanything(len())":                    nil,
	"include('made_later.tfs')\nanything":                  nil,
}

func TestCheck(t *testing.T) {
	createFiles(t, includedFiles)
	t.Setenv("HOME", os.Getenv("PWD"))
	for code, want := range checked {
		source := cell.Source{Name: "main.tfs", Code: code, File: true, Script: true}
		mistakes, _ := Check(source)
		matches := slices.EqualFunc(mistakes, want, func(got *cell.Error, want string) bool {
			start, hint, _ := strings.Cut(strings.TrimPrefix(want, "?"), " | ")
			return strings.HasPrefix(strings.TrimPrefix(got.Error(), "main.tfs:"), start) &&
				strings.Contains(strings.Join(got.Hints, "\n"), hint)
		})
		if !matches {
			t.Errorf("%s\n got %q\nwant %q", code, mistakes, want)
		}
		p := newTestPrompt(t)
		source.Code = "print('started'); exit()\n" + code
		_ = p.Eval(t.Context(), source, p)
		if started := p.text.Len() > 0; started != (want == nil || want[0][0] == '?') {
			t.Errorf("%s\nstarted: %v", code, started)
		}
	}
}

func TestAnIncludedFileMayUseItsIncludersNames(t *testing.T) {
	createFiles(t, includedFiles)
	library := cell.Source{Name: "lib.tfs", Code: includedFiles["lib.tfs"], File: true}
	mistakes, notes := Check(library, cell.Source{Name: "a.tfs", Code: "rate = 1\ninclude('./lib.tfs')", File: true},
		cell.Source{Name: "b.tfs", Code: "include(args[0])", File: true})
	got := fmt.Sprint(mistakes, notes)
	if !strings.HasPrefix(got, "[lib.tfs:3:22: nowhere is not defined] [b.tfs:1:1: names are not checked") {
		t.Errorf("got %s", got)
	}
}

func TestNoFalseAlarmInTheRepository(t *testing.T) {
	var files []cell.Source
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".tfs" {
			var code []byte
			code, err = os.ReadFile(path)
			files = append(files, cell.Source{Name: path, Code: string(code), File: true})
		}
		return err
	})
	if mistakes, _ := Check(files...); err != nil || len(files) < 5 || mistakes != nil {
		t.Errorf("%d files: %v %q", len(files), err, mistakes)
	}
}

func FuzzCheck(f *testing.F) {
	for code := range checked {
		f.Add(code, len(code)/2)
	}
	f.Fuzz(func(t *testing.T, code string, cursor int) {
		file := cell.Source{Name: "main.tfs", Code: strings.ReplaceAll(code, "include", "included")}
		mistakes, _ := Check(file)
		for _, mistake := range mistakes {
			if mistake.Place.Line == 0 {
				t.Errorf("%v has no place", mistake)
			}
		}
		outline := NewOutline(file, cursor)
		outline.Signature()
		outline.Definition()
		outline.Inspect(cell.Format{Width: 80})
	})
}
