package fold

import (
	"fmt"
	"slices"
)

// run is some boxes in a row, and copies of them right after.
type run struct {
	start, length, times int
}

func (r run) end() int { return r.start + r.length*r.times }

// withRepeatsOnce keeps the first of each run of equal blocks, which may be up to some boxes long.
func (g Graph) withRepeatsOnce(longest int) Graph {
	finder := runFinder{Graph: g, looks: g.looks(), crossing: g.crossings()}
	g.Boxes = slices.Clone(g.Boxes)
	var boxes []Box
	into := make([]int, len(g.Boxes))
	for i := 0; i < len(g.Boxes); {
		r := finder.longestFrom(i, longest)
		for ; i < r.start+r.length; i++ {
			into[i], boxes = len(boxes), append(boxes, g.Boxes[i])
		}
		if r.times == 1 {
			continue
		}
		repeat := &Repeat{Times: r.times, Boxes: r.length, SideBySide: true}
		for ; i < r.end(); i++ {
			into[i] = into[i-r.length]
			first := r.start + (i-r.start)/r.length*r.length
			g.Boxes[i].Inputs = slices.DeleteFunc(slices.Clone(g.Boxes[i].Inputs), func(link Link) bool {
				repeat.SideBySide = repeat.SideBySide && (link.From < r.start || link.From >= first)
				return link.From >= r.start // the first copy has these links already
			})
		}
		for at := into[r.start]; at < len(boxes); at++ {
			boxes[at].Repeat = repeat
		}
		if r.length == 1 {
			boxes[len(boxes)-1].Last = g.Boxes[i-1].lastName()
		}
	}
	return g.merge(into, boxes)
}

// looks numbers the boxes, alike for those that could be copies.
func (g Graph) looks() []int {
	gives := make([]string, len(g.Boxes))
	note := func(links []Link) {
		for _, link := range links {
			gives[link.From] = max(gives[link.From], link.Value)
		}
	}
	for _, box := range g.Boxes {
		note(box.Inputs)
	}
	note(g.Outputs)
	looks, known := make([]int, len(g.Boxes)), map[string]int{}
	for i, box := range g.Boxes {
		if looks[i] = i; box.Role == Input || box.Repeat != nil {
			continue
		}
		look := fmt.Sprint(stemOf(box.Name), box.Kinds, box.Parameters, gives[i])
		if first, isKnown := known[look]; isKnown {
			looks[i] = first
		}
		known[look] = looks[i]
	}
	return looks
}

type runFinder struct {
	Graph
	looks, crossing []int
}

// longestFrom gives the run that hides the most and begins at or just after a box, or else that box by itself.
func (f runFinder) longestFrom(start, longest int) run {
	const leastHidden = 4 // layers or ops; fewer are clearer drawn out
	best, hidden, parts := run{start, 1, 1}, leastHidden-1, 0
	for length := 1; length <= longest && start+2*length <= len(f.Boxes); length++ {
		parts += f.Boxes[start+length-1].Parts
		if r := f.runAt(start, length); parts*(r.times-1) > hidden {
			best, hidden = r, parts*(r.times-1)
		}
	}
	// A block begins where the fewest values pass, not inside a residual connection.
	for later := start + 1; later < start+best.length; later++ {
		if r := f.runAt(
			later,
			best.length,
		); r.times == best.times &&
			f.crossing[later+r.length] <= f.crossing[best.start+r.length] {
			best = r
		}
	}
	return best
}

func (f runFinder) runAt(start, length int) run {
	i := start + length
	for i < len(f.Boxes) && f.isCopy(i, start, length) {
		i++
	}
	return run{start, length, (i - start) / length}
}

// isCopy reports whether a box looks like the one a length before, and is wired like it.
func (f runFinder) isCopy(i, start, length int) bool {
	return f.looks[i] == f.looks[i-length] &&
		slices.EqualFunc(f.Boxes[i-length].Inputs, f.Boxes[i].Inputs, func(earlier, later Link) bool {
			if earlier.From < start { // the first copy starts from outside, where the next starts from it
				return later.From < start || (i < start+2*length && later.From < start+length)
			}
			return later.From == earlier.From+length
		})
}
