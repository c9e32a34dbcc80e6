package modelfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/tensor"
)

// shownSignatures includes the one worked out from the graph, if the file states none.
func (f *File) shownSignatures() []*Signature {
	if len(f.Signatures) == 0 && len(f.Default.Outputs) > 0 {
		return []*Signature{f.Default}
	}
	others := slices.DeleteFunc(slices.Clone(f.Signatures), func(s *Signature) bool { return s == f.Default })
	if f.Default.Name == "" {
		return others
	}
	return append([]*Signature{f.Default}, others...)
}

// opCounts covers what a call of the default signature runs.
func (f *File) opCounts() map[string]int {
	counts := map[string]int{}
	for n := range f.WithBodies(f.Default.Nodes) {
		if n.Callee == nil && n.Op != "_Arg" {
			counts[n.Op]++
		}
	}
	return counts
}

func (f *File) problems() []string {
	problems := append([]string{}, f.Problems...)
	if f.CheckpointErr != nil {
		problems = append(problems, f.CheckpointErr.Error())
	}
	for _, asset := range f.Assets {
		if err := asset.Check(); err != nil {
			problems = append(problems, err.Error())
		}
	}
	return problems
}

func (f *File) assetNames() []string {
	names := []string{}
	for _, asset := range f.Assets {
		names = append(names, asset.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// View shows the model, with calls to paste that know it by the given name.
// Without a name, it also shows the line that loads the model.
func (f *File) View(model string) render.Doc {
	facts := []string{string(f.Format)}
	if len(f.Tags) > 0 {
		facts = append(facts, "tags "+quoteList(f.Tags))
	}
	if f.Writer != "" {
		facts = append(facts, "written by TensorFlow "+f.Writer)
	}
	doc := render.Doc{Title: f.Path, Subtitle: strings.Join(facts, ", ")}
	add := func(title string, body render.View, folded bool) {
		doc.Sections = append(doc.Sections, render.Section{Title: title, Body: body, Folded: folded})
	}
	for _, problem := range f.problems() {
		add("Problem", render.Bad(problem), false)
	}
	signatures := f.shownSignatures()
	for i, s := range signatures {
		add(s.Title(), f.SignatureView(cmp.Or(model, "m"), s), i > 0)
	}
	if len(signatures) == 0 {
		add("Signatures", render.Text("none; in Python, pass signatures= to tf.saved_model.save"), false)
	}
	if variables := f.LiveVariables(); len(variables) > 0 {
		table, values := render.Table{}, 0
		for _, v := range variables {
			values += max(v.Shape.Len(), 0)
			table.Rows = append(table.Rows, []any{render.Code(v.Name), typeCell(v.DType, v.Shape), unless(v.Trainable, "not trainable")})
		}
		add(render.Count(len(variables), "variable")+", "+render.Count(values, "value"), table, true)
	}
	if names := f.assetNames(); len(names) > 0 {
		add("Assets", render.Text(strings.Join(names, ", ")), true)
	}
	counts := f.opCounts()
	ops := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, op := range ops {
		ops[i] = fmt.Sprintf("%s×%d", op, counts[op])
	}
	if len(ops) > 0 {
		add("Ops", render.Text(strings.Join(ops, ", ")), true)
	}
	if model == "" {
		add("To load it as m", render.Code(f.LoadCode()), false)
	}
	return doc
}

// Title names s in a heading or message.
func (s *Signature) Title() string {
	if s.Name == "" {
		return "Inputs and outputs, worked out from the graph"
	}
	return "Signature " + s.Name
}

// SignatureView shows the inputs and outputs of s, and a call to paste.
func (f *File) SignatureView(model string, s *Signature) render.View {
	ports := render.Table{Columns: []string{"", "key", "type", "op:index", ""}}
	add := func(direction string, p *Port, note any) {
		name := render.Code(fmt.Sprintf("%s:%d", p.Op, p.Index))
		ports.Rows = append(ports.Rows, []any{render.Faint(direction), render.Code(p.Key), typeCell(p.DType, p.Shape), name, note})
	}
	var features []render.Section
	for _, p := range s.Inputs {
		add("input", p, unless(p.Needed, "optional"))
		var table render.Table
		for _, feature := range p.Features {
			table.Rows = append(table.Rows, []any{render.Code(feature.Name), typeCell(feature.DType, feature.Shape), unless(feature.Required, "optional")})
		}
		if len(table.Rows) > 0 {
			features = append(features, render.Section{Title: "tf.Example features of " + p.Key, Body: table})
		}
	}
	for _, p := range s.Outputs {
		add("output", p, nil)
	}
	call := render.Section{Title: "Call", Body: render.Code(f.CallCode(model, s))}
	return render.Doc{Sections: slices.Concat([]render.Section{{Body: ports}}, features, []render.Section{call})}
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

type object = map[string]any

// MarshalJSON gives all that [File.View] shows. Whatever is unknown is null.
func (f *File) MarshalJSON() ([]byte, error) {
	signatures := object{}
	for _, s := range f.shownSignatures() {
		signatures[s.Name] = object{
			"method": s.Method, "inputs": portsJSON(s.Inputs, true), "outputs": portsJSON(s.Outputs, false),
			"call": f.CallCode("m", s),
		}
	}
	variables := object{}
	for _, v := range f.LiveVariables() {
		variables[v.Name] = typeJSON(v.DType, v.Shape, object{"op": v.Node.Path, "trainable": v.Trainable, "checkpoint_key": v.Key})
	}
	return json.Marshal(object{
		"path": f.Path, "format": f.Format, "tags": append([]string{}, f.Tags...), "tensorflow_version": f.Writer,
		"signatures": signatures, "variables": variables, "assets": append([]string{}, f.assetNames()...),
		"ops": f.opCounts(), "problems": f.problems(),
	})
}

func portsJSON(ports []*Port, inputs bool) object {
	all := object{}
	for _, p := range ports {
		port := typeJSON(p.DType, p.Shape, object{"name": fmt.Sprintf("%s:%d", p.Op, p.Index), "op": p.Op, "index": p.Index})
		if all[p.Key] = port; inputs {
			port["required"] = p.Needed
		}
		features := object{}
		for _, feature := range p.Features {
			features[feature.Name] = typeJSON(feature.DType, feature.Shape, object{"required": feature.Required})
			port["features"] = features
		}
	}
	return all
}

func typeJSON(dtype tensor.DType, shape tensor.Shape, into object) object {
	into["dtype"], into["shape"] = nil, nil
	if dtype != tensor.Invalid {
		into["dtype"] = dtype.String()
	}
	if shape != nil {
		sizes := make([]any, len(shape))
		for i, size := range shape {
			if size >= 0 {
				sizes[i] = size
			}
		}
		into["shape"] = sizes
	}
	return into
}
