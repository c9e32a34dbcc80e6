package inspect

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inspect"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// probeView leads with the first fault. Where that is far down the table, its row also comes before.
func probeView(found *inspect.Report, fetches []*graph.Node) render.View {
	shown := slices.DeleteFunc(slices.Clone(found.Readings), func(r inspect.Reading) bool {
		isPlumbing := r.Node.Op().Type() == "Identity" || r.Node.Constant() != nil && r.Node.DType().IsInteger()
		return isPlumbing && (model.Loaded(r.Node.Op()) || !r.Node.Named()) && !slices.Contains(fetches, r.Node)
	})
	if len(shown) == 0 {
		shown = found.Readings
	}
	all := render.Section{Body: readingsTable(shown)}
	fault := found.Fault
	if fault == nil {
		lead := "no NaN or Inf in " + render.Count(len(shown), "tensor")
		if slices.ContainsFunc(shown, func(r inspect.Reading) bool { return r.Inf > 0 }) {
			lead = "no NaN in " + render.Count(len(shown), "tensor") + ", and no Inf but from a mask"
		}
		return render.Doc{Lead: render.Good(lead), Sections: []render.Section{all}}
	}
	const mostRowsAbove = 10
	doc := faultHead(fault)
	if row := slices.IndexFunc(
		shown,
		func(r inspect.Reading) bool { return r.Node == fault.Node },
	); row < 0 ||
		row > mostRowsAbove {
		inputs := fault.Inputs[:min(len(fault.Inputs), mostRowsAbove)]
		all.Title, doc.Sections = "Every tensor", append(
			doc.Sections,
			render.Section{Body: readingsTable(append(slices.Clip(inputs), fault.Reading))},
		)
	}
	doc.Sections = append(doc.Sections, all)
	return doc
}

type readingsTable []inspect.Reading

func (t readingsTable) HTML(p render.Page) string { return t.table(true).HTML(p) }

// Lines gives up the op and the mean where the names would otherwise be broken.
func (t readingsTable) Lines(p render.Page) []string {
	fits := true
	for line := range strings.SplitSeq(render.Plain(t.table(true)), "\n") {
		fits = fits && render.Width(line) <= p.Width
	}
	return t.table(fits).Lines(p)
}

// table has the counts of NaN and Inf next to the name, where they cannot fall off the edge.
func (t readingsTable) table(full bool) render.Table {
	table := render.Table{
		Columns: []string{"layer", "tensor", "NaN", "Inf", "op", "type", "runs", "min", "max", "mean"},
		Empty:   "no tensors",
	}
	alarm := func(count int) any {
		if count == 0 {
			return nil
		}
		return render.Bad(strconv.Itoa(count))
	}
	// Beside layers there is no room for the op, which a model's names tell anyway.
	prefix, hasLayers := t.commonScope(), slices.ContainsFunc(
		t,
		func(r inspect.Reading) bool { return model.LayerOf(r.Node.Op()) != "" },
	)
	for _, r := range t {
		var op, typ, runs, least, most, mean any = r.Node.Op().Type(), tensor.TypeString(r.Node.DType(), r.Shape), nil, nil, nil, nil
		if r.Node.Variable() != nil {
			op = "variable"
		}
		if r.Runs == 0 {
			typ = render.Faint("not computed")
		} else if r.Runs > 1 {
			runs = r.Runs
		}
		if !math.IsNaN(r.Min) {
			least, most, mean = r.Min, r.Max, r.Mean
		}
		if !full {
			op, mean = nil, nil
		} else if hasLayers {
			op = nil
		}
		name := render.Code(strings.TrimPrefix(r.Node.Name(), prefix))
		table.Rows = append(
			table.Rows,
			[]any{model.LayerOf(r.Node.Op()), name, alarm(r.NaN), alarm(r.Inf), op, typ, runs, least, most, mean},
		)
	}
	return table
}

// commonScope is the model's own name, if Keras has put that before every layer's.
func (t readingsTable) commonScope() (prefix string) {
	for _, r := range t {
		if name := r.Node.Name(); model.LayerOf(r.Node.Op()) != "" && r.Node.Variable() == nil &&
			strings.Count(name, "/") > 1 {
			first, _, _ := strings.Cut(name, "/")
			if prefix != "" && prefix != first+"/" || strings.HasPrefix(first, model.LayerOf(r.Node.Op())) {
				return ""
			}
			prefix = first + "/"
		}
	}
	return prefix
}

// faultHead says where a fault is.
func faultHead(f *inspect.Fault) render.Doc {
	var found []string
	for i, count := range []int{f.NaN, f.Inf} {
		if count > 0 {
			found = append(found, fmt.Sprint(count, []string{" NaN", " Inf"}[i]))
		}
	}
	var places []string
	name, layer := f.Node.Name(), model.LayerOf(f.Node.Op())
	subject := name + " (" + f.Node.Op().Type() + ") makes"
	switch {
	case f.Fed:
		subject = name + " was fed"
	case f.Node.Variable() != nil || f.Node.Constant() != nil:
		subject = name + " holds"
	case f.Node.Op().Type() == "Exit":
		subject = name + " leaves a TensorFlow 1 loop with"
	case layer != "":
		subject, places = f.Node.Op().Type()+" in the layer "+layer+" makes", []string{"at " + name}
	}
	doc := render.Doc{
		Lead: render.Bad(
			fmt.Sprintf("%s %s among %s", subject, strings.Join(found, " and "), render.Count(f.Shape.Len(), "value")),
		),
	}
	for _, place := range f.Within {
		places = append(places, "in "+describePlace(place))
	}
	if places != nil {
		doc.Sections = append(doc.Sections, render.Section{Body: render.Text(strings.Join(places, ", "))})
	}
	return doc
}

func describePlace(p inspect.Place) string {
	name := p.Op.Node().Name()
	is := func(attr string) bool { return p.Op.FuncAttr(attr) == p.Op.Funcs()[p.Function] }
	switch {
	case is("body"):
		return fmt.Sprintf("pass %d of the loop %s", p.Pass, name)
	case is("cond"):
		return fmt.Sprintf("the test before pass %d of the loop %s", p.Pass, name)
	case is("then_branch"):
		return "the true branch of " + name
	case is("else_branch"):
		return "the false branch of " + name
	case is("f"):
		return "the call " + name
	}
	return fmt.Sprintf("branch %d of %s", p.Function, name)
}

// faultView shows the node, its inputs, and the first element that went wrong.
func faultView(f *inspect.Fault) render.View {
	doc := faultHead(f)
	if f.Value != nil {
		doc.Sections = append(doc.Sections, render.Section{Body: render.Text(firstElement(f))})
	}
	if len(f.Inputs) > 0 {
		doc.Sections = append(doc.Sections, render.Section{Title: "Its inputs", Body: readingsTable(f.Inputs)})
	}
	return doc
}

func firstElement(f *inspect.Fault) string {
	text := "it is " + render.Element(f.Value, f.First)
	if f.Value.Rank() > 0 {
		text = fmt.Sprintf(
			"the first is %s at %v",
			render.Element(f.Value, f.First),
			tensor.Shape(f.Value.Shape().Index(f.First)),
		)
	}
	var sources []string
	for i, input := range f.Values {
		if input.Len() == 1 || input.Shape().Equal(f.Value.Shape()) {
			sources = append(sources, f.Inputs[i].Node.Name()+" is "+render.Element(input, min(f.First, input.Len()-1)))
		}
	}
	if len(sources) == 0 {
		return text
	}
	return text + ", where " + strings.Join(sources, " and ")
}
