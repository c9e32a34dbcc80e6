// Package fold reduces a graph of any size to a few boxes: ops, layers, or stretches of layers.
package fold

import (
	"context"
	"slices"
	"strings"
)

// Role is the part that an op plays.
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
	Unnamed    bool   // its name was made up, and tells nothing
	Value      string // of a small constant
	Role       Role
	Inputs     []Link
}

// Link is where an op or a box gets a value from.
type Link struct {
	From    int    // an index among the ops, or among the boxes
	Value   string // its dtype and shape
	Control bool   // it only orders the two
}

// Box stands for some ops.
type Box struct {
	Name   string
	Last   string   // if it is a stretch, the name at which that ends
	Types  []string // of its ops that compute, the commonest first; of its one op, whatever that does
	Ops    int
	Value  string // of a small constant by itself
	Role   Role
	Inputs []Link // one for each box that it uses
}

// Graph is boxes in an order that has inputs first, but for cycles.
type Graph struct {
	Boxes   []Box
	Outputs []Link
}

// Fold draws at most some boxes around ops, which must come inputs first but for cycles.
//
// If they are too many, constants and variables join an op that uses them. Then ops are
// grouped by the leading parts of their names, as deep as fits; and if there are too many
// of those groups, neighbours are joined where few values pass between them.
func Fold(ctx context.Context, ops []Op, outputs []Link, most int) (Graph, error) {
	f := folding{ops: ops, host: make([]int, len(ops)), box: make([]int, len(ops))}
	for i := range ops {
		f.host[i] = i
	}
	if len(ops) > most {
		f.absorbWeights(outputs)
	}
	groups := f.groupByName(ctx, most)
	if err := ctx.Err(); err != nil {
		return Graph{}, err
	}
	// A layer is placed by its last op: its first may be a reshaped weight that could come at any time.
	slices.SortFunc(groups, func(a, b group) int { return a.ops[len(a.ops)-1] - b.ops[len(b.ops)-1] })
	if f.number(groups); len(groups) > most {
		groups = f.runs(groups)
		f.number(groups)
		groups = f.joinNeighbours(groups, most)
		f.number(groups)
	}
	return f.graph(groups, outputs), nil
}

type folding struct {
	ops  []Op
	host []int // for each op, the one whose box it shares
	box  []int // for each op, its group
}

// group is ops whose names begin alike.
type group struct {
	name, last string
	ops        []int // rising
}

func (f *folding) absorbWeights(outputs []Link) {
	isWeight := make([]bool, len(f.ops))
	for i, op := range f.ops {
		isRead := len(op.Inputs) == 1 && isWeight[op.Inputs[0].From] && (op.Type == "ReadVariableOp" || op.Type == "Identity")
		isWeight[i] = op.Role == Constant || op.Role == Variable || isRead
	}
	for _, output := range outputs {
		isWeight[output.From] = false
	}
	for i, op := range slices.Backward(f.ops) {
		for _, input := range op.Inputs {
			if input.From < i && isWeight[input.From] {
				f.host[input.From] = f.host[i]
			}
		}
	}
}

func (f *folding) groupByName(ctx context.Context, most int) []group {
	var all group
	var groups []group
	for i, op := range f.ops {
		switch {
		case f.host[i] != i:
		case op.Role == Input:
			groups = append(groups, group{name: op.Name, ops: []int{i}})
		default:
			all.ops = append(all.ops, i)
		}
	}
	// A group with much of the graph in it is no layer, so it is opened whatever comes of that.
	tooLarge := max(most, len(all.ops)/3)
	for pending := f.split(all); len(pending) > 0 && ctx.Err() == nil; {
		g := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; len(g.ops) > tooLarge {
			pending = append(pending, f.split(g)...)
		} else {
			groups = append(groups, g)
		}
	}
	for ctx.Err() == nil {
		var finer []group
		for _, g := range groups {
			finer = append(finer, f.split(g)...)
		}
		if len(finer) > most || len(finer) == len(groups) {
			break
		}
		groups = finer
	}
	return groups
}

// split parts a group by the next part of its ops' names. Each new group is named by all
// that its ops' names share, so it is either one op or can be split again.
func (f *folding) split(g group) (parts []group) {
	if len(g.ops) == 1 {
		return []group{{name: f.ops[g.ops[0]].Name, ops: g.ops}}
	}
	index := map[string]int{}
	for _, i := range g.ops {
		name := f.ops[i].Name
		if len(name) <= len(g.name) {
			parts = append(parts, group{name: name, ops: []int{i}})
			continue
		}
		scope := name
		if end := strings.IndexByte(name[len(g.name)+1:], '/'); end >= 0 {
			scope = name[:len(g.name)+1+end]
		}
		at, known := index[scope]
		if !known {
			at, index[scope] = len(parts), len(parts)
			parts = append(parts, group{name: name})
		}
		parts[at].name, parts[at].ops = sharedScope(parts[at].name, name), append(parts[at].ops, i)
	}
	return parts
}

// sharedScope is the whole parts that two names begin with.
func sharedScope(a, b string) string {
	for !strings.HasPrefix(b, a) || (len(b) > len(a) && b[len(a)] != '/') {
		end := strings.LastIndexByte(a, '/')
		if end < 0 {
			return ""
		}
		a = a[:end]
	}
	return a
}

func (f *folding) number(groups []group) {
	for number, g := range groups {
		for _, i := range g.ops {
			f.box[i] = number
		}
	}
	for i, host := range f.host {
		f.box[i] = f.box[host]
	}
}

// links yields what the ops of each group take from other groups, weights aside.
func (f *folding) links(yield func(to int, link Link) bool) {
	for i, op := range f.ops {
		for _, link := range op.Inputs {
			if from := link.From; f.host[from] == from && f.box[from] != f.box[i] {
				if link.From = f.box[from]; !yield(f.box[i], link) {
					return
				}
			}
		}
	}
}

// runs breaks groups wherever other ops come between theirs. Stretches of runs then make
// no cycles, as a layer that is used twice would.
func (f *folding) runs(groups []group) (runs []group) {
	current := -1
	for i, box := range f.box {
		if f.host[i] != i {
			continue
		}
		if box != current {
			current, runs = box, append(runs, group{name: groups[box].name})
		}
		runs[len(runs)-1].ops = append(runs[len(runs)-1].ops, i)
	}
	return runs
}

// joinNeighbours cuts the row of groups into stretches. A few inputs stay by themselves.
func (f *folding) joinNeighbours(groups []group, most int) (joined []group) {
	crossing := make([]int, len(groups)+1) // how many links pass just before each group
	for to, link := range f.links {
		crossing[min(to, link.From)+1]++
		crossing[max(to, link.From)+1]--
	}
	var row []int
	for i, g := range groups {
		if crossing[i+1] += crossing[i]; f.ops[g.ops[0]].Role == Input && len(joined) < most/4 {
			joined = append(joined, g)
		} else {
			row = append(row, i)
		}
	}
	// Stretches tell less than layers do, so fewer of them serve as well.
	for stretches := max(most*2/3-len(joined), 1); len(row) > 0; stretches-- {
		even := (len(row) + stretches - 1) / stretches
		cut := even
		for candidate := even - even/3; candidate <= even+even/2 && candidate < len(row) && stretches > 1; candidate++ {
			if cut < len(row) && crossing[row[candidate]] < crossing[row[cut]] {
				cut = candidate
			}
		}
		stretch := group{name: groups[row[0]].name}
		if last := groups[row[cut-1]].name; last != stretch.name {
			stretch.last = last
		}
		for _, i := range row[:cut] {
			stretch.ops = append(stretch.ops, groups[i].ops...)
		}
		joined, row = append(joined, stretch), row[cut:]
	}
	return joined
}

func (f *folding) graph(groups []group, outputs []Link) Graph {
	graph, uses := Graph{Boxes: make([]Box, len(groups))}, make([]int, len(groups))
	for _, link := range f.links {
		uses[link.From]++
	}
	for i, g := range groups {
		graph.Boxes[i] = Box{Name: g.name, Last: g.last, Types: f.commonestTypes(g)}
		if len(g.ops) == 1 {
			op, box := f.ops[g.ops[0]], &graph.Boxes[i]
			// A made-up name serves only to tell apart what is used twice.
			if box.Role, box.Value = op.Role, op.Value; op.Unnamed && uses[i] < 2 {
				box.Name = op.Type
			}
		}
	}
	for i := range f.ops {
		if len(groups[f.box[i]].ops) > 1 || f.host[i] == i {
			graph.Boxes[f.box[i]].Ops++
		}
	}
	for to, link := range f.links {
		graph.Boxes[to].Inputs = addLink(graph.Boxes[to].Inputs, link)
	}
	for _, link := range outputs {
		link.From = f.box[link.From]
		graph.Outputs = addLink(graph.Outputs, link)
	}
	return graph
}

// addLink keeps one link from each box: the first that carries a value.
func addLink(links []Link, link Link) []Link {
	at := slices.IndexFunc(links, func(known Link) bool { return known.From == link.From })
	if at < 0 {
		return append(links, link)
	}
	if links[at].Control {
		links[at] = link
	}
	return links
}

func (f *folding) commonestTypes(g group) (types []string) {
	counts := map[string]int{}
	for _, i := range g.ops {
		if counts[f.ops[i].Type]++; counts[f.ops[i].Type] == 1 {
			types = append(types, f.ops[i].Type)
		}
	}
	counts["Identity"], counts["NoOp"] = 0, 0
	slices.SortStableFunc(types, func(a, b string) int { return counts[b] - counts[a] })
	return types
}
