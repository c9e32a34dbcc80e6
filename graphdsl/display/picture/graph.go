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
	folded, err := abandon.OnCancel(ctx, func() (fold.Graph, error) { return fold.Fold(ctx, ops, outputs, boxes) })
	if err != nil {
		return nil, err
	}
	g := &Graph{Graph: folded, captions: captions{title: title}, ops: len(ops)}
	if len(g.Boxes) < len(ops) {
		g.remark(len(ops), "op", fmt.Sprintf("folded into %d; within= or boxes= shows more", len(g.Boxes)))
	}
	return g, nil
}

// Remark adds a note.
func (g *Graph) Remark(text string) { g.say(render.Label(text, 400)) }

func (g *Graph) String() string { return named("graph of "+render.Count(g.ops, "op"), g.title) }

// boxNames tells what each box is called, uncut. A made-up name serves only to tell apart what is used twice.
func (g *Graph) boxNames() []string {
	users := make([]int, len(g.Boxes))
	for _, box := range g.Boxes {
		for _, link := range box.Inputs {
			users[link.From]++
		}
	}
	names := make([]string, len(g.Boxes))
	for i, box := range g.Boxes {
		switch names[i] = box.Name; {
		case box.Unnamed && users[i] < 2:
			names[i] = box.Kinds[0].Name
		case box.Last != "" && box.Last != box.Name:
			names[i] += " … " + box.Last
		}
	}
	return names
}

// boxDetail says what a box does, unless its name has.
func boxDetail(box fold.Box, name string) string {
	const maxKinds, widestValue = 5, 40
	kind := box.Kinds[0].Name
	switch {
	case box.Role == fold.Constant && box.Value != "":
		return render.Label(box.Value, widestValue)
	case box.Parts == 1 && box.Parameters > 0:
		return kind + ", " + render.Count(box.Parameters, "parameter")
	case box.Parts == 1 && kind == path.Base(name):
		return ""
	case box.Parts == 1:
		return render.Label(kind, widestValue)
	}
	kinds, count := slices.Clone(box.Kinds), render.Count(box.Layers, "layer")
	if box.Layers == 0 {
		count = render.Count(box.Parts, "op")
		slices.SortStableFunc(kinds, func(a, b fold.Kind) int { return cmp.Compare(b.Count, a.Count) })
	}
	var names []string
	for _, kind := range kinds[:min(len(kinds), maxKinds)] {
		names = append(names, render.Label(kind.Name, widestValue))
	}
	if len(kinds) > maxKinds {
		names = append(names, "…")
	}
	return count + ": " + strings.Join(names, ", ")
}

func timesText(repeat *fold.Repeat) string {
	switch {
	case repeat == nil:
		return ""
	case repeat.SideBySide:
		return "× " + humanize.Comma(int64(repeat.Times)) + " side by side"
	}
	return "× " + humanize.Comma(int64(repeat.Times))
}

// isGroup reports whether a box is more than one op.
func isGroup(box fold.Box) bool { return box.Parts > 1 || box.Layers > 0 }

// bundled gives the links of a box, with one in place of many that come from the same box,
// or of any two that come from a group.
func bundled(links []fold.Link, fromGroup func(from int) bool) (arrows []fold.Link) {
	const maxApart = 3
	bySource := map[int][]fold.Link{}
	for _, link := range links {
		bySource[link.From] = append(bySource[link.From], link)
	}
	for _, link := range links {
		switch all := bySource[link.From]; {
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
