// Package data has the builtins that find, read and write data files, and turns arguments into data sets.
// It only converts between the language's values and those of session's packages, which know the formats.
package data

import "slices"

// Builtins lists them all.
var Builtins = slices.Concat(fileBuiltins, imageBuiltins, dataSetBuiltins, pathBuiltins)
