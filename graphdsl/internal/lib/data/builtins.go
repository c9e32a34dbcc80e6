// Package data has the builtins that find, read and write data files, and that feed data sets to a model.
package data

import (
	"slices"
)

// Builtins lists them all.
var Builtins = slices.Concat(fileBuiltins, imageBuiltins, dataSetBuiltins, pathBuiltins)
