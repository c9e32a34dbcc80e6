package lite_test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/session/model/internal/lite"
	"github.com/tfrepl/tfrepl/tensor"
)

var (
	seed     = flag.Int("seed", 1, "of the single ops")
	rounds   = flag.Int("rounds", 2, "how many times each single op is drawn")
	recorded = flag.String("recorded", "", "a `folder` of .tflite and .npz files to check, in place of new ones")
)

// record runs a script of testdata, and gives the .tflite files that it wrote.
func record(t *testing.T, script string, args ...string) []string {
	t.Helper()
	folder := *recorded
	if folder == "" {
		folder = t.TempDir()
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		args = append([]string{filepath.Join("testdata", script), folder}, args...)
		if output, err := exec.CommandContext(ctx, testenv.Python(t), args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
	}
	paths, err := filepath.Glob(filepath.Join(folder, "*.tflite"))
	testenv.Must(t, err)
	if len(paths) == 0 {
		t.Fatal("there are no files in", folder)
	}
	return paths
}

func newSession(t testing.TB) *session.Session {
	t.Helper()
	s, err := session.New(session.Options{})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	return s
}

// The ops that need several subgraphs or a resource are in whole networks, and the rest have files of their own.
var onlyInNetworks = strings.Fields(`IF WHILE CALL_ONCE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE
	HASHTABLE HASHTABLE_IMPORT HASHTABLE_FIND HASHTABLE_SIZE`)

func TestSingleOpsAgreeWithTheInterpreter(t *testing.T) {
	seen := checkFiles(t, record(t, "single_ops.py", fmt.Sprint(*seed), fmt.Sprint(*rounds)))
	for _, op := range lite.Translated() {
		if !seen[op] && !slices.Contains(onlyInNetworks, op) {
			t.Errorf("no case has the op %s", op)
		}
	}
}

func TestConvertedNetworksAgreeWithTheInterpreter(t *testing.T) {
	seen := checkFiles(t, record(t, "networks.py"))
	for _, op := range onlyInNetworks {
		if !seen[op] && *recorded == "" {
			t.Errorf("no network has the op %s", op)
		}
	}
}

// checkFiles gives the ops that the files have.
func checkFiles(t *testing.T, paths []string) map[string]bool {
	t.Helper()
	s, seen := newSession(t), map[string]bool{}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".tflite"), func(t *testing.T) {
			for op := range checkEachOp(t, s, path).FileOps {
				seen[op] = true
			}
		})
	}
	return seen
}

func readArrays(t *testing.T, path string) map[string]*tensor.Tensor {
	t.Helper()
	loaded, err := arrayfile.Load(t.Context(), path, arrayfile.Options{})
	testenv.Must(t, err)
	arrays := map[string]*tensor.Tensor{}
	for _, field := range loaded.(arrayfile.Object) {
		arrays[field.Name] = field.Value.(*tensor.Tensor)
	}
	return arrays
}

// checkEachOp feeds each op of the first subgraph the inputs that it had in the interpreter's first call.
func checkEachOp(t *testing.T, s *session.Session, path string) *model.Model {
	t.Helper()
	file, err := tflite.Open(path)
	testenv.Must(t, err)
	m, err := model.Load(t.Context(), s, path, model.Options{})
	testenv.Must(t, err)
	if len(m.Problems) > 0 {
		t.Fatal(m.Problems)
	}
	// The arrays go by the tensors' numbers, since names can be too long for an archive.
	arrays, g := readArrays(t, strings.TrimSuffix(path, "tflite")+"npz"), file.Subgraphs[0]
	want := map[string]*tensor.Tensor{}
	for i, stated := range g.Tensors {
		if !stated.IsState { // which the call has since changed
			want[stated.Name] = arrays[fmt.Sprint("t", i)]
		}
	}

	// One run computes a copy of every op, each of which reads constants in place of the tensors before it.
	given := map[*graph.Node]*graph.Node{}
	var originals, copies []*graph.Node
	testenv.Must(t, s.Build(graph.Scope{}, func(b *graph.Builder) {
		for _, op := range m.Default.Ops() {
			n := op.Node()
			value := want[n.Name()]
			if value != nil && !model.IsIntermediate(op) && n.Variable() == nil {
				given[n] = b.Const(value, tensor.Invalid)
				if op.Type() == "Identity" {
					originals, copies = append(originals, n), append(copies, op.Inputs()[0])
				}
			}
		}
		copies = b.Rewrite(copies, given)
	}))
	if len(copies) == 0 {
		t.Fatal("no tensor was recorded")
	}
	got, err := s.Run(t.Context(), copies, nil)
	testenv.Must(t, err)
	producers := map[string]*tflite.Operator{}
	for _, op := range g.Operators {
		for _, output := range op.Outputs {
			producers[output.Name] = op
		}
	}
	for i, n := range originals {
		op := producers[n.Name()]
		if err := compareWithInterpreter(op, got[i], want[n.Name()], model.QuantizationOf(n) != nil); err != nil {
			t.Errorf("%s, of %s: %v", n.Name(), op.Type, err)
		}
	}
	return m
}

// compareWithInterpreter allows one step for quantised values, rounding for floats, and nothing for the rest.
func compareWithInterpreter(op *tflite.Operator, got, want *tensor.Tensor, isQuantised bool) error {
	if got.DType() != want.DType() || !got.Shape().Equal(want.Shape()) {
		return fmt.Errorf("got %s, want %s", got.Type(), want.Type())
	}
	var allowed, worst, largest float64
	for i := range want.Len() {
		switch {
		case got.At(i) == want.At(i):
		case want.DType() == tensor.String:
			return fmt.Errorf("got %v, want %v", got, want)
		default:
			difference := got.Complex(i) - want.Complex(i)
			worst = max(worst, math.Hypot(real(difference), imag(difference)))
		}
		if want.DType().IsNumeric() && math.Abs(want.Float(i)) < math.MaxFloat32 {
			largest = max(largest, math.Abs(want.Float(i)))
		}
	}
	switch {
	case isQuantised:
		allowed = 1
	case op.Type == "UNIDIRECTIONAL_SEQUENCE_LSTM" && op.Inputs[2].Quantization != nil:
		allowed = 2e-3 * largest // it quantises its own state, which may round either way
	case want.DType().IsFloat() || want.DType().IsComplex():
		allowed = 1e-5*largest + 1e-6
	}
	if !(worst <= allowed) {
		return fmt.Errorf("off by %g, in values up to %g", worst, largest)
	}
	return nil
}
