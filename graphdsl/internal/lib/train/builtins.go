// Package train has the builtins for variables, control flow, gradients and optimisers.
package train

import (
	"slices"
)

// Builtins lists them all.
var Builtins = slices.Concat(variableBuiltins, flowBuiltins, scanBuiltins, gradientBuiltins, optimizerBuiltins)
