package picture

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/render/fold"
)

// MostBoxes is the most boxes that a graph is drawn with.
const MostBoxes = 200

// Graph is ops, folded into boxes.
type Graph struct {
	fold.Graph
	margins
	ops     int
	diagram *diagram // once composed
}

// NewGraph folds ops, as [fold.Fold] takes them, into at most some boxes.
func NewGraph(ctx context.Context, title string, ops []fold.Op, outputs []fold.Link, boxes int) (*Graph, error) {
	if boxes < 1 || boxes > MostBoxes {
		return nil, fmt.Errorf("boxes must be from 1 to %d, not %d", MostBoxes, boxes)
	}
	folded, err := abandon.OnCancel(ctx, func() (fold.Graph, error) { return fold.Fold(ctx, ops, outputs, boxes) })
	if err != nil {
		return nil, err
	}
	g := &Graph{Graph: folded, margins: margins{title: title}, ops: len(ops)}
	if len(g.Boxes) < len(ops) {
		g.notes = []note{{text: fmt.Sprintf("%s folded into %d; look closer with within= or boxes=", render.Count(len(ops), "op"), len(g.Boxes))}}
	}
	g.dropSharedScope()
	return g, nil
}

// dropSharedScope shortens names by the scope that most ops of a model are in, and keeps them unique.
func (g *Graph) dropSharedScope() {
	for {
		counts, commonest := map[string]int{}, ""
		for _, box := range g.Boxes {
			if scope, _, scoped := strings.Cut(box.Name, "/"); scoped {
				if counts[scope+"/"]++; counts[scope+"/"] > counts[commonest] {
					commonest = scope + "/"
				}
			}
		}
		if counts[commonest] < 2 || 2*counts[commonest] <= len(g.Boxes) {
			return
		}
		for i := range g.Boxes {
			box := &g.Boxes[i]
			box.Name, box.Last = strings.TrimPrefix(box.Name, commonest), strings.TrimPrefix(box.Last, commonest)
		}
	}
}

func (g *Graph) String() string { return named("graph of "+render.Count(g.ops, "op"), g.title) }

// boxName is what a box is called, within a width.
func boxName(box fold.Box, width int) string {
	if box.Last == "" {
		return caption(box.Name, width)
	}
	return caption(box.Name, width*2/3) + " … " + caption(box.Last, width*2/3)
}

// boxDetail says what a box does, unless its name has.
func boxDetail(box fold.Box) string {
	const mostTypes, width = 3, 50
	if box.Ops > 1 {
		types := strings.Join(box.Types[:min(len(box.Types), mostTypes)], ", ")
		if len(box.Types) > mostTypes {
			types += ", …"
		}
		return render.Count(box.Ops, "op") + ": " + caption(types, width)
	}
	if box.Value != "" {
		return caption(box.Value, width/2)
	}
	if box.Types[0] == box.Name {
		return ""
	}
	return caption(box.Types[0], width)
}

// lines draws a tree from the outputs to the inputs.
func (g *Graph) lines(p render.Page) []string {
	t := treeWriter{Graph: g, page: p, seen: make([]bool, len(g.Boxes)), depth: make([]int, len(g.Boxes))}
	for i, box := range g.Boxes {
		if box.Role == fold.Input { // a trunk should end at an input, not at a weight
			t.depth[i] = 1
		}
		for _, input := range box.Inputs {
			t.depth[i] = max(t.depth[i], t.depth[input.From]+1)
		}
	}
	for _, output := range g.Outputs {
		t.write(fold.Link{From: output.From, Value: output.Value}, "", "", false)
	}
	return g.around(p, t.written)
}

type treeWriter struct {
	*Graph
	page    render.Page
	seen    []bool
	depth   []int // of the longest way from each box to an input
	written []string
}

// write adds a box after lead, and its inputs after indent. A long chain goes straight down,
// as a trunk, since a step to the right for each box would leave the screen.
func (t *treeWriter) write(link fold.Link, lead, indent string, isTrunk bool) {
	const deepestBranch = 5
	t.written = append(t.written, t.page.Paint(render.Dim, lead)+t.describe(link, t.page.Width-render.Width(lead)))
	if t.seen[link.From] {
		return
	}
	t.seen[link.From] = true
	inputs := slices.Clone(t.Boxes[link.From].Inputs)
	if isTrunk = isTrunk || t.depth[link.From] > deepestBranch; isTrunk {
		slices.SortStableFunc(inputs, func(a, b fold.Link) int { return t.depth[a.From] - t.depth[b.From] })
	}
	for i, input := range inputs {
		isLast := i == len(inputs)-1
		switch {
		case !isLast && isTrunk && t.leadsTo(inputs[len(inputs)-1].From, input.From) && !t.seen[input.From]:
			t.written = append(t.written, t.page.Paint(render.Dim, indent+"├─ "+boxName(t.Boxes[input.From], t.page.Width/2)+" (below)"))
		case !isLast:
			t.write(input, indent+"├─ ", indent+"│  ", false)
		case isTrunk && !t.seen[input.From]:
			t.written = append(t.written, t.page.Paint(render.Dim, indent+"│"))
			t.write(input, indent, indent, true)
		default:
			t.write(input, indent+"└─ ", indent+"   ", false)
		}
	}
}

// leadsTo reports whether the tree under a box that is yet to be written will show another.
func (t *treeWriter) leadsTo(from, to int) bool {
	visited := slices.Clone(t.seen)
	for pending := []int{from}; len(pending) > 0; pending = pending[1:] {
		if box := pending[0]; !visited[box] {
			visited[box] = true
			for _, input := range t.Boxes[box].Inputs {
				pending = append(pending, input.From)
			}
		}
	}
	return visited[to]
}

func (t *treeWriter) describe(link fold.Link, room int) string {
	const narrowest = 16
	box, p := t.Boxes[link.From], t.page
	value := caption(link.Value, 40)
	if link.Control {
		value = "runs first"
	}
	name := boxName(box, max((room-render.Width(value)-2)*2/3, narrowest))
	if t.seen[link.From] {
		return p.Paint(render.Dim, name+" (above)")
	}
	line := p.Paint(render.Strong, name)
	if room -= render.Width(name) + render.Width(value) + 4; boxDetail(box) != "" && room >= narrowest/2 {
		line += "  " + p.Paint(render.Accent, narrowed(boxDetail(box), room))
	}
	return strings.TrimRight(line+"  "+p.Paint(render.Dim, value), " ")
}

// narrowed drops items from the end of a list until it fits.
func narrowed(list string, width int) string {
	for render.Width(list) > width && strings.ContainsAny(list, ",:") {
		list = list[:strings.LastIndexAny(list, ",:")]
	}
	return caption(list, width)
}
