// Package train has the builtins for variables, control flow, gradients and optimisers.
// They only build nodes: once a variable is made, nothing here changes it until a run does.
package train

import (
	"slices"
)

// Builtins lists them all.
var Builtins = slices.Concat(variableBuiltins, flowBuiltins, scanBuiltins, gradientBuiltins, optimizerBuiltins)
