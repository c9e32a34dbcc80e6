package lib

import (
	"context"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Show puts a view on a front end, and then any pictures inside it. Of how, only the ID and the marks count.
func Show(ctx context.Context, out cell.Output, view render.View, how cell.Display) error {
	shown, err := render.Show(ctx, view, render.Format(out.Format()))
	if err != nil {
		return err
	}
	how.Text, how.Rich, how.ImageWidth = shown.Text, shown.Rich, shown.ImageWidth
	out.Show(how)
	for _, image := range shown.Below {
		if err := Show(ctx, out, image, cell.Display{}); err != nil {
			return err
		}
	}
	return nil
}

// viewer is a value that shows as more than its repr.
type viewer interface {
	View() render.View
}

// ViewOf says how any value is displayed.
func ViewOf(v Value) render.View { return viewOf(v, nil) }

// enclosure is the chain of containers around a value, in which one that holds itself is found.
type enclosure struct {
	container Value
	outer     *enclosure
}

func viewOf(v Value, around *enclosure) render.View {
	switch v := v.(type) {
	case *tensor.Tensor:
		return render.Tensor(v)
	case *graph.Node:
		if around != nil && !v.IsWrite() {
			return render.Code(NodeText(v))
		}
		return nodeView(v)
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

func (e *enclosure) holds(container Value) bool {
	return e != nil && (e.container == container || e.outer.holds(container))
}

func sequenceView(opening string, items []Value, closing string, around *enclosure) render.View {
	return render.Tree{Open: opening, Close: closing, Len: len(items), Item: func(i int) (string, render.View) {
		return "", viewOf(items[i], around)
	}}
}

func dictView(dict *interp.Dict, around *enclosure) render.View {
	var pairs [][2]Value // listed only if an item is shown
	return render.Tree{Open: "{", Close: "}", Len: dict.Len(), Item: func(i int) (string, render.View) {
		if pairs == nil {
			pairs = make([][2]Value, 0, dict.Len())
			for key, item := range dict.All() {
				pairs = append(pairs, [2]Value{key, item})
			}
		}
		return interp.Repr(pairs[i][0]), viewOf(pairs[i][1], around)
	}}
}
