package diff_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/diff"
	"github.com/tfrepl/tfrepl/session/diff/proof"
	"github.com/tfrepl/tfrepl/session/export"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

func compare(t *testing.T, a, b *model.Model, signature string) *diff.Difference {
	t.Helper()
	d, err := diff.Models(t.Context(), a, b, diff.Options{Signature: signature, Relative: 1e-5, Absolute: 1e-6})
	testenv.Must(t, err)
	return d
}

func TestExportsOfOneModelAreTheSameAndAgree(t *testing.T) {
	s := newSession(t)
	for _, paths := range [][2]string{{"first", "second"}, {"first", "frozen.pb"}, {"frozen.pb", "second"}, {"inputs", "inputs"}} {
		d := compare(t, load(t, s, "testdata/"+paths[0]), load(t, s, "testdata/"+paths[1]), "")
		if !d.Same() ||
			!d.Agree() {
			t.Errorf("%+v", d)
		}
	}
}

func TestAModelIsTheSameAsItsFrozenExport(t *testing.T) {
	s := newSession(t)
	byKey := func(ports []model.Port) map[string]*graph.Node {
		nodes := map[string]*graph.Node{}
		for _, port := range ports {
			nodes[port.Key] = port.Node
		}
		return nodes
	}
	for _, name := range []string{"attention", "convolutional", "embedding", "lstm", "compiled"} {
		m, path := load(t, s, fixtures+name), filepath.Join(t.TempDir(), "frozen.pb")
		testenv.Must(
			t,
			export.Model(t.Context(), s, path,
				export.Signature{Inputs: byKey(m.Default.Inputs), Outputs: byKey(m.Default.Outputs)}),
		)
		if d := compare(t, m, load(t, s, path), ""); !d.Same() || !d.Agree() {
			t.Errorf("%+v", d)
		}
	}
}

func TestAChangeInALoopIsPlacedInItsLayerAndPass(t *testing.T) {
	s := newSession(t)
	a, b := load(t, s, fixtures+"lstm"), load(t, s, fixtures+"lstm")
	kernel, err := b.Node(t.Context(), "memory/lstm_cell/recurrent_kernel")
	testenv.Must(t, err)
	testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) {
		_, err := s.Compute(t.Context(), b.Op("AssignVariableOp", kernel.Variable().Handle, b.Op("Neg", kernel)))
		b.Check(err)
	}))
	d := compare(t, a, b, "")
	if len(d.Changes) != 1 || d.Changes[0].Layer != "memory" || d.Changes[0].Kind != proof.ChangedWeight ||
		d.Agree() {
		t.Errorf("%+v", d)
	}
	// The state starts at zero, so the first pass hides the change.
	first := d.FirstLayer
	if first == nil || first.Layer != "memory" || filepath.Base(first.Name) != "MatMul_1" ||
		first.Detail[:9] != "in pass 2" {
		t.Errorf("the first departure is %+v", first)
	}
}

func TestDiffLeavesStateAloneAndSaysWhatItSkipped(t *testing.T) {
	s, path := newSession(t), filepath.Join(t.TempDir(), "signatures")
	testenv.Must(t, os.CopyFS(path, os.DirFS(fixtures+"signatures")))
	a := load(t, s, fixtures+"signatures")
	if d := compare(t, a, load(t, s, path), ""); !d.Same() || d.Agree() || len(d.NotCompared) != 1 ||
		d.NotCompared[0].Name != "the outputs of log_to" {
		t.Errorf("%+v", d)
	}
	testenv.Must(t, os.WriteFile(filepath.Join(path, "assets", "words.txt"), []byte("dog\ncat\n"), 0o600))
	b := load(t, s, path)
	if d := compare(t, a, b, ""); d.Same() ||
		!slices.EqualFunc(d.Changes, []string{"table"}, func(c diff.Change, kind string) bool {
			return string(c.Kind) == kind
		}) {
		t.Errorf("%+v", d)
	}
	if d := compare(t, a, b, "add"); !d.Same() || !d.Agree() {
		t.Errorf("%+v", d)
	}
	count, err := a.Node(t.Context(), "count")
	testenv.Must(t, err)
	if values, err := s.Compute(t.Context(), count); err != nil || values[0].Float(0) != 10 {
		t.Errorf("count is %v (%v)", values, err)
	}
}

func TestAnEditInALoopIsListedOnceUnderItsLayer(t *testing.T) {
	s := newSession(t)
	a := load(t, s, fixtures+"lstm")
	gate, err := a.Node(t.Context(), "while/lstm_cell_1/Sigmoid")
	testenv.Must(t, err)
	var squared *graph.Node
	testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) { squared = b.Op("Square", gate) }))
	b, err := a.Replace(t.Context(), map[*graph.Node]any{gate: squared})
	testenv.Must(t, err)
	d := compare(t, a, b, "")
	if len(d.Changes) != 1 || d.Changes[0].Kind != proof.Added || d.Changes[0].Layer != "memory" ||
		d.FirstLayer == nil {
		t.Errorf("%+v", d)
	}
}

const fixtures = "../model/testdata/"

func newSession(t testing.TB) *session.Session {
	t.Helper()
	s, err := session.New(session.Options{})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	return s
}

func load(t testing.TB, s *session.Session, path string) *model.Model {
	t.Helper()
	m, err := model.Load(t.Context(), s, path, model.Options{})
	testenv.Must(t, err)
	return m
}

func TestASavedFunctionIsCompared(t *testing.T) {
	s := newSession(t)
	cool, warm := load(t, s, "testdata/cool"), load(t, s, "testdata/warm")
	if d := compare(t, cool, load(t, s, "testdata/cool"), ""); !d.Same() {
		t.Errorf("%+v", d)
	}
	d := compare(t, cool, warm, "")
	if d.Same() || !d.Agree() || len(d.Changes) != 1 || d.Changes[0].Name != "temperature" {
		t.Errorf("%+v", d)
	}
	if d := compare(t, cool, warm, "serving_default"); !d.Same() {
		t.Errorf("%+v", d)
	}
}
