package model_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

func newSession(t testing.TB) *session.Session {
	t.Helper()
	s, err := session.New(session.Options{})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	return s
}

// loaded is a model with what tests need beside it.
type loaded struct {
	*model.Model
	t *testing.T
	s *session.Session
}

func loadInto(t *testing.T, s *session.Session, path string, options model.Options) loaded {
	t.Helper()
	m, err := model.Load(t.Context(), s, path, options)
	testenv.Must(t, err)
	return loaded{m, t, s}
}

func load(t *testing.T, path string) loaded {
	t.Helper()
	return loadInto(t, newSession(t), path, model.Options{})
}

func (m loaded) node(name string) *graph.Node {
	m.t.Helper()
	n, err := m.Node(m.t.Context(), name)
	testenv.Must(m.t, err)
	return n
}

func (m loaded) try(fetch *graph.Node, feeds session.Feeds) (*tensor.Tensor, error) {
	values, err := m.s.Run(m.t.Context(), []*graph.Node{fetch}, feeds)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

func (m loaded) run(fetch *graph.Node, feeds session.Feeds) *tensor.Tensor {
	m.t.Helper()
	value, err := m.try(fetch, feeds)
	testenv.Must(m.t, err)
	return value
}

// call gives a signature's outputs for a value of its first input.
func (m loaded) call(name string, input any) map[string]*tensor.Tensor {
	m.t.Helper()
	signature := m.Signature(name)
	outputs, err := signature.Call(m.t.Context(), map[string]any{signature.Inputs[0].Key: input})
	testenv.Must(m.t, err)
	return outputs
}

func wantClose(t *testing.T, what string, got *tensor.Tensor, want any) {
	t.Helper()
	expected, err := tensor.From(want, got.DType())
	testenv.Must(t, err)
	result, err := compare.Tensors(t.Context(), got, expected, compare.Tolerance{Relative: 1e-3, Absolute: 1e-5})
	if err != nil || !result.Same() {
		t.Errorf("%s is %v, want %v (%v)", what, got, expected, err)
	}
}

// node writes a NodeDef as text. Each detail is an input's name, or "attribute=value in text form".
func node(name, op string, details ...string) string {
	text := fmt.Sprintf("node { name: %q op: %q", name, op)
	for _, detail := range details {
		if key, value, isAttr := strings.Cut(detail, "="); isAttr {
			text += fmt.Sprintf(" attr { key: %q value { %s } }", key, value)
		} else {
			text += fmt.Sprintf(" input: %q", detail)
		}
	}
	return text + " }\n"
}

const float = "T=type: DT_FLOAT"

func placeholder(name, dtype string) string {
	return node(name, "Placeholder", "dtype=type: "+dtype)
}

func constant(name string, value any, controls ...string) string {
	var dtype, field string
	switch value.(type) {
	case string:
		dtype, field = "DT_STRING", fmt.Sprintf("string_val: %q", value)
	case int:
		dtype, field = "DT_INT32", fmt.Sprint("int_val: ", value)
	default:
		dtype, field = "DT_FLOAT", strings.NewReplacer("+Inf", "inf", "Inf", "inf").Replace(
			fmt.Sprint("float_val: ", value),
		)
	}
	return node(name, "Const",
		append(controls, "dtype=type: "+dtype, fmt.Sprintf("value=tensor { dtype: %s %s }", dtype, field))...)
}

func writeGraph(t *testing.T, nodes ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "graph.pbtxt")
	testenv.Must(t, os.WriteFile(path, []byte(strings.Join(nodes, "")), 0o600))
	return path
}

func copyFixture(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testenv.Must(t, os.CopyFS(path, os.DirFS(filepath.Join("testdata", name))))
	return path
}
