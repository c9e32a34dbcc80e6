package modelview_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/display/modelview"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
)

const fixtures = "../../../session/model/testdata/"

func write(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testenv.Must(t, os.WriteFile(path, content, 0o600))
	return path
}

func shown(t *testing.T, path string, all bool) string {
	t.Helper()
	summary, err := modelview.Open(t.Context(), path, model.Options{})
	testenv.Must(t, err)
	return render.Plain(summary.Doc(all))
}

func TestTheFilesAloneShowWhatALoadedModelDoes(t *testing.T) {
	s, err := session.New(session.Options{})
	testenv.Must(t, err)
	for _, name := range []string{"attention", "convolutional", "embedding", "lstm", "signatures"} {
		m, err := model.Load(t.Context(), s, fixtures+name, model.Options{})
		testenv.Must(t, err)
		if got, want := shown(t, fixtures+name, false), render.Plain(modelview.Model(m, "")); got != want {
			t.Errorf("the files show\n%s\nand the model\n%s", got, want)
		}
	}
}

func TestWarningsComeFirstAndARepeatedSignatureOnlyByName(t *testing.T) {
	text := shown(t, fixtures+"training", false)
	warning, signature := strings.Index(text, "the layer drop is random"), strings.Index(text, "also named serve")
	if warning < 0 || signature < warning || strings.Contains(text, "serve_x") {
		t.Errorf("it shows\n%s", text)
	}
}

func TestALargeModelFitsAScreen(t *testing.T) {
	const depth = 300
	graph := "node { name: 'layer0/Neg' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"
	for i := range depth {
		graph += fmt.Sprintf("node { name: 'layer%d/Neg' op: 'Neg' input: 'layer%d/Neg' }", i+1, i)
	}
	path := write(t, "deep.pbtxt", []byte(graph))
	brief := shown(t, path, false)
	if strings.Count(brief, "\n") > 32 || !strings.Contains(brief, "--all") ||
		!strings.Contains(brief, "layer300 ") {
		t.Errorf("it shows\n%s", brief)
	}
	if all := shown(t, path, true); strings.Count(all, "  layer") <= depth {
		t.Errorf("with all, it shows\n%s", all)
	}
}

// A file that TensorFlow refuses is still shown, and its ops may then have any number of inputs.
func TestOpsWithTheWrongInputsAreShown(t *testing.T) {
	types := strings.Fields(
		`Reshape Cast MatMul Einsum Conv2D Conv2DBackpropInput Mul Add Sub Floor GreaterEqual SelectV2
		Switch Merge Identity Mean RandomUniform StatelessRandomUniform AssignSub TensorListFromTensor While If FusedBatchNorm`,
	)
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		graph := `node { name: "a/n0" op: "Placeholder" } node { name: "b/n1" op: "Const"
			attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "value" value { tensor { dtype: DT_FLOAT } } } }`
		names := []string{"a/n0", "b/n1"}
		for i := 2; i < 12; i++ {
			inputs := make([]string, random.IntN(4))
			for k := range inputs {
				inputs[k] = names[random.IntN(i)]
			}
			names = append(names, fmt.Sprintf("%c/n%d", 'a'+i/4, i))
			graph += fmt.Sprintf("node { name: %q op: %q input: %s }",
				names[i], types[random.IntN(len(types))], words.Quoted(inputs))
		}
		summary, err := modelview.Open(t.Context(), write(t, "graph.pbtxt", []byte(graph)), model.Options{})
		if err != nil && strings.Contains(err.Error(), "a fault in tfrepl") {
			t.Fatalf("%v\nfor %s", err, graph)
		}
		if summary != nil && render.Plain(summary.Doc(true)) == "" {
			t.Errorf("nothing is shown for %s", graph)
		}
	}
}

func TestACheckpointIsShown(t *testing.T) {
	for _, path := range []string{"version1/variables/variables", "version1/model.index"} {
		text := shown(t, fixtures+path, false)
		if !strings.Contains(text, "checkpoint") ||
			!strings.Contains(text, "dense/w/Momentum") {
			t.Errorf("%s shows\n%s", path, text)
		}
	}
}

func TestDamagedVariablesAreNamedBesideTheRest(t *testing.T) {
	const data, index = "variables.data-00000-of-00001", "variables.index"
	pointer := []byte("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n")
	for _, c := range []struct {
		file   string
		damage func(string) error
		want   string
	}{
		{"", os.RemoveAll, "variables are missing"},
		{data, os.Remove, "there is no"},
		{data, func(path string) error { return os.Truncate(path, 100) }, "cut off: it has 100 of"},
		{index, func(path string) error { return os.Truncate(path, 100) }, "cut off"},
		{data, func(path string) error { return os.WriteFile(path, pointer, 0o600) }, "Git LFS"},
		{index, func(path string) error { return os.WriteFile(path, pointer, 0o600) }, "Git LFS"},
	} {
		folder := t.TempDir()
		testenv.Must(t, os.CopyFS(folder, os.DirFS(fixtures+"lstm")))
		testenv.Must(t, c.damage(filepath.Join(folder, "variables", c.file)))
		summary, err := modelview.Open(t.Context(), folder, model.Options{})
		testenv.WantError(t, err, c.want)
		text := render.Plain(summary.Doc(false))
		if !strings.Contains(text, c.want) ||
			!strings.Contains(text, "output_0") {
			t.Errorf("the problem or the signature is not shown:\n%s", text)
		}
	}
}

func TestFeaturesAndCalls(t *testing.T) {
	m, err := model.Describe(t.Context(), fixtures+"signatures", model.Options{})
	testenv.Must(t, err)
	parse := m.Signature("parse")
	got := fmt.Sprint(parse.Inputs[0].Features)
	if got != "[{age float32 [] false} {tags int64 [?] false} {word string [] true}]" {
		t.Errorf("the features are %s", got)
	}
	got = modelview.CallCode(parse, "m")
	if got != `m.signatures["parse"](examples=[example({"age": [1.0], "tags": [0], "word": ["text"]})])` {
		t.Errorf("the call is %s", got)
	}
}

func FuzzOpen(f *testing.F) {
	for _, name := range []string{"compiled/saved_model.pb", "signatures/saved_model.pb", "functions/saved_model.pb", "version1/model.meta"} {
		data, err := os.ReadFile(fixtures + name)
		testenv.Must(f, err)
		f.Add(data)
	}
	f.Add([]byte("node { name: 'x' op: 'Placeholder' }\nnode { name: 'y' op: 'Neg' input: 'x' }\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		summary, err := modelview.Open(t.Context(), write(t, "model.pb", data), model.Options{})
		if err != nil && strings.Contains(err.Error(), "a fault in tfrepl") {
			t.Error(err)
		} else if summary != nil {
			if _, err := json.Marshal(summary); err != nil || render.Plain(summary.Doc(true)) == "" {
				t.Errorf("it opens and cannot be shown: %v", err)
			}
		}
	})
}
