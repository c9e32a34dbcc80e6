package scoreview

import (
	"context"
	"math"

	"github.com/tfrepl/tfrepl/graphdsl/display/picture"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/session/score"
	"github.com/tfrepl/tfrepl/tensor"
)

// maxDrawnClasses is where a confusion matrix has fewer pixels than classes.
const maxDrawnClasses = 300

// charts are a classifier's confusion matrix and ROC curve. As text, they are the matrix alone, if it is small.
type charts struct{ *score.Report }

func (c charts) Lines(p render.Page) []string {
	if c.Classes() > maxClasses {
		return nil
	}
	confusion, err := c.Confusion()
	if err != nil {
		p.Fail(err)
		return nil
	}
	names := c.names()
	table := render.Table{Columns: append([]string{""}, names...)}
	for label, name := range names {
		table.Rows = append(table.Rows, append([]any{name}, confusion.Row(label).List().([]any)...))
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
	if c.Classes() <= maxDrawnClasses {
		draw(c.heatmap(p.Context()))
	}
	if !math.IsNaN(c.AUC) {
		draw(c.curve(p.Context()))
	}
	return markup
}

func (c charts) names() []string {
	names := make([]string, c.Classes())
	for class := range names {
		names[class] = c.ClassName(class)
	}
	return names
}

func (c charts) heatmap(ctx context.Context) (*picture.Chart, error) {
	confusion, err := c.Confusion()
	if err != nil {
		return nil, err
	}
	frame := picture.Frame{Title: "confusion matrix", X: axis("guess"), Y: axis("label")}
	options := picture.HeatOptions{Rows: c.ClassNames, Columns: c.ClassNames, Min: 0, Max: math.NaN()}
	return picture.Heatmap(ctx, frame, confusion, options)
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
