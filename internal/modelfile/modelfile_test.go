package modelfile_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/internal/tfpb"
)

const fixtures = "../../session/model/testdata/"

func open(t *testing.T, path string) *modelfile.File {
	t.Helper()
	f, err := modelfile.Open(path, modelfile.Options{}, nil)
	testenv.Must(t, err)
	return f
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testenv.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	return data
}

const (
	pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
	negate  = "node { name: 'x' op: 'Placeholder' }\nnode { name: 'y' op: 'Neg' input: 'x' }\n"
)

func TestOtherFilesAreNamed(t *testing.T) {
	whole := string(read(t, fixtures+"lstm/saved_model.pb"))
	for _, c := range []struct{ name, content, want string }{
		{"saved_model.pb", pointer, "git lfs pull"},
		{"m.keras", "PK\x03\x04", ".export("},
		{"m", "\x89HDF\r\n", ".h5"},
		{"m.pb", "\x1c\x00\x00\x00TFL3", "TensorFlow Lite"},
		{"m.onnx", "\x08\x07", "ONNX"},
		{"m.pb", "", "is empty"},
		{"m.pb", "\n<!DOCTYPE html>", "web page"},
		{"m.pbtxt", "\xff\xfen\x00", "UTF-16"},
		{"m.tar.gz", "\x1f\x8b\x08", "unpack"},
		{"m.index", "\x00\x00", "checkpoint"},
		{"saved_model.pb", whole[:len(whole)/2], "cut off"},
		{"m.pbtxt", negate + "node {", "not a text GraphDef"},
		{"m.pbtxt", negate + negate, `two nodes are named "x"`},
		{"m.pbtxt", "node { name: 'y' op: 'Neg' input: 'x' }", `no node "x"`},
	} {
		_, err := modelfile.Open(write(t, c.name, c.content), modelfile.Options{}, nil)
		testenv.WantError(t, err, c.want)
	}
	_, err := modelfile.Open(fixtures, modelfile.Options{}, nil)
	testenv.WantError(t, err, "did you mean")
}

func TestTheFormatComesFromTheContent(t *testing.T) {
	for content, want := range map[string]modelfile.Format{
		"\ufeff# comment\r\n" + strings.ReplaceAll(negate, "\n", "\r\n"): modelfile.GraphDef,
		"graph_def {" + negate + "}":                                     modelfile.MetaGraph,
		"meta_graphs { graph_def {" + negate + "} }":                     modelfile.SavedModel,
		string(read(t, fixtures+"version1/model.meta")):                  modelfile.MetaGraph,
		string(read(t, fixtures+"lstm/saved_model.pb")):                  modelfile.SavedModel,
	} {
		if got := open(t, write(t, "model.pb", content)).Format; got != want {
			t.Errorf("read a %s as a %s", want, got)
		}
	}
}

func TestTagsChooseAGraph(t *testing.T) {
	graph := "meta_graphs { meta_info_def { tags: [%s] } graph_def {" + negate + "} }"
	path := write(t, "saved_model.pbtxt", fmt.Sprintf(graph, "'serve'")+fmt.Sprintf(graph, "'serve', 'gpu'"))
	for _, tags := range [][]string{nil, {"train"}} {
		_, err := modelfile.Open(filepath.Dir(path), modelfile.Options{Tags: tags}, nil)
		testenv.WantError(t, err, `["serve"] or ["serve", "gpu"]`)
	}
	f, err := modelfile.Open(path, modelfile.Options{Tags: []string{"gpu", "serve"}}, nil)
	if testenv.Must(t, err); len(f.Tags) != 2 {
		t.Errorf("chose %v", f.Tags)
	}
}

func TestDamagedVariablesAreNamed(t *testing.T) {
	const data, index = "variables.data-00000-of-00001", "variables.index"
	for _, c := range []struct {
		file   string
		damage func(string) error
		want   string
	}{
		{"", os.RemoveAll, "variables are missing"},
		{data, os.Remove, "there is no"},
		{data, func(path string) error { return os.Truncate(path, 100) }, "cut off: it has 100 of"},
		{index, func(path string) error { return os.Truncate(path, 100) }, "cut off"},
		{data, func(path string) error { return os.WriteFile(path, []byte(pointer), 0o600) }, "Git LFS"},
		{index, func(path string) error { return os.WriteFile(path, []byte(pointer), 0o600) }, "Git LFS"},
	} {
		folder := t.TempDir()
		testenv.Must(t, os.CopyFS(folder, os.DirFS(fixtures+"lstm")))
		testenv.Must(t, c.damage(filepath.Join(folder, "variables", c.file)))
		f := open(t, folder)
		testenv.WantError(t, f.CheckpointErr, c.want)
		if shown := render.Plain(f.View("m")); !strings.Contains(shown, c.want) || !strings.Contains(shown, "output_0") {
			t.Errorf("the problem or the signature is not shown:\n%s", shown)
		}
	}
}

func TestLiveVariablesHaveTheirLayersNames(t *testing.T) {
	var trainable, fixed []string
	for _, v := range open(t, fixtures+"convolutional").LiveVariables() {
		if v.Trainable {
			trainable = append(trainable, v.Name)
		} else {
			fixed = append(fixed, v.Name)
		}
	}
	slices.Sort(trainable)
	slices.Sort(fixed)
	want := "[conv/bias conv/kernel depthwise/bias depthwise/kernel head/bias head/kernel norm/beta norm/gamma] [norm/moving_mean norm/moving_variance]"
	if got := fmt.Sprint(trainable, fixed); got != want {
		t.Errorf("got %s", got)
	}
}

func TestNames(t *testing.T) {
	f := open(t, fixtures+"lstm")
	inDefault := f.Default.Outputs[0].Op + "/StatefulPartitionedCall/net_1/head_1/Tanh"
	for _, name := range []string{"head_1/Tanh", "Tanh:0", "net_1/head_1/Tanh", inDefault} {
		if ref, err := f.Lookup(name); err != nil || ref.Node.Path != inDefault {
			t.Errorf("%s gives %v, %v", name, ref, err)
		}
	}
	for name, want := range map[string]string{
		"ad_1/Tanh": `did you mean "net_1/head_1/Tanh"`, "ReadVariableOp": "matches", "lstm_cell_1/MatMul": "inside the While op",
	} {
		_, err := f.Lookup(name)
		testenv.WantError(t, err, want)
	}
	for _, name := range []string{"lstm", "signatures", "version1"} {
		f := open(t, fixtures+name)
		for _, n := range f.Nodes {
			if ref, err := f.Lookup(n.Name); len(n.Results) == 0 && (err != nil || ref.Node != n) {
				t.Errorf("the name of %s gives %v, %v", n.Path, ref, err)
			}
		}
	}
}

func TestFeaturesAndCalls(t *testing.T) {
	f := open(t, fixtures+"signatures")
	parse := f.Signatures[slices.IndexFunc(f.Signatures, func(s *modelfile.Signature) bool { return s.Name == "parse" })]
	if got := fmt.Sprint(parse.Inputs[0].Features); got != "[{age float32 [] false} {tags int64 [?] false} {word string [] true}]" {
		t.Errorf("the features are %s", got)
	}
	if got := f.CallCode("m", parse); got != `m.signatures["parse"](examples=[example({"age": [1.0], "tags": [0], "word": ["text"]})])` {
		t.Errorf("the call is %s", got)
	}
}

func TestOutputsAreWorkedOutWithoutTheTrainingOps(t *testing.T) {
	var keys []string
	for _, port := range open(t, fixtures+"version1/model.meta").Default.Outputs {
		keys = append(keys, port.Key)
	}
	if got := fmt.Sprint(keys); got != "[loss id]" {
		t.Errorf("the outputs are %s", got)
	}
}

func TestFunctionsWithoutEndAreRefused(t *testing.T) {
	function := "function { signature { name: 'f%d' } node_def { name: 'a' op: 'f%d' } node_def { name: 'b' op: 'f%[2]d' } }"
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, function, i, i+1)
	}
	for library, want := range map[string]string{fmt.Sprintf(function, 0, 0): "call themselves", doubling.String(): "more than 5000000 nodes"} {
		_, err := modelfile.Open(write(t, "m.pbtxt", "node { name: 'y' op: 'f0' } library {"+library+"}"), modelfile.Options{}, nil)
		testenv.WantError(t, err, want)
	}
}

func FuzzOpen(f *testing.F) {
	for _, name := range []string{"compiled/saved_model.pb", "signatures/saved_model.pb", "version1/model.meta"} {
		f.Add(read(f, fixtures+name))
	}
	graph := new(tfpb.GraphDef)
	testenv.Must(f, prototext.Unmarshal([]byte(negate), graph))
	small, err := proto.Marshal(graph)
	testenv.Must(f, err)
	f.Add(small)
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := modelfile.Open(write(t, "model.pb", string(data)), modelfile.Options{}, nil); err == nil {
			if _, err := json.Marshal(file); err != nil || render.Plain(file.View("m")) == "" {
				t.Errorf("it opens and cannot be shown: %v", err)
			}
		}
	})
}
