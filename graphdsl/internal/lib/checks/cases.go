package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

var caseBuiltins = lib.Group("checks", []lib.Builtin{{
	Name: "cases", Effect: lib.Pure, Params: "values", Fn: casesBuiltin,
	Doc: "Above a test function, as @cases(values), makes a case of each value, which is reported by itself.\n" +
		"A dict gives the cases their names. A function of several parameters takes a tuple for each case.",
	Example: "@cases([1, 8, 64])\ndef test_batch(size):\n    assert len(ones([size])) == size",
}, {
	Name: "skip", Effect: lib.Pure, Params: "reason", Fn: skip,
	Doc:     "Ends a test as skipped. At the top level it skips the whole file.",
	Example: "def test_against_release():\n    if not exists(\"release\"):\n        skip(\"there is no release yet\")",
}})

func skip(c lib.Call) (lib.Value, error) {
	var reason string
	if err := c.Unpack(&reason); err != nil {
		return nil, err
	}
	if strings.TrimSpace(reason) == "" {
		return nil, c.ArgError(0, "a few words on why")
	}
	if c.State().Interactive { // where an exit would end the session
		return nil, interp.Errorf("skipped: %s", reason)
	}
	return nil, &cell.Exit{Skipped: reason}
}

func casesBuiltin(c lib.Call) (lib.Value, error) {
	var values []lib.Value
	if _, isText := c.Args[0].(string); isText {
		return nil, c.ArgError(0, "a list or dict").Hint("glob(pattern) lists files")
	}
	if err := c.Unpack(&values); err != nil {
		return nil, err
	}
	if len(values) == 0 {
		return nil, interp.Errorf("cases: %s is empty, so nothing would be tested", c.Label(0))
	}
	labels, taken := make([]string, len(values)), map[string]int{}
	for i, v := range values {
		label := caseLabel(v)
		for labels[i] = label; taken[labels[i]] > 0; labels[i] = fmt.Sprintf("%s#%d", label, taken[label]) {
			taken[label]++
		}
		taken[labels[i]]++
		if named, ok := c.Args[0].(*interp.Dict); ok {
			values[i], _ = named.Get(v)
		}
	}
	return lib.Builtin{
		Name:   "cases",
		Effect: lib.Pure,
		Params: "function",
		Doc:    "Makes cases of a test function.",
		Fn: func(c lib.Call) (lib.Value, error) {
			return makeCases(c, labels, values)
		},
	}.Function(), nil
}

func caseLabel(v lib.Value) string {
	if text, ok := v.(string); ok {
		return text
	}
	return interp.Brief(v)
}

func makeCases(c lib.Call, labels []string, values []lib.Value) (lib.Value, error) {
	function, ok := c.Args[0].(*interp.Function)
	if _, stacked := c.Args[0].(*lib.Cases); stacked {
		return nil, interp.Errorf("a function takes one @cases").
			Hint("for every pair, write @cases([(a, b) for a in xs for b in ys])")
	}
	if !ok {
		return nil, c.ArgError(0, "a function")
	}
	cases := &lib.Cases{Function: function, Labels: labels, Args: map[string][]lib.Value{}}
	for i, v := range values {
		cases.Args[labels[i]] = []lib.Value{v}
		if items, ok := interp.Items(v); ok && len(c.Keywords(function)) > 1 && c.Accepts(function, len(items)) {
			cases.Args[labels[i]] = slices.Clone(items)
		}
	}
	return cases, nil
}
