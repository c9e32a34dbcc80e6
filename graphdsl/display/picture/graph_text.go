package picture

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/fold"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
)

// lines draws a tree from the outputs to the inputs.
func (g *Graph) lines(p render.Page) []string {
	t := treeWriter{Graph: g, page: p, shown: map[int]int{}, depth: make([]int, len(g.Boxes))}
	for i, box := range g.Boxes {
		if box.Role == fold.Input { // a trunk should end at an input, not at a weight
			t.depth[i] = 1
		}
		for _, input := range box.Inputs {
			t.depth[i] = max(t.depth[i], t.depth[input.From]+1)
		}
	}
	for _, output := range g.Outputs {
		output.Control = output.Control && output.Name != "" // with no name, there is nothing to say of it
		t.write(output, "", "", false)
	}
	for i, box := range g.Boxes {
		if box.Role == fold.Input && !t.isShown(i) {
			t.write(fold.Link{From: i, Value: box.Value + ", not used"}, "", "", false)
		}
	}
	return g.aroundLines(p, t.written)
}

type treeWriter struct {
	*Graph
	page    render.Page
	shown   map[int]int // the tensor with which each box was first written
	depth   []int       // of the longest way from each box to an input
	written []string
}

func (t *treeWriter) isShown(box int) bool {
	_, is := t.shown[box]
	return is
}

// write adds a box after lead, and its inputs after indent. A long chain goes straight down,
// as a trunk, since a step to the right for each box would leave the screen.
func (t *treeWriter) write(link fold.Link, lead, indent string, isTrunk bool) {
	const deepestBranch = 5
	t.written = append(t.written, t.page.Paint(render.Dim, lead)+t.describe(link, t.page.Width-render.Width(lead)))
	if t.isShown(link.From) {
		return
	}
	t.shown[link.From] = link.Tensor
	inputs := bundled(t.Boxes[link.From].Inputs, func(box int) bool { return isGroup(t.Boxes[box]) })
	isTrunk = isTrunk || t.depth[link.From] > deepestBranch
	if isTrunk {
		slices.SortStableFunc(inputs, func(a, b fold.Link) int { return t.depth[a.From] - t.depth[b.From] })
	}
	for i, input := range inputs {
		isLast := i == len(inputs)-1
		switch {
		case !isLast && isTrunk && t.leadsTo(inputs[len(inputs)-1].From, input.From) && !t.isShown(input.From):
			t.written = append(t.written,
				t.page.Paint(render.Dim, indent+"├─ "+boxName(t.Boxes[input.From])+" (below)"))
		case !isLast:
			t.write(input, indent+"├─ ", indent+"│  ", false)
		case isTrunk && !t.isShown(input.From):
			t.written = append(t.written, t.page.Paint(render.Dim, indent+"│"))
			t.write(input, indent, indent, true)
		default:
			t.write(input, indent+"└─ ", indent+"   ", false)
		}
	}
}

// leadsTo reports whether the tree under a box that is yet to be written will show another.
func (t *treeWriter) leadsTo(from, to int) bool {
	return fold.Reached([]int{from}, func(box int) []int {
		if t.isShown(box) {
			return nil
		}
		return fold.Sources(t.Boxes[box].Inputs)
	})[to]
}

func (t *treeWriter) describe(link fold.Link, room int) string {
	const narrowest, widestValue = 8, 100
	box, p := t.Boxes[link.From], t.page
	name := boxName(box)
	value := render.Label(link.Value, widestValue)
	switch {
	case link.Control && link.Name != "":
		value = render.Label(link.Name, widestValue)
	case link.Control:
		value = "runs first"
	case link.Name != "":
		value = render.Label(link.Name, widestValue) + ": " + value
	}
	if t.isShown(link.From) {
		if link.Name == "" && (link.Control || link.Tensor == t.shown[link.From]) {
			return p.Paint(render.Dim, name+" (above)")
		}
		return p.Paint(render.Dim, name+" (above)  "+value)
	}
	if box.Repeat != nil {
		times := timesText(box.Repeat)
		if box.Repeat.Boxes > 1 {
			times = "(in a block " + times + ")"
		}
		name += " " + times
	}
	line, detail := p.Paint(render.Strong, name), boxDetail(box)
	room -= render.Width(name) + render.Width(value) + 4
	if detail != "" && room >= narrowest {
		line += "  " + p.Paint(render.Accent, narrowed(detail, room))
	}
	return strings.TrimRight(line+"  "+p.Paint(render.Dim, value), " ")
}

// narrowed drops items from the end of a list until it fits.
func narrowed(list string, width int) string {
	for render.Width(list) > width && strings.Contains(list, ", ") {
		list = list[:strings.LastIndex(list, ", ")]
	}
	return render.Label(list, width)
}
