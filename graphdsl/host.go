package graphdsl

import (
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/assist"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// host is the engine as the evaluator sees it.
type host struct{ *lib.State }

func (host) Explain(c *interp.Call, err error) error { return assist.Explain(c, err) }

func (h host) Show(v lib.Value, last, quiet bool) error {
	t, view := h.Thread, assist.Tour()
	function, _ := v.(*interp.Builtin)
	switch {
	case function == h.Builtin("help"):
		h.History.Skip = last
	case function == h.Builtin("exit"):
		return &cell.Exit{}
	default:
		t.Define(lib.LastResult, v)
		if last {
			h.Results.Keep(v)
			h.NoteResult(v)
		}
		if quiet && interp.TypeName(v) != "picture" { // as in IPython, plot(y); still draws
			return nil
		}
		view = lib.ViewOf(v)
	}
	return lib.Show(t.Ctx, t.Out, view, cell.Display{Result: last})
}
