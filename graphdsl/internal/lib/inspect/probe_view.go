package inspect

import (
	"cmp"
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

// probeView leads with the first fault. Where that is far down the first table, its row also comes before.
func probeView(found *inspect.Report, fetches []*graph.Node) render.View {
	const maxRowsAbove, fewReadings = 10, 30
	layers := map[*graph.Node]string{}
	if len(found.Readings) > fewReadings { // fewer read best as one table
		for _, layer := range model.Layers(fetches...) {
			layers[layer.Output] = layer.FetchName()
		}
	}
	main, inner, weights := byInterest(found.Readings, fetches, layers)
	tensors := render.Count(len(main)+len(inner)+len(weights), "tensor")
	doc := render.Doc{Lead: render.Good("no NaN or Inf in " + tensors)}
	if slices.ContainsFunc(found.Readings, func(r inspect.Reading) bool { return r.Inf > 0 }) {
		doc.Lead = render.Good("no NaN in " + tensors + ", and no Inf but from a mask")
	}
	add := func(title string, table readingsTable) {
		if len(table.readings) > 0 {
			doc.Sections = append(doc.Sections, render.Section{Title: title, Body: table, Folded: table.isMinor})
		}
	}
	title := ""
	if fault := found.Fault; fault != nil {
		doc = faultHead(fault)
		isFault := func(r inspect.Reading) bool { return r.Node == fault.Node }
		if !slices.ContainsFunc(main[:min(len(main), maxRowsAbove)], isFault) {
			inputs := fault.Inputs[:min(len(fault.Inputs), maxRowsAbove)]
			add("", readingsTable{readings: append(slices.Clip(inputs), fault.Reading)})
			title = "Every tensor"
		}
	}
	if len(inner)+len(weights) > 0 {
		title = "What each layer gives"
	}
	add(title, readingsTable{readings: main, layers: layers})
	add("Inside the layers", readingsTable{readings: inner, isMinor: true})
	add("Weights and constants", readingsTable{readings: weights, isMinor: true})
	return doc
}

// byInterest puts first what goes into and comes out of a model's layers, or all of a graph that has none.
// It leaves out what only hands on a value or gives a size.
func byInterest(
	readings []inspect.Reading,
	fetches []*graph.Node,
	layers map[*graph.Node]string,
) (main, inner, weights []inspect.Reading) {
	for _, r := range readings {
		n := r.Node
		isPlumbing := model.OpType(n.Op()) == "Identity" || n.Constant() != nil && n.DType().IsInteger()
		switch {
		case layers[n] != "" || slices.Contains(fetches, n):
			main = append(main, r)
		case isPlumbing && (model.Loaded(n.Op()) || !n.Named()):
		case len(layers) > 0 && isWeight(n):
			weights = append(weights, r)
		case len(layers) > 0 && model.LayerOf(n.Op()) != "" && !n.IsPlaceholder():
			inner = append(inner, r)
		default:
			main = append(main, r)
		}
	}
	return main, inner, weights
}

func isWeight(n *graph.Node) bool {
	return n.Variable() != nil || n.Constant() != nil || n.Op().Type() == "ReadVariableOp"
}

// readingsTable has a row for each reading, under a name that fetches its tensor.
type readingsTable struct {
	readings []inspect.Reading
	layers   map[*graph.Node]string // names for their outputs
	isMinor  bool                   // if it is long, it shows little but its faults
}

func (t readingsTable) HTML(p render.Page) string { return t.table().HTML(p) }

// Lines gives up the op and the mean where the names would otherwise be broken.
func (t readingsTable) Lines(p render.Page) []string {
	const long, excerpt = 40, 10
	table := t.table()
	if t.isMinor && len(t.readings) > long { // or it would push the main table off a screen
		table.MaxRows = excerpt
	}
	isWide := func(line string) bool { return render.Width(line) > p.Width }
	if slices.ContainsFunc(strings.Split(render.Plain(table), "\n"), isWide) {
		op, mean := slices.Index(table.Columns, "op"), slices.Index(table.Columns, "mean")
		for _, row := range table.Rows {
			row[op], row[mean] = nil, nil
		}
	}
	return table.Lines(p)
}

// table has the counts of NaN and Inf next to the name, where they cannot fall off the edge.
func (t readingsTable) table() render.Table {
	const maxRows = 1000
	table := render.Table{Columns: []string{"tensor", "NaN", "Inf", "op", "type", "runs", "min", "max", "mean"}}
	if !t.isMinor {
		table.MaxRows = maxRows
	}
	alarm := func(count int) any {
		if count == 0 {
			return nil
		}
		return render.Bad(strconv.Itoa(count))
	}
	for _, r := range t.readings {
		var op, typ any = model.OpType(r.Node.Op()), tensor.TypeString(r.Node.DType(), r.Shape)
		var runs, least, most, mean any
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
		name := render.Code(cmp.Or(t.layers[r.Node], model.FetchName(r.Node)))
		table.Rows = append(table.Rows, []any{name, alarm(r.NaN), alarm(r.Inf), op, typ, runs, least, most, mean})
	}
	return table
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
	name, layer := model.FetchName(f.Node), model.LayerOf(f.Node.Op())
	subject := name + " (" + model.OpType(f.Node.Op()) + ") makes"
	switch {
	case f.Fed:
		subject = name + " was fed"
	case f.Node.Variable() != nil || f.Node.Constant() != nil:
		subject = name + " holds"
	case f.Node.Op().Type() == "Exit":
		subject = name + " leaves a TensorFlow 1 loop with"
	case layer != "":
		subject, places = model.OpType(f.Node.Op())+" in the layer "+layer+" makes", []string{"at " + name}
	}
	finding := fmt.Sprintf("%s %s among %s",
		subject, strings.Join(found, " and "), render.Count(f.Shape.Len(), "value"))
	doc := render.Doc{Lead: render.Bad(finding)}
	for _, place := range f.Within {
		places = append(places, "in "+describePlace(place))
	}
	places = append(places, describeRows(f)...)
	if places != nil {
		doc.Sections = append(doc.Sections, render.Section{Body: render.Text(strings.Join(places, ", "))})
	}
	return doc
}

// describeRows places a fault in a data set, and says which rows its counts are of.
func describeRows(f *inspect.Fault) (places []string) {
	if f.Row != inspect.NoRow {
		places = append(places, fmt.Sprintf("first in row %d", f.Row))
	}
	batch := f.Batch
	switch {
	case batch.Padding > 0:
		places = append(places, fmt.Sprintf("counted over rows %d to %d and %d more copies of the last",
			batch.Start, batch.Start+batch.Rows-1, batch.Padding))
	case batch.Rows > 1:
		places = append(places, fmt.Sprintf("counted over rows %d to %d", batch.Start, batch.Start+batch.Rows-1))
	case batch.Rows == 1 && f.Row == inspect.NoRow:
		places = append(places, fmt.Sprintf("counted over row %d", batch.Start))
	}
	return places
}

func describePlace(p inspect.Place) string {
	name := model.FetchName(p.Op.Node())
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
		doc.Sections = append(doc.Sections,
			render.Section{Title: "Its inputs", Body: readingsTable{readings: f.Inputs}})
	}
	return doc
}

func firstElement(f *inspect.Fault) string {
	first := render.Element(f.Value, f.First)
	text := "it is " + first
	if f.Value.Rank() > 0 {
		text = fmt.Sprintf("the first is %s at %v", first, tensor.Shape(f.FirstIndex()))
	}
	var sources []string
	for i, input := range f.Values {
		if input.Len() == 1 || input.Shape().Equal(f.Value.Shape()) {
			value := render.Element(input, min(f.First, input.Len()-1))
			sources = append(sources, model.FetchName(f.Inputs[i].Node)+" is "+value)
		}
	}
	if len(sources) == 0 {
		return text
	}
	return text + ", where " + strings.Join(sources, " and ")
}
