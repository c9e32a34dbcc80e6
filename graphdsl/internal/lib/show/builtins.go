// Package show has the builtins that display and draw.
package show

import (
	"slices"
)

// Builtins lists them all.
var Builtins = slices.Concat(displayBuiltins, chartBuiltins, graphBuiltins, progressBuiltins)
