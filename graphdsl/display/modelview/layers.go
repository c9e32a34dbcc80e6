package modelview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tfrepl/tfrepl/graphdsl/display/fold"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/session/model"
)

// layerList is the table of a model's layers.
type layerList struct {
	layers  []model.Layer
	maxRows int
}

// Lines has a row for each layer, for grep.
func (l layerList) Lines(p render.Page) []string { return l.table().Lines(p) }

// HTML has the rows of a repeated block once, and then the names in each of its copies.
func (l layerList) HTML(p render.Page) string {
	const longestBlock, noteWidth = 100, 110
	table := l.table()
	var rows fold.Graph
	for i, row := range table.Rows {
		rows.Boxes = append(rows.Boxes, fold.Box{Name: l.layers[i].Name, Parts: []string{fmt.Sprint(row[1:])}})
	}
	for _, run := range slices.Backward(rows.Runs(longestBlock)) {
		first := run.Start + run.Length
		text := "↑ repeats of the " + render.Count(run.Length, "layer") + " above:"
		for block := range slices.Chunk(l.layers[first:run.End()], run.Length) {
			text += "\n• " + strings.Join(lists.Map(block, layerName), ", ")
		}
		notes := lists.Map(render.Wrap(text, noteWidth), func(line string) []any { return []any{render.Note(line)} })
		table.Rows = slices.Replace(table.Rows, first, run.End(), notes...)
	}
	return table.HTML(p)
}

// layerName adds a name that fetches the layer's output, if its own does not.
func layerName(layer model.Layer) string {
	if fetch := layer.FetchName(); fetch != layer.Name {
		return layer.Name + " → " + fetch
	}
	return layer.Name
}

func (l layerList) table() render.Table {
	columns := []string{"layer", "kind", "output", "parameters", "bytes", "multiply-adds"}
	table := render.Table{Columns: columns, MaxRows: l.maxRows}
	for _, layer := range l.layers {
		var bytes, multiplyAdds any
		if layer.Bytes > 0 {
			bytes = render.Bytes(layer.Bytes)
		}
		if layer.MultiplyAdds > 0 {
			multiplyAdds = layer.MultiplyAdds
		} else if layer.MultiplyAdds < 0 {
			multiplyAdds = render.Numeral("?")
		}
		output := typeCell(layer.Output.DType(), layer.Shape)
		table.Rows = append(table.Rows,
			[]any{render.Code(layerName(layer)), layer.Kind, output, layer.Parameters, bytes, multiplyAdds})
	}
	return table
}

// layersTitle adds up the layers. Values is the number that all the model's variables hold.
func layersTitle(layers []model.Layer, values int) string {
	var total model.Layer
	known := true
	for _, layer := range layers {
		total.Parameters += layer.Parameters
		total.Bytes += layer.Bytes
		total.MultiplyAdds += layer.MultiplyAdds
		known = known && layer.MultiplyAdds >= 0
	}
	title := render.Count(len(layers), "layer") + ", " + render.Count(total.Parameters, "parameter")
	if total.Bytes > 0 {
		title += " in " + humanize.Bytes(uint64(total.Bytes))
	}
	if known && total.MultiplyAdds > 0 {
		title += ", " + render.Count(int(total.MultiplyAdds), "multiply-add")
	}
	if values > total.Parameters {
		title += ", and " + render.Count(values-total.Parameters, "other value") + " in variables"
	}
	return title
}
