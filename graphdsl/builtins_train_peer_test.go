package graphdsl

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// gradientCases draws expressions whose inexact inputs are all float32 or float64.
func gradientCases(t *testing.T, path string, draws int) (cases []peerCase) {
	// Python's gradient of cumprod is wrong at a zero, and it ignores the values given to the next three,
	// padding_value and back_prop. Vectors that only fill out a basis have no gradient here.
	disputed := regexp.MustCompile(
		`cumprod|one_hot|arange|pad\(.*(constant_values|CONSTANT)|seed=|padding_value|back_prop|(svd|qr)\(.*True\)`,
	)
	for i, line := range readLines(t, path) {
		dtypes, template, _ := strings.Cut(line, " ")
		if line == "" || dtypes == "#" || !strings.Contains(dtypeSets[dtypes], "float32") {
			continue
		}
		random := rand.New(rand.NewPCG(*peerSeed, uint64(i)))
		for range draws {
			c := drawCase(random, i+1, "single", strings.TrimSpace(template))
			if !disputed.MatchString(c.expression) &&
				slices.ContainsFunc(c.arrays, func(a peerArray) bool { return strings.HasPrefix(a.dtype, "float") }) {
				cases = append(cases, c)
			}
		}
	}
	return cases
}

func (c peerCase) slopes(order int) peerCase {
	names := make([]string, len(c.arrays))
	for i := range names {
		names[i] = fmt.Sprintf("p%d", i)
	}
	params := strings.Join(names, ", ")
	body := regexp.MustCompile(`\ba(\d+)\b`).ReplaceAllString(c.expression, "p$1")
	c.expression = fmt.Sprintf("slopes(lambda %s: %s, [%s], %d)",
		params, body, strings.ReplaceAll(params, "p", "a"), order)
	return c
}

// TestGradientsAgreeWithPythonTensorFlow covers every builtin, ties and kinks included, and some compositions.
func TestGradientsAgreeWithPythonTensorFlow(t *testing.T) {
	var cases []peerCase
	for _, c := range gradientCases(t, "testdata/peer/cases.txt", *peerDraws/2) {
		cases = append(cases, c.slopes(1))
	}
	firstComposition := len(cases)
	for _, c := range gradientCases(t, "testdata/peer/compositions.txt", *peerDraws/4) {
		cases = append(cases, c.slopes(1), c.slopes(2))
	}
	var questions []string
	for _, c := range cases {
		questions = append(questions, c.onTensors())
	}
	answers := askPython(t, questions)

	p := newTestPrompt(t)
	p.must(`include("testdata/peer/gradients.tfs")`)
	noAnswer := regexp.MustCompile(`^error: |nan|inf`)
	needsSizes := regexp.MustCompile(`EnsureShape|stack\(p0`)
	compared := 0
	for i, c := range cases {
		if noAnswer.MatchString(answers[i]) {
			if i >= firstComposition {
				t.Errorf("Python has no answer to %s\n%s", questions[i], answers[i])
			}
			continue
		}
		compared++
		// Every other case leaves the sizes unknown, unless the expression cannot be built so.
		known := c.onNodes(answers[i], func(shape []string) string { return "[" + strings.Join(shape, ", ") + "]" })
		code := c.onNodes(answers[i], func(shape []string) string { return fmt.Sprintf("[None] * %d", len(shape)) })
		if i/2%2 == 0 || needsSizes.MatchString(code) {
			code = known
		}
		if _, err := p.try(code); err != nil {
			t.Errorf("line %d:\n%s\n%v", c.line, code, err)
		}
	}
	if compared < len(cases)*2/3 {
		t.Errorf("Python answered only %d of %d cases", compared, len(cases))
	}
}
