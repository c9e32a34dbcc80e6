package model_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

func wantRefused(t *testing.T, err error, subject, path string) {
	t.Helper()
	if _, refused := errors.AsType[*model.UntrustedError](err); !refused {
		t.Errorf("%s was not refused: %v", subject, err)
	}
	testenv.WantError(t, err, subject, "trust=True")
	if matches, _ := filepath.Glob(path + "*"); matches != nil {
		t.Errorf("%s wrote %v", subject, matches)
	}
}

func TestAWriteInsideABranchNeedsTrust(t *testing.T) {
	m, path := load(t, "testdata/signatures"), filepath.Join(t.TempDir(), "out")
	_, err := m.Signature("log_to").Call(t.Context(), map[string]any{"path": path})
	wantRefused(t, err, "WriteFile", path)
	testenv.Must(t, m.s.Build(graph.Scope{}, func(b *graph.Builder) {
		_, err = m.try(m.Signature("log_to").Apply(t.Context(), b, map[string]any{"path": path})["y"], nil)
	}))
	wantRefused(t, err, "WriteFile", path)

	loadInto(t, m.s, "testdata/signatures", model.Options{Trust: true}).call("log_to", path)
	if data, err := os.ReadFile(path); string(data) != "written" {
		t.Errorf("a trusted model wrote %q (%v)", data, err)
	}
}

func TestOpsThatOnlySometimesWriteAreRefusedThen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	url := fmt.Sprintf("s: %q", "file://"+path)
	types := []string{"output_types=list { type: DT_INT32 }", "output_shapes=list { shape {} }"}
	m := load(t, writeGraph(t, constant("path", path), constant("empty", ""), constant("one", 1),
		node("PrintV2", "PrintV2", "empty", "output_stream="+url),
		node("DebugIdentity", "DebugIdentity", "one", `tensor_name=s: "one:0"`, "debug_urls=list { "+url+" }"),
		node("data", "TensorDataset", "one", types[1], "Toutput_types=list { type: DT_INT32 }"),
		node("CacheDataset", "CacheDataset", append(types, "data", "path")...),
		node("cached", "CacheDataset", append(types, "data", "empty")...),
		node("element", "DatasetToSingleElement", append(types, "cached")...),
		node("print", "PrintV2", "empty", `end=s: ""`)))
	for _, op := range []string{"PrintV2", "DebugIdentity", "CacheDataset"} {
		_, err := m.try(m.node(op), nil)
		wantRefused(t, err, op, path)
	}
	m.run(m.node("print"), nil)
	wantClose(t, "a dataset cached in memory", m.run(m.node("element"), nil), 1)
}

func TestFilesMayBeReadButNotByURL(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in")
	testenv.Must(t, os.WriteFile(path, []byte("text"), 0o600))
	graph := writeGraph(t, placeholder("scheme", "DT_STRING"), constant("path", path), constant("url", "file://"+path),
		node("joined", "StringJoin", "scheme", "path", "N=i: 2"), node("computed", "ReadFile", "joined"),
		node("fixed", "ReadFile", "url"))
	m := load(t, graph)
	wantClose(t, "the file", m.run(m.node("computed"), session.Feeds{m.node("scheme"): ""}), "text")
	for _, name := range []string{"computed", "fixed"} {
		_, err := m.try(m.node(name), session.Feeds{m.node("scheme"): "file://"})
		testenv.WantError(t, err, "ReadFile", "URL", "trust=True")
	}
	m = loadInto(t, m.s, graph, model.Options{Trust: true})
	wantClose(t, "the URL", m.run(m.node("fixed"), nil), "text")
}

// editFixture changes a copy of a SavedModel.
func editFixture(t *testing.T, name string, edit func(*tfpb.MetaGraphDef)) string {
	t.Helper()
	folder := copyFixture(t, name)
	path := filepath.Join(folder, "saved_model.pb")
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	saved := new(tfpb.SavedModel)
	testenv.Must(t, proto.Unmarshal(data, saved))
	edit(saved.GetMetaGraphs()[0])
	data, err = proto.Marshal(saved)
	testenv.Must(t, err)
	testenv.Must(t, os.WriteFile(path, data, 0o600))
	return folder
}

func TestInitAndRestoreOpsNeedTrustToo(t *testing.T) {
	for fixture, start := range map[string]string{"embedding": "NoOp", "version1": "save/restore_all"} {
		path := filepath.Join(t.TempDir(), "out")
		folder := editFixture(t, fixture, func(graph *tfpb.MetaGraphDef) {
			extra := new(tfpb.GraphDef)
			testenv.Must(t,
				prototext.Unmarshal([]byte(constant("path", path)+node("write", "WriteFile", "path", "path")), extra))
			for _, n := range graph.GetGraphDef().GetNode() {
				if n.GetName() == start {
					n.Input = append(n.Input, "^write")
				}
			}
			proto.Merge(graph.GetGraphDef(), extra)
		})
		s := newSession(t)
		_, err := model.Load(t.Context(), s, folder, model.Options{})
		wantRefused(t, err, "WriteFile", path)
		loadInto(t, s, folder, model.Options{Trust: true})
		if data, _ := os.ReadFile(path); !bytes.Equal(data, []byte(path)) {
			t.Errorf("with trust, %s wrote %q", start, data)
		}
	}
}

// What a file says of a constant does not hold if it is also an asset or an input, or is fed.
func TestAConstantIsJudgedAsItWillRun(t *testing.T) {
	const info = `{ name: "name:0" }`
	types := []string{"output_types=list { type: DT_INT32 }", "output_shapes=list { shape {} }"}
	open := func(more string) (loaded, string) {
		folder := t.TempDir()
		graph := constant(
			"name",
			"",
		) + constant(
			"one",
			1,
		) + node(
			"data",
			"TensorDataset",
			"one",
			types[1],
			"Toutput_types=list { type: DT_INT32 }",
		) +
			node("cached", "CacheDataset",
				append(types, "data", "name")...) + node("y", "DatasetToSingleElement", append(types, "cached")...) +
			node("read", "ReadFile", "name")
		testenv.Must(t, os.Mkdir(filepath.Join(folder, "assets"), 0o700))
		testenv.Must(
			t,
			os.WriteFile(filepath.Join(folder, "saved_model.pbtxt"),
				[]byte("meta_graphs { graph_def {"+graph+"}"+more+"}"), 0o600),
		)
		return load(t, folder), filepath.Join(folder, "assets", "out")
	}
	m, path := open(`asset_file_def { filename: "out" tensor_info ` + info + ` }`)
	_, err := m.try(m.node("y"), nil)
	wantRefused(t, err, "CacheDataset", path)

	m, path = open(
		`signature_def { key: "s" value { inputs { key: "x" value ` + info + ` } outputs { key: "y" value { name: "read:0" } } } }`,
	)
	_, err = m.Default.Call(t.Context(), map[string]any{"x": "file://" + path})
	testenv.WantError(t, err, "URL", "trust=True")
	for _, name := range []string{path, path + "\xff"} {
		_, err = m.try(m.node("y"), session.Feeds{m.node("name"): name})
		testenv.WantError(t, err, "CacheDataset writes files")
	}
	if written, _ := filepath.Glob(path + "*"); written != nil {
		t.Errorf("it wrote %v", written)
	}
}

func TestTrustIsNotAdvisedWhereItCannotHelp(t *testing.T) {
	m := load(t, writeGraph(
		t,
		placeholder("x", "DT_FLOAT"),
		node("python",
			"PyFunc", "x", `token=s: "pyfunc_0"`, "Tin=list { type: DT_FLOAT }", "Tout=list { type: DT_FLOAT }"),
		node("y", "Neg", "python", float),
		node("rnn", "CudnnRNN", "x", "x", "x", "x", float),
	))
	for name, want := range map[string]string{"y": "calls a Python function", "rnn": "GPU"} {
		_, err := m.try(m.node(name), session.Feeds{m.node("x"): 1})
		testenv.WantError(t, err, want)
		if strings.Contains(err.Error(), "trust") {
			t.Errorf("got %v", err)
		}
	}
	wantClose(t, "with its output fed", m.run(m.node("y"), session.Feeds{m.node("python"): 1}), -1)
}

func TestAssetsStayInTheirFolder(t *testing.T) {
	folder := editFixture(t, "signatures", func(graph *tfpb.MetaGraphDef) {
		graph.GetAssetFileDef()[0].Filename = "../../words.txt"
	})
	_, err := model.Load(t.Context(), newSession(t), folder, model.Options{})
	testenv.WantError(t, err, "outside the model's folder", "trust=True")
}
