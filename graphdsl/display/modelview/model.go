// Package modelview describes a model or a checkpoint, for people and as JSON. It runs none of the model.
package modelview

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Summary is what there is to say of a model or a checkpoint.
type Summary interface {
	json.Marshaler
	// Doc leaves out what would not fit a screen, unless all is true.
	Doc(all bool) render.Doc
}

// Open describes what is at path, and runs nothing. It may give both a summary and what is wrong with the model.
func Open(ctx context.Context, path string, options model.Options) (Summary, error) {
	m, err := model.Describe(ctx, path, options)
	if m != nil {
		s := newSummary(ctx, m, "")
		s.unrestorable = cmp.Or(err, s.unrestorable)
		return s, s.unrestorable
	}
	if weights, ok := errors.AsType[*modelfile.CheckpointError](err); ok {
		c, err := checkpoint.Open(weights.Path)
		if err != nil {
			return nil, err
		}
		return stored{c, path, weights.Graphs}, nil
	}
	return nil, err
}

// Model shows a model, with calls to paste that know it by the given name.
// Without a name, it also shows the line that loads the model.
func Model(m *model.Model, name string) render.View { return newSummary(context.Background(), m, name) }

type summary struct {
	*model.Model
	name         string
	warnings     []string
	unrestorable error
}

func newSummary(ctx context.Context, m *model.Model, name string) summary {
	warnings, err := m.Warnings(ctx)
	return summary{m, name, warnings, err}
}

const (
	// A model is shown whole up to these numbers of rows.
	fewWeights       = 30 // layers and variables
	fewSignatureRows = 60

	// A larger one has this many of each.
	screenLayers = 12
	screenPorts  = 8
)

func (s summary) Lines(p render.Page) []string { return s.Doc(false).Lines(p) }

// HTML has room for everything, in boxes that scroll.
func (s summary) HTML(p render.Page) string { return s.Doc(true).HTML(p) }

func (s summary) Doc(all bool) render.Doc {
	signatures, repeats := withoutRepeats(s.signatures())
	layers := s.Layers()
	rows := 0
	for _, signature := range signatures {
		rows += signatureRows(signature)
	}
	all = all || len(layers)+len(s.Variables) <= fewWeights && rows <= fewSignatureRows
	doc := render.Doc{Title: s.Path(), Subtitle: s.facts()}
	add := func(title string, body render.View, folded bool) {
		doc.Sections = append(doc.Sections, render.Section{Title: title, Body: body, Folded: folded})
	}
	for _, problem := range s.problems() {
		add("Problem", render.Bad(problem), false)
	}
	if len(s.warnings) > 0 {
		add(render.Count(len(s.warnings), "warning"), warningList(s.warnings, all), false)
	}
	if len(signatures) == 0 {
		add("Signatures", render.Text("none; in Python, pass signatures= to tf.saved_model.save"), false)
	}
	others := render.Table{MaxRows: screenPorts}
	for i, signature := range signatures {
		if i == 0 || all {
			add(title(signature)+repeats[signature],
				signatureDoc(signature, cmp.Or(s.name, "m"), rowLimit(all, screenPorts)), i > 0)
		} else {
			others.Rows = append(others.Rows, []any{render.Code(signature.Name + repeats[signature]), Brief(signature)})
		}
	}
	if others.Rows != nil {
		add("Other signatures", others, false)
	}
	variables, values := s.variableTable()
	variables.MaxRows = rowLimit(all, screenLayers)
	if len(layers) > 0 {
		add(layersTitle(layers, values), layerList{layers, rowLimit(all, screenLayers)}, false)
	}
	if len(s.Variables) > 0 && (all || len(layers) == 0) {
		add(render.Count(len(s.Variables), "variable")+", "+render.Count(values, "value"), variables, true)
	}
	if names := s.assetNames(); len(names) > 0 {
		add("Assets", render.Text(joined(names, all)), true)
	}
	if ops := s.opList(); len(ops) > 0 {
		add("Ops", render.Text(joined(ops, all)), true)
	}
	if s.name == "" && !s.Edited {
		add("To load it as m", render.Code("m = "+LoadCode(s.Model)), false)
	}
	if !all {
		add("", render.Faint("\ntfrepl show --all lists every signature, layer and variable"), false)
	}
	return doc
}

// rowLimit is for [render.Table.MaxRows].
func rowLimit(all bool, rows int) int {
	if all {
		return math.MaxInt32
	}
	return rows
}

func joined(texts []string, all bool) string {
	if all {
		return strings.Join(texts, ", ")
	}
	return words.Abridge(texts)
}

func (s summary) facts() string {
	facts := []string{s.Format}
	if len(s.Tags) > 0 {
		facts = append(facts, "tags "+words.Quoted(s.Tags))
	}
	if s.Writer != "" {
		facts = append(facts, "written by TensorFlow "+s.Writer)
	}
	if s.Edited {
		facts = append(facts, "edited")
	}
	return strings.Join(facts, ", ")
}

// signatures begins with the default, and has the one worked out from the graph only if the file states none.
func (s summary) signatures() []*model.Signature {
	others := slices.DeleteFunc(slices.Clone(s.Signatures), func(other *model.Signature) bool {
		return other == s.Default
	})
	if s.Default.Name != "" || len(others) == 0 && len(s.Default.Outputs) > 0 {
		return append([]*model.Signature{s.Default}, others...)
	}
	return others
}

// withoutRepeats leaves out the signatures that only repeat an earlier one, and gives a note of them for its title.
func withoutRepeats(all []*model.Signature) (distinct []*model.Signature, notes map[*model.Signature]string) {
	notes = map[*model.Signature]string{}
	for _, signature := range all {
		if i := slices.IndexFunc(distinct, signature.SameAs); i >= 0 {
			notes[distinct[i]] += ", also named " + signature.Name
		} else {
			distinct = append(distinct, signature)
		}
	}
	return distinct, notes
}

func warningList(warnings []string, all bool) render.View {
	const screenWarnings = 6
	if !all && len(warnings) > screenWarnings {
		rest := fmt.Sprintf("and %d more", len(warnings)-screenWarnings)
		warnings = append(warnings[:screenWarnings:screenWarnings], rest)
	}
	return render.Bad(strings.Join(warnings, "\n"))
}

func (s summary) problems() []string {
	problems := append([]string{}, s.Problems...)
	if s.unrestorable != nil {
		problems = append(problems, s.unrestorable.Error())
	}
	if len(s.Unset) > 0 {
		problems = append(problems, fmt.Sprintf("no checkpoint came with %s, such as %q; name one with checkpoint",
			words.Count(len(s.Unset), "variable"), s.Unset[0].Value.Name()))
	}
	for _, asset := range s.Assets {
		if err := asset.Check(); err != nil {
			problems = append(problems, err.Error())
		}
	}
	return problems
}

func (s summary) variableTable() (table render.Table, values int) {
	for _, v := range s.Variables {
		values += max(v.Value.Shape().Len(), 0)
		table.Rows = append(table.Rows, []any{
			render.Code(cmp.Or(s.NameOf(v.Value), v.Value.Name())),
			typeCell(v.Value.DType(), v.Value.Shape()),
			unless(v.Trainable, "not trainable"),
		})
	}
	return table, values
}

func (s summary) assetNames() []string {
	names := []string{}
	for _, asset := range s.Assets {
		names = append(names, asset.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// opCounts covers what a call of the default signature runs, without what loading has put around that.
func (s summary) opCounts() map[string]int {
	if s.FileOps != nil && !s.Edited {
		return s.FileOps
	}
	counts := map[string]int{}
	for op := range graph.WithBodies(s.Default.Ops()) {
		if model.Loaded(op) || s.Edited {
			counts[op.Type()]++
		}
	}
	return counts
}

func (s summary) opList() []string {
	counts := s.opCounts()
	ops := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	for i, op := range ops {
		ops[i] = fmt.Sprintf("%s×%d", op, counts[op])
	}
	return ops
}

func typeCell(dtype tensor.DType, shape tensor.Shape) string {
	if dtype == tensor.Invalid {
		return "unstated"
	}
	return tensor.TypeString(dtype, shape)
}

func unless(usual bool, note string) any {
	if usual {
		return nil
	}
	return render.Faint(note)
}
