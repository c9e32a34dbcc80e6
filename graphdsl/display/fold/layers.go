package fold

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/lists"
)

// intoLayers makes one box of each layer of the ops that g was made of, and leaves out their
// accessories. An identity joins what it passes on.
func (g Graph) intoLayers(ops []Op, layered bool) Graph {
	leaders, firstOf := g.ownLeaders(), map[*Layer]int{}
	isAccessory := accessories(ops, g.Outputs, layered)
	g.Boxes = slices.Clone(g.Boxes)
	for i, op := range ops {
		_, isKnown := firstOf[op.Layer]
		switch {
		case op.Role == Input:
		case isAccessory[i]:
			leaders[i] = leftOut
		case isKnown:
			leaders[i] = firstOf[op.Layer]
		case op.Layer != nil:
			firstOf[op.Layer] = i
		case passesOn(op, i) && !isAccessory[op.Inputs[0].From]:
			leaders[i] = leaders[op.Inputs[0].From]
		}
		// Between layers, the order of reads and checks is only clutter.
		data := lists.Filter(g.Boxes[i].Inputs, func(link Link) bool { return !link.Control })
		if layered && len(data) > 0 {
			g.Boxes[i].Inputs = data
		}
	}
	return g.group(leaders, func(leader int, _ []int) Box {
		layer := ops[leader].Layer
		if layer == nil || ops[leader].Role == Input {
			return g.Boxes[leader]
		}
		box := Box{
			Name:       layer.Name,
			Fetch:      layer.Fetch,
			Layers:     1,
			Parameters: layer.Parameters,
			Parts:      []string{layer.Kind},
			scopes:     scopesOf(layer.Path),
		}
		if layer.Times > 1 {
			box.Repeat = &Repeat{Times: layer.Times, Boxes: 1}
		}
		return box
	})
}

// accessories marks the ops that are not worth a box: weights and constants. Among layers it also
// marks arithmetic on shapes, unless an output is made of nothing else.
func accessories(ops []Op, outputs []Link, layered bool) []bool {
	is, users := make([]bool, len(ops)), make([][]int, len(ops))
	var sources []int
	for i, op := range ops {
		is[i] = op.Role == Constant || op.Role == Variable || (passesOn(op, i) && is[op.Inputs[0].From])
		for _, link := range op.Inputs {
			if !link.Control && op.Type != "Shape" {
				users[link.From] = append(users[link.From], i)
			}
		}
		if op.Role == Input || (!is[i] && op.Layer != nil && op.Layer.Parameters > 0) {
			sources = append(sources, i)
		}
	}
	ends := Sources(outputs)
	if layered {
		live := Reached(sources, func(i int) []int { return users[i] })
		kept := Reached(ends, func(i int) []int {
			if live[i] {
				return nil
			}
			return Sources(ops[i].Inputs)
		})
		for i := range is {
			is[i] = is[i] || (!live[i] && !kept[i])
		}
	}
	for _, i := range ends {
		is[i] = false
	}
	return is
}

// Sources gives where each link comes from.
func Sources(links []Link) []int { return lists.Map(links, func(link Link) int { return link.From }) }

// Reached marks all that some steps lead to.
func Reached(starts []int, next func(int) []int) map[int]bool {
	marks := map[int]bool{}
	for pending := slices.Clone(starts); len(pending) > 0; pending = pending[1:] {
		if i := pending[0]; !marks[i] {
			marks[i] = true
			pending = append(pending, next(i)...)
		}
	}
	return marks
}

func passesOn(op Op, at int) bool {
	return slices.Contains([]string{"Identity", "ReadVariableOp", "Enter"}, op.Type) && len(op.Inputs) > 0 &&
		op.Inputs[0].From < at
}

// intoBlocks joins the boxes whose names share their scope at a depth, but for those that are
// to stay. Single ops between the layers of a block join it too.
func (g Graph) intoBlocks(depth int, stays func(Box) bool) Graph {
	leaders, firstOf, previous := g.ownLeaders(), map[string]int{}, -1
	for i, box := range g.Boxes {
		if len(box.scopes) < depth || stays(box) {
			if box.Layers > 0 {
				previous = -1
			}
			continue
		}
		scope := box.scopes[depth-1]
		if _, isKnown := firstOf[scope]; !isKnown {
			firstOf[scope] = i
		}
		leaders[i] = firstOf[scope]
		if previous >= 0 && leaders[previous] == leaders[i] && box.Layers > 0 {
			for between := previous + 1; between < i; between++ {
				leaders[between] = leaders[i]
			}
		}
		previous = i
	}
	return g.group(leaders, func(leader int, members []int) Box {
		box := g.sum(leader, members)
		if scopes := g.Boxes[leader].scopes; len(members) > 1 {
			box.Name, box.Last, box.scopes = scopes[depth-1], "", scopes[:depth-1]
		}
		return box
	})
}

// inNoBlock tells the boxes whose scope at a depth is no block: it holds most of the graph, or is strewn through it.
func (g Graph) inNoBlock(depth int) func(Box) bool {
	type spread struct{ first, last, boxes, parts int }
	scopes, all := map[string]spread{}, g.parts()
	for i, box := range g.Boxes {
		if len(box.scopes) >= depth {
			s, isKnown := scopes[box.scopes[depth-1]]
			if !isKnown {
				s.first = i
			}
			scopes[box.scopes[depth-1]] = spread{s.first, i, s.boxes + 1, s.parts + len(box.Parts)}
		}
	}
	return func(box Box) bool {
		s := scopes[box.scopes[depth-1]]
		return 3*s.parts > 2*all || s.last-s.first > 3*s.boxes
	}
}

const maxScopes = 12

// scopesOf gives the blocks that a name lies in. They end at a slash, or in names such
// as "block_3_expand" and "block2a_bn" at a number that is followed by a word.
func scopesOf(name string) (scopes []string) {
	for i := 1; i < len(name) && len(scopes) < maxScopes; i++ {
		if name[i] == '/' || name[i] == '_' && endsInNumber(name[:i]) && isLastWord(name[i:]) {
			scopes = append(scopes, name[:i])
		}
	}
	return scopes
}

const digits = "0123456789"

func isLastWord(rest string) bool {
	return !strings.Contains(rest, "/") && strings.Trim(rest, digits+"_") != ""
}

// endsInNumber allows a letter after the number, but for the 2d of "conv2d".
func endsInNumber(name string) bool {
	at := strings.LastIndexAny(name, digits)
	return at >= 0 && (at == len(name)-1 || (at == len(name)-2 && !strings.HasSuffix(name[:at], "conv")))
}

var numbering = regexp.MustCompile(`[0-9]+([a-z](_|$))?|_`)

// stemOf is what the names of a repeated block have in common.
func stemOf(name string) string { return numbering.ReplaceAllString(name, "") }

// sharedScope is the longest that nearly all ops lie in, such as a model's own name. It is no block.
func sharedScope(ops []Op) string {
	ops = lists.Filter(ops, func(op Op) bool { return op.Role == Compute })
	if len(ops) == 0 {
		return ""
	}
	for scope := path.Dir(ops[len(ops)/2].Path); len(scope) > 1; scope = path.Dir(scope) {
		outside := lists.Filter(ops, func(op Op) bool { return !strings.HasPrefix(op.Path, scope+"/") })
		if 10*len(outside) <= len(ops) {
			return scope + "/"
		}
	}
	return ""
}
