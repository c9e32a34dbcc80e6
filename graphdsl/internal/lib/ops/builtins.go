// Package ops has the builtins that build ops, raw_ops, and the behaviour of tensors, nodes and dtypes.
package ops

import (
	"slices"
)

// Builtins lists them all.
var Builtins = slices.Concat(
	elementwiseBuiltins, makingBuiltins, randomBuiltins, algebraBuiltins, networkBuiltins, pictureBuiltins,
	reducingBuiltins, countingBuiltins, shapingBuiltins, normalizingBuiltins,
)
