// Package show has the builtins that display and draw. They turn the language's values into the
// pictures and views of package display, and never run a node.
package show

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// Builtins lists them all.
var Builtins = slices.Concat(displayBuiltins, chartBuiltins, graphBuiltins, progressBuiltins)

var displayBuiltins = lib.Group("showing", []lib.Builtin{{
	Name: "display", Effect: lib.Pure, Params: "*values", Fn: displayBuiltin,
	Doc:     "Shows values as a top-level expression would, from inside a loop or a function.",
	Example: "for size in [2, 3]:\n    display(eye(size))",
}})

func displayBuiltin(c lib.Call) (lib.Value, error) {
	for _, v := range c.Args[0].(interp.Tuple) {
		if err := lib.Show(c.Ctx, c.Out, lib.ViewOf(v), cell.Display{}); err != nil {
			return nil, err
		}
	}
	return nil, nil
}
