package lite

import (
	"maps"
	"slices"
)

// Translated lists the ops of the table.
func Translated() []string { return slices.Sorted(maps.Keys(table)) }
