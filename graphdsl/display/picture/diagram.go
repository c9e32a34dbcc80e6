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
	"github.com/tfrepl/tfrepl/internal/lists"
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
	cards := d.addBoxes(g)
	d.addArrows(g, cards)
	d.addOutputs(g, cards)
	return abandon.OnCancel(ctx, func() (drawing, error) {
		const pageWidth = 900
		err := d.layOut()
		if err == nil && d.size().X > pageWidth && d.size().X > d.size().Y {
			other := *d
			other.sideways = true
			if other.layOut() == nil && other.size().X < d.size().X {
				d = &other
			}
		}
		return d.aroundDrawing(drawing{d.size(), d.paint}), err
	})
}

// groupPorts leaves inputs or outputs apart if they are few. Otherwise it groups them by a key,
// and failing that puts all in one group.
func groupPorts[Port any](ports []Port, key func(Port) string) (groups [][]Port) {
	if len(ports) <= maxPorts {
		return slices.Collect(slices.Chunk(ports, 1))
	}
	place := map[string]int{}
	for _, port := range ports {
		if _, isKnown := place[key(port)]; !isKnown {
			place[key(port)] = len(groups)
			groups = append(groups, nil)
		}
		groups[place[key(port)]] = append(groups[place[key(port)]], port)
	}
	if len(groups) > 2*maxPorts {
		return [][]Port{ports}
	}
	return groups
}

// addBoxes gives the card of each box.
func (d *diagram) addBoxes(g *Graph) []int {
	cards, users := make([]int, len(g.Boxes)), make([][]int, len(g.Boxes))
	var inputs []int
	for i, box := range g.Boxes {
		for _, link := range box.Inputs {
			users[link.From] = append(users[link.From], i)
		}
		if box.Role == fold.Input {
			inputs = append(inputs, i)
		} else {
			cards[i] = len(d.cards)
			d.cards = append(d.cards, cardOf(box))
		}
	}
	for _, group := range groupPorts(inputs, func(i int) string { return fmt.Sprint(users[i]) }) {
		var items []string
		for _, i := range group {
			cards[i] = len(d.cards)
			items = append(items, boxName(g.Boxes[i])+": "+g.Boxes[i].Value)
		}
		c := cardOf(g.Boxes[group[0]])
		if len(group) > 1 {
			c = listCard(items, inputColor, "input")
		} else if users[group[0]] == nil { // no arrow tells its type
			c.detail = []string{render.Label(g.Boxes[group[0]].Value, cardWidth)}
		}
		d.cards = append(d.cards, c)
	}
	return cards
}

// addArrows leaves the longest out of a thicket, which nobody could follow and which takes long to lay out.
func (d *diagram) addArrows(g *Graph, cards []int) {
	for to, box := range g.Boxes {
		d.connect(onCards(box.Inputs, cards), cards[to])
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

// onCards makes links from boxes come from their cards.
func onCards(links []fold.Link, cards []int) []fold.Link {
	return lists.Map(links, func(link fold.Link) fold.Link {
		link.From = cards[link.From]
		return link
	})
}

func (d *diagram) connect(links []fold.Link, to int) {
	for _, link := range bundled(links, func(card int) bool { return d.cards[card].isGroup }) {
		label := detailPen.write(render.Label(link.Value, cardWidth))
		d.arrows = append(d.arrows, arrow{link.From, to, label, link.Control})
	}
}

func (d *diagram) addOutputs(g *Graph, cards []int) {
	isSilent := func(link fold.Link) bool { return link.Control && link.Name == "" }
	outputs := slices.DeleteFunc(onCards(g.Outputs, cards), isSilent)
	for _, group := range groupPorts(outputs, func(link fold.Link) string { return strconv.Itoa(link.From) }) {
		c := card{color: outputColor, isPort: true}
		if len(group) > 1 {
			item := func(link fold.Link) string { return strings.TrimPrefix(link.Name+": "+link.Value, ": ") }
			c = listCard(lists.Map(group, item), outputColor, "output")
		} else if name := group[0].Name; name != "" {
			c.name = render.Break(render.Label(name, longestName), cardWidth)
		}
		d.connect(group, len(d.cards))
		d.cards = append(d.cards, c)
	}
}
