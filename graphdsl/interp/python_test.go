package interp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/testenv"
)

const failed = "(an error)"

// agreeWithPython runs each program here and in real Python, and compares what they print.
func agreeWithPython(t *testing.T, programs []string) {
	t.Helper()
	input, err := json.Marshal(programs)
	if err != nil {
		t.Fatal(err)
	}
	python := exec.CommandContext(t.Context(), testenv.Python(t), "-W", "ignore", "testdata/oracle.py", failed)
	python.Stdin, python.Stderr = bytes.NewReader(input), os.Stderr
	answer, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	if err := json.Unmarshal(answer, &want); err != nil || len(want) != len(programs) {
		t.Fatalf("Python gave %d answers to %d programs: %v", len(want), len(programs), err)
	}
	host := newBareHost(
		&interp.Builtin{Name: "round", Params: "x, digits", Fn: func(c *interp.Call) (interp.Value, error) {
			return interp.Round(c.Args[0], c.Args[1].(int))
		}},
	)
	failures := 0
	for i, program := range programs {
		host.Forget()
		got, err := host.run(t.Context(), program)
		if err != nil && !strings.Contains(err.Error(), "internal error") {
			got += failed
		}
		if got != want[i] {
			t.Errorf("%s\n  here: %q (%v)\nPython: %q", program, got, err, want[i])
			failures++
			if failures == 30 {
				t.FailNow()
			}
		}
	}
}

func printed(expression string) string { return "print(repr((" + expression + ")))" }

func readCases(tb testing.TB, path, separator string) []string {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), separator)
}

func TestExpressionsAgreeWithPython(t *testing.T) {
	var programs []string
	for _, line := range readCases(t, "testdata/expressions.txt", "\n") {
		for expression := range strings.SplitSeq(line, " ;; ") {
			programs = append(programs, printed(expression))
		}
	}
	agreeWithPython(t, programs)
}

func TestProgramsAgreeWithPython(t *testing.T) {
	agreeWithPython(t, readCases(t, "testdata/programs.txt", "\n---\n"))
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) integer() string {
	if g.IntN(3) > 0 {
		return strconv.Itoa(g.IntN(21) - 10)
	}
	return g.pick(strconv.Itoa(int(g.Uint64())>>g.IntN(64)), "9223372036854775807", "-9223372036854775808",
		"9007199254740993")
}

func (g generator) float() string {
	if g.IntN(4) == 0 {
		return g.pick("0.0",
			"-0.0", "inf", "-inf", "nan", "0.5", "2.5", "1e16", "9007199254740992.0", "9223372036854775808.0", "1e-5")
	}
	return strconv.FormatFloat(g.NormFloat64()*math.Pow10(g.IntN(24)-8), 'e', g.IntN(17), 64)
}

func (g generator) number() string {
	return "(" + g.pick(g.integer(), g.integer(), g.float(), "True") + ")"
}

// tree writes operators without parentheses, to try their precedence.
func (g generator) tree(depth int) string {
	if depth == 0 {
		return g.pick("", "", "", "-", "~", "+") + strconv.Itoa(g.IntN(5))
	}
	operator := g.pick("+", "-", "*", "//", "%", "&", "|", "^", ">>", "<", "==", "!=", ">=", "and", "or", "and not",
		"if 0 else", "if 1 else")
	return g.tree(g.IntN(depth)) + " " + operator + " " + g.tree(g.IntN(depth))
}

func (g generator) cases() []string {
	bound := func() string { return g.pick("", strconv.Itoa(g.IntN(17)-8)) }
	slice := fmt.Sprintf("[%s:%s:%s]", bound(), bound(), bound())
	layout := g.pick(
		"",
		"",
		"<",
		">",
		"^",
		"=",
		"*^",
		"0=",
	) + g.pick(
		"",
		"",
		"+",
		" ",
	) + g.pick(
		"",
		"",
		"#",
	) + g.pick(
		"",
		"0",
	) + g.pick(
		"",
		"1",
		"8",
		"13",
	)
	precision := g.pick("", ".0", ".1", ".3", ".12")
	flags := "%" + g.pick("", "-", "+", "0", " ", "+0") + g.pick("", "9") + precision
	text := func() string {
		return strconv.Quote(g.pick("", "a", " ", ",", "é") + g.pick("", "a", " ", ",b") + g.pick("", "a,", " é ", "b"))
	}
	return []string{
		g.number() + g.pick("+",
			"-", "*", "/", "//", "%", "<", "<=", "==", "!=", ">", ">=", "&", "|", "^") + g.number(),
		fmt.Sprintf("(%s) %s %d", g.integer(), g.pick("**", "<<", ">>"), g.IntN(70)),
		fmt.Sprintf("round(%s, %d)", g.float(), g.IntN(8)),
		g.float(),
		g.tree(4),
		g.pick("[0, 1, 2, 3, 4]", "(0, 1, 2)", "'héllo'", "b'hello'", "''", "('é' * 100 + 'abcdef')") + slice,
		"list(range(20, 3, -3)" + slice + ")",
		fmt.Sprintf("format(%s, %q)", g.float(),
			strings.Replace(layout, "#", "", 1)+g.pick("", ",")+precision+g.pick("", "f", "e", "g", "G", "%")),
		fmt.Sprintf("format(%s, %q)",
			g.integer(), layout+g.pick("", "", "_")+g.pick("", "d", "x", "X", "b", "o", ".2f")),
		fmt.Sprintf("%q %% (%s)", flags+g.pick("f", "e", "g", "s", "r"), g.pick(g.float(), g.integer())),
		fmt.Sprintf("%q %% (%s)", flags+g.pick("d", "x"), g.integer()),
		fmt.Sprintf("%s.%s(%s)", text(),
			g.pick("split", "rsplit", "partition", "rpartition", "strip", "rstrip", "find", "rfind", "count", "join"),
			text()),
		fmt.Sprintf("%s.%s(%s, %d)", text(), g.pick("split", "rsplit"), g.pick("None", "','", "'a'"), g.IntN(4)-1),
		fmt.Sprintf("%s.%s(%d)", text(), g.pick("center", "ljust", "rjust", "zfill"), g.IntN(10)),
	}
}

func TestRandomExpressionsAgreeWithPython(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	var programs []string
	for range 1000 {
		for _, expression := range g.cases() {
			programs = append(programs, printed(expression))
		}
	}
	agreeWithPython(t, programs)
}
