// Package diffview shows the difference between two models, for the diff builtin and the diff command.
package diffview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/session/inspect"
)

// Of leads with whether the models are the same, and where they are not.
func Of(d *inspect.Difference) render.View {
	if d.Same() {
		return report(d, render.Good(d.A+" and "+d.B+" are the same"), "their "+agreement(d))
	}
	return report(d, render.Bad(d.A+" and "+d.B+" "+whereTheyDiffer(d)), "their "+agreement(d))
}

// OfAgreement leads with whether the outputs agree.
func OfAgreement(d *inspect.Difference) render.View {
	verdict, second := d.A+" and "+d.B+": their "+agreement(d), "they are the same"
	if !d.Same() {
		second = "they " + whereTheyDiffer(d)
	}
	if d.Agree() {
		return report(d, render.Good(verdict), second)
	}
	return report(d, render.Bad(verdict), second)
}

func whereTheyDiffer(d *inspect.Difference) string {
	switch {
	case d.FirstLayer != nil:
		return "differ, first " + place(d.FirstLayer.Layer, d.FirstLayer.Name)
	case len(d.Changes) > 0:
		return "differ, first " + place(d.Changes[0].Layer, d.Changes[0].Name)
	case len(d.Signatures) > 0:
		return "differ in their signatures, first in " + d.Signatures[0].Name
	case d.OutputsDiffer():
		return "differ in their outputs, though not in their graphs"
	}
	return "could not be proved the same, because of " + d.Unproved[0].Name
}

func place(layer, name string) string {
	if layer == "" {
		return "at " + name
	}
	return "in the layer " + layer
}

func agreement(d *inspect.Difference) string {
	what, tried := "outputs", " on the inputs tried"
	if d.Checkpoints {
		what, tried = "tensors", ""
	}
	switch {
	case d.Agree():
		return what + " agree" + tried
	case d.OutputsDiffer():
		worst := d.Outputs[slices.IndexFunc(d.Outputs, func(o inspect.Output) bool { return o.Mismatch != "" })]
		return fmt.Sprintf("%s disagree, %s by up to %s", what, worst.Key, render.Number(worst.MaxError))
	case len(d.NotCompared) > 0:
		return what + " could not all be compared"
	}
	return what + " were all empty" + tried + ", which shows nothing"
}

func report(d *inspect.Difference, lead render.View, second string) render.View {
	counts := render.Count(
		d.Ops,
		"op",
	) + ", " + render.Count(
		d.Weights,
		"weight",
	) + " and " + render.Count(
		len(d.Outputs),
		"output",
	)
	if d.Checkpoints {
		counts = render.Count(d.Weights, "tensor")
	}
	doc := render.Doc{Lead: lead, Sections: []render.Section{{Body: render.Faint(second + "; compared " + counts)}}}
	add := func(title string, table render.Table) {
		if len(table.Rows) > 0 {
			doc.Sections = append(doc.Sections, render.Section{Title: title, Body: table})
		}
	}
	if first := d.FirstLayer; first != nil {
		add(
			"First tensor that differs",
			render.Table{Rows: [][]any{{first.Layer, render.Code(first.Name), first.Detail}}},
		)
	}
	// Either may be long, and the row that the first line speaks of must stay in view.
	const mostOutputsOnTop = 5
	outputs := outputsTable(d)
	if len(outputs.Rows) <= mostOutputsOnTop {
		add("Outputs", outputs)
	}
	add(changesTitle(d.Changes), changesTable(d.Changes))
	add("Signatures", findingsTable(d.Signatures))
	if len(outputs.Rows) > mostOutputsOnTop {
		add("Outputs", outputs)
	}
	add("Not proved", findingsTable(d.Unproved))
	add("Not compared", findingsTable(d.NotCompared))
	if len(d.Notes) > 0 {
		doc.Sections = append(
			doc.Sections,
			render.Section{Title: "Notes", Body: render.Text(strings.Join(d.Notes, "\n"))},
		)
	}
	return doc
}

func findingsTable(findings []inspect.Finding) (table render.Table) {
	for _, finding := range findings {
		table.Rows = append(table.Rows, []any{render.Code(finding.Name), finding.Detail})
	}
	return table
}

func changesTitle(changes []inspect.Change) string {
	layers := map[string]bool{"": true}
	for _, change := range changes {
		layers[change.Layer] = true
	}
	if len(layers) == 1 {
		return render.Count(len(changes), "change")
	}
	return render.Count(len(changes), "change") + " in " + render.Count(len(layers)-1, "layer")
}

// changesTable keeps the changes to a layer together.
func changesTable(changes []inspect.Change) render.Table {
	firstOf := map[string]int{}
	for i, change := range slices.Backward(changes) {
		firstOf[change.Layer] = i
	}
	table := render.Table{Columns: []string{"layer", "change", "name", "how"}}
	for _, change := range slices.SortedStableFunc(slices.Values(changes), func(a, b inspect.Change) int { return firstOf[a.Layer] - firstOf[b.Layer] }) {
		table.Rows = append(
			table.Rows,
			[]any{change.Layer, string(change.Kind), render.Code(change.Name), change.Detail},
		)
	}
	return table
}

func outputsTable(d *inspect.Difference) render.Table {
	table := render.Table{Columns: []string{"output", "max error", "same class", "outside the tolerance"}}
	if d.Same() || d.Checkpoints {
		return table
	}
	for _, output := range d.Outputs {
		row := []any{render.Code(output.Key), output.MaxError, "", ""}
		if output.Rows > 0 {
			row[2] = fmt.Sprintf("%d of %d", output.SameClass, output.Rows)
		}
		if output.Mismatch != "" {
			row[3] = render.Bad(output.Mismatch)
		} else if output.Elements == 0 {
			row[1] = render.Faint("empty")
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
