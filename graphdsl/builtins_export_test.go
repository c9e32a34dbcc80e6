package graphdsl

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// layers makes two variables that are both named w, two with no name, slots for all and a random stream.
const layers = `def dense(h):
    w = variable(random_normal([2, 2]))
    return h @ w + [variable(zeros([2]))][0]
x = const(ones([1, 2]))`

const buildModel = "out = dense(dropout(dense(x), 0.25)); step = adam(reduce_sum(square(out - 1)), 0.1)"

const trainOn = "for _ in range(5): run(step)\nrun(out).tolist()"

func TestACheckpointNeverRestoresAnEarlierBuildOfTheModel(t *testing.T) {
	for name, builds := range map[string][2]int{"held when saved": {2, 1}, "held when restored": {1, 2}, "held by both": {3, 2}} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			var prompts [2]*testPrompt
			for i, count := range builds {
				prompts[i] = newTestPrompt(t)
				prompts[i].must(layers + "\nheld = []")
				for range count {
					prompts[i].must(buildModel + "; held.append(step)")
				}
			}
			saver, reader := prompts[0], prompts[1]
			saver.must(trainOn + "\nsave_checkpoint('model')")
			reader.expectError("restore('model')", "nothing was restored", "variables named out/w: ", "newest=True")
			reader.must("restore('model', newest=True)")
			reader.expectText(trainOn, saver.must(trainOn))
		})
	}
}

func TestCheckpointKeysDoNotDependOnWhoTookANameLater(t *testing.T) {
	t.Chdir(t.TempDir())
	saver, reader := newTestPrompt(t), newTestPrompt(t)
	saver.must(layers + "\n" + buildModel + "\nw = out * 2\nsave_checkpoint('model')")
	reader.must(layers + "\n" + buildModel + "\nrestore('model')")
	reader.expectText(trainOn, saver.must(trainOn))
}

func TestADenseTableIsExportedWithItsEntries(t *testing.T) {
	t.Chdir(t.TempDir())
	p := newTestPrompt(t)
	p.must(
		`table = raw_ops.MutableDenseHashTableV2(const(-5, int64), const(-6, int64), value_dtype=int64, initial_num_buckets=8)
run(raw_ops.LookupTableInsertV2(table, tensor([1], int64), tensor([9], int64)))
k = placeholder int64[?]
export("model", {"k": k}, {"v": raw_ops.LookupTableFindV2(table, k, tensor(-1, int64))})`,
	)
	p.expectText(`load_model("model")([1, 2])["v"].tolist()`, "[9, -1]\n")
}

func TestTrainingResumesExactlyInWhateverOrderTheModelIsBuilt(t *testing.T) {
	t.Chdir(t.TempDir())
	random := rand.New(rand.NewPCG(1, 2))
	shuffled := func(separator string, parts ...string) string {
		parts = slices.Clone(parts)
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		return strings.Join(parts, separator)
	}
	build := func() *testPrompt {
		p := newTestPrompt(t)
		p.must(layers + "\nfiled, added = {}, []\n" + shuffled(
			"\n",
			"a = dense(x)",
			"b = dropout(dense(x), 0.5)",
			"c, d = dense(x), dense(dropout(x, 0.5))",
			"added.append(dense(x))",
			"heads = {"+shuffled(", ", `"p": dense(x)`, `"q": dense(x)`)+"}",
			"for key in ["+shuffled(", ", `"r"`, `"s"`, `"t"`)+"]:\n    layer = dense(x)\n    filed[key] = layer",
			"deep = x\nfor i in range(3):\n    deep = tanh(dense(deep))",
		))
		p.must(`parts = [a, b, c, d, added[0], heads["p"], heads["q"], filed["r"], filed["s"], filed["t"], deep]
out = add_n([part * (i + 1) for i, part in enumerate(parts)])
` + shuffled("\n", "step = adam(square(out - 1), 0.1)", "other = adam(square(a + c), 0.01, beta1=0.5)"))
		return p
	}
	const train = "for _ in range(3): run(step); run(other)\n[run(part).tolist() for part in parts]"
	saver := build()
	saver.must(train + "\nsave_checkpoint('model')")
	want := saver.must(train)
	for range 4 {
		reader := build()
		reader.must("variable(5.0)") // which is only shown
		reader.expectText("restore('model')\n"+train, want)
	}
}

func TestACheckpointWithoutScopesIsNeverPairedByOrderSilently(t *testing.T) {
	p := newTestPrompt(t)
	p.must("def dense():\n    w = variable(zeros([2, 2]))\n    return w * 1\nhidden = dense()")
	const restore = "restore('../session/export/testdata/released/fbc9d70/checkpoint')"
	p.expectError(restore, "variables named w: 1 here and 2 there")
	if shown := p.must("out = dense()\n" + restore); !strings.Contains(shown, "hidden/w from w_1, out/w from w") {
		t.Errorf("it showed %q", shown)
	}
	shown := p.must("del hidden, out\nw = variable(zeros([2, 2]))\n" + restore)
	if !strings.HasSuffix(shown, "no variable took: bias, w_1\n") {
		t.Errorf("a top-level name picks its own key and leaves the others, yet it showed %q", shown)
	}
}

func TestACheckpointOfAnotherModelIsRefusedByItsKeys(t *testing.T) {
	t.Chdir(t.TempDir())
	p := newTestPrompt(t)
	p.must(`x = placeholder float[?]
w = variable(2.0)
bias = variable(1.0)
export("model", {"x": x}, {"y": x * w + bias})
del bias
offset = variable(5.0)
export("other", {"x": x}, {"y": x * w + offset})`)
	p.expectError(`load_model("model", checkpoint="other/variables/variables")`,
		`does not fit the model: it lacks 1 of 2 keys, such as "bias"`,
		`1 key that the model does not ask for, such as "offset"`)
}

func TestAnExportedRandomStreamGoesOnButIsNotAmongTheVariables(t *testing.T) {
	t.Chdir(t.TempDir())
	p := newTestPrompt(t)
	p.must(`x = placeholder float[2]
random = variable(2.0)
y = x * random + random_normal([2])
export("first", {"x": x}, {"y": y})
m = load_model("first")
export("second", m.inputs, m.outputs)`)
	draw := p.must("run(y, {x: [1, 2]}).tolist()")
	for _, path := range []string{"first", "second"} {
		p.must("m = load_model('" + path + "')")
		p.expectText("[run(v).tolist() for v in m.variables.values()]", "[2.0]\n")
		p.expectText(`m([1, 2])["y"].tolist()`, draw)
	}
}

func BenchmarkCheckpoint(b *testing.B) {
	for name, variables := range map[string]string{
		"6000 small": "[variable(ones([4])) for i in range(6000)]", "100 of 4 MB": "[variable(ones([1024, 1024])) for i in range(100)]",
	} {
		b.Chdir(b.TempDir())
		p := newTestPrompt(b)
		p.must("ws = " + variables + "\nsave_checkpoint('model')")
		for _, call := range []string{"save_checkpoint", "restore"} {
			b.Run(call+" "+name, func(b *testing.B) {
				for b.Loop() {
					p.must(call + "('model')")
				}
			})
		}
	}
}

func TestRestoreTellsOfWeightsThatNothingTook(t *testing.T) {
	t.Chdir(t.TempDir())
	saver, shorter, predictor := newTestPrompt(t), newTestPrompt(t), newTestPrompt(t)
	const three = layers + "\nparts = [dense(x) for i in range(3)]"
	saver.must(three + "\nnoisy = dropout(add_n(parts), 0.5)\nstep = adam(noisy, 0.1)\nsave_checkpoint('model')")
	shorter.expectText(layers+"\nparts = [dense(x) for i in range(2)]\nrestore('model')",
		"note: model also holds weights that no variable took: parts/2/Variable, parts/2/w\n")
	predictor.expectText(three+"\nrestore('model')", "")
	predictor.expectText("seen = raw_ops.MutableHashTableV2(key_dtype=int64, value_dtype=int64)\nrestore('model')",
		"note: model lacks these tables, which keep their entries: seen\n")
}
