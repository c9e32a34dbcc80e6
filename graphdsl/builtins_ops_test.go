package graphdsl

import (
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

func TestEachTurnOfALoopDrawsAnew(t *testing.T) {
	newTestPrompt(t).must(`
def draws():
    set_seed(3)
    turn = lambda i, all: (i + 1, all + one_hot(i, 50) * random_uniform([]))
    return while_loop(lambda i, all: i < 50, turn, [0, zeros([50])])[1]
a, b = draws(), draws()
first, second = run(a), run(a)
assert_equal(size(raw_ops.Unique(concat([first, second], 0)).y), 100)
assert_equal([run(b), run(b)], [first, second])`)
}

func TestTrainingWithDropoutResumesExactly(t *testing.T) {
	t.Chdir(t.TempDir())
	const model = `
w = variable(ones([8, 8]))
loss = reduce_mean(square(dropout(w, 0.5) @ random_normal([8, 2]) - 1))
step = adam(loss, 0.1)
def train(): return [run([step, loss])[1] for i in range(5)]
`
	first, second := newTestPrompt(t), newTestPrompt(t)
	first.must(model + `done = train(); save_checkpoint("half")`)
	second.must(model + `restore("half")`)
	if want, got := first.must("print(train())"), second.must("print(train())"); got != want {
		t.Errorf("the losses after restoring are %s, want %s", got, want)
	}
}

func TestEveryRawOpHasASignatureAndHelp(t *testing.T) {
	p := newTestPrompt(t)
	names := interp.AttrNames(p.state.Builtin("raw_ops"))
	if len(names) < 1000 {
		t.Fatalf("there are only %d ops", len(names))
	}
	for _, name := range names {
		// An unknown keyword is refused after the parameters have been compiled, and before anything is built.
		_, err := p.try("raw_ops." + name + "(no_such_parameter=1)")
		if err == nil ||
			!strings.Contains(err.Error(), "no parameter named") {
			t.Errorf("%s: %v", name, err)
		}
		if help := p.must("help(raw_ops." + name + ")"); !strings.Contains(help, "name=None") {
			t.Errorf("%s: the help is %s", name, help)
		}
	}
}

func BenchmarkOps(b *testing.B) {
	for name, code := range map[string]string{
		"AddNode": "x + 1.0", "MatMulNode": "x @ w", "ReduceNode": "reduce_sum(x, 1)", "IndexNode": "x[:, 1]", "RandomNode": "random_normal([3])",
		"AddTensor": "t + 1.0", "IndexTensor": "t[i % 1000]", "SliceTensor": "t[i % 900:i % 900 + 32]", "ReduceTensor": "reduce_sum(w)",
		"DrawOnce": "run(random_normal([3]))", "Draw": "run(r)",
	} {
		b.Run(name, func(b *testing.B) {
			p := newTestPrompt(b)
			p.must("x = placeholder float[?, 3]; w = ones([3, 3]); t = ones([1000, 3]); r = random_normal([3]); n = 0")
			p.state.Thread.Lookup("n").Set(b.N)
			b.ReportAllocs()
			b.ResetTimer()
			p.must("def loop():\n    for i in range(n): " + code + "\nloop()")
		})
	}
}

func TestSizesAndFractionsMixAsInNumPy(t *testing.T) {
	p := newTestPrompt(t)
	p.must("x = placeholder float[?, 2]\nints = tensor([2, 3, 16777217])")
	p.expectText("run([x.sum() / x.size, x.size * x.max()], {x: [[1, 2], [3, 4]]}) == [2.5, 16]", "True\n")
	p.expectText("(ints > 2.5).tolist(), (16777216.5 < ints).tolist(), run(const(ints) == 2.5).tolist()",
		"([False, True, True], [False, False, True], [False, False, False])\n")
	p.expectError("ints + 2.5", "do not mix")
}
