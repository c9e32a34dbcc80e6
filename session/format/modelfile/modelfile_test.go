package modelfile_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
)

const fixtures = "../../model/testdata/"

func open(t *testing.T, path string) *modelfile.File {
	t.Helper()
	f, err := modelfile.Open(path, nil)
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

func gzipped(content string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, content) // a strings.Builder takes all
	_ = w.Close()
	return packed.String()
}

func TestOtherFilesAreNamed(t *testing.T) {
	whole := string(read(t, fixtures+"lstm/saved_model.pb"))
	for _, c := range []struct{ name, content, want string }{
		{"saved_model.pb", pointer, "git lfs pull"},
		{"m.keras", "\x00\x01", "neither a zip nor HDF5"},
		{"train-00000", "\x00\x00\x00\x00\x00\x00\x00\x00\x29\x03\x98\x07\xd8\xea\x82\xa2", "TFRecord"},
		{"m.pbmm", "\x00\x01\x02memmapped_package://.", "memory-mapped"},
		{"model.json", `{"format": "graph-model"}`, "TensorFlow.js"},
		{"x.npy", "\x93NUMPY", "NumPy"},
		{"fingerprint.pb", "\x08\x07", "open its folder"},
		{"m.tflite", "\x1c\x00\x00\x00????", "lacks the mark TFL3"},
		{"m.onnx", "\x08\x07", "ONNX"},
		{"m.pb", "", "is empty"},
		{"m.pb", "\n<!DOCTYPE html>", "web page"},
		{"m.pbtxt", "\xff\xfen\x00", "UTF-16"},
		{"m.tar.gz", "\x1f\x8b\x08", "unpack"},
		{"data.npz", "PK\x03\x04x.npy", "NumPy arrays"},
		{"train.gz", gzipped("\x00\x00\x00\x00\x00\x00\x00\x00\x29\x03\x98\x07\xd8\xea\x82\xa2"), "TFRecord"},
		{"m.pb.gz", gzipped(whole), "unpack it first"},
		{"m.index", "\x00\x00", "checkpoint"},
		{"saved_model.pb", whole[:len(whole)/2], "cut off"},
		{"m.pbtxt", negate + "node {", "not a text GraphDef"},
		{"m.pbtxt", negate + negate, `two nodes are named "x"`},
		{"m.pbtxt", "node { name: 'y' op: 'Neg' input: 'x' }", `no node "x"`},
	} {
		_, err := modelfile.Open(write(t, c.name, c.content), nil)
		testenv.WantError(t, err, c.want)
	}
	_, err := modelfile.Open(fixtures, nil)
	testenv.WantError(t, err, "did you mean")
	_, err = modelfile.Open(fixtures+"version1/model.index", nil)
	testenv.WantError(t, err, "did you mean", "model.meta")
	_, err = modelfile.Open("absent", nil)
	testenv.WantError(t, err, "the working directory is /")
}

func TestTheFormatComesFromTheContent(t *testing.T) {
	for content, want := range map[string]string{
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
		_, err := modelfile.Open(filepath.Dir(path), tags)
		testenv.WantError(t, err, `["serve"] or ["serve", "gpu"]`)
	}
	f, err := modelfile.Open(path, []string{"gpu", "serve"})
	testenv.Must(t, err)
	if len(f.Meta.GetMetaInfoDef().GetTags()) != 2 {
		t.Errorf("chose %v", f.Meta.GetMetaInfoDef())
	}
}

func TestOutputsAreWorkedOutWithoutTheTrainingOps(t *testing.T) {
	var keys []string
	for _, port := range open(t, fixtures+"version1/model.meta").Default.Outputs {
		keys = append(keys, port.Key)
	}
	if got := fmt.Sprint(keys); got != "[y id]" {
		t.Errorf("the outputs are %s", got)
	}
}

// outputsOf gives the number of inputs and the outputs' keys of a graph whose nodes are written "name op inputs...;".
func outputsOf(t *testing.T, nodes string) string {
	var graph strings.Builder
	for line := range strings.SplitSeq(nodes, ";") {
		fields := strings.Fields(line)
		fmt.Fprintf(&graph, "node { name: %q op: %q input: %s }", fields[0], fields[1], words.Quoted(fields[2:]))
	}
	s := open(t, write(t, "graph.pbtxt", graph.String())).Default
	found := words.Count(len(s.Inputs), "input")
	for _, port := range s.Outputs {
		found += ", " + port.Key
	}
	return found
}

func TestOutputsAreOnlyThePredictions(t *testing.T) {
	const normalised = `x Placeholder; average VariableV2; norm FusedBatchNorm x; y Relu norm;
		sub Sub average norm:1; decay Const; mul Mul sub decay; update AssignSub average mul`
	for nodes, want := range map[string]string{
		`x Placeholder; labels Placeholder; w VariableV2; MatMul MatMul x w; Shape Shape MatMul;
		entropy SoftmaxCrossEntropyWithLogits MatMul labels; Reshape Reshape entropy Shape; Mean Mean Reshape;
		ArgMax ArgMax MatMul; Equal Equal ArgMax labels; gradients/w MatMul x entropy:1;
		Adam/update ApplyAdam w gradients/w; Adam/mul Mul w w ^Adam/update`: "1 input, MatMul",
		normalised:                              "1 input, y",
		normalised + "; gradients/x ReluGrad y": "1 input, y",
		`x Placeholder; slices TensorSliceDataset x; batches BatchDatasetV2 slices; iterator IteratorV2;
		start MakeIterator batches iterator; next IteratorGetNext iterator; y Relu next`: "1 input, y",
	} {
		if got := outputsOf(t, nodes); got != want {
			t.Errorf("got %s for %s", got, nodes)
		}
	}
}
