package graphdsl

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/diffview"
	"github.com/tfrepl/tfrepl/graphdsl/display/modelview"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/models"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session/diff"
	"github.com/tfrepl/tfrepl/session/diff/proof"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// TestShownNamesFetch reads the names in each box and row that is shown of a model, as a user would,
// and looks them up in it. TFREPL_TEST_MODELS may name another folder of models, by an absolute path.
// A model_test.tfs beside a model is run first, and what it calls feed is given to probe.
func TestShownNamesFetch(t *testing.T) {
	testenv.Slow(t)
	folder, err := filepath.Abs(cmp.Or(os.Getenv("TFREPL_TEST_MODELS"), modelFixtures))
	testenv.Must(t, err)
	total := map[string]int{}
	for _, file := range modelsIn(t, folder) {
		t.Run(strings.TrimPrefix(file, folder+"/"), func(t *testing.T) {
			s := openShown(t, file, total)
			s.checkSummary()
			s.checkPictures()
			s.checkRuns()
		})
	}
	t.Log(total)
	fewest := min(total["boxes"], total["rows of summaries"], total["rows of profiles"], total["rows of diffs"])
	if fewest == 0 || 2*total["models probed"] < total["models"] {
		t.Errorf("too little was checked: %v", total)
	}
}

func modelsIn(t *testing.T, folder string) (files []string) {
	testenv.Must(t, filepath.WalkDir(folder, func(file string, _ fs.DirEntry, err error) error {
		if strings.HasPrefix(filepath.Base(file), "saved_model.pb") {
			files = append(files, filepath.Dir(file))
		} else if regexp.MustCompile(`/model\.(pb|pbtxt|meta)$|\.tflite$`).MatchString(file) {
			files = append(files, file)
		}
		return err
	}))
	return files
}

// shownModel is a prompt at which m is a model, on a screen so wide that nothing is left out.
type shownModel struct {
	*testPrompt
	t     *testing.T
	m     *model.Model
	total map[string]int
}

func (shownModel) Format() cell.Format { return cell.Format{Width: 5000} }

func openShown(t *testing.T, file string, total map[string]int) shownModel {
	t.Chdir(filepath.Dir(file))
	s := shownModel{testPrompt: newTestPrompt(t), t: t, total: total}
	s.must(fmt.Sprintf("m = load_model(%q); sig = None; feed = None", file))
	if script, err := os.ReadFile("model_test.tfs"); err == nil {
		s.must(string(script))
	}
	s.must("if sig is None: sig = m")
	for _, global := range s.state.Globals() {
		if global.Name == "m" {
			s.m = global.Value().(*models.Model).Model
		}
	}
	total["models"]++
	return s
}

var columnGap = regexp.MustCompile(`  +`)

// rowsOf gives the columns of each line of a table or a tree.
func rowsOf(text string) (rows [][]string) {
	for line := range strings.Lines(text) {
		rows = append(rows, columnGap.Split(strings.Trim(line, "│├└─ \n"), -1))
	}
	return rows
}

func (s shownModel) rows(code string) ([][]string, error) {
	s.text.Reset()
	err := s.Eval(s.t.Context(), cell.Source{Code: code}, s)
	return rowsOf(s.text.String()), err
}

// fetch looks up the last name in a box or a cell.
func (s shownModel) fetch(shown string) *graph.Node {
	s.t.Helper()
	name := regexp.MustCompile(`^.* [→…] | \((above|below|in a block.*)\)$| × .*`).ReplaceAllString(shown, "")
	n, err := s.m.Node(s.t.Context(), name)
	if err != nil {
		s.t.Fatalf("%q: %v", shown, err)
	}
	return n
}

func (s shownModel) checkSummary() {
	whole := modelview.Model(s.m, "m").(modelview.Summary)
	var layers []model.Layer
	var variables []*graph.Variable
	for _, row := range rowsOf(render.Plain(whole.Doc(true))) {
		switch {
		case len(row) > 2 && row[0] == "layer" && row[1] == "kind":
			layers = s.m.Layers()
		case len(layers) > 0:
			if n := s.fetch(row[0]); n != layers[0].Output {
				s.t.Errorf("the row %q fetches %v, not %v", row, n, layers[0].Output)
			}
			layers = layers[1:]
			s.total["rows of summaries"]++
		case regexp.MustCompile(`^[\d,]+ variables?, [\d,]+ values?$`).MatchString(row[0]):
			variables = s.m.Variables
		case len(variables) > 0:
			if n := s.fetch(row[0]); n != variables[0].Value {
				s.t.Errorf("the row %q fetches %v, not %v", row, n, variables[0].Value)
			}
			variables = variables[1:]
			s.total["rows of summaries"]++
		}
	}
}

func (s shownModel) checkPictures() {
	if len(s.m.Default.Outputs) == 0 {
		return
	}
	s.checkBoxes("show_graph(m, boxes=3)", nil)
	s.checkBoxes("show_graph(m, boxes=200)", nil)
	for _, layer := range s.m.Layers() {
		s.checkBoxes(fmt.Sprintf("show_graph(m, within=%q, boxes=200)", layer.Name), layer.Ops)
	}
	for op := range graph.WithBodies(s.m.Default.Ops()) {
		if op.FuncAttr("body") != nil && !model.IsIntermediate(op) {
			s.checkBoxes(fmt.Sprintf("show_graph(m, body=%q, boxes=200)", model.FetchName(op.Node())), nil)
		}
	}
}

// checkBoxes holds each box to what it says of itself: a layer's gives that layer's output, and an
// op's a node of the kind and the type shown. If inside is given, that is one of those ops or their inputs.
func (s shownModel) checkBoxes(code string, inside []*graph.Op) {
	rows, err := s.rows(code)
	if err != nil {
		s.t.Fatal(code, reportOf(err))
	}
	outputs, seen := map[string]*graph.Node{}, map[*graph.Node]bool{}
	for _, layer := range s.m.Layers() {
		outputs[layer.Name] = layer.Output
	}
	for _, row := range rows {
		// Pass over notes, boxes that come again, and the values that a loop carries, which are in no file.
		if len(row) < 2 || strings.HasSuffix(row[0], "(above)") || strings.HasPrefix(row[0], "value ") {
			continue
		}
		s.total["boxes"]++
		n, said := s.fetch(row[0]), strings.Join(row, "  ")
		title, _, _ := strings.Cut(row[0], " ")
		isJoined := regexp.MustCompile(` … |  [\d,]+ (ops|layers?): `).MatchString(said)
		op := n.Op()
		switch {
		case seen[n]:
			s.t.Errorf("%s: %q fetches the tensor of another box, %v", code, said, n)
		case inside != nil && !isNear(n, inside):
			s.t.Errorf("%s: %q fetches %v, which is of another layer", code, said, n)
		case isJoined, strings.Contains(code, "body=") && row[1] == "Placeholder": // what the loop is given
		case inside == nil && outputs[title] == n:
		case !strings.Contains(said, "  "+model.OpType(op)) && !strings.HasPrefix(path.Base(title), model.OpType(op)) &&
			n.Variable() == nil && n.Constant() == nil && model.OpType(op) != "VariableV2":
			s.t.Errorf("%s: %q fetches a %s", code, said, model.OpType(op))
		case !strings.Contains(said, tensor.TypeString(n.DType(), n.Shape())) &&
			!regexp.MustCompile(`\(:\d+\)| tensors$|runs first$`).MatchString(said):
			s.t.Errorf("%s: %q fetches %v", code, said, n)
		}
		seen[n] = true
	}
}

// isNear reports whether one of some ops makes or uses n, perhaps through identities.
func isNear(n *graph.Node, ops []*graph.Op) bool {
	return slices.ContainsFunc(ops, func(op *graph.Op) bool {
		sources := slices.Clone(op.Controls())
		for _, input := range model.OpInputs(op) {
			sources = append(sources, input.Op())
		}
		identities := slices.DeleteFunc(slices.Clone(sources), func(op *graph.Op) bool {
			return model.OpType(op) != "Identity"
		})
		return op == n.Op() || model.Takes(op, n) || slices.Contains(sources, n.Op()) || isNear(n, identities)
	})
}

// checkRuns is for the tables that come of running the model.
func (s shownModel) checkRuns() {
	const zeros = `{x: zeros([size or 1 for size in x.shape or []], x.dtype) for x in sig.inputs.values()}`
	if _, err := s.rows("feed = feed or " + zeros + "; p = probe(sig.outputs, feed)"); err != nil {
		s.t.Log("not probed:", err)
		return
	}
	s.total["models probed"]++
	s.checkProbe()
	s.checkProfile()
	s.checkDiff()
}

func (s shownModel) checkProbe() {
	for _, code := range []string{"p", "for i in range(0, len(p), 500): display(p[i:i + 500])"} {
		rows, err := s.rows(code)
		testenv.Must(s.t, err)
		seen := map[*graph.Node]bool{}
		for _, row := range rows {
			if len(row) < 3 || row[0] == "tensor" {
				continue
			}
			s.total["rows of probes"]++
			n := s.fetch(row[0])
			isAsShown := slices.Contains(row, model.OpType(n.Op())) || n.Variable() != nil
			isRight := !seen[n]
			if code == "p" { // where a fault's row comes twice
				isRight = s.must(fmt.Sprintf("p[%[1]q].node is m[%[1]q]", row[0])) == "True\n"
			}
			if !isAsShown || !isRight {
				s.t.Errorf("the row %q fetches %v", row, n)
			}
			seen[n] = true
		}
	}
}

func (s shownModel) checkProfile() {
	for _, by := range []string{"node", "layer"} {
		rows, err := s.rows(fmt.Sprintf("profile(sig.outputs, feed, by=%q)", by))
		testenv.Must(s.t, err)
		seen := map[*graph.Node]bool{}
		for _, row := range rows {
			if len(row) < 3 || row[0] == by || row[0] == "(no layer)" {
				continue
			}
			s.total["rows of profiles"]++
			n := s.fetch(row[0])
			if seen[n] || by == "node" && !slices.Contains(row, model.OpType(n.Op())) ||
				by == "layer" && !s.endsLayer(n) && !n.Op().Stateful() {
				s.t.Errorf("the row %q of a profile fetches %v", row, n)
			}
			seen[n] = true
		}
	}
}

func (s shownModel) endsLayer(n *graph.Node) bool {
	return slices.ContainsFunc(append(s.m.Signatures, s.m.Default), func(signature *model.Signature) bool {
		return slices.ContainsFunc(signature.Layers(), func(layer model.Layer) bool { return layer.Output == n })
	})
}

// checkDiff compares the model with a copy whose weights are all zero.
func (s shownModel) checkDiff() {
	edits := map[*graph.Node]any{}
	for _, op := range s.m.Default.Ops() {
		n := op.Node()
		if v := n.Variable(); v != nil {
			n = v.Value
		}
		isHeld := n.Variable() != nil || n.Constant() != nil && !model.IsIntermediate(op)
		if isHeld && n.Shape().Len() > 0 && (n.DType().IsFloat() || model.QuantizationOf(n) != nil) {
			zeros, err := tensor.Zeros(n.DType(), n.Shape())
			testenv.Must(s.t, err)
			edits[n] = zeros
		}
	}
	edited, err := s.m.Replace(s.t.Context(), edits)
	if err != nil {
		s.t.Log("not compared:", err)
		return
	}
	d, err := diff.Models(s.t.Context(), s.m, edited, diff.Options{})
	testenv.Must(s.t, err)
	layerRow := regexp.MustCompile(`(?m)^ +(\d+)  +(\S+)  `)
	_, table, _ := strings.Cut(render.Plain(diffview.Of(d)), "\nLayers\n")
	for _, row := range layerRow.FindAllStringSubmatch(table, -1) {
		s.total["rows of diffs"]++
		place, _ := strconv.Atoi(row[1])
		layer := d.Layers[place]
		if layer.IsInput {
			s.must("m." + row[2])
		} else if n := s.fetch(row[2]); n != layer.Node {
			s.t.Errorf("the row %q of a diff fetches %v, not %v", row[0], n, layer.Node)
		}
	}
	if first := d.FirstLayer; first != nil && model.LayerOf(s.fetch(first.Name).Op()) != first.Layer {
		s.t.Errorf("the first tensor that differs, %+v, fetches %v", first, s.fetch(first.Name))
	}
	for _, change := range d.Changes {
		if change.Kind == proof.Added {
			continue
		}
		s.total["rows of diffs"]++
		if n := s.fetch(change.Name); change.Kind == proof.ChangedWeight && edits[n] == nil {
			s.t.Errorf("the change %+v fetches %v, which was not changed", change, n)
		}
	}
}
