package fold

import (
	"fmt"
	"slices"
)

// Run is some boxes in a row, and copies of them right after.
type Run struct {
	Start, Length int
	Times         int // with the first
}

// End is the index after the last copy.
func (r Run) End() int { return r.Start + r.Length*r.Times }

// Runs finds the blocks that repeat among g's boxes, and are up to some boxes long.
func (g Graph) Runs(longest int) (runs []Run) {
	finder := runFinder{Graph: g, looks: g.looks(), crossing: g.crossings()}
	for i := 0; i < len(g.Boxes); {
		r := finder.longestFrom(i, longest)
		if r.Times > 1 {
			runs = append(runs, r)
		}
		i = r.End()
	}
	return runs
}

// withRepeatsOnce keeps the first of each run of equal blocks, which may be up to some boxes long.
func (g Graph) withRepeatsOnce(longest int) Graph {
	runs, originals := g.Runs(longest), g.ownLeaders()
	g.Boxes = slices.Clone(g.Boxes)
	for _, r := range runs {
		repeat := &Repeat{Times: r.Times, Boxes: r.Length, SideBySide: true}
		for i := r.Start; i < r.End(); i++ {
			offset, box := (i-r.Start)%r.Length, &g.Boxes[i]
			originals[i], box.Repeat = r.Start+offset, repeat
			if originals[i] == i {
				continue
			}
			box.Inputs = slices.DeleteFunc(slices.Clone(box.Inputs), func(link Link) bool {
				fromEarlierCopy := link.From >= r.Start && link.From < i-offset
				repeat.SideBySide = repeat.SideBySide && !fromEarlierCopy
				return link.From >= r.Start // the first copy has these links already
			})
		}
		if first, last := &g.Boxes[r.Start], g.Boxes[r.End()-1]; r.Length == 1 {
			first.Last, first.Fetch = last.lastName(), last.Fetch
		}
	}
	var boxes []Box
	into := make([]int, len(g.Boxes))
	for i, original := range originals {
		if original == i {
			into[i] = len(boxes)
			boxes = append(boxes, g.Boxes[i])
		}
		into[i] = into[original]
	}
	return g.merge(into, boxes)
}

// looks describes each box, alike for those that could be copies.
func (g Graph) looks() []string {
	gives := make([]string, len(g.Boxes))
	for _, box := range append(slices.Clip(g.Boxes), Box{Inputs: g.Outputs}) {
		for _, link := range box.Inputs {
			gives[link.From] = max(gives[link.From], link.Value)
		}
	}
	looks := make([]string, len(g.Boxes))
	for i, box := range g.Boxes {
		looks[i] = fmt.Sprint(stemOf(box.Name), box.Parts, box.Parameters, gives[i])
		if box.Role == Input || box.Repeat != nil {
			looks[i] = fmt.Sprint(i) // like no other
		}
	}
	return looks
}

type runFinder struct {
	Graph
	looks    []string
	crossing []int
}

// longestFrom gives the run that hides the most and begins at or just after a box, or else that box by itself.
func (f runFinder) longestFrom(start, longest int) Run {
	const leastHidden = 4 // layers or ops; fewer are clearer drawn out
	best, hidden, parts := Run{start, 1, 1}, leastHidden-1, 0
	for length := 1; length <= longest && start+2*length <= len(f.Boxes); length++ {
		parts += len(f.Boxes[start+length-1].Parts)
		if r := f.runAt(start, length); parts*(r.Times-1) > hidden {
			best, hidden = r, parts*(r.Times-1)
		}
	}
	// A block begins where the fewest values pass, not inside a residual connection.
	for later := start + 1; later < start+best.Length; later++ {
		r := f.runAt(later, best.Length)
		if r.Times == best.Times && f.crossing[later+r.Length] <= f.crossing[best.Start+r.Length] {
			best = r
		}
	}
	return best
}

func (f runFinder) runAt(start, length int) Run {
	i := start + length
	for i < len(f.Boxes) && f.isCopy(i, start, length) {
		i++
	}
	return Run{start, length, (i - start) / length}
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
