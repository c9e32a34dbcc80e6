package checks

import (
	"fmt"
	"math"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/data"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// matcher walks two nested values side by side and counts the elements that differ.
type matcher struct {
	lib.Call
	tolerance        compare.Tolerance
	path             []lib.Value // the keys and indexes that lead to what is being compared
	total, differing int
	worst            *worstElement
}

type worstElement struct {
	path             string
	actual, expected lib.Value // the tensors or host values that hold it
	detail           string
	gap              float64
	bothNaN          bool
}

func checkMatch(c lib.Call, actual, expected lib.Value, tolerance compare.Tolerance) error {
	m := matcher{Call: c, tolerance: tolerance}
	if err := m.match(actual, expected); err != nil || m.worst == nil {
		return err
	}
	summary := fmt.Sprintf("%d of %d elements differ", m.differing, m.total)
	if m.total == 1 {
		summary = "the values differ"
	} else if m.differing == 1 {
		summary += "s"
	}
	if tolerance.Relative+tolerance.Absolute > 0 {
		summary += fmt.Sprintf(" (rtol=%g, atol=%g)", tolerance.Relative, tolerance.Absolute)
	}
	if _, isTensor := m.worst.actual.(*tensor.Tensor); isTensor && m.worst.path != "" {
		summary += ", the worst in " + m.worst.path
	}
	if m.worst.actual != nil {
		actual, expected = m.worst.actual, m.worst.expected
	}
	failure := m.fail(summary, actual, expected)
	if m.total > 1 {
		failure.Message += "\nworst:    " + m.worst.detail
	}
	if m.worst.bothNaN {
		failure.Hint("NaN equals nothing; assert_close and assert_golden take equal_nan=True")
	}
	return failure
}

func (m *matcher) fail(summary string, actual, expected lib.Value) *interp.Error {
	return interp.Failf("%s failed: %s\nactual:   %s\nexpected: %s",
		m.Name, summary, checkExcerpt(actual), checkExcerpt(expected))
}

// mismatch is the failure of two values that cannot be compared element by element.
func (m *matcher) mismatch(actual, expected lib.Value, format string, args ...any) *interp.Error {
	summary := fmt.Sprintf(format, args...)
	if len(m.path) > 0 {
		summary = "at " + m.place() + ", " + summary
	}
	return m.fail(summary, actual, expected)
}

func (m *matcher) place() string {
	var place strings.Builder
	for _, step := range m.path {
		place.WriteString("[" + interp.Brief(step) + "]")
	}
	return place.String()
}

// checkExcerpt shows a value on one line.
func checkExcerpt(v lib.Value) string {
	t, ok := v.(*tensor.Tensor)
	if ok && t.Rank() > 0 {
		return t.Type() + " " + render.Line(t)
	}
	if ok {
		return render.Line(t) + " (" + t.DType().String() + ")"
	}
	return interp.Brief(v)
}

func (m *matcher) match(actual, expected lib.Value) error {
	if err := data.CheckNesting(m.Call, len(m.path)); err != nil {
		return err
	}
	actual, expected = lib.WithoutNames(actual), lib.WithoutNames(expected)
	_, actualIsTensor := actual.(*tensor.Tensor)
	_, expectedIsTensor := expected.(*tensor.Tensor)
	actualKind, expectedKind := interp.TypeName(actual), interp.TypeName(expected)
	switch {
	case lib.IsNode(actual) != lib.IsNode(expected):
		return m.mismatch(actual, expected, "a node has no value to compare").Hint("run it first: run(node, feeds)")
	case actualIsTensor || expectedIsTensor:
		return m.matchTensors(actual, expected)
	case lib.IsHostNumber(actual) && lib.IsHostNumber(expected):
		return m.matchNumbers(actual, expected)
	case actualKind != expectedKind:
		return m.mismatch(actual, expected, "the types differ: %s against %s", actualKind, expectedKind)
	}
	if items, ok := interp.Items(actual); ok {
		return m.matchItems(actual, expected, items)
	}
	if dict, ok := actual.(*interp.Dict); ok {
		return m.matchDicts(dict, expected.(*interp.Dict))
	}
	m.total++
	if !interp.Equal(actual, expected) {
		m.noteHostValues(actual, expected, math.Inf(1))
	}
	return nil
}

func (m *matcher) matchAt(step, actual, expected lib.Value) error {
	m.path = append(m.path, step)
	err := m.match(actual, expected)
	m.path = m.path[:len(m.path)-1]
	return err
}

func (m *matcher) matchItems(actual, expected lib.Value, items []lib.Value) error {
	wanted, _ := interp.Items(expected)
	if len(items) != len(wanted) {
		return m.mismatch(actual, expected, "the lengths differ: %d against %d", len(items), len(wanted))
	}
	for i, item := range items {
		if err := m.matchAt(i, item, wanted[i]); err != nil {
			return err
		}
	}
	return nil
}

func (m *matcher) matchDicts(actual, expected *interp.Dict) error {
	for key := range actual.All() {
		if _, found := expected.Get(key); !found {
			return m.mismatch(actual, expected, "the key %s is not expected", interp.Brief(key))
		}
	}
	for key, wanted := range expected.All() {
		item, found := actual.Get(key)
		if !found {
			return m.mismatch(actual, expected, "the key %s is missing", interp.Brief(key))
		}
		if err := m.matchAt(key, item, wanted); err != nil {
			return err
		}
	}
	return nil
}

func (m *matcher) matchNumbers(actual, expected lib.Value) error {
	m.total++
	if actual == expected {
		return nil
	}
	a, _ := data.UnroundedTensor(m.Call, actual)
	e, _ := data.UnroundedTensor(m.Call, expected)
	result, err := compare.Tensors(m.Ctx, a, e, m.tolerance)
	if err == nil && !result.Same() {
		m.noteHostValues(actual, expected, result.WorstGap)
	}
	return err
}

func (m *matcher) noteHostValues(actual, expected lib.Value, gap float64) {
	m.differing++
	if m.worst == nil || gap > m.worst.gap {
		a, e := checkExcerpt(actual), checkExcerpt(expected)
		m.worst = &worstElement{gap: gap, detail: describeGap(m.place(), a, e, gap), bothNaN: a == "nan" && e == "nan"}
	}
}

func (m *matcher) matchTensors(actual, expected lib.Value) error {
	a, err := m.tensorBeside(actual, expected)
	if err != nil {
		return m.mismatch(actual, expected, "the actual value is no array: %v", err)
	}
	e, err := m.tensorBeside(expected, actual)
	if err != nil {
		return m.mismatch(actual, expected, "the expected value is no array: %v", err)
	}
	result, err := compare.Tensors(m.Ctx, a, e, m.tolerance)
	if interp.Stops(err) {
		return err
	}
	if err != nil && a.Rank() > 0 && e.Rank() == 0 {
		return m.mismatch(a, e, "%v", err).
			Hint("nothing is broadcast; fill(%v, %s) has that value in every place", a.Shape(), render.Line(e))
	}
	if err != nil {
		return m.mismatch(a, e, "%v", err)
	}
	m.total += result.Total
	m.differing += result.Differing
	if !result.Same() && (m.worst == nil || result.WorstGap > m.worst.gap) {
		place := m.place()
		if a.Rank() > 0 {
			place += tensor.Shape(a.Shape().Index(result.Worst)).String()
		}
		got, want := render.Element(a, result.Worst), render.Element(e, result.Worst)
		m.worst = &worstElement{
			m.place(),
			a,
			e,
			describeGap(place, got, want, result.WorstGap),
			result.WorstGap,
			got == "nan" && want == "nan",
		}
	}
	return nil
}

func describeGap(place, actual, expected string, gap float64) string {
	detail := fmt.Sprintf("%s is %s, expected %s", place, actual, expected)
	if !math.IsInf(gap, 0) {
		detail += fmt.Sprintf(", off by %.3g", gap)
	}
	return detail
}

// tensorBeside gives literals the dtype of the other side, if it is a tensor and they fit.
// So a float32 result equals the 0.1 that it was fed, while 2.5 beside an int32 stays 2.5.
func (m *matcher) tensorBeside(v, other lib.Value) (*tensor.Tensor, error) {
	if t, ok := v.(*tensor.Tensor); ok {
		return t, nil
	}
	if like, ok := other.(*tensor.Tensor); ok {
		if t, err := tensor.From(v, like.DType()); err == nil && !data.HoldsTensor(v) {
			return t, nil
		}
	}
	return data.UnroundedTensor(m.Call, v)
}
