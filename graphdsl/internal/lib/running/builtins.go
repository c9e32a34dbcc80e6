// Package running has the builtins that make nodes, run them, and look after the session and the script.
// A run's feeds and fetches are all checked before any op runs.
package running

import (
	"slices"
)

// Builtins lists them all.
var Builtins = slices.Concat(graphBuiltins, runBuiltins, listingBuiltins, hostBuiltins)
