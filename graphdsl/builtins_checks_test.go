package graphdsl

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

func wantFailedCheck(t *testing.T, p *testPrompt, code, want string) {
	t.Helper()
	_, err := p.try(code)
	failure, ok := errors.AsType[*cell.Error](err)
	if !ok || failure.Kind != cell.CheckFailed ||
		!strings.Contains(failure.Message+"\n"+strings.Join(failure.Hints, "\n"), want) {
		t.Errorf("%s gave %v, want a failed check with %q", code, err, want)
	}
}

func TestChecksThatPass(t *testing.T) {
	newTestPrompt(t).must(`
for dtype in [float16, bfloat16, float32, float64, complex64]:
    assert_equal(tensor([0.1, 3], dtype), [0.1, 3])
    assert_equal(0.1, tensor(0.1, dtype))
assert_equal(tensor([0, 1], uint8), tensor([0, 1], float64))
assert_equal(tensor([0, 1]), range(2))
assert_equal(tensor([[1], [2]]), [tensor([1]), tensor([2])])
assert_equal(tensor(["a", "é"]), [b"a", "é"])
assert_equal({"a": [1, (None, "x")], "b": tensor(2)}, {"b": 2.0, "a": [1, (None, "x")]})
assert_close(top_k([0.1, 0.7]), ([0.7], [1]))
assert_close([1.0, inf, 1e300], [1.000001, inf, 1.000001e300])
assert_close(tensor([nan]), [nan], equal_nan=True)
assert_error(lambda: 1 // 0)
assert_error(lambda: load("absent.npy"), "absent.npy", "working directory")
`)
}

func TestChecksThatFail(t *testing.T) {
	p := newTestPrompt(t)
	for code, want := range map[string]string{
		`assert_equal(tensor(9007199254740993), 9007199254740992)`:         "9007199254740993",
		`assert_equal(tensor(9007199254740993), 9007199254740992.0)`:       "9007199254740993",
		`assert_equal(9007199254740993, 9007199254740992.0)`:               "9007199254740993",
		`assert_equal(0.1, 0.10000000001)`:                                 "0.10000000001",
		`assert_equal(tensor([0.1]), [tensor(0.1, float64)])`:              "differ",
		`assert_equal(tensor([1, 2]), [1, 2.5])`:                           "[1] is 2, expected 2.5",
		`assert_equal(tensor(44, uint8), 300)`:                             "300",
		`assert_close(tensor(inf), 1e300)`:                                 "1e+300",
		`assert_close(tensor(nan), nan)`:                                   "equal_nan=True",
		`assert_close(tensor([1.0, 1.0]), 1.0)`:                            "shapes differ: [2] against []",
		`assert_close(tensor([[1.0, 2], [3, 4]]), [[1, 2.5], [3, 7]])`:     "2 of 4 elements differ",
		`assert_close({"a": [0.5, tensor([1.0, 4])]}, {"a": [0, [1, 7]]})`: "['a'][1][1] is 4.0, expected 7.0, off by 3",
		`assert_equal(tensor("1"), 1)`:                                     "cannot compare",
		`assert_equal(tensor(0), None)`:                                    "None",
		`assert_equal([1], (1,))`:                                          "list against tuple",
		`assert_equal([[1]], [[1, 2]])`:                                    "at [0], the lengths differ",
		`assert_equal({"a": 1}, {})`:                                       "'a' is not expected",
		`assert_equal({}, {"a": 1})`:                                       "'a' is missing",
		`assert_equal(const 2, 2)`:                                         "run it first",
		`assert_error(lambda: 3)`:                                          "no error",
		`assert_error(lambda: 1 // 0, "zero", "other")`:                    `does not hold "other"`,
	} {
		wantFailedCheck(t, p, code, want)
	}
}

func TestAMisusedCheckDoesNotPass(t *testing.T) {
	p := newTestPrompt(t)
	for _, code := range []string{
		`assert_error(3)`, `assert_error(lambda x: x)`, `assert_error(lambda: exit(0))`,
		`assert_close(1, 2, rtol=nan)`, `assert_close(1, 2, atol=inf)`, `a = []; a.append(a); assert_equal(a, a)`,
	} {
		if _, err := p.try(code); err == nil {
			t.Errorf("%s passed", code)
		}
	}
}

func TestGoldenFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	checking, updating := newTestPrompt(t), newTestPrompt(t)
	updating.state.Tests.UpdateGolden = true
	for path, value := range map[string]string{
		"golden/a.npy": `tensor([0.1, N], bfloat16)`,
		"a.npz":        `{"y": tensor([0.1, N]), "label": ["cat"]}`,
		"vector.csv":   `tensor([0.1, N])`,
		"columns.csv":  `{"y": tensor([0.1, N]), "id": ["007", "8"]}`,
		"a.json":       `{"y": (tensor([0.1, N]), None)}`,
		"a.jsonl":      `[{"y": N}, [0.1]]`,
		"lines.txt":    `"one\nN"`,
		"numbers.txt":  `tensor([0.1, N])`,
		"a.tfrecord":   `[example({"y": N})]`,
		"a.png":        `[[0, N]]`,
	} {
		check := func(n string) string {
			return "assert_golden(" + strings.Replace(value, "N", n, 1) + `, "` + path + `")`
		}
		wantFailedCheck(t, checking, check("1"), "there is no file "+path)
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was written without --update", path)
		}
		updating.must(check("1"))
		checking.must(check("1"))
		wantFailedCheck(t, checking, check("2"), "--update")
		updating.must(check("2"))
		checking.must(check("2"))
	}
}
