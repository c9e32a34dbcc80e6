// Package inspect has the builtins that look into a run: for its cost, its ranges, its NaNs and its differences from another.
package inspect

import (
	"slices"
)

// Builtins lists them all.
var Builtins = slices.Concat(scoreBuiltins, measureBuiltins, probeBuiltins, diffBuiltins)
