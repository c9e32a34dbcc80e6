package scoreview

import (
	"context"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/display/picture"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/session/score"
	"github.com/tfrepl/tfrepl/tensor"
)

// maxDrawnClasses keeps a confusion matrix quick to count and to draw.
const maxDrawnClasses = 2000

// charts are a classifier's confusion matrix and ROC curve. As text, they are the matrix alone, if it is small.
type charts struct{ *score.Report }

// confusion leaves out the classes that no row has to do with. It gives nil if more than limit are left.
func (c charts) confusion(p render.Page, limit int) (names []string, counts *tensor.Tensor) {
	isUnseen := func(class score.ClassCounts) bool { return class.Labelled+class.Guessed == 0 }
	if len(slices.DeleteFunc(c.ByClass(), isUnseen)) > limit {
		return nil, nil
	}
	classes, counts, err := c.ConfusionSeen()
	p.Fail(err)
	for _, class := range classes {
		names = append(names, c.ClassName(class))
	}
	return names, counts
}

func (c charts) Lines(p render.Page) []string {
	names, counts := c.confusion(p, maxClasses)
	if counts == nil {
		return nil
	}
	table := render.Table{Columns: append([]string{""}, names...)}
	for label, name := range names {
		table.Rows = append(table.Rows, append([]any{name}, counts.Row(label).List().([]any)...))
	}
	section := render.Section{Title: "Confusion: labels down, guesses across", Body: table}
	return append([]string{""}, render.Doc{Sections: []render.Section{section}}.Lines(p)...)
}

func (c charts) HTML(p render.Page) (markup string) {
	draw := func(chart *picture.Chart, err error) {
		if err != nil {
			p.Fail(err)
			return
		}
		markup += "<div>" + picture.Picture{Subject: chart}.HTML(p) + "</div>"
	}
	if names, counts := c.confusion(p, maxDrawnClasses); counts != nil {
		frame := picture.Frame{Title: "confusion matrix", X: axis("guess"), Y: axis("label")}
		options := picture.HeatOptions{Rows: names, Columns: names, Min: 0, Max: math.NaN()}
		draw(picture.Heatmap(p.Context(), frame, counts, options))
	}
	if !math.IsNaN(c.AUC) {
		draw(c.curve(p.Context()))
	}
	return markup
}

func (c charts) curve(ctx context.Context) (*picture.Chart, error) {
	falseRates, trueRates := c.ROC()
	diagonal := tensor.Vector(0.0, 1.0)
	frame := picture.Frame{Title: "ROC curve", X: axis("false positive rate"), Y: axis("true positive rate")}
	return picture.Plot(ctx, frame, []picture.Series{
		{Name: "AUC " + share(c.AUC), X: tensor.Vector(falseRates...), Y: tensor.Vector(trueRates...)},
		{Name: "chance", X: diagonal, Y: diagonal},
	})
}

func axis(label string) picture.Axis { return picture.Axis{Label: label} }
