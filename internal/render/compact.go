package render

import "slices"

// Compact gives t without the columns in which every cell is nil or "". Its rows must be equally long.
func (t Table) Compact() Table {
	if len(t.Rows) == 0 {
		return t
	}
	compact := Table{Rows: make([][]any, len(t.Rows)), Empty: t.Empty}
	for column := range t.Rows[0] {
		if !slices.ContainsFunc(t.Rows, func(row []any) bool { return row[column] != nil && row[column] != "" }) {
			continue
		}
		if t.Columns != nil {
			compact.Columns = append(compact.Columns, t.Columns[column])
		}
		for i, row := range t.Rows {
			compact.Rows[i] = append(compact.Rows[i], row[column])
		}
	}
	return compact
}
