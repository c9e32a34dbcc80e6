package picture

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/d2lang/dagro"

	"github.com/tfrepl/tfrepl/graphdsl/display/fold"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/abandon"
)

// diagram is a graph with a place for each card and a route for each arrow.
type diagram struct {
	captions
	cards       []card
	arrows      []arrow
	frames      []*fold.Repeat // around several cards each; in the layout they follow the cards
	layout      dagro.LayoutOutput
	left, right float64
	// sideways makes it run from left to right, for a graph of many short branches.
	sideways bool
}

type arrow struct {
	from, to int
	label    drawing
	dashed   bool
}

// maxPorts inputs, and as many outputs, stand side by side. More are listed in shared cards.
const maxPorts = 5

func (g *Graph) compose(ctx context.Context) (drawing, error) {
	d := &diagram{captions: g.captions}
	cardOf := d.addBoxes(g)
	d.addArrows(g, cardOf)
	d.addOutputs(g, cardOf)
	return abandon.OnCancel(ctx, func() (drawing, error) {
		const pageWidth = 900
		err := d.layOut()
		if err == nil && d.size().X > pageWidth && d.size().X > d.size().Y {
			other := *d
			if other.sideways = true; other.layOut() == nil && other.size().X < d.size().X {
				d = &other
			}
		}
		return d.aroundDrawing(drawing{d.size(), d.paint}), err
	})
}

// together groups some ports: each by itself if they are few, else by a key, and failing that all in one.
func together(count int, key func(i int) string) (groups [][]int) {
	place, all := map[string]int{}, make([]int, count)
	for i := range count {
		at, isKnown := place[key(i)]
		if all[i] = i; !isKnown || count <= maxPorts {
			at, groups = len(groups), append(groups, nil)
		}
		place[key(i)], groups[at] = at, append(groups[at], i)
	}
	if len(groups) > 2*maxPorts {
		return [][]int{all}
	}
	return groups
}

// addBoxes gives the card of each box.
func (d *diagram) addBoxes(g *Graph) []int {
	fullNames := g.boxNames()
	names, cards, users := wrapped(
		fullNames,
		cardWidth,
		nameLines,
	), make(
		[]int,
		len(g.Boxes),
	), make(
		[][]int,
		len(g.Boxes),
	)
	var inputs []int
	for i, box := range g.Boxes {
		for _, link := range box.Inputs {
			users[link.From] = append(users[link.From], i)
		}
		if box.Role == fold.Input {
			inputs = append(inputs, i)
		} else {
			cards[i], d.cards = len(d.cards), append(d.cards, cardOf(box, names[i], fullNames[i]))
		}
	}
	for _, group := range together(len(inputs), func(i int) string { return fmt.Sprint(users[inputs[i]]) }) {
		var items []string
		for _, i := range group {
			cards[inputs[i]], items = len(d.cards), append(items, fullNames[inputs[i]]+": "+g.Boxes[inputs[i]].Value)
		}
		first := inputs[group[0]]
		c := cardOf(g.Boxes[first], names[first], fullNames[first])
		if len(group) > 1 {
			c = listCard(items, portColor, "input")
		} else if users[first] == nil {
			c.detail = []string{render.Label(g.Boxes[first].Value, cardWidth)}
		}
		d.cards = append(d.cards, c)
	}
	return cards
}

// addArrows leaves the longest out of a thicket, which nobody could follow and which takes long to lay out.
func (d *diagram) addArrows(g *Graph, cards []int) {
	for to, box := range g.Boxes {
		links := slices.Clone(box.Inputs)
		for i := range links {
			links[i].From = cards[links[i].From]
		}
		for _, link := range bundled(links, d.isGroup) {
			d.add(link, cards[to])
		}
	}
	if most := 2*len(d.cards) + 20; len(d.arrows) > most {
		length := func(a arrow) int {
			if d.cards[a.from].isPort {
				return 0
			}
			return max(a.to-a.from, a.from-a.to)
		}
		slices.SortStableFunc(d.arrows, func(a, b arrow) int { return length(a) - length(b) })
		d.remark(len(d.arrows)-most, "long arrow", "left out")
		d.arrows = d.arrows[:most]
	}
}

func (d *diagram) isGroup(card int) bool { return d.cards[card].isGroup }

func (d *diagram) add(link fold.Link, to int) {
	d.arrows = append(
		d.arrows,
		arrow{link.From, to, detailPen.write(render.Label(link.Value, cardWidth)), link.Control},
	)
}

func (d *diagram) addOutputs(g *Graph, cards []int) {
	outputs := slices.DeleteFunc(
		slices.Clone(g.Outputs),
		func(link fold.Link) bool { return link.Control && link.Name == "" },
	)
	names := make([]string, len(outputs))
	for i := range outputs {
		outputs[i].From, names[i] = cards[outputs[i].From], outputs[i].Name
	}
	lines := wrapped(names, cardWidth, nameLines)
	for _, group := range together(len(outputs), func(i int) string { return strconv.Itoa(outputs[i].From) }) {
		var items []string
		var links []fold.Link
		for _, i := range group {
			items, links = append(
				items,
				strings.TrimPrefix(names[i]+": "+outputs[i].Value, ": "),
			), append(
				links,
				outputs[i],
			)
		}
		c := card{color: outputColor, isPort: true}
		if len(group) > 1 {
			c = listCard(items, outputColor, "output")
		} else if names[group[0]] != "" {
			c.name = lines[group[0]]
		}
		for _, link := range bundled(links, d.isGroup) {
			d.add(link, len(d.cards))
		}
		d.cards = append(d.cards, c)
	}
}
