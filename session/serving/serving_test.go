package serving

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// The forms of requests and replies are tested from the language, in requests_test.tfs.

func load(t *testing.T, path string) *model.Model {
	t.Helper()
	s, err := session.New(session.Options{})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	m, err := model.Load(t.Context(), s, path, model.Options{})
	testenv.Must(t, err)
	return m
}

// negation loads a SavedModel in which y is -x, and whose signature gives the named tensor.
func negation(t *testing.T, tags, output string) *model.Model {
	t.Helper()
	const text = `meta_graphs { meta_info_def { tags: [%s] }
		graph_def {
			node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
			node { name: "y" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } } }
		signature_def { key: "serving_default" value {
			inputs { key: "x" value { name: "x:0" } } outputs { key: "y" value { name: %q } } } } }`
	folder := t.TempDir()
	testenv.Must(t,
		os.WriteFile(filepath.Join(folder, "saved_model.pbtxt"), fmt.Appendf(nil, text, tags, output), 0o600))
	return load(t, folder)
}

func ask(t *testing.T, m *model.Model) error {
	_, err := Answer(t.Context(), m, single("inputs", []any{1.0}))
	return err
}

func TestASavedFunctionIsNotServed(t *testing.T) {
	m := load(t, "../model/testdata/functions")
	body := append(single("signature_name", m.Signatures[0].Name), single("inputs", []any{1.0})...)
	_, err := Answer(t.Context(), m, body)
	testenv.WantError(t, err, "it has none")
}

func TestWhatAServerCannotLoadOrRunIsRefused(t *testing.T) {
	testenv.Must(t, ask(t, negation(t, `"serve"`, "y:0")))
	testenv.WantError(t, ask(t, negation(t, `"serve", "gpu"`, "y:0")), `exactly ["serve"]`)
	testenv.WantError(t, ask(t, negation(t, `"train"`, "y:0")), `exactly ["serve"]`)
	testenv.WantError(t, ask(t, negation(t, `"serve"`, "x:0")), "feed and fetch")
}

func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func predictionLog(t testing.TB, signature, key string, dtype tfpb.DataType) string {
	value, err := proto.Marshal(&tfpb.TensorProto{Dtype: dtype})
	testenv.Must(t, err)
	spec, input := field(1, field(3, []byte(signature))), field(2, field(1, []byte(key)), field(2, value))
	return string(field(6, field(1, spec, input)))
}

func TestTheWarmUpFileIsChecked(t *testing.T) {
	m := negation(t, `"serve"`, "y:0")
	path := filepath.Join(m.Folder, warmUpFile)
	testenv.Must(t, os.Mkdir(filepath.Dir(path), 0o700))
	askWith := func(records ...string) error {
		testenv.Must(t, arrayfile.Save(t.Context(), path+".tfrecord", tensor.Vector(records...)))
		testenv.Must(t, os.Rename(path+".tfrecord", path))
		return ask(t, m)
	}
	good := predictionLog(t, "", "x", tfpb.DataType_DT_FLOAT)
	testenv.WantError(t, askWith(good, "\xff"), "record 1", "not a PredictionLog")
	testenv.WantError(t, askWith(predictionLog(t, "old", "x", tfpb.DataType_DT_FLOAT)), `no signature "old"`)
	testenv.WantError(t, askWith(predictionLog(t, "", "image", tfpb.DataType_DT_FLOAT)), "takes x float32")
	testenv.WantError(t, askWith(predictionLog(t, "", "x", tfpb.DataType_DT_DOUBLE)), "takes x float32")
	testenv.WantError(t, askWith(slices.Repeat([]string{good}, 1001)...), "more than 1000")
	testenv.Must(t, askWith(good, good))
	testenv.Must(t, os.Truncate(path, int64(len(good)+30)))
	testenv.WantError(t, ask(t, m), warmUpFile)
	testenv.Must(t, os.WriteFile(path, []byte(`{"instances": [1]}`), 0o600))
	testenv.WantError(t, ask(t, m), "TFRecord")
}

func FuzzParsers(f *testing.F) {
	f.Add(`{"inputs": [NaN, -Inf, "Inf\"", 18446744073709551615, 1e400]}`)
	f.Add(predictionLog(f, "", "x", tfpb.DataType_DT_FLOAT))
	f.Fuzz(func(t *testing.T, text string) {
		_ = checkWarmUp(new(model.Model), []byte(text))
		want, errStrict := arrayfile.ParseJSON(t.Context(), text)
		got, err := ParseBody(t.Context(), text)
		if errStrict == nil && (err != nil || fmt.Sprint(got) != fmt.Sprint(want)) {
			t.Errorf("plain JSON gives %v, %v; want %v", got, err, want)
		}
	})
}
