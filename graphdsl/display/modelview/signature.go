package modelview

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

// Signature shows its inputs and outputs, and a call to paste that knows the model by the given name.
func Signature(s *model.Signature, name string) render.View {
	return render.Doc{Sections: []render.Section{{Title: title(s), Body: signatureDoc(s, name, rowLimit(true, 0))}}}
}

// Brief gives its inputs and outputs in one line.
func Brief(s *model.Signature) string {
	describe := func(ports []model.Port) string {
		texts := make([]string, len(ports))
		for i, port := range ports {
			texts[i] = port.Key + " " + typeCell(port.DType, port.Shape)
		}
		return words.Abridge(texts)
	}
	return fmt.Sprintf("(%s) -> %s", describe(s.Inputs), describe(s.Outputs))
}

func title(s *model.Signature) string {
	if s.Name == "" && s.Model().Format == model.TFLite {
		return "Inputs and outputs"
	}
	if s.Name == "" {
		return "Inputs and outputs, worked out from the graph"
	}
	return "Signature " + s.Name
}

func signatureRows(s *model.Signature) int {
	rows := len(s.Outputs) + 5 // with its title, header and call
	for _, p := range s.Inputs {
		rows += 1 + len(p.Features)
	}
	return rows
}

func signatureDoc(s *model.Signature, name string, maxRows int) render.Doc {
	ports := render.Table{Columns: []string{"", "key", "type", "op:index", ""}, MaxRows: maxRows}
	if s.Model().Format == model.TFLite {
		ports.Columns[3] = "tensor"
	}
	add := func(direction string, p model.Port, note any) {
		if q := model.QuantizationOf(p.Node); q != nil {
			note = quantizationNote(q)
		}
		ports.Rows = append(ports.Rows,
			[]any{render.Faint(direction), render.Code(p.Key), typeCell(p.DType, p.Shape), render.Code(p.Name), note})
	}
	var features []render.Section
	for _, p := range s.Inputs {
		note := s.PartName(p)
		if !p.Required {
			note = strings.TrimSuffix("optional, "+note, ", ")
		}
		add("input", p, unless(note == "", note))
		table := render.Table{MaxRows: maxRows}
		for _, feature := range p.Features {
			table.Rows = append(table.Rows, []any{
				render.Code(feature.Name),
				typeCell(feature.DType, feature.Shape),
				unless(feature.Required, "optional"),
			})
		}
		if len(table.Rows) > 0 {
			features = append(features, render.Section{Title: "tf.Example features of " + p.Key, Body: table})
		}
	}
	for _, p := range s.Outputs {
		add("output", p, nil)
	}
	call := render.Section{Title: "Call", Body: render.Code(CallCode(s, name))}
	return render.Doc{Sections: slices.Concat([]render.Section{{Body: ports}}, features, []render.Section{call})}
}

func quantizationNote(q *quant.Params) string {
	low, high := q.Range()
	if q.PerChannel() {
		return fmt.Sprintf("%d scales on axis %d, real %.4g to %.4g", len(q.Scale), q.Axis, low, high)
	}
	return fmt.Sprintf("scale %.6g, zero point %d, real %.4g to %.4g", q.Scale[0], q.ZeroPoint[0], low, high)
}

// LoadCode is tfs that loads m again.
func LoadCode(m *model.Model) string {
	arguments := strconv.Quote(m.Path())
	if len(m.Options.Tags) > 0 {
		arguments += ", tags=" + words.Quoted(m.Options.Tags)
	}
	if m.Options.Checkpoint != "" {
		arguments += ", checkpoint=" + strconv.Quote(m.Options.Checkpoint)
	}
	if m.Options.Trust {
		arguments += ", trust=True"
	}
	return "load_model(" + arguments + ")"
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	keywords   = strings.Fields(
		`False None True and as assert async await break class const continue def del elif else except
		finally for from global if import in is lambda nonlocal not or pass placeholder raise return try while with yield`,
	)
)

// CallCode is tfs that calls a signature of the named model, on made-up inputs.
func CallCode(s *model.Signature, name string) string {
	var start string
	if m := s.Model(); len(m.Unset) > 0 && m.Has("init") {
		start = fmt.Sprintf("run(%s[\"init\"])  # untrained values, for want of a checkpoint\n", name)
	}
	if s != s.Model().Default {
		name += fmt.Sprintf(".signatures[%q]", s.Name)
	}
	needed := slices.DeleteFunc(slices.Clone(s.Inputs), func(p model.Port) bool { return !p.Required })
	form, open, end := "%s=%s", "(", ")"
	if slices.ContainsFunc(needed, func(p model.Port) bool {
		return !identifier.MatchString(p.Key) || slices.Contains(keywords, p.Key)
	}) {
		form, open, end = "%q: %s", "({", "})"
	}
	arguments := make([]string, len(needed))
	for i, port := range needed {
		arguments[i] = fmt.Sprintf(form, port.Key, s.SampleCode(port))
	}
	const maxOnOneLine = 100
	joined := strings.Join(arguments, ", ")
	if len(arguments) > 1 && len(joined) > maxOnOneLine {
		joined = "\n    " + strings.Join(arguments, ",\n    ") + ",\n"
	}
	return start + name + open + joined + end
}
