package lib

import (
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// Tests finds and runs a script's test functions.
type Tests struct {
	UpdateGolden bool   // as in graphdsl.Options
	GoldenLedger string // likewise

	thread   *interp.Thread
	replaced map[string]error // the failures of tests whose names went to later ones
}

// Cases is a test function that the decorator cases has given several sets of arguments.
type Cases struct {
	Function *interp.Function
	Labels   []string
	Args     map[string][]Value // by label
}

// TypeName implements [interp.Object].
func (*Cases) TypeName() string { return "cases" }

// testFunction gives nil for a value that is no test.
func testFunction(name string, v Value) *interp.Function {
	cases, ok := v.(*Cases)
	if ok {
		return cases.Function
	}
	if function, ok := v.(*interp.Function); ok && strings.HasPrefix(name, "test_") {
		return function
	}
	return nil
}

// noteReplaced remembers a test that an assignment keeps from ever running.
func (t *Tests) noteReplaced(name string, old, v Value) {
	lost, kept := testFunction(name, old), testFunction(name, v)
	if lost == nil || kept == nil || lost == kept {
		return
	}
	err := interp.Errorf("%s is defined twice, so the one at %v would never run", name, lost.Pos).
		Hint("rename one of them")
	if lost.Pos == kept.Pos {
		err = interp.Errorf("%s is defined again and again, so only the last would run", name).
			Hint("@cases(values) above a def makes a case of each value")
	}
	err.Pos = kept.Pos
	t.replaced = with(t.replaced, name, error(err))
}

// CaseNames lists the cases of the test functions, in the order of their definition.
func (t *Tests) CaseNames() (names []string) {
	for _, g := range globalsOf(t.thread) {
		if cases, several := g.Value().(*Cases); several && t.replaced[g.Name] == nil {
			for _, label := range cases.Labels {
				names = append(names, g.Name+"["+label+"]")
			}
		} else if testFunction(g.Name, g.Value()) != nil {
			names = append(names, g.Name)
		}
	}
	return names
}

// RunCase calls one of [Tests.CaseNames].
func (t *Tests) RunCase(name string) error {
	defined, label, _ := strings.Cut(name, "[")
	test := t.thread.Lookup(defined)
	if test == nil {
		return interp.Errorf("%s is not defined", name)
	}
	if err := t.replaced[defined]; err != nil {
		return err
	}
	function, args := test.Value(), []Value(nil)
	if cases, several := function.(*Cases); several {
		function, args = cases.Function, cases.Args[strings.TrimSuffix(label, "]")]
	}
	_, err := t.thread.CallFunction(function, args...)
	return err
}
