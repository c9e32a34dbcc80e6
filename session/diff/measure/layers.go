package measure

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// Layer is how an input or a layer of the second model compared with the first's, over all the inputs tried.
// Its error includes what it took over from the layers before it.
type Layer struct {
	Name    string
	IsInput bool
	Node    *graph.Node // in the first model
	compare.Signal
	// Clipped is the share of the first model's values outside the range that the second can store.
	Clipped float64
}

// equalLayers is for signatures that are known to be one computation, in which no layer can differ.
func equalLayers(p *pair.Signatures) (equal []Layer) {
	for _, input := range p.Inputs.Matches {
		equal = append(equal, Layer{Name: input.Key(), IsInput: true, Node: input.Ports[0].Node})
	}
	for _, layer := range p.Sides[0].Layers() {
		equal = append(equal, Layer{Name: layer.Name, Node: layer.Output})
	}
	return equal
}

// layers measures the layers that two models share. It pairs them on the first batch.
type layers struct {
	*models
	points    [2][]*point
	pairs     []*layerPair
	isMatched bool
}

// layerPair is a [Layer] on its way.
type layerPair struct {
	name    string
	points  [2]*point
	signal  compare.Signal
	clipped int
	misfit  bool // in some batch, the two had different shapes
}

func (l *layers) findPoints(b *batch) {
	var finding sync.WaitGroup
	for side := range l.points {
		finding.Go(func() { l.points[side] = pointsOf(l.Signatures, side, b.feeds[side]) })
	}
	finding.Wait()
}

// nodes lists what to fetch from a side: at first all its points, and then those that were paired.
func (l *layers) nodes(side int) (nodes []*graph.Node) {
	if !l.isMatched {
		for _, p := range l.points[side] {
			nodes = append(nodes, p.node)
		}
	}
	for _, paired := range l.pairs {
		nodes = append(nodes, paired.points[side].node)
	}
	return nodes
}

// rowBytes estimates the memory that the nodes of both sides take for each row of a batch.
func (l *layers) rowBytes(b *batch) int {
	open := 1 // stands for a size that only a run can tell, such as the length of a text
	for n, fed := range b.feeds[0] {
		if value, isTensor := fed.(*tensor.Tensor); isTensor {
			for axis := 1; axis < value.Rank(); axis++ {
				if axis >= len(n.Shape()) || n.Shape()[axis] < 0 {
					open = max(open, value.Shape()[axis])
				}
			}
		}
	}
	total := 1.0
	for _, n := range slices.Concat(l.nodes(0), l.nodes(1)) {
		bytes := float64(n.DType().Size())
		for axis, size := range n.Shape() {
			if axis > 0 && size < 0 {
				size = open
			}
			if axis > 0 {
				bytes *= float64(size)
			}
		}
		total += bytes
	}
	return int(min(total, maxLayerBytes))
}

// add takes, for each side, the values of [layers.nodes].
func (l *layers) add(ctx context.Context, b *batch, values [2][]*tensor.Tensor) error {
	if !l.isMatched {
		if err := l.match(ctx, b, values); err != nil {
			return err
		}
		values = l.valuesOfPairs(values)
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, paired := range l.pairs {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			paired.add(b.trim(0, values[0][i]), b.trim(1, values[1][i]))
			return nil
		})
	}
	return group.Wait()
}

// match takes the values of all the points.
func (l *layers) match(ctx context.Context, b *batch, values [2][]*tensor.Tensor) error {
	observe := func(side int, values []*tensor.Tensor) {
		for i, p := range l.points[side] {
			p.observe(b.trim(side, values[i]))
		}
	}
	observe(0, values[0])
	observe(1, values[1])
	m := newMatcher(l.Signatures, l.points)
	// An input that the second model cannot store makes every layer unlike its partner.
	// So the first model is then observed on what the second made of it.
	const intactSNR = 30
	feeds, isSpoiled := maps.Clone(b.feeds[0]), false
	for _, input := range m.pairs {
		u, v := input.points[0], input.points[1]
		if model.QuantizationOf(v.node) == nil || sampleSNR(u.sample, v.sample) >= intactSNR {
			continue
		}
		stored, err := translate(values[1][v.index], v.node, u.node, values[0][u.index].Shape())
		if err != nil {
			return err
		}
		feeds[u.node], isSpoiled = stored, true
	}
	if isSpoiled {
		again, err := l.run(ctx, 0, l.nodes(0), feeds)
		if err != nil {
			return err
		}
		observe(0, again)
	}
	l.pairs, l.isMatched = m.pairLayers(), true
	return nil
}

// valuesOfPairs picks them from those of all the points.
func (l *layers) valuesOfPairs(values [2][]*tensor.Tensor) (paired [2][]*tensor.Tensor) {
	for _, made := range l.pairs {
		for side, p := range made.points {
			paired[side] = append(paired[side], values[side][p.index])
		}
	}
	return paired
}

// add takes the values as they are stored.
func (p *layerPair) add(first, second *tensor.Tensor) {
	if !sameLayout(first.Shape(), second.Shape()) {
		p.misfit = true
		return
	}
	if !isNumbers(first.DType()) || !isNumbers(second.DType()) { // an input, which is the same for both
		return
	}
	const chunk = 1 << 10 // which stays in the processor's cache
	size := min(chunk, first.Len())
	buffers := [2][]float64{make([]float64, size), make([]float64, size)}
	limits := storageOf(p.points[1].node)
	for start := 0; start < first.Len(); start += chunk {
		size = min(chunk, first.Len()-start)
		a, b := buffers[0][:size], buffers[1][:size]
		readReals(a, p.points[0].node, first, start)
		readReals(b, p.points[1].node, second, start)
		p.signal.AddFloats(a, b)
		p.clipped += limits.countClipped(a)
	}
}

func (l *layers) result() (result []Layer) {
	for _, p := range l.pairs {
		if !p.misfit {
			first := p.points[0]
			result = append(result, Layer{p.name, first.isInput, first.node, p.signal, p.clippedShare()})
		}
	}
	return result
}

func (p *layerPair) clippedShare() float64 {
	return float64(p.clipped) / float64(max(1, p.signal.Count))
}
