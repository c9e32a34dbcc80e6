package modelview

import (
	"encoding/json"
	"fmt"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
)

// stored is the summary of a checkpoint.
type stored struct {
	*checkpoint.Checkpoint
	path   string
	graphs []string // that lie beside it
}

func (s stored) Doc(all bool) render.Doc {
	const screenTensors = 24
	table, values := render.Table{Columns: []string{"key", "type"}, MaxRows: rowLimit(all, screenTensors)}, 0
	for _, key := range s.Keys() {
		dtype, shape, _ := s.Type(key)
		table.Rows = append(table.Rows, []any{render.Code(key), typeCell(dtype, shape)})
		values += max(shape.Len(), 0)
	}
	doc := render.Doc{
		Title:    s.path,
		Subtitle: "checkpoint, which holds weights and no graph",
		Sections: []render.Section{
			{Title: render.Count(len(table.Rows), "tensor") + ", " + render.Count(values, "value"), Body: table},
			{Title: "To read them", Body: render.Code(fmt.Sprintf("load(%q)", s.path))},
		},
	}
	if len(s.graphs) > 0 {
		doc.Subtitle = "checkpoint, with a graph beside it"
		doc.Sections = append(doc.Sections,
			render.Section{Title: "For the model, show", Body: render.Code(joined(s.graphs, all))})
	}
	if len(table.Rows) > table.MaxRows {
		doc.Sections = append(doc.Sections, render.Section{Body: render.Faint("tfrepl show --all lists every tensor")})
	}
	return doc
}

func (s stored) MarshalJSON() ([]byte, error) {
	tensors := object{}
	for _, key := range s.Keys() {
		dtype, shape, _ := s.Type(key)
		tensors[key] = typeJSON(dtype, shape, object{})
	}
	return json.Marshal(object{"path": s.path, "format": "checkpoint", "tensors": tensors})
}
