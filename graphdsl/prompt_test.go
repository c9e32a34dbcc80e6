package graphdsl

import (
	"strings"
	"testing"
)

func TestHabitsFromIPython(t *testing.T) {
	p := newTestPrompt(t)
	for _, entry := range [][2]string{
		{"6 * 7", "42\n"},
		{"[8];  # quiet", ""},
		{"Out[1], Out[2], _", "(42, [8], [8])\n"},
		{"1; 2;\n3", "1\n3\n"},
		{">>> loss = 1\n>>> for i in [loss]:\n...     print(i)\n...\n1\nIn [9]: loss + 1\nOut[9]: 2", "1\n2\n"},
		{"In = [5]\nIn [0]", "5\n"},
		{"if True:\n    def f(x):\n        return x  # as it is", ""},
		{"f??", "def f(x):\n    return x\ndefined at In[7]:2\n"},
	} {
		if got := p.must(entry[0]); got != entry[1] {
			t.Errorf("%s\n got %q\nwant %q", entry[0], got, entry[1])
		}
	}
	for code, want := range map[string]string{
		`help("batch")`:                      " conv2d ",
		`help("pool")`:                       "max_pool2d(",
		`help("RISING order")`:               "sorted(",
		`save_script(temp_dir() + "/a.tfs")`: "a script has no Out",
		"len??":                              "The number of items",
		"plot([1, 2]);":                      "2",
	} {
		if got := p.must(code); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", code, got)
		}
	}
	for code, want := range map[string]string{
		"run(los)":        "did you mean loss?",
		"Out[7]":          "no result of entry 7",
		`help("sofmaxx")`: "did you mean softmax?",
	} {
		if _, err := p.try(code); err == nil || !strings.Contains(reportOf(err), want) {
			t.Errorf("%s: got %v", code, err)
		}
	}
}

func TestOutForgets(t *testing.T) {
	p := newTestPrompt(t)
	p.must("big = zeros([150, 1024, 1024], uint8); big;")
	p.must("[big];")
	if got := p.must("print(Out)"); got != "<the results of entries [2]>\n" {
		t.Errorf("got %s", got)
	}
	p.must("reset()")
	for range 101 {
		p.must("1")
	}
	p.must(`assert_error(lambda: Out[5], "no result"); Out[6]`)
}

func TestUnsavedVariables(t *testing.T) {
	t.Chdir(t.TempDir())
	p := newTestPrompt(t)
	for _, entry := range [][2]string{
		{"x = placeholder float[]; w, b, idle = [variable(1.0) for i in range(3)]; y = w * x + b; step = adam(y)", ""},
		{`export("model", {"x": x}, {"y": y}); m = load_model("model"); m(1.0); run(dropout(y, 0.5), {x: 1})`, ""},
		{"run(step, {x: 1})", "b w"},
		{`save_checkpoint("ckpt")`, ""},
		{"run(assign(w, 0))", "w"},
		{`restore("ckpt")`, ""},
		{"run(step, {x: 1}); reset()", ""},
	} {
		p.must(entry[0])
		if got := strings.Join(p.Unsaved(), " "); got != entry[1] {
			t.Errorf("after %s: got %q", entry[0], got)
		}
	}
}
