// Package diffview shows the difference between two models, for the diff builtin and the diff command.
// The first two lines of a report hold the whole answer, and the sections below them the evidence.
package diffview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/diff"
)

// Of leads with whether the models are the same, and where they are not.
func Of(d *diff.Difference) render.View {
	if d.Same() {
		return report(d, render.Good(d.A+" and "+d.B+" are the same"), "their "+agreement(d))
	}
	return report(d, render.Bad(d.A+" and "+d.B+" "+whereTheyDiffer(d)), "their "+agreement(d))
}

// OfAgreement leads with whether the outputs agree.
func OfAgreement(d *diff.Difference) render.View {
	verdict, second := d.A+" and "+d.B+": their "+agreement(d), "they are the same"
	if !d.Same() {
		second = "they " + whereTheyDiffer(d)
	}
	if d.Agree() {
		return report(d, render.Good(verdict), second)
	}
	return report(d, render.Bad(verdict), second)
}

// whereTheyDiffer gives the finding that explains most.
func whereTheyDiffer(d *diff.Difference) string {
	training := slices.IndexFunc(d.TrainingMode, func(s diff.TrainingSign) bool { return s.Model != "" })
	swapped := slices.IndexFunc(d.Outputs, func(o diff.Output) bool { return o.Resembles != "" })
	switch {
	case d.Checkpoints && len(d.Changes) > 0:
		return "differ, most in " + d.Changes[0].Name + ": " + changeToTensor(d.Changes[0])
	case training >= 0:
		return "differ: " + d.TrainingMode[training].Layer + " " + behaviour(d.TrainingMode[training])
	case swapped >= 0:
		o := d.Outputs[swapped]
		return fmt.Sprintf("differ: their outputs have changed places, and the first's %s is the second's %s",
			o.Key, o.Resembles)
	case d.WorstLayer != nil && d.OutputsDiffer():
		return "differ, most in " + worstPlace(d.WorstLayer) + ": " + string(d.WorstLayer.Cause)
	case d.WorstLayer != nil:
		return "differ within the tolerance, most in " + worstPlace(d.WorstLayer)
	case d.FirstLayer != nil:
		return "differ, first " + place(d.FirstLayer.Layer, d.FirstLayer.Name)
	case len(d.Changes) > 0:
		return "differ, first " + place(d.Changes[0].Layer, d.Changes[0].Name)
	case d.Converted:
		return "differ, as a model and a TFLite file do"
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

func worstPlace(worst *diff.WorstLayer) string {
	if worst.IsInput {
		return "the input " + worst.Name
	}
	if len(worst.With) > 0 {
		return "the layer " + worst.Name + " (with " + words.List(worst.With) + ")"
	}
	return "the layer " + worst.Name
}

// behaviour gives what follows the name of a layer in a sentence.
func behaviour(sign diff.TrainingSign) string {
	text := "mixes the rows of a batch"
	if sign.Random {
		text = "draws random numbers"
	}
	if sign.Model != "" {
		text += " in the " + sign.Model
	}
	return text + ", as in training mode"
}

func agreement(d *diff.Difference) string {
	what, tried := "outputs", " on the inputs tried"
	switch {
	case d.Checkpoints:
		what, tried = "tensors", ""
	case d.MadeUp:
		tried = " on made-up inputs"
	}
	nans := render.Count(d.NaN(), "NaN")
	worst := d.WorstOutput()
	switch {
	case d.Agree():
		return what + " agree" + tried
	case worst != nil:
		text := what + " disagree, " + worst.Key + " by up to " + render.Number(worst.MaxError)
		if d.Checkpoints {
			text = what + " disagree by up to " + render.Number(worst.MaxError)
		}
		if d.MadeUp {
			text += tried
		}
		if d.NaN() > 0 {
			text += ", and hold " + nans
		}
		return text
	case d.NaN() > 0:
		return what + " hold " + nans + tried + ", and so do not agree"
	case d.IsRandom():
		sign := d.TrainingMode[slices.IndexFunc(d.TrainingMode, func(s diff.TrainingSign) bool { return s.Random })]
		return what + " cannot agree: " + sign.Layer + " " + behaviour(sign)
	case len(d.NotCompared) > 0:
		return what + " could not all be compared"
	}
	return what + " were all empty" + tried + ", which shows nothing"
}

func counts(d *diff.Difference) string {
	outputs := render.Count(len(d.Outputs), "output")
	switch {
	case d.Checkpoints:
		return render.Count(d.Weights, "tensor")
	case d.Ops == 0:
		layers := slices.DeleteFunc(slices.Clone(d.Layers), func(l diff.Layer) bool { return l.IsInput })
		return render.Count(len(layers), "layer") + " and " + outputs
	}
	return render.Count(d.Ops, "op") + ", " + render.Count(d.Weights, "weight") + " and " + outputs
}

func report(d *diff.Difference, lead render.View, second string) render.View {
	doc := render.Doc{Lead: lead, Sections: []render.Section{{Body: render.Faint(second + "; compared " + counts(d))}}}
	add := func(title string, body render.View) {
		if table, isTable := body.(render.Table); !isTable || len(table.Rows) > 0 {
			doc.Sections = append(doc.Sections, render.Section{Title: title, Body: body})
		}
	}
	first, worst := d.FirstLayer, d.WorstLayer
	if worst != nil && d.OutputsDiffer() {
		add("Worst layer", render.Text(worst.Name+": "+worst.Detail))
	}
	// A layer before the worst differs first if it only rounds in another way, and naming it would mislead.
	if first != nil && (worst == nil || cmp.Or(first.Layer, worst.Name) == worst.Name) {
		add("First tensor that differs",
			render.Table{Rows: [][]any{{first.Layer, render.Code(first.Name), first.Detail}}})
	}
	// Either may be long, and the row that the first line speaks of must stay in view.
	const maxOutputsOnTop = 5
	outputs := outputsTable(d)
	if len(outputs.Rows) <= maxOutputsOnTop {
		add("Outputs", outputs)
	}
	add(changesTitle(d.Changes), changesTable(d))
	add("Signatures", findingsTable(d.Signatures))
	if len(outputs.Rows) > maxOutputsOnTop {
		add("Outputs", outputs)
	}
	if len(d.Changes) == 0 {
		add("Training mode", trainingTable(d.TrainingMode))
	}
	if slices.ContainsFunc(d.Layers, func(l diff.Layer) bool { return l.Noise != 0 }) {
		add("Layers", layersView{d})
	}
	add("Not proved", findingsTable(d.Unproved))
	// What just one model has is listed above, with the signatures or the changes.
	add("Not compared", findingsTable(slices.DeleteFunc(slices.Clone(d.NotCompared), func(f diff.Finding) bool {
		return f.OneSided
	})))
	if len(d.Notes) > 0 {
		add("Notes", render.Text(strings.Join(d.Notes, "\n")))
	}
	return doc
}

func findingsTable(findings []diff.Finding) (table render.Table) {
	for _, finding := range findings {
		table.Rows = append(table.Rows, []any{render.Code(finding.Name), finding.Detail})
	}
	return table
}

func trainingTable(signs []diff.TrainingSign) (table render.Table) {
	for _, sign := range signs {
		table.Rows = append(table.Rows, []any{render.Code(sign.Layer), "it " + behaviour(sign)})
	}
	return table
}

// outputsTable puts the worst first.
func outputsTable(d *diff.Difference) render.Table {
	table := render.Table{Columns: []string{"output", "max error", "NaN", "same class", "outside the tolerance"}}
	outputs := slices.Clone(d.Outputs)
	if d.Same() || d.Checkpoints { // only a NaN would be news
		outputs = slices.DeleteFunc(outputs, func(o diff.Output) bool { return o.NaN == 0 })
	}
	slices.SortStableFunc(outputs, func(a, b diff.Output) int { return cmp.Compare(b.MaxError, a.MaxError) })
	for _, o := range outputs {
		var maxError, nans, sameClass, mismatch any = o.MaxError, "", "", ""
		if o.NaN > 0 {
			nans = render.Bad(render.Number(float64(o.NaN)))
		}
		if o.Probabilities {
			sameClass = fmt.Sprintf("%d of %d", o.SameClass, o.Rows)
		}
		if o.Mismatch != "" {
			mismatch = render.Bad(o.Mismatch)
		} else if o.Elements == 0 {
			maxError = render.Faint("empty")
		}
		table.Rows = append(table.Rows, []any{render.Code(o.Key), maxError, nans, sameClass, mismatch})
	}
	return table
}
