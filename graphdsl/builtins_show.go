package graphdsl

import (
	"context"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/tensor"
)

func init() {
	declare("showing", builtin{
		Name: "display", Params: "*values", Fn: displayBuiltin,
		Doc:     "Shows values as a top-level expression would, from inside a loop or a function.",
		Example: "for size in [2, 3]:\n    display(eye(size))",
	})
}

func displayBuiltin(c call) (value, error) {
	for _, v := range c.Args[0].(interp.Tuple) {
		shown, err := display(c.Ctx, v, c.Out.Format())
		if err != nil {
			return nil, err
		}
		c.Out.Show(shown)
	}
	return nil, nil
}

// viewer is a value that shows as more than its repr.
type viewer interface {
	View() render.View
}

// display renders any value.
func display(ctx context.Context, v value, format cell.Format) (cell.Display, error) {
	return render.Show(ctx, viewOf(v, nil), format)
}

// enclosure is the chain of containers around a value, in which one that holds itself is found.
type enclosure struct {
	container value
	outer     *enclosure
}

func viewOf(v value, around *enclosure) render.View {
	switch v := v.(type) {
	case *tensor.Tensor:
		return render.Tensor(v)
	case interp.Tuple:
		return sequenceView("(", v, ")", around)
	case *interp.List:
		if around.holds(v) {
			return render.Code("[...]")
		}
		return sequenceView("[", v.Items, "]", &enclosure{v, around})
	case *interp.Dict:
		if around.holds(v) {
			return render.Code("{...}")
		}
		return dictView(v, &enclosure{v, around})
	}
	if rich, ok := interp.As[viewer](v); ok {
		return rich.View()
	}
	return render.Code(interp.Repr(v))
}

func (e *enclosure) holds(container value) bool {
	return e != nil && (e.container == container || e.outer.holds(container))
}

func sequenceView(opening string, items []value, closing string, around *enclosure) render.View {
	return render.Tree{Open: opening, Close: closing, Len: len(items), Item: func(i int) (string, render.View) {
		return "", viewOf(items[i], around)
	}}
}

func dictView(dict *interp.Dict, around *enclosure) render.View {
	var pairs [][2]value // listed only if an item is shown
	return render.Tree{Open: "{", Close: "}", Len: dict.Len(), Item: func(i int) (string, render.View) {
		if pairs == nil {
			pairs = make([][2]value, 0, dict.Len())
			for key, item := range dict.All() {
				pairs = append(pairs, [2]value{key, item})
			}
		}
		return interp.Repr(pairs[i][0]), viewOf(pairs[i][1], around)
	}}
}

// String is what print and str give.
func (v tensorValue) String() string { return render.Values(v.t) }
