package graphdsl

import (
	"fmt"
	"testing"
)

// TestLoadedModelsTakeGradientsAndTrain uses the gradients that Python gave when it exported each model.
func TestLoadedModelsTakeGradientsAndTrain(t *testing.T) {
	for _, name := range []string{"convolutional", "attention", "lstm", "embedding", "compiled", "version1"} {
		t.Run(name, func(t *testing.T) {
			p := newTestPrompt(t)
			p.must(fmt.Sprintf("folder = %q", "../session/model/testdata/"+name))
			p.must(`
m, expected = load_model(folder), load(folder + "/expected.json")
def loss_of(outputs):
    return reduce_sum(square(list(outputs.values())[0]))
feed = {m.inputs["x"]: expected["inputs"]["x"]}
x = placeholder(m.inputs["x"].dtype, m.inputs["x"].shape, default=expected["inputs"]["x"])
for input, loss in [(m.inputs["x"], loss_of(m.outputs)), (x, loss_of(m(x)))]:
    for key, want in expected["gradients"].items():
        slope = gradients(loss, input if key == "x" else m.variables[key])[0]
        assert_close(run(slope, feed), want, rtol=1e-3, atol=1e-5)`)
			p.must(`
before, step = run(loss), adam(loss, 0.01)
for i in range(30):
    run(step)
assert loss_of(m(expected["inputs"]["x"])) < 0.98 * before`)
		})
	}
}

func TestConfiguringJITKeepsRandomDraws(t *testing.T) {
	const build = `set_seed(7)
x = placeholder float[64]
draws = [random_uniform([64]) * x + x, random_normal([64], seed=3) * x + x, dropout(x, 0.5) * x + x]
def draw(): return stack(run(draws, {x: ones([64])}))
`
	t.Chdir(t.TempDir())
	newTestPrompt(t).must(build + `save("plain.npy", stack([draw(), draw(), draw()]))`)
	newTestPrompt(t).must(build + `first = draw()
configure(jit=True)
assert_close(stack([first, draw(), draw()]), load("plain.npy"))`)
}
