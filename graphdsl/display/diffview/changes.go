package diffview

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/diff"
	"github.com/tfrepl/tfrepl/session/diff/proof"
)

// changeToTensor is for a change between checkpoints.
func changeToTensor(change diff.Change) string {
	if change.Kind == proof.ChangedWeight {
		return change.Detail
	}
	return "it was " + string(change.Kind)
}

// byLayer groups changes, with the layers in the order of their first. The layer "" has those that are in none.
func byLayer(changes []diff.Change) (layers []string, groups map[string][]diff.Change) {
	groups = map[string][]diff.Change{}
	for _, change := range changes {
		if groups[change.Layer] == nil {
			layers = append(layers, change.Layer)
		}
		groups[change.Layer] = append(groups[change.Layer], change)
	}
	return layers, groups
}

func changesTitle(changes []diff.Change) string {
	layers, _ := byLayer(changes)
	layers = slices.DeleteFunc(layers, func(name string) bool { return name == "" })
	if len(layers) == 0 {
		return render.Count(len(changes), "change")
	}
	return render.Count(len(changes), "change") + " in " + render.Count(len(layers), "layer")
}

// changesTable says once for each layer how its ops changed, and lists the changes to what they hold.
func changesTable(d *diff.Difference) render.Table {
	table := render.Table{Columns: []string{"layer", "change", "name", "how"}}
	layers, groups := byLayer(d.Changes)
	for _, layer := range layers {
		changes := groups[layer]
		sign := slices.IndexFunc(d.TrainingMode, func(s diff.TrainingSign) bool {
			return s.Layer == layer && s.Model != ""
		})
		toOps := slices.DeleteFunc(slices.Clone(changes), func(c diff.Change) bool { return !isToOps(c) })
		switch {
		case sign >= 0:
			table.Rows = append(table.Rows, []any{layer, "mode", "", "it " + behaviour(d.TrainingMode[sign])})
			changes = slices.DeleteFunc(changes, isToOps)
		case len(toOps) > 1 && !d.Checkpoints && (layer != "" || len(layers) > 1):
			table.Rows = append(table.Rows, []any{layer, "ops", "", summary(toOps)})
			changes = slices.DeleteFunc(changes, isToOps)
		}
		for _, change := range changes {
			table.Rows = append(table.Rows, []any{layer, string(change.Kind), render.Code(change.Name), change.Detail})
		}
	}
	return table
}

// isToOps tells a change to which ops there are, and how they are joined, from one to a value.
func isToOps(change diff.Change) bool {
	return slices.Contains([]proof.ChangeKind{proof.Added, proof.Removed, proof.ChangedOp, proof.ChangedInput},
		change.Kind)
}

// summary gives a text such as "3 added: Cast and Mul; Tanh against Relu".
func summary(changes []diff.Change) string {
	var parts []string
	for _, kind := range []proof.ChangeKind{proof.Added, proof.Removed, proof.ChangedOp, proof.ChangedInput} {
		var details []string
		count := 0
		for _, change := range changes {
			if change.Kind != kind {
				continue
			}
			count++
			if !slices.Contains(details, change.Detail) {
				details = append(details, change.Detail)
			}
		}
		switch {
		case count == 0:
		case kind == proof.Added || kind == proof.Removed:
			parts = append(parts, render.Count(count, "op")+" "+string(kind)+": "+words.List(details))
		case kind == proof.ChangedOp:
			parts = append(parts, words.List(details))
		default:
			parts = append(parts, render.Count(count, "other input"))
		}
	}
	return strings.Join(parts, "; ")
}
