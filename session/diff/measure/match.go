package measure

import (
	"cmp"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// matcher pairs the points of two models.
//
// A name alone is not enough, since a converter fuses layers and gives the result the name of any of them. Nor are
// values, since from a broken layer on they are all wrong. No pair may put two layers in another order than a surer
// pair does.
type matcher struct {
	points [2][]*point
	isLite bool // either model is, so that a converter has moved arithmetic between layers
	byName [2]map[string]*point
	pairs  []*layerPair
	used   map[string]bool // the names of pairs
}

// newMatcher pairs the inputs. The points must have been observed.
func newMatcher(p *pair.Signatures, points [2][]*point) *matcher {
	m := &matcher{points: points, byName: [2]map[string]*point{{}, {}}, used: map[string]bool{}}
	m.isLite = p.IsLite(0) || p.IsLite(1)
	for side := range points {
		for _, at := range points[side] {
			if at.name != "" {
				m.byName[side][at.name] = at
			}
		}
	}
	m.pairInputs(p.Inputs.Matches)
	return m
}

// pairLayers gives all the pairs, in the first model's order.
func (m *matcher) pairLayers() []*layerPair {
	// From the surest signs to the weakest.
	m.eachSharedName(m.pairByNameAndValues)
	m.pairByValues()
	m.eachSharedName(m.pairByName)
	m.pairByPlace()
	slices.SortFunc(m.pairs, func(a, b *layerPair) int { return a.points[0].index - b.points[0].index })
	return m.pairs
}

// joinLayers names a pair for the first model's layer whose output it holds, whatever the second calls that.
func (m *matcher) joinLayers(u, v *point) { m.join(cmp.Or(u.name, v.name), u, v) }

// join makes a pair, unless it has no name of its own or goes against those that there are.
func (m *matcher) join(name string, u, v *point) {
	v = storedAs(v)
	if name == "" || m.used[name] || u.partner != nil || v.partner != nil || !sameLayout(u.shape, v.shape) {
		return
	}
	if m.isLite && sampleSNR(u.sample, v.sample) < alikeSNR && isMadeAlike(u) {
		return
	}
	for _, other := range m.pairs {
		x, y := other.points[0], other.points[1]
		if u.follows(x) && y.follows(v) || x.follows(u) && v.follows(y) {
			return
		}
	}
	u.partner, v.partner = v, u
	m.used[name] = true
	m.pairs = append(m.pairs, &layerPair{name: name, points: [2]*point{u, v}})
}

// isMadeAlike reports that light steps alone lead from p to a pair whose values are alike. Those cannot mend a
// fault, so if the other model has other values at p, it has only moved one of the steps, such as a scale, before p.
func isMadeAlike(p *point) bool {
	for len(p.after) == 1 && isLightStep(p, p.after[0]) {
		p = p.after[0]
		if p.partner != nil {
			return sampleSNR(p.sample, p.partner.sample) >= alikeSNR
		}
	}
	return false
}

// isLightStep reports that next follows from p alone, as an activation or a normalisation does.
func isLightStep(p, next *point) bool {
	return !next.isHeavy && len(next.before) == 1 && sameLayout(p.shape, next.shape)
}

// storedAs gives the quantised point of which p is only the real values, or else p. It is that one that has a range.
func storedAs(p *point) *point {
	if model.QuantizationOf(p.node) != nil || len(p.before) != 1 {
		return p
	}
	source := p.before[0]
	if source.partner == nil && model.QuantizationOf(source.node) != nil && slices.Equal(source.sample, p.sample) {
		return source
	}
	return p
}

func (m *matcher) pairInputs(inputs []pair.Match) {
	for _, input := range inputs {
		var ends [2]*point
		for side, port := range input.Ports {
			i := slices.IndexFunc(m.points[side], func(p *point) bool { return p.node == port.Node })
			if i >= 0 {
				ends[side] = m.points[side][i]
			}
		}
		if ends[0] != nil && ends[1] != nil {
			m.join(input.Key(), ends[0], quantisedAs(ends[1]))
		}
	}
}

// quantisedAs gives the point that holds an input as the model computes with it. A TFLite file that takes floats
// or uint8 begins by turning them into int8.
func quantisedAs(input *point) *point {
	for _, next := range input.after {
		if model.OpType(next.node.Op()) == "QUANTIZE" {
			return next
		}
	}
	return input
}

// eachSharedName visits the layers that both models name, and that have no pair yet.
// It gives for each side the layer's point, followed by those that may have been fused with it.
func (m *matcher) eachSharedName(visit func(first, second []*point)) {
	for _, u := range m.points[0] {
		v := m.byName[1][u.name]
		if v != nil && u.partner == nil && v.partner == nil {
			visit(m.fusable(u), m.fusable(v))
		}
	}
}

// fusable gives p, and the chain of light steps after it that the other model does not name.
func (m *matcher) fusable(p *point) []*point {
	chain := []*point{p}
	for len(p.after) == 1 {
		next := p.after[0]
		isShared := m.byName[0][next.name] != nil && m.byName[1][next.name] != nil
		if isShared || next.partner != nil || !isLightStep(p, next) {
			break
		}
		chain = append(chain, next)
		p = next
	}
	return chain
}

// candidate is two points whose values are alike.
type candidate struct {
	u, v *point
	snr  float64
}

// alikeAmong lists the pairs that have no partners and whose values are alike, the most alike first.
func alikeAmong(first, second []*point) (alike []candidate) {
	// Two samples are at least as far apart as their norms, which rules out most pairs at a glance.
	maxGap := 1.01 * math.Pow(10, -alikeSNR/20.0) // with room for rounding
	for _, u := range first {
		if u.partner != nil || u.norm == 0 {
			continue
		}
		for _, v := range second {
			if v.partner != nil || math.Abs(u.norm-v.norm) > maxGap*u.norm || !sameLayout(u.shape, v.shape) {
				continue
			}
			if snr := sampleSNR(u.sample, v.sample); snr >= alikeSNR {
				alike = append(alike, candidate{u, v, snr})
			}
		}
	}
	slices.SortStableFunc(alike, func(a, b candidate) int { return cmp.Compare(b.snr, a.snr) })
	return alike
}

// sampleSNR finds nothing alike that is all zero.
func sampleSNR(first, second []float64) float64 {
	if len(first) != len(second) {
		return math.Inf(-1)
	}
	var signal compare.Signal
	signal.AddFloats(first, second)
	if signal.Power == 0 {
		return math.Inf(-1)
	}
	return signal.SNR()
}

func (m *matcher) pairByNameAndValues(first, second []*point) {
	if alike := alikeAmong(first, second); len(alike) > 0 {
		m.joinLayers(alike[0].u, alike[0].v)
	}
}

func (m *matcher) pairByValues() {
	for _, c := range alikeAmong(m.points[0], m.points[1]) {
		m.joinLayers(c.u, c.v)
	}
}

// pairByName takes each chain to its end, where both have done all that either has fused.
func (m *matcher) pairByName(first, second []*point) {
	m.joinLayers(first[len(first)-1], second[len(second)-1])
}

// place is where a point stands among the pairs that have been made.
type place struct {
	anchors []int // the indices in the first model of the nearest paired points that it follows
	depth   int   // the most heavy points on a path from those, itself included
}

// maxDepth bounds the search for a place. Further from any pair, a place says too little.
const maxDepth = 4

// pairByPlace goes forward from the pairs that there are. If the models have as many points of one shape in one
// place, those are paired in order. If not, one has fused what the other has not, and only their last are.
func (m *matcher) pairByPlace() {
	passed := map[*point]bool{}
	for _, u := range m.points[0] {
		if u.partner != nil || passed[u] {
			continue
		}
		at := m.placeOf(0, u, map[*point]place{})
		if len(at.anchors) == 0 || at.depth > maxDepth {
			continue
		}
		anchor := m.points[0][at.anchors[0]]
		first, second := m.inPlace(0, anchor, at, u), m.inPlace(1, anchor.partner, at, u)
		switch {
		case first == nil || second == nil:
		case len(first) == len(second):
			m.joinLayers(first[0], second[0])
		default:
			m.joinLayers(first[len(first)-1], second[len(second)-1])
			for _, fused := range first {
				passed[fused] = true
			}
		}
	}
}

func (m *matcher) placeOf(side int, p *point, known map[*point]place) place {
	if at, ok := known[p]; ok {
		return at
	}
	var at place
	for _, earlier := range p.before {
		switch {
		case earlier.partner == nil:
			further := m.placeOf(side, earlier, known)
			at.anchors = append(at.anchors, further.anchors...)
			at.depth = max(at.depth, further.depth)
		case side == 0:
			at.anchors = append(at.anchors, earlier.index)
		default:
			at.anchors = append(at.anchors, earlier.partner.index)
		}
	}
	slices.Sort(at.anchors)
	at.anchors = slices.Compact(at.anchors)
	if p.isHeavy {
		at.depth++
	}
	known[p] = at
	return at
}

// inPlace gives the points after anchor that are in a place and are shaped like another point.
// It gives nil if they lie on parallel branches, whose order says nothing.
func (m *matcher) inPlace(side int, anchor *point, want place, like *point) (chain []*point) {
	known := map[*point]place{}
	for _, p := range m.points[side][anchor.index+1:] {
		if p.partner != nil || !p.follows(anchor) || !sameLayout(p.shape, like.shape) {
			continue
		}
		at := m.placeOf(side, p, known)
		switch {
		case at.depth > maxDepth:
			return chain
		case at.depth != want.depth || !slices.Equal(at.anchors, want.anchors):
			continue
		case chain != nil && !p.follows(chain[len(chain)-1]):
			return nil
		}
		chain = append(chain, p)
	}
	return chain
}
