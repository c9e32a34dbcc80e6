package fold

// crossings counts, for the place just before each box, the earlier boxes that later ones use.
// Inputs, such as a mask, may go anywhere and are not counted.
func (g Graph) crossings() []int {
	lastUse := g.ownLeaders()
	for i, box := range g.Boxes {
		for _, link := range box.Inputs {
			lastUse[link.From] = max(lastUse[link.From], i)
		}
	}
	crossing := make([]int, len(g.Boxes)+1)
	for i, last := range lastUse {
		if g.Boxes[i].Role != Input {
			crossing[i+1]++
			crossing[last+1]--
		}
	}
	for i := range g.Boxes {
		crossing[i+1] += crossing[i]
	}
	return crossing
}

// withOpsJoined joins the connected ops between one layer and the next if they are too many, so that layers get the boxes.
func (g Graph) withOpsJoined(most int) Graph {
	neighbours, start, loose := make([][]int, len(g.Boxes)), 0, 0
	for i, box := range g.Boxes {
		if box.Layers > 0 || box.Role == Input {
			start = i + 1
			continue
		}
		loose++
		for _, link := range box.Inputs {
			if link.From >= start && link.From < i {
				neighbours[i] = append(neighbours[i], link.From)
				neighbours[link.From] = append(neighbours[link.From], i)
			}
		}
	}
	if loose <= most {
		return g
	}
	leaders := g.ownLeaders()
	for i, leader := range leaders {
		if leader == i {
			for member := range Reached([]int{i}, func(i int) []int { return neighbours[i] }) {
				leaders[member] = i
			}
		}
	}
	return g.group(leaders, g.sum)
}

// intoSegments cuts the row of boxes wherever one value passes, so that each branching part becomes a box.
func (g Graph) intoSegments() Graph {
	leaders, crossing := g.ownLeaders(), g.crossings()
	for i := 1; i < len(leaders); i++ {
		if crossing[i] > 1 && g.Boxes[i-1].Role != Input {
			leaders[i] = leaders[i-1]
		}
	}
	return g.group(leaders, g.sum)
}

// intoStretches cuts the row of boxes about evenly, where few values pass.
func (g Graph) intoStretches(most int) Graph {
	leaders, crossing := g.ownLeaders(), g.crossings()
	// Stretches tell less than layers do, so fewer of them serve as well.
	for start, stretches := len(leaders)-g.size(), max(most*2/3, 1); start < len(leaders); stretches-- {
		even := (len(leaders) - start + stretches - 1) / stretches
		cut := start + even
		latest := min(cut+even/2, len(leaders)-1)
		for candidate := cut - even/3; candidate <= latest && stretches > 1; candidate++ {
			if cut < len(leaders) && crossing[candidate] < crossing[cut] {
				cut = candidate
			}
		}
		for i := start; i < cut; i++ {
			leaders[i] = start
		}
		start = cut
	}
	return g.group(leaders, g.sum)
}
