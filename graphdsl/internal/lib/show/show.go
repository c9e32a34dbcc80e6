package show

import (
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/render"
)

var displayBuiltins = lib.Group("showing", []lib.Builtin{{
	Name: "display", Params: "*values", Fn: displayBuiltin,
	Doc:     "Shows values as a top-level expression would, from inside a loop or a function.",
	Example: "for size in [2, 3]:\n    display(eye(size))",
}})

func displayBuiltin(c lib.Call) (lib.Value, error) {
	for _, v := range c.Args[0].(interp.Tuple) {
		shown, err := render.Show(c.Ctx, lib.ViewOf(v), c.Out.Format())
		if err != nil {
			return nil, err
		}
		c.Out.Show(shown)
	}
	return nil, nil
}
