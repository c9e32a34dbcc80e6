package graphdsl

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

var (
	peerDraws = flag.Int("peer.draws", 16, "how many expressions to draw from each line of testdata/peer/cases.txt")
	peerSeed  = flag.Uint64("peer.seed", 1, "the seed of those draws")
)

// dtypeSets repeats the commonest dtypes, so that they are drawn most.
var dtypeSets = map[string]string{
	"any":     "float32 int32 bool string float64 int64 uint8 float16 complex64",
	"number":  "float32 float32 int32 float64 int64 uint8 int8 int16 uint16 uint32 uint64 float16 bfloat16 complex64 complex128",
	"real":    "float32 float32 int32 float64 int64 uint8 int8 int16 uint16 uint32 uint64 float16 bfloat16",
	"signed":  "float32 int32 float64 int64 int8 float16 complex64",
	"inexact": "float32 float32 float64 float16 complex64 complex128",
	"float":   "float32 float32 float64 float16 bfloat16",
	"lapack":  "float32 float64 complex64 complex128",
	"wide":    "float32 float64 int32 int64",
	"bits":    "bool bool int32 uint8 int64",
	"numpy":   "float32 float32 int32 bool float64 int64 uint8 int8 uint64 float16 complex64",
	"ordered": "float32 float32 int32 bool float64 int64 uint8 int8 float16",
	"integer": "int32 int64",
	"single":  "float32",
	"bool":    "bool",
}

// peerCase is an expression in which a0, a1 and so on stand for arrays.
type peerCase struct {
	line       int
	expression string
	arrays     []peerArray
}

type peerArray struct {
	dtype, code string
	shape       []string
}

var (
	innermostChoice = regexp.MustCompile(`\{[^{}]*\}`)
	arrayPattern    = regexp.MustCompile(`<(\w+) ([\d,]*)>`)
	dtypeParameter  = regexp.MustCompile(`\bT\b`)
)

func pickOne[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// expandChoices replaces each {a|b} by one of its choices. A backslash stands for a bar that is an operator.
func expandChoices(random *rand.Rand, template string) string {
	for innermostChoice.MatchString(template) {
		template = innermostChoice.ReplaceAllStringFunc(template, func(choices string) string {
			return pickOne(random, strings.Split(choices[1:len(choices)-1], "|"))
		})
	}
	return strings.ReplaceAll(template, `\`, "|")
}

func drawCase(random *rand.Rand, line int, dtypes, template string) peerCase {
	c := peerCase{line: line}
	text := dtypeParameter.ReplaceAllString(expandChoices(random, template),
		pickOne(random, strings.Fields(dtypeSets[dtypes])))
	c.expression = arrayPattern.ReplaceAllStringFunc(text, func(written string) string {
		parts := arrayPattern.FindStringSubmatch(written)
		c.arrays = append(c.arrays,
			drawArray(random, parts[1], strings.FieldsFunc(parts[2], func(r rune) bool { return r == ',' })))
		return fmt.Sprintf("a%d", len(c.arrays)-1)
	})
	return c
}

func drawArray(random *rand.Rand, kind string, shape []string) peerArray {
	elements := 1
	for _, size := range shape {
		n, _ := strconv.Atoi(size) // the pattern admits only digits
		elements *= n
	}
	values := func() string {
		drawn := make([]string, elements)
		for i := range drawn {
			switch {
			case kind == "bool":
				drawn[i] = pickOne(random, []string{"True", "False"})
			case kind == "string":
				drawn[i] = pickOne(random, []string{`""`, `"a"`, `"bc"`})
			case kind == "index":
				drawn[i] = strconv.Itoa(random.IntN(2))
			case strings.HasPrefix(kind, "uint"):
				drawn[i] = strconv.Itoa(1 + random.IntN(5))
			case strings.HasPrefix(kind, "int"):
				drawn[i] = pickOne(random, []string{"-3", "-2", "-1", "1", "2", "3", "4"})
			default:
				drawn[i] = fmt.Sprintf("%.2f", float64(random.IntN(25)-12)/4)
			}
		}
		return strings.Join(drawn, ", ")
	}
	dtype, imaginary := strings.Replace(kind, "index", "int32", 1), ""
	if strings.HasPrefix(kind, "complex") {
		imaginary = values()
	}
	return peerArray{
		dtype,
		fmt.Sprintf("array([%s], [%s], %s, [%s])", values(), imaginary, dtype, strings.Join(shape, ", ")),
		shape,
	}
}

// onTensors is the case as one expression, for either language.
func (c peerCase) onTensors() string {
	text := c.expression
	for i, a := range c.arrays {
		text = regexp.MustCompile(fmt.Sprintf(`\ba%d\b`, i)).ReplaceAllLiteralString(text, a.code)
	}
	return text
}

// onNodes checks the case on placeholders, whose shapes declare gives.
func (c peerCase) onNodes(expected string, declare func(shape []string) string) string {
	var code, feed strings.Builder
	for i, a := range c.arrays {
		fmt.Fprintf(&code, "a%d = placeholder(%s, %s)\n", i, a.dtype, declare(a.shape))
		fmt.Fprintf(&feed, "a%d: %s, ", i, a.code)
	}
	return fmt.Sprintf("%scheck(%s, {%s}, %s)", &code, c.expression, &feed, expected)
}

func readLines(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(text), "\n")
}

func drawCases(t *testing.T, path string) (cases []peerCase) {
	for i, line := range readLines(t, path) {
		if dtypes, template, _ := strings.Cut(line, " "); line != "" && dtypes != "#" {
			random := rand.New(rand.NewPCG(*peerSeed, uint64(i)))
			for range *peerDraws {
				cases = append(cases, drawCase(random, i+1, dtypes, strings.TrimSpace(template)))
			}
		}
	}
	return cases
}

func askPython(t *testing.T, questions []string, args ...string) []string {
	t.Helper()
	python := exec.CommandContext(t.Context(), testenv.Python(t),
		append([]string{"-u", "testdata/peer/answer.py"}, args...)...)
	var log strings.Builder
	python.Stdin, python.Stderr = strings.NewReader(strings.Join(questions, "\n")+"\n"), &log
	out, err := python.Output()
	answers := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if err != nil || len(answers) != len(questions) {
		t.Fatalf("%s\nPython stopped at %s: %v", &log, questions[min(len(answers), len(questions)-1)], err)
	}
	return answers
}

func TestAgreesWithPythonTensorFlow(t *testing.T) { compareWithPython(t, "testdata/peer/cases.txt") }

func TestAgreesWithNumPy(t *testing.T) { compareWithPython(t, "testdata/peer/numpy.txt", "numpy") }

// compareWithPython compares dtypes, shapes and values: on tensors, and on nodes
// of known shape, unknown sizes and unknown rank.
func compareWithPython(t *testing.T, path string, args ...string) {
	t.Helper()
	cases := drawCases(t, path)
	var questions []string
	for _, c := range cases {
		questions = append(questions, c.onTensors())
	}
	answers := askPython(t, questions, args...)

	p := newTestPrompt(t)
	p.must(`include("testdata/peer/check.tfs")`)
	// These cannot be built without knowing more.
	needsShape := regexp.MustCompile(
		`mask's rank must be known|of known rank|ndims must be >= 2|no first axis of known size|EnsureShape of .*expected shape ..,.,.,..`,
	)
	answered, failures := map[int]bool{}, map[int]int{}
	for i, c := range cases {
		if strings.HasPrefix(answers[i], "error: ") {
			if _, err := p.try("run(" + questions[i] + ")"); err == nil {
				t.Logf("line %d: only Python refuses %s\n%s", c.line, questions[i], answers[i])
			}
			continue
		}
		answered[c.line] = true
		for form, code := range []string{
			fmt.Sprintf("check(%s, {}, %s)", questions[i], answers[i]),
			c.onNodes(answers[i], func(shape []string) string { return "[" + strings.Join(shape, ", ") + "]" }),
			c.onNodes(answers[i], func(shape []string) string { return fmt.Sprintf("[None] * %d", len(shape)) }),
			c.onNodes(answers[i], func([]string) string { return "None" }),
		} {
			if _, err := p.try("set_seed(7)\n" + code); err != nil &&
				(form < 2 || !needsShape.MatchString(reportOf(err))) {
				failures[c.line]++
				if failures[c.line] <= 2 {
					t.Errorf("line %d:\n%s\n%v", c.line, code, err)
				}
				break
			}
		}
	}
	for _, c := range slices.CompactFunc(cases, func(a, b peerCase) bool { return a.line == b.line }) {
		if !answered[c.line] {
			t.Errorf("line %d: Python refuses every expression, such as %s", c.line, c.expression)
		}
	}
}
