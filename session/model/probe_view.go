package model

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/tensor"
)

// View shows the readings as a table, without a model's plumbing.
func (readings Readings) View() render.View {
	shown := slices.DeleteFunc(slices.Clone(readings), Reading.isPlumbing)
	if len(shown) == 0 {
		shown = readings
	}
	return readingsTable(shown)
}

// isPlumbing is true for a model's axes and sizes, and for the copies that pass results out of its calls.
func (r Reading) isPlumbing() bool {
	o := originOf(r.Node.Op())
	inModel := o != nil
	return inModel && (r.Node.Constant() != nil && r.Node.DType().IsInteger() || o.node.Is("Identity") && o.node.Call != nil)
}

type readingsTable Readings

func (t readingsTable) HTML(p render.Page) string { return t.table(true).HTML(p) }

// Lines gives up the op and the mean where the names would otherwise be broken.
func (t readingsTable) Lines(p render.Page) []string {
	fits := true
	for line := range strings.SplitSeq(render.Plain(t.table(true)), "\n") {
		fits = fits && render.Width(line) <= p.Width
	}
	return t.table(fits).Lines(p)
}

func (t readingsTable) table(full bool) render.Table {
	const opColumn, meanColumn = 1, 5
	table := render.Table{Columns: []string{"tensor", "op", "type", "min", "max", "mean", "NaN", "Inf"}, Empty: "no tensors"}
	prefix := t.commonScope()
	for _, r := range t {
		row := r.row()
		if !full {
			row[0] = render.Code(strings.TrimPrefix(r.Node.Name(), prefix))
			row = slices.Concat(row[:opColumn], row[opColumn+1:meanColumn], row[meanColumn+1:])
		}
		table.Rows = append(table.Rows, row)
	}
	if columns := table.Columns; !full {
		table.Columns = slices.Concat(columns[:opColumn], columns[opColumn+1:meanColumn], columns[meanColumn+1:])
	}
	return table
}

// commonScope is the model's own name, if Keras has put that before every layer's.
func (t readingsTable) commonScope() (prefix string) {
	for _, r := range t {
		if o := originOf(r.Node.Op()); o != nil && o.node.Call != nil && strings.Count(r.Node.Name(), "/") > 1 {
			first, _, _ := strings.Cut(r.Node.Name(), "/")
			if prefix != "" && prefix != first+"/" {
				return ""
			}
			prefix = first + "/"
		}
	}
	return prefix
}

func (r Reading) row() []any {
	var op, typ, least, most, mean any = r.Node.Op().Type(), tensor.TypeString(r.Node.DType(), r.Shape), nil, nil, nil
	if r.Node.Variable() != nil {
		op = "variable"
	}
	if r.Shape == nil {
		typ = render.Faint("not computed")
	}
	if !math.IsNaN(r.Min) {
		least, most, mean = r.Min, r.Max, r.Mean
	}
	alarm := func(count int) any {
		if count == 0 {
			return nil
		}
		return render.Bad(strconv.Itoa(count))
	}
	return []any{render.Code(r.Node.Name()), op, typ, least, most, mean, alarm(r.NaN), alarm(r.Inf)}
}
