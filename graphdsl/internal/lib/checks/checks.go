// Package checks has the builtins that assert.
package checks

import (
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// Builtins lists them all.
var Builtins = slices.Concat(checkBuiltins, caseBuiltins)

var checkBuiltins = lib.Group("checks", []lib.Builtin{
	{
		Name: "assert_equal", Effect: lib.Pure, Params: "actual, expected", Fn: assertEqual,
		Doc: "Fails unless structure, shapes and values are equal.\n" +
			"Nothing is broadcast. Dtypes may differ, a literal takes the dtype of the tensor that it meets, and NaN equals nothing.",
		Example: `assert_equal({"y": tensor([0.1, 0.2])}, {"y": [0.1, 0.2]})`,
	},
	{
		Name:    "assert_close",
		Effect:  lib.Pure,
		Params:  "actual, expected, rtol=1e-5, atol=1e-6, equal_nan=False",
		Fn:      assertClose,
		Doc:     "Fails unless structure and shapes are equal and abs(actual - expected) <= atol + rtol * abs(expected).",
		Example: `assert_close(tensor([1.0, 2.001]), [1, 2], rtol=1e-3)`,
	},
	{
		Name: "assert_error", Effect: lib.Pure, Params: "f, *texts", Fn: assertError,
		Doc:     "Calls f() and fails unless that gives an error whose message holds every text.",
		Example: `assert_error(lambda: const(300, uint8), "300", "uint8")`,
	},
	{
		Name:   "assert_golden",
		Effect: lib.UsesFiles,
		Params: "actual, path, rtol=1e-5, atol=1e-6, equal_nan=False",
		Fn:     assertGolden,
		Doc: "Fails unless actual is close to what a file holds; `tfrepl test --update` writes the file.\n" +
			"A tensor goes in .npy and a dict of tensors in .npz; the other formats of save work too.",
		Example: "save(\"scores.npy\", [0.25, 0.75])\nassert_golden(tensor([0.25, 0.75]), \"scores.npy\")",
	},
})

func assertEqual(c lib.Call) (lib.Value, error) {
	return nil, checkMatch(c, c.Args[0], c.Args[1], compare.Tolerance{})
}

func assertClose(c lib.Call) (lib.Value, error) {
	tolerance, err := checkTolerance(c)
	if err != nil {
		return nil, err
	}
	return nil, checkMatch(c, c.Args[0], c.Args[1], tolerance)
}

// checkTolerance reads the third to fifth arguments.
func checkTolerance(c lib.Call) (t compare.Tolerance, err error) {
	if err := c.Unpack(nil, nil, &t.Relative, &t.Absolute, &t.EqualNaN); err != nil {
		return t, err
	}
	for i, bound := range []float64{t.Relative, t.Absolute} {
		if !(bound >= 0 && bound <= math.MaxFloat64) {
			return t, c.ArgError(2+i, "a finite number, zero or more")
		}
	}
	return t, nil
}

func assertError(c lib.Call) (lib.Value, error) {
	var texts []string
	if err := c.Unpack(nil, &texts); err != nil {
		return nil, err
	}
	// Calling anything else is an error too, which would pass the check for the wrong reason.
	if !c.Accepts(c.Args[0], 0) {
		return nil, interp.Errorf("assert_error needs a function that it can call with no arguments").
			Hint("write assert_error(lambda: ...)")
	}
	result, err := c.Invoke(c.Args[0])
	switch {
	case err == nil:
		return nil, interp.Failf("assert_error failed: there was no error, and the result was %s", checkExcerpt(result))
	case interp.Stops(err):
		return nil, err
	}
	message := interp.AsError(err).Text()
	if i := slices.IndexFunc(texts, func(text string) bool { return !strings.Contains(message, text) }); i >= 0 {
		return nil, interp.Failf("assert_error failed: the error does not hold %q\nerror: %s",
			texts[i], strings.ReplaceAll(message, "\n", "\n       "))
	}
	return nil, nil
}
