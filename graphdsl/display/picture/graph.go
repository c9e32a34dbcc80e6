package picture

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tfrepl/tfrepl/graphdsl/display/fold"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/abandon"
)

const maxBoxes = 200

// Graph is ops, folded into boxes.
type Graph struct {
	fold.Graph
	captions
	ops int
}

// NewGraph folds ops, as [fold.Fold] takes them, into at most some boxes.
func NewGraph(ctx context.Context, title string, ops []fold.Op, outputs []fold.Link, boxes int) (*Graph, error) {
	if boxes < 1 || boxes > maxBoxes {
		return nil, fmt.Errorf("boxes must be from 1 to %d, not %d", maxBoxes, boxes)
	}
	return abandon.OnCancel(ctx, func() (*Graph, error) {
		folded, err := fold.Fold(ctx, ops, outputs, boxes)
		g := &Graph{Graph: folded, captions: captions{title: title}, ops: len(ops)}
		if err != nil || len(g.Boxes) == len(ops) {
			return g, err
		}
		outcome := fmt.Sprint("folded into ", len(g.Boxes))
		if slices.ContainsFunc(g.Boxes, func(box fold.Box) bool { return box.Layers > 0 }) {
			outcome += "; within= opens a layer"
		}
		fullest, err := fold.Fold(ctx, ops, outputs, maxBoxes)
		if len(fullest.Boxes) > len(g.Boxes) {
			outcome += fmt.Sprintf("; boxes=%d shows %d", maxBoxes, len(fullest.Boxes))
		}
		g.remark(len(ops), "op", outcome)
		return g, err
	})
}

// Remark adds a note.
func (g *Graph) Remark(text string) { g.say(render.Label(text, 400)) }

func (g *Graph) String() string { return named("graph of "+render.Count(g.ops, "op"), g.title) }

// boxName is never cut, so that it can be copied. If the box's own name would not fetch its value,
// one that does follows an arrow.
func boxName(box fold.Box) string {
	name := box.Name
	if box.Last != "" && box.Last != box.Name {
		name += " … " + box.Last
	}
	if box.Fetch != "" && box.Fetch != cmp.Or(box.Last, box.Name) {
		name += " → " + box.Fetch
	}
	return render.Label(name, longestName)
}

const longestName = 600

// boxDetail says what a box does, unless its name has.
func boxDetail(box fold.Box) string {
	const maxKinds, widest = 5, 40
	switch kind := box.Parts[0]; {
	case len(box.Parts) > 1:
	case box.Role == fold.Constant && box.Value != "":
		return render.Label(box.Value, widest)
	case box.Parameters > 0:
		return kind + ", " + render.Count(box.Parameters, "parameter")
	case strings.HasPrefix(path.Base(box.Name)+"_", kind+"_"): // such as Add, or Add_2
		return ""
	default:
		return render.Label(kind, widest)
	}
	var kinds []string
	for _, kind := range box.Parts {
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	if len(kinds) > maxKinds {
		kinds = append(kinds[:maxKinds], "…")
	}
	count := render.Count(box.Layers, "layer")
	if box.Layers == 0 {
		count = render.Count(len(box.Parts), "op")
	}
	return render.Label(count+": "+strings.Join(kinds, ", "), longestName)
}

func timesText(repeat *fold.Repeat) string {
	text := "× " + humanize.Comma(int64(repeat.Times))
	if repeat.SideBySide {
		text += " side by side"
	}
	return text
}

// isGroup reports whether a box is more than one op.
func isGroup(box fold.Box) bool { return len(box.Parts) > 1 || box.Layers > 0 }

// bundled gives the links of a box, with one in place of many that come from the same box,
// or of any two that come from a group.
func bundled(links []fold.Link, fromGroup func(from int) bool) (arrows []fold.Link) {
	const maxApart = 3
	bySource := map[int][]fold.Link{}
	for _, link := range links {
		bySource[link.From] = append(bySource[link.From], link)
	}
	for _, link := range links {
		all := bySource[link.From]
		switch {
		case len(all) == 1 || (len(all) <= maxApart && !fromGroup(link.From)):
			arrows = append(arrows, link)
		case link != all[0]:
		case slices.ContainsFunc(all, func(other fold.Link) bool { return other.Value != link.Value }):
			arrows = append(arrows, fold.Link{From: link.From, Value: render.Count(len(all), "tensor")})
		default:
			arrows = append(arrows, fold.Link{From: link.From, Value: fmt.Sprint(len(all), " of ", link.Value)})
		}
	}
	return arrows
}
