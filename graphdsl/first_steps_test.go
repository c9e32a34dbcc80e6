package graphdsl

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

func TestHelpFindsASubjectInEitherSpelling(t *testing.T) {
	for subject, want := range map[string]string{
		"optimizer": "adam(", "optimisers": "sgd(", "minimize": "adam(", "learning rate": "sgd(",
		"normalization": "moments(", "Normalisation": "batch_normalization(", "shuffle": "random_shuffle(",
		"concatenate": "concat(", "*norm*": "clip_by_norm(", "activations": "gelu(",
	} {
		p := newTestPrompt(t)
		if shown := p.must(fmt.Sprintf("help(%q)", subject)); !strings.Contains(shown, want) {
			t.Errorf("help on %s does not have %s:\n%s", subject, want, shown)
		}
	}
}

// hostMathPeer evaluates one expression a line.
const hostMathPeer = `
import builtins, sys
from math import *
pow = builtins.pow
for line in sys.stdin:
    try:
        print(repr(eval(line)))
    except (ValueError, OverflowError, ZeroDivisionError):
        print("error")
`

func TestFunctionsOfHostNumbersAreThoseOfPython(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() string {
		if random.IntN(3) == 0 {
			return pickOne(random, strings.Fields("0 1 -1 2 1000 100000001 True 0.5 -0.0 inf -inf nan"))
		}
		return fmt.Sprintf("%.9fe%d", random.NormFloat64(), random.IntN(8)-4)
	}
	var questions []string
	for range 40 {
		functions := "sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh erf floor ceil abs"
		for name := range strings.FieldsSeq(functions) {
			questions = append(questions, fmt.Sprintf("%s(%s)", name, number()))
		}
		questions = append(questions,
			fmt.Sprintf("atan2(%s, %s)", number(), number()),
			fmt.Sprintf("log(%s, 3)", number()),
			fmt.Sprintf("pow(%.5f, %.3f)", random.Float64()*9, random.NormFloat64()*9),
			fmt.Sprintf("pow(%d, %d, %d)", random.IntN(99)-50, random.IntN(99)-9, random.IntN(41)-20))
	}
	python := exec.CommandContext(t.Context(), testenv.Python(t), "-c", hostMathPeer)
	python.Stdin = strings.NewReader(strings.Join(questions, "\n"))
	out, err := python.Output()
	testenv.Must(t, err)
	p := newTestPrompt(t)
	for i, want := range strings.Fields(string(out)) {
		got, err := p.try("print(" + questions[i] + ")")
		if err != nil {
			got = "error"
		}
		if strings.TrimSpace(got) != want {
			t.Errorf("%s is %s, but in Python %s (%v)", questions[i], got, want, err)
		}
	}
}
