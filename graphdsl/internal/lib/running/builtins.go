// Package running has the builtins that make nodes, run them, and look after the session and the script.
package running

import (
	"slices"
)

// Builtins lists them all.
var Builtins = slices.Concat(graphBuiltins, runBuiltins, listingBuiltins, hostBuiltins)
