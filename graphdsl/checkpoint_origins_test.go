package graphdsl

import (
	"strings"
	"testing"
)

func buildFrom(lines ...string) string {
	return layers + "\ndef block(h):\n    inner = dense(h)\n    return dense(inner)\n" +
		"def build(x):\n    left, right, deep = [], [], x\n    " + strings.Join(lines, "\n    ") +
		"\nout = build(x)\nstep = adam(reduce_sum(square(out - 1)), 0.1)"
}

func TestLayersOfOneStatementAreRestoredInAnyOrder(t *testing.T) {
	for name, lines := range map[string][3]string{
		"names":   {"a = dense(x)", "b = dense(x * 2)", "return a - 3 * b"},
		"nested":  {"a = block(x)", "b = block(x * 2)", "return a - 3 * b"},
		"dropout": {"a = dropout(dense(x), 0.5)", "b = dropout(dense(x), 0.5)", "return a - 3 * b"},
		"lists":   {"left.append(dense(x))", "right.append(dense(x))", "return left[0] - 3 * right[0]"},
		"loop":    {"for i in range(3): deep = tanh(dense(deep))", "a, b = dense(x), dense(x)", "return deep + a - 3 * b"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			saver, reader := newTestPrompt(t), newTestPrompt(t)
			saver.must(buildFrom(lines[0], lines[1], lines[2]) + "\n" + trainOn + "\nsave_checkpoint('model')")
			reader.must(buildFrom(lines[1], lines[0], lines[2]))
			const rounded = "\nrun(out).astype(float64).round(3).tolist()"
			reader.expectText("restore('model')"+rounded, saver.must(rounded))
			const train = "for _ in range(3): run(step)" + rounded
			reader.expectText(train, saver.must(train))
		})
	}
}

func TestRenamedLayersAreNeverPairedByOrderSilently(t *testing.T) {
	t.Chdir(t.TempDir())
	saver, renamed, moved := newTestPrompt(t), newTestPrompt(t), newTestPrompt(t)
	want := saver.must(
		buildFrom("a = dense(x)", "b = dense(x)", "return a - b") + "\nsave_checkpoint('model')\nrun(out).tolist()",
	)
	shown := renamed.must(
		buildFrom("a = dense(x)", "c = dense(x)", "return a - c") + "\nrestore('model')\nrun(out).tolist()",
	)
	if !strings.Contains(shown, "c=dense > w from out/w") || !strings.HasSuffix(shown, want) {
		t.Errorf("it showed %q, and the saver %q", shown, want)
	}
	moved.must(buildFrom("c = dense(x)", "a = dense(x)", "return a - c"))
	moved.expectError("restore('model')", "nothing was restored", "both renamed and moved")
}

func TestAnExportedModelTakesACheckpointOfAnotherOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	exporter, saver := newTestPrompt(t), newTestPrompt(t)
	const a, b, result = "a = dense(x)", "b = block(x)", "return a - 3 * b"
	exporter.must(buildFrom(a, b, result) + "\np = placeholder float\nexport('exported', {'p': p}, {'out': out + p})")
	saver.must(buildFrom(b, a, result) + "\n" + trainOn + "\nsave_checkpoint('model')")
	saver.must("assert_close(load_model('exported', checkpoint='model')(0.0)['out'], run(out))")
	exporter.must("export('part', {'p': p}, {'out': out.inputs[0] + p})")
	saver.must("assert_close(load_model('part', checkpoint='model')(0.0)['out'], run(out.inputs[0]))")
	saver.must("del step\nrestore('exported')\nassert_close(load_model('exported')(0.0)['out'], run(out))")
}
