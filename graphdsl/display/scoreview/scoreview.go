// Package scoreview shows a model's score on a data set, and the progress towards it.
// A report leads with the answer, and shows no number that it could not compute.
package scoreview

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/session/score"
)

const (
	maxSlices    = 20
	maxClasses   = 12
	maxWorstRows = 5
	maxMisses    = 20
)

// Of shows a report.
func Of(r *score.Report) render.View {
	return render.Doc{Lead: render.Text(Headline(r)), Sections: sections(r)}
}

// OfGate shows a report under the verdict on some bounds.
func OfGate(r *score.Report, bounds int, misses []score.Miss) render.View {
	if len(misses) == 0 {
		lead := fmt.Sprintf("passed %s: %s", render.Count(bounds, "bound"), Headline(r))
		return render.Doc{Lead: render.Good(lead), Sections: sections(r)}
	}
	reasons := make([]string, len(misses))
	for i, miss := range misses {
		reasons[i] = Reason(r, miss)
	}
	doc := render.Doc{Lead: render.Bad("failed: " + reasons[0])}
	for _, reason := range reasons[1:min(len(reasons), maxMisses)] {
		doc.Sections = append(doc.Sections, render.Section{Body: render.Bad("failed: " + reason)})
	}
	if len(reasons) > maxMisses {
		doc.Sections = append(doc.Sections, remark(fmt.Sprintf("and %d more", len(reasons)-maxMisses)))
	}
	doc.Sections = append(doc.Sections, render.Section{Body: render.Text(Headline(r))})
	doc.Sections = append(doc.Sections, sections(r)...)
	return doc
}

// Reason says how a bound was missed, and in which slice.
func Reason(r *score.Report, miss score.Miss) string {
	if miss.Slice == nil {
		return miss.Reason
	}
	return fmt.Sprintf("where %s is %s, %s", r.By, valueText(miss.Slice.Value), miss.Reason)
}

// Headline is the answer in one line.
func Headline(r *score.Report) string {
	metrics := "accuracy " + share(r.Accuracy)
	switch {
	case r.Classes() == 0:
		metrics = "MAE " + render.Number(r.MAE) + ", RMSE " + render.Number(r.RMSE)
	case !math.IsNaN(r.AUC):
		metrics += ", AUC " + share(r.AUC)
	}
	return metrics + " on " + render.Count(r.Rows, "row")
}

// share has four decimals, or as many more as keep it from looking like none or all.
func share(v float64) string {
	for decimals := 4; ; decimals++ {
		text := strconv.FormatFloat(v, 'f', decimals, 64)
		shown, _ := strconv.ParseFloat(text, 64)
		if shown == v || shown != 0 && shown != 1 {
			return text
		}
	}
}

func shareCell(v float64) any {
	if math.IsNaN(v) {
		return render.Numeral("-")
	}
	return render.Numeral(share(v))
}

func remark(text string) render.Section { return render.Section{Body: render.Faint(text)} }

func sections(r *score.Report) []render.Section {
	all := []render.Section{remark(describe(r))}
	if len(r.Slices) > 0 {
		all = append(all, render.Section{Title: "By " + r.By + ", worst first", Body: slicesTable(r)})
	}
	if r.Classes() > 0 {
		all = append(all, classesSection(r))
	}
	if worst := worstTable(r); len(worst.Rows) > 0 {
		all = append(all, render.Section{Title: "Worst rows", Body: worst})
	}
	if r.Classes() > 0 {
		all = append(all, render.Section{Body: charts{r}})
	}
	return all
}

// describe says what was held against what.
func describe(r *score.Report) string {
	kind := "a regression"
	if threshold, applies := r.Threshold(); applies {
		kind = fmt.Sprintf("a binary classifier whose class 1 is above %v", threshold)
	} else if r.Classes() > 0 {
		kind = "a classifier of " + render.Count(r.Classes(), "class")
	}
	parts := []string{fmt.Sprintf("the output %s against %s, as %s", r.Output, r.Label, kind)}
	if r.Classes() == 2 && math.IsNaN(r.AUC) {
		parts = append(parts, "there is no AUC, since all the rows have one class")
	}
	return strings.Join(append(parts, r.Notes...), "; ")
}

func valueText(value any) string {
	switch value {
	case nil:
		return "missing"
	case "":
		return `""`
	case true:
		return "True"
	case false:
		return "False"
	}
	return fmt.Sprint(value)
}

func slicesTable(r *score.Report) render.Table {
	table := render.Table{Columns: []string{r.By, "rows", "accuracy", "", "AUC"}, MaxRows: maxSlices}
	badness := func(s score.Slice) float64 { return -s.Accuracy }
	if r.Classes() == 0 {
		table.Columns = []string{r.By, "rows", "MAE", "", "RMSE"}
		badness = func(s score.Slice) float64 { return s.MAE }
	}
	sorted := slices.Clone(r.Slices)
	slices.SortStableFunc(sorted, func(a, b score.Slice) int { return cmp.Compare(badness(b), badness(a)) })
	for _, s := range sorted {
		row := []any{valueText(s.Value), s.Rows, nil, nil, nil}
		if r.Classes() == 0 {
			row[2], row[3], row[4] = s.MAE, render.Bar(s.MAE/cmp.Or(sorted[0].MAE, 1)), s.RMSE
		} else {
			row[2], row[3] = shareCell(s.Accuracy), render.Bar(s.Accuracy)
		}
		if r.Classes() == 2 {
			row[4] = shareCell(s.AUC)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// classesSection lists a few classes in order. Of many it lists those that rows have, worst first.
func classesSection(r *score.Report) render.Section {
	counts := r.ByClass()
	isMany := len(counts) > maxClasses
	var classes []int
	for class := range counts {
		if !isMany || counts[class].Labelled > 0 {
			classes = append(classes, class)
		}
	}
	title := "By class"
	if isMany {
		title += ", worst first"
		slices.SortStableFunc(classes, func(a, b int) int {
			return cmp.Compare(counts[a].Recall(), counts[b].Recall())
		})
	}
	table := render.Table{Columns: []string{"class", "rows", "precision", "recall"}, MaxRows: maxClasses}
	for _, class := range classes {
		c := counts[class]
		table.Rows = append(table.Rows,
			[]any{r.ClassName(class), c.Labelled, shareCell(c.Precision()), shareCell(c.Recall())})
	}
	return render.Section{Title: title, Body: table}
}

// worstTable leaves out a classifier's rows that are right.
func worstTable(r *score.Report) render.Table {
	table := render.Table{Columns: []string{"row", "label", "guess", "error", "file"}}
	for _, row := range r.Worst(maxWorstRows) {
		if r.Classes() == 0 {
			table.Rows = append(table.Rows, []any{rowCell(row), nil, nil, r.ErrorAt(row), r.Path(row)})
			continue
		}
		if label, guess := r.Guess(row); label != guess {
			table.Rows = append(table.Rows,
				[]any{rowCell(row), r.ClassName(label), r.ClassName(guess), nil, r.Path(row)})
		}
	}
	return table
}

// rowCell has no commas, since it is an index to copy.
func rowCell(row int) render.Numeral { return render.Numeral(strconv.Itoa(row)) }
