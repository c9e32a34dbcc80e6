package diffview

import (
	"context"
	"fmt"
	"math"

	"github.com/tfrepl/tfrepl/graphdsl/display/picture"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/session/diff"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// layersView is the error layer by layer: a table, and in a notebook a chart too.
type layersView struct{ *diff.Difference }

func (v layersView) Lines(p render.Page) []string { return v.table().Lines(p) }

func (v layersView) HTML(p render.Page) string {
	chart, err := v.chart(p.Context())
	p.Fail(err)
	if chart == nil {
		return v.table().HTML(p)
	}
	return v.table().HTML(p) + picture.Picture{Subject: chart}.HTML(p)
}

func (v layersView) isWorst(layer diff.Layer) bool {
	return v.WorstLayer != nil && v.WorstLayer.Name == layer.Name
}

// table leaves out the layers that are equal. Its numbers are the places on the chart.
func (v layersView) table() render.Table {
	table := render.Table{Columns: []string{"#", "layer", "SNR, dB", "cosine", "max error", "clipped", ""}}
	for i, layer := range v.Layers {
		if layer.Noise == 0 {
			continue
		}
		var clipped, remark any = "", ""
		const leastShown = 0.0001 // calibration misses a rare value in most layers
		if layer.Clipped >= leastShown {
			clipped = decimals(100*layer.Clipped, 2) + "%"
		}
		if v.isWorst(layer) && v.OutputsDiffer() {
			remark = render.Bad("worst")
		}
		snr, cosine := decimals(layer.SNR(), 1), decimals(layer.Cosine(), 4)
		name := render.Code(fetchName(layer))
		table.Rows = append(table.Rows, []any{i, name, snr, cosine, layer.MaxError, clipped, remark})
	}
	return table
}

// fetchName gives the layer's tensor in the first model.
func fetchName(layer diff.Layer) string {
	if layer.IsInput {
		return fmt.Sprintf("inputs[%q]", layer.Name)
	}
	return model.FetchNameLike(layer.Name, layer.Node)
}

func decimals(value float64, count int) render.Numeral {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return render.Numeral(render.Number(value))
	}
	return render.Numeral(fmt.Sprintf("%.*f", count, value))
}

// chart draws the size of each layer's error relative to that of its values. It is nil if that makes no line.
func (v layersView) chart(ctx context.Context) (*picture.Chart, error) {
	var places, errors []float64
	var worst []picture.Series
	for i, layer := range v.Layers {
		relative := math.Sqrt(layer.Noise / layer.Power)
		if !(relative > 0) || math.IsInf(relative, 1) {
			continue
		}
		places, errors = append(places, float64(i)), append(errors, relative)
		if v.isWorst(layer) {
			name := "worst: " + layer.Name
			worst = append(worst, picture.Series{Name: name, X: tensor.Vector(float64(i)), Y: tensor.Vector(relative)})
		}
	}
	if len(places) < 2 {
		return nil, nil
	}
	frame := picture.Frame{
		Title: "Error, layer by layer",
		X:     picture.Axis{Label: "layer"},
		Y:     picture.Axis{Label: "relative error", Log: true},
	}
	series := picture.Series{Name: "error so far", X: tensor.Vector(places...), Y: tensor.Vector(errors...)}
	line, err := picture.Plot(ctx, frame, []picture.Series{series})
	if err != nil || worst == nil {
		return line, err
	}
	mark, err := picture.Scatter(ctx, frame, worst)
	if err != nil {
		return nil, err
	}
	return picture.Overlay(line, mark)
}
