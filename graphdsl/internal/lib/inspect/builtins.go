// Package inspect has the builtins that measure a model or a run: its score on a data set, its cost, its ranges,
// its NaNs and its differences from another. They only read arguments and wrap results; session's packages compute.
package inspect

import "slices"

// Builtins lists them all.
var Builtins = slices.Concat(scoreBuiltins, measureBuiltins, probeBuiltins, diffBuiltins)
