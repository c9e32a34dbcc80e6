package graphdsl

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

const completionSetUp = `
pixels = placeholder float[?, 3]
größe = tensor([1, 2])
results = {"loss": größe, "logits": [pixels], 3: 4}
def scale(value, factor=2):
    """Multiplies."""
    exit(9)
export("model", inputs={"image": pixels}, outputs={"score": identity(pixels * 2, name="hidden/out")})
m = load_model("model")
`

// atCursor removes the | from code and gives its offset.
func atCursor(code string) (string, int) {
	before, after, _ := strings.Cut(code, "|")
	return before + after, len(before)
}

func TestComplete(t *testing.T) {
	createFiles(t, map[string]string{"data/x.npy": "", "data/x y.csv": "", "data/.hidden": ""})
	p := newTestPrompt(t)
	p.must(completionSetUp)
	for written, want := range map[string]string{
		"pix|":                       "pix: pixels node float32[?, 3]",
		"1 + grö| * 2":               "grö: größe tensor int32[2]",
		"PIX|":                       "PIX: pixels node float32[?, 3]",
		"lamb|":                      "lamb: lambda keyword",
		"has_n|":                     "has_n: has_node function (name)",
		"fresh = 1\nfre|":            "fre: fresh name",
		"def f(quantity):\n  quan|":  "quan: quantity name",
		"scale(1, fa|":               "fa: factor= param",
		"scale(factor=1,\n  fact|":   "fact:",
		"scale([1, fact|":            "fact:",
		"reduce_sum(pixels, keepd|)": "keepd: keepdims= param",
		"x = placeholder ui|":        "ui: uint16 dtype; uint32 dtype; uint64 dtype; uint8 dtype",
		"zeros([1], dtype=do|":       "do: double dtype",
		"pixels.sh|":                 "sh: shape list 2 items",
		"results['logits'][-1].na|":  "na: name str 'pixels'",
		"results.ke|":                "ke: keys function ()",
		`"a".up|`:                    "up: upper function ()",
		"scale(1).|":                 ":",
		"raw_ops.Cholesky|":          "Cholesky: Cholesky function (input, name=None); CholeskyGrad function (l, grad, name=None)",
		`results["lo|`:               "lo: logits list 1 item; loss tensor int32[2]",
		`results.get("los|")`:        "los: loss tensor int32[2]",
		`run("pi|`:                   "pi: pixels node float32[?, 3]",
		`run(y, {"hid|`:              "hid: hidden/out node float32[?, 3]",
		`m({"i|`:                     "i: image node float32[?, 3]",
		`m["sco|"]`:                  "sco: score node",
		`m.signatures["serving_default"].outputs["|`: ": score node float32[?, 3]",
		"m(image|":                          "image: image= param; image function (images, label=None, title=None)",
		`help("linear|`:                     "linear: linear algebra name",
		`load("da|`:                         "da: data/ path",
		`load("data/|`:                      ": x y.csv path; x.npy path",
		`conv2d(pixels, [1, 2], padding="|`: ": SAME choice; VALID choice",
		`max_pool2d(pixels, [2, 2], 2, "V|`: "V: VALID choice",
		`resize(pixels, method="bil|`:       "bil: bilinear choice",
		`const(1, name="|`:                  ":",
		`load_model("m", checkpoint="da|`:   "da: data/ path",
		`m["score"].dty|`:                   "dty: dtype dtype",
		`f"{pix|`:                           "pix: pixels node float32[?, 3]",
		"# pix|":                            ":",
		"1|":                                ":",
	} {
		code, cursor := atCursor(written)
		completions := p.Complete(code, cursor)
		var items []string
		for _, item := range completions.Items {
			items = append(items, strings.TrimSpace(item.Text+" "+item.Kind+" "+item.Detail))
		}
		got := strings.TrimSpace(code[completions.Start:completions.End] + ": " + strings.Join(items, "; "))
		if got != want {
			t.Errorf("%s\n got %q\nwant %q", written, got, want)
		}
	}
}

func TestSignatureAndInspect(t *testing.T) {
	t.Chdir(t.TempDir())
	p := newTestPrompt(t)
	p.must(completionSetUp)
	for written, want := range map[string][2]string{
		"scale(|":                   {"scale(value, factor=2)", "Multiplies."},
		"scale(len([1]), [(2, |)])": {"scale(value, factor=2)", "Multiplies."},
		"scale(len(|":               {"len(x)", "The number of items"},
		"scale(pix|els)":            {"scale(value, factor=2)", "float32[?, 3]"},
		"scale(')', |":              {"scale(value, factor=2)", "Multiplies."},
		"results.get(|":             {"results.get(key, default=None)", "The value for a key"},
		"has_node|":                 {"", "Example"},
		"|results['loss']":          {"", "3 items"},
		"results['loss']|":          {"", "int32[2]"},
		"m(|":                       {"m(image)", "serving_default"},
		`m["score"]|`:               {"", "Identity"},
		`m["sc|ore"]`:               {"", "Identity"},
		`m["absent"]|`:              {},
		`f"{pix|els:5}"`:            {"", "float32[?, 3]"},
		"m|":                        {"", "serving_default"},
		"scale(1) + |":              {},
		"def scale(|":               {},
		"scale(unknown(|":           {},
	} {
		code, cursor := atCursor(written)
		shown, found := p.Inspect(code, cursor, p.Format())
		got := p.Signature(code, cursor)
		if got != want[0] || found != (want[1] != "") ||
			!strings.Contains(shown.Text, want[1]) {
			t.Errorf("%s: got %q and\n%s\nwant %q", written, got, shown.Text, want)
		}
	}
}

// printSignal tells when a cell has printed.
type printSignal struct {
	*testPrompt
	printed chan struct{}
}

func (s printSignal) Print(string) { close(s.printed) }

func TestBuiltinsCompleteWhileACellRuns(t *testing.T) {
	p := newTestPrompt(t)
	ctx, cancel := context.WithCancel(t.Context())
	out, done := printSignal{p, make(chan struct{})}, make(chan error)
	go func() { done <- p.Eval(ctx, cell.Source{Code: "print()\nwhile True: has_more = [1]"}, out) }()
	<-out.printed
	if items := p.Complete("has_", 4).Items; len(items) != 1 || items[0].Text != "has_node" {
		t.Errorf("got %v", items)
	}
	cancel()
	<-done
}

func FuzzCursor(f *testing.F) {
	for _, code := range []string{`results["logits"][0].`, `f"{scale(a=`, "x[-1]).(\n'", "placeholder "} {
		f.Add(code, len(code))
	}
	p := newTestPrompt(f)
	p.must(`results = {"logits": [const 1], "none": []}; scale = lambda a: a`)
	f.Fuzz(func(t *testing.T, code string, cursor int) {
		if c := p.Complete(code, cursor); c.Start < 0 || c.Start > c.End || c.End > len(code) {
			t.Errorf("%d to %d is outside the code", c.Start, c.End)
		}
		p.Signature(code, cursor)
		p.Inspect(code, cursor, p.Format())
	})
}

func BenchmarkCursorAmongManyNames(b *testing.B) {
	p := newTestPrompt(b)
	var code strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&code, "name_%d = const %d\n", i, i)
	}
	p.must(code.String())
	b.Run("complete", func(b *testing.B) {
		for b.Loop() {
			p.Complete("y = name_99", 11)
		}
	})
	b.Run("signature", func(b *testing.B) {
		for b.Loop() {
			p.Signature("y = run(name_99, ", 17)
		}
	})
}
