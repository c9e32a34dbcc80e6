// Package data has the builtins that read and write data files.
package data

import (
	"slices"
)

// Builtins lists them all.
var Builtins = slices.Concat(fileBuiltins, imageBuiltins)
