package measure

import (
	"context"
	"math"
	"runtime"
	"slices"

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
	compare.Signal
	// Clipped is the share of the first model's values outside the range that the second can store.
	Clipped float64
}

// equalLayers is for signatures that are known to be one computation, in which no layer can differ.
func equalLayers(p *pair.Signatures) (equal []Layer) {
	for _, input := range p.Inputs.Matches {
		equal = append(equal, Layer{Name: input.Key(), IsInput: true})
	}
	for _, layer := range p.Sides[0].Layers() {
		equal = append(equal, Layer{Name: layer.Name})
	}
	return equal
}

// layers measures the layers that two models share. It pairs them on the first batch.
type layers struct {
	signatures *pair.Signatures
	points     [2][]*point
	pairs      []*layerPair
	isMatched  bool
}

// layerPair is a [Layer] on its way.
type layerPair struct {
	name    string
	points  [2]*point
	signal  compare.Signal
	clipped int
	misfit  bool // in some batch, the two had different shapes
}

func (l *layers) findPoints(p *pair.Signatures, b *batch) {
	l.signatures = p
	for side := range l.points {
		l.points[side] = pointsOf(p, side, b.feeds[side])
	}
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
		values = l.match(b, values)
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, paired := range l.pairs {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return paired.add(b.trim(0, values[0][i]), b.trim(1, values[1][i]))
		})
	}
	return group.Wait()
}

// match takes the values of all the points, and gives those of the pairs that it makes.
func (l *layers) match(b *batch, values [2][]*tensor.Tensor) (paired [2][]*tensor.Tensor) {
	for side, points := range l.points {
		for i, p := range points {
			p.observe(b.trim(side, values[side][i]))
		}
	}
	l.pairs, l.isMatched = matchPoints(l.signatures, l.points), true
	for _, made := range l.pairs {
		for side, p := range made.points {
			paired[side] = append(paired[side], values[side][p.index])
		}
	}
	return paired
}

func (p *layerPair) add(first, second *tensor.Tensor) error {
	if !sameLayout(first.Shape(), second.Shape()) {
		p.misfit = true
		return nil
	}
	if !isNumbers(first.DType()) || !isNumbers(second.DType()) { // an input, which is the same for both
		return nil
	}
	first, err := model.ToReal(p.points[0].node, first)
	if err != nil {
		return err
	}
	second, err = model.ToReal(p.points[1].node, second)
	if err != nil {
		return err
	}
	p.signal.Add(first, second)
	p.clipped += storageOf(p.points[1].node).countClipped(first)
	return nil
}

func (l *layers) result() (result []Layer) {
	for _, p := range l.pairs {
		if !p.misfit {
			result = append(result, Layer{p.name, p.points[0].isInput, p.signal, p.clippedShare()})
		}
	}
	return result
}

func (p *layerPair) clippedShare() float64 {
	return float64(p.clipped) / float64(max(1, p.signal.Count))
}

// storage is the real values that a tensor can hold.
type storage struct {
	low, high float64
	step      float64 // 0 for floats
}

func storageOf(n *graph.Node) storage {
	const maxHalf = 65504
	if q := model.QuantizationOf(n); q != nil {
		low, high := q.Range()
		return storage{low, high, q.Step()}
	}
	if n.DType() == tensor.Float16 {
		return storage{low: -maxHalf, high: maxHalf}
	}
	return storage{low: math.Inf(-1), high: math.Inf(1)}
}

// countClipped leaves out values within half a step of the range, which are only rounded.
func (s storage) countClipped(t *tensor.Tensor) (count int) {
	if math.IsInf(s.high, 1) {
		return 0
	}
	low, high := s.low-s.step/2, s.high+s.step/2
	for _, values := range t.Floats(0, t.Len()) {
		for _, value := range values {
			if value < low || value > high {
				count++
			}
		}
	}
	return count
}
