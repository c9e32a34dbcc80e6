package interp_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

func failureOf(t *testing.T, err error) *cell.Error {
	t.Helper()
	failure, ok := errors.AsType[*cell.Error](err)
	if !ok {
		t.Fatalf("got %v, want a failure", err)
	}
	return failure
}

func (h *bareHost) expect(t *testing.T, code, want string) {
	t.Helper()
	if got, err := h.run(t.Context(), code); got != want || err != nil {
		t.Errorf("%s: got %q, %v; want %q", code, got, err, want)
	}
}

func TestMistakes(t *testing.T) {
	const mark = "  # error: "
	for _, chunk := range readCases(t, "testdata/mistakes.txt", "\n---\n") {
		before, after, _ := strings.Cut(chunk, mark)
		texts, rest, _ := strings.Cut(after, "\n")
		t.Run(texts, func(t *testing.T) {
			_, err := newBareHost().run(t.Context(), before+"\n"+rest)
			failure := failureOf(t, err)
			line := failure.Place.Line
			failure.Place = cell.Place{} // so that the source line cannot supply a text
			report := failure.Render(false)
			missing := slices.ContainsFunc(strings.Split(texts, " | "), func(text string) bool {
				return !strings.Contains(report, text)
			})
			if missing || line != strings.Count(before, "\n")+1 {
				t.Errorf("%s\nfailed on line %d with:\n%s", chunk, line, report)
			}
		})
	}
}

func TestAFailedStatementBindsNothing(t *testing.T) {
	h := newBareHost()
	h.expect(t, "a = b = 0; xs = [0]", "")
	for _, code := range []string{
		"a = 1 / 0", "a, (b, c) = 1, 2", "a = b, c = [1]", "a, c, xs[5] = 1, 2, 3", "xs += zip(range(3), 4)",
		"a = 1; )", "def c(x=missing): pass",
	} {
		if _, err := h.run(t.Context(), code); err == nil || h.Lookup("c") != nil {
			t.Errorf("%s: error %v, c is %v", code, err, h.Lookup("c"))
		}
		h.expect(t, "a, b, xs", "(0, 0, [0])")
	}
}

func TestEveryLongLoopSeesAnInterrupt(t *testing.T) {
	const shared = "a, b = [], []\nfor i in range(60): a, b = [a, a], [b, b]\n"
	for _, code := range []string{
		"stop()\nwhile True: pass",
		"while stop() or True: continue",
		"while True:\n  try:\n    while stop() or True: pass\n  except: kept = 9",
		"def f():\n  try:\n    while stop() or True: pass\n  finally: return 1\nkept = f() + 9",
		"for i in stop() or range(10 ** 18): pass",
		"[0 for i in stop() or range(10 ** 18) if False]",
		"sum(stop() or range(10 ** 9))",
		"0.5 in (stop() or range(10 ** 18))",
		"max(zip(stop() or range(10 ** 18), range(10 ** 18)))",
		shared + "sorted([a, b], key=lambda v: stop() or v)",
		"def f(n): return n and f(n - 1) + f(n - 1)\nf(stop() or 90)",
		shared + "a == (stop() or b)",
		shared + "str(stop() or a)",
	} {
		ctx, cancel := context.WithCancel(t.Context())
		h := newBareHost(&interp.Builtin{Name: "stop", Fn: func(*interp.Call) (interp.Value, error) {
			cancel()
			return nil, nil
		}})
		_, err := h.run(ctx, "kept = 1\n"+code)
		if failure := failureOf(t, err); failure.Kind != cell.Interrupted || failure.Place.Line == 0 {
			t.Errorf("%s: %v", code, err)
		}
		h.expect(t, "sum(range(kept + 2))", "3")
	}
}

func TestFinallyRunsAfterAnInterruptOrExit(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	h := newBareHost(
		&interp.Builtin{
			Name: "exit",
			Fn:   func(*interp.Call) (interp.Value, error) { return nil, &cell.Exit{Status: 3} },
		},
		&interp.Builtin{Name: "stop", Fn: func(*interp.Call) (interp.Value, error) {
			cancel()
			return nil, errors.New("cut short")
		}},
	)
	const handlers = "\nexcept: print('caught')\nfinally: print(sum(range(5)))"
	text, err := h.run(ctx, "try: exit()"+handlers)
	if exit, ok := errors.AsType[*cell.Exit](err); !ok || exit.Status != 3 || text != "10\n" {
		t.Errorf("exit: got %q, %v", text, err)
	}
	if text, err := h.run(ctx, "try: stop()"+handlers); err == nil || text != "10\n" {
		t.Errorf("interrupt: got %q, %v", text, err)
	}
}

// item is a value whose operators and methods give a fresh one, and note how many temporaries they were given.
type item struct{ given *[]int }

func (*item) TypeName() string    { return "item" }
func (*item) AttrNames() []string { return nil }

func (v *item) next(c *interp.Call) (interp.Value, error) {
	*v.given = append(*v.given, len(c.Temporaries()))
	fresh := &item{v.given}
	c.MarkFresh(fresh)
	return fresh, nil
}

func (v *item) Attr(name string) (interp.Value, error) {
	if name == "T" {
		return interp.Property(v.next), nil
	}
	return &interp.Builtin{Name: name, Params: "*args, key=None", Fn: v.next}, nil
}

func (v *item) Binary(c *interp.Call, _ syntax.Kind, _, _ interp.Value) (interp.Value, error) {
	return v.next(c)
}

func (v *item) Unary(c *interp.Call, _ syntax.Kind, _ interp.Value) (interp.Value, error) {
	return v.next(c)
}

func TestOnlyAFreshResultThatNothingElseSawIsTemporary(t *testing.T) {
	const setup = `
x = item()
f = x.method
def same(v):
    return v
`
	for code, want := range map[string][]int{
		"(x + 1) * -x":                 {0, 0, 2},
		"-x.T.method(x, f()) > 0":      {0, 0, 2, 1, 1},
		"f(x + 1, key=x + 1)":          {0, 0, 1},
		"x += f()":                     {0, 1},
		"y = x + 1; y * 2":             {0, 0},
		"same(x + 1) * 2":              {0, 0},
		"same(x + 1, *[]) * 2":         {0, 0},
		"(lambda: x + 1)() * 2":        {0, 0},
		"(x + 1 or x) * 2":             {0, 0},
		"[x + 1][0].T":                 {0, 0},
		"{}.get(0, x + 1).T":           {0, 0},
		"g = (x + 1).method; g()":      {0, 0},
		"x < x + 1 < x":                {0, 0, 0},
		"[f(y) for y in [x + 1]][0].T": {0, 0, 0},
	} {
		var given []int
		h := newBareHost(&interp.Builtin{Name: "item", Fn: func(*interp.Call) (interp.Value, error) {
			return &item{&given}, nil
		}})
		if _, err := h.run(t.Context(), setup+code); err != nil || !slices.Equal(given, want) {
			t.Errorf("%s: got %v and %v, want %v", code, given, err, want)
		}
	}
}

// probe is an operand whose operators note whether their results are intermediate.
type probe struct{ seen *[]bool }

func (probe) TypeName() string { return "probe" }

func (p probe) Binary(c *interp.Call, _ syntax.Kind, _, _ interp.Value) (interp.Value, error) {
	*p.seen = append(*p.seen, c.IsIntermediate())
	return p, nil
}

func (p probe) Unary(*interp.Call, syntax.Kind, interp.Value) (interp.Value, error) { return p, nil }

func TestOnlyWhatGoesStraightToAnOperatorIsIntermediate(t *testing.T) {
	for code, want := range map[string][]bool{
		"(p + 1) * (2 - p) - p": {true, true, true, false},
		"p += p * 2":            {true, false},
		"-(p + 1) * 2":          {false, false},
		"(p + 1 or p) * 2":      {false, false},
		"[p + 1][0] * 2":        {false, false},
		`"%s" % (p + 1)`:        {false},
		"p * 2 < 1":             {false, false},
	} {
		var seen []bool
		h := newBareHost(&interp.Builtin{Name: "probe", Fn: func(*interp.Call) (interp.Value, error) {
			return probe{&seen}, nil
		}})
		if _, err := h.run(t.Context(), "p = probe()\n"+code); err != nil || !slices.Equal(seen, want) {
			t.Errorf("%s: got %v and %v, want %v", code, seen, err, want)
		}
	}
}

func TestAPanicInABuiltinIsAnError(t *testing.T) {
	h := newBareHost(
		&interp.Builtin{Name: "faulty", Fn: func(c *interp.Call) (interp.Value, error) { return c.Args[3], nil }},
	)
	_, err := h.run(t.Context(), "def f(n):\n    return f(n - 1) if n else faulty()\nf(9000)")
	failure := failureOf(t, err)
	if !strings.Contains(failure.Message, "internal error") ||
		failure.Place.String() != "test:2:31" {
		t.Errorf("got %s", failure.Render(false))
	}
	h.expect(t, "faulty = int; f(9000)", "0")
}

func TestDeepExpressionsCannotOverflowTheStack(t *testing.T) {
	h := newBareHost()
	h.expect(t, "0"+strings.Repeat(" + 1", 9000), "9000")
	for code, want := range map[string]string{
		"0" + strings.Repeat(" + 1", 1_000_000):                        "operators in a row",
		"x" + strings.Repeat(".a", 1_000_000):                          "operators in a row",
		"def f(): return f()" + strings.Repeat(" + 1", 9000) + "\nf()": "recursion is too deep",
	} {
		if _, err := h.run(t.Context(), code); !strings.Contains(failureOf(t, err).Message, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReprOfAVastValueIsCut(t *testing.T) {
	vast := interp.NewList()
	for range 100 {
		vast = interp.NewList(vast, vast)
	}
	if text := interp.Repr(vast); len(text) > 2<<20 || !strings.HasSuffix(text, "...") {
		t.Errorf("got %d bytes", len(text))
	}
	if interp.Walk(vast, func(interp.Value) bool { return true }) {
		t.Error("Walk found something among empty lists")
	}
}

func FuzzRun(f *testing.F) {
	for _, line := range readCases(f, "testdata/expressions.txt", "\n") {
		for expression := range strings.SplitSeq(line, " ;; ") {
			f.Add(expression)
		}
	}
	for _, program := range readCases(f, "testdata/programs.txt", "\n---\n") {
		f.Add(program)
	}
	f.Fuzz(func(t *testing.T, code string) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		_, err := newBareHost().run(ctx, code)
		if err != nil &&
			strings.HasPrefix(failureOf(t, err).Message, "internal error") {
			t.Fatal(failureOf(t, err).Render(false))
		}
	})
}

func BenchmarkHostCode(b *testing.B) {
	programs, err := txtar.ParseFile("testdata/benchmarks.txtar")
	if err != nil {
		b.Fatal(err)
	}
	literal := txtar.File{Name: "literal", Data: []byte("xs = [" + strings.Repeat("-1.25, ", 1_000_000) + "]")}
	for _, program := range append(programs.Files, literal) {
		b.Run(program.Name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := newBareHost().run(b.Context(), string(program.Data)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
