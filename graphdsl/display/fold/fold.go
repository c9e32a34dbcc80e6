// Package fold reduces a graph of any size to a few boxes: ops, layers, blocks of layers, or
// stretches of those. It knows names and links, and nothing of TensorFlow.
//
// Each step merges boxes into fewer, and keeps the links between them. Every box keeps a name
// that fetches the last value in it.
package fold

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/lists"
)

// Role is the part that a box plays.
type Role int

// The roles.
const (
	Compute Role = iota
	Input        // a placeholder, or what lies outside the part shown
	Constant
	Variable
)

// Op is a node of the graph.
type Op struct {
	Name, Type string
	Fetch      string // the name that fetches its value
	Path       string // its name after those of the blocks that hold it
	Value      string // of a small constant, or an input's dtype and shape
	Role       Role
	Layer      *Layer // nil if it is in none
	Inputs     []Link
}

// Layer is shared by the ops that a model's author named as one.
type Layer struct {
	Name, Kind  string
	Fetch, Path string // as for an [Op]
	Parameters  int
	Times       int // how often it is applied, if it is unrolled
}

// Link is where an op or a box gets a value from.
type Link struct {
	From    int    // an index among the ops, or among the boxes
	Tensor  int    // the same for links that carry the same tensor
	Value   string // its dtype and shape
	Control bool   // it only orders the two
	Name    string // of an output of the graph
}

// Box stands for some ops.
type Box struct {
	Name               string
	Last               string // the name at which a stretch or a repeat ends
	Fetch              string // the name that fetches its value, or that of its last part
	Value              string
	Role               Role
	Parts              []string // the kind of each layer and single op in it
	Layers, Parameters int
	Repeat             *Repeat // nil if it is there once
	Inputs             []Link  // one for each tensor that it takes

	scopes []string // the blocks that its name puts it in, outermost first
}

// Repeat is shared by boxes that are drawn once, and are there several times.
type Repeat struct {
	Times, Boxes int
	SideBySide   bool // none of the times feeds another
}

// Graph is boxes in an order that has inputs first, but for cycles.
type Graph struct {
	Boxes   []Box
	Outputs []Link
}

// Fold draws at most some boxes around ops, which must come inputs first but for cycles.
// Inputs do not count, and are never folded.
//
// Layers are always boxes, and a small graph without any is left as it is. Otherwise weights
// are left out, and repeats are drawn once. Then boxes are joined, only until they fit:
// by the blocks in their names, or else between places where one value passes, or else evenly.
func Fold(ctx context.Context, ops []Op, outputs []Link, most int) (Graph, error) {
	g := ofOps(ops, outputs)
	layered := slices.ContainsFunc(ops, func(op Op) bool { return op.Layer != nil })
	if g.size() <= most && !layered {
		return g, nil
	}
	g = g.intoLayers(ops, layered)
	if layered {
		g = g.intoBlocks(1, func(box Box) bool { return box.Layers > 0 }).withOpsJoined(most)
	}
	for blocks, depth := g, maxScopes; ctx.Err() == nil; depth-- {
		if folded := blocks.withRepeatsOnce(most); folded.size() <= most {
			return folded, nil
		}
		for depth > 0 && !slices.ContainsFunc(blocks.Boxes, func(b Box) bool { return len(b.scopes) >= depth }) {
			depth--
		}
		if depth == 0 {
			break
		}
		blocks = blocks.intoBlocks(depth, blocks.inNoBlock(depth))
	}
	if folded := g.intoSegments().withRepeatsOnce(most); folded.size() <= most && !folded.hasGiant() {
		return folded, ctx.Err()
	}
	return g.intoStretches(most), ctx.Err()
}

func ofOps(ops []Op, outputs []Link) Graph {
	g := Graph{Boxes: make([]Box, len(ops)), Outputs: outputs}
	shared := sharedScope(ops)
	for i, op := range ops {
		g.Boxes[i] = Box{
			Name:   op.Name,
			Fetch:  op.Fetch,
			Value:  op.Value,
			Role:   op.Role,
			Parts:  []string{op.Type},
			Inputs: distinct(slices.Clone(op.Inputs)),
		}
		if op.Role == Compute {
			g.Boxes[i].scopes = scopesOf(strings.TrimPrefix(op.Path, shared))
		}
	}
	return g
}

// size counts the boxes that are not inputs.
func (g Graph) size() int {
	return len(lists.Filter(g.Boxes, func(box Box) bool { return box.Role != Input }))
}

func (g Graph) parts() (parts int) {
	for _, box := range g.Boxes {
		parts += len(box.Parts)
	}
	return parts
}

// hasGiant reports whether one box hides most of the graph.
func (g Graph) hasGiant() bool {
	all := g.parts()
	return slices.ContainsFunc(g.Boxes, func(box Box) bool { return box.Repeat == nil && 2*len(box.Parts) > all })
}

// leftOut stands for the new place of a box that has none.
const leftOut = -1

// merge gives the graph of new boxes, where old box i has become boxes[into[i]]. It sets their inputs.
func (g Graph) merge(into []int, boxes []Box) Graph {
	moved := func(link Link) Link {
		link.From = into[link.From]
		return link
	}
	inputs := make([][]Link, len(boxes))
	for i, box := range g.Boxes {
		for _, link := range box.Inputs {
			if from, to := into[link.From], into[i]; from != to && from != leftOut && to != leftOut {
				inputs[into[i]] = append(inputs[into[i]], moved(link))
			}
		}
	}
	for i := range boxes {
		boxes[i].Inputs = distinct(inputs[i])
	}
	return Graph{boxes, lists.Map(g.Outputs, moved)}
}

// distinct keeps one link for each tensor, and one that only orders if nothing else comes from its box.
func distinct(links []Link) []Link {
	carries, seen := map[int]bool{}, map[Link]bool{}
	for _, link := range links {
		carries[link.From] = carries[link.From] || !link.Control
	}
	return slices.DeleteFunc(links, func(link Link) bool {
		if link.Control {
			link.Tensor = 0
		}
		needless := seen[link] || (link.Control && carries[link.From])
		seen[link] = true
		return needless
	})
}

// group merges the boxes that have the same leader into what join makes of them. A group is
// placed by its last box, since its first could come at any time. Inputs go first.
func (g Graph) group(leaders []int, join func(leader int, members []int) Box) Graph {
	members, into := make([][]int, len(g.Boxes)), make([]int, len(g.Boxes))
	for i, leader := range leaders {
		into[i] = leftOut
		if leader != leftOut {
			members[leader] = append(members[leader], i)
		}
	}
	var boxes []Box
	for _, inputs := range []bool{true, false} {
		for i, leader := range leaders {
			if leader == leftOut {
				continue
			}
			if all := members[leader]; i == all[len(all)-1] && (g.Boxes[leader].Role == Input) == inputs {
				for _, member := range all {
					into[member] = len(boxes)
				}
				boxes = append(boxes, join(leader, all))
			}
		}
	}
	return g.merge(into, boxes)
}

// sum is one box for several, named for the first and the last.
func (g Graph) sum(_ int, members []int) Box {
	first, last := g.Boxes[members[0]], g.Boxes[members[len(members)-1]]
	if len(members) == 1 {
		return first
	}
	sum := Box{Name: first.Name, Last: last.lastName(), Fetch: last.Fetch}
	for _, i := range members {
		box := g.Boxes[i]
		sum.Parts = append(sum.Parts, box.Parts...)
		sum.Layers += box.Layers
		sum.Parameters += box.Parameters
	}
	return sum
}

func (b Box) lastName() string { return cmp.Or(b.Last, b.Name) }

// ownLeaders has each box by itself.
func (g Graph) ownLeaders() []int {
	leaders := make([]int, len(g.Boxes))
	for i := range leaders {
		leaders[i] = i
	}
	return leaders
}
