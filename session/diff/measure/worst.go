package measure

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// WorstLayer is the layer that costs the outputs most. With the second model run up to a layer and the first from
// there on, it is the one whose inclusion raises the outputs' squared error most.
type WorstLayer struct {
	Name    string   `json:"name"` // of one of [Result.Layers]
	IsInput bool     `json:"is_input"`
	With    []string `json:"with"` // the layers before it that were fused with it, or that one model lacks
	Cause   Cause    `json:"cause"`
	Detail  string   `json:"detail"`
}

// sample is the batches on which the outputs differ most, worst first. Only they are searched.
type sample []sampled

type sampled struct {
	*batch
	severity
}

func (s *sample) offer(b *batch, found severity) {
	const enoughRows, maxBatches = 4, 3
	if found.largest == 0 {
		return
	}
	kept := append(*s, sampled{b, found})
	slices.SortStableFunc(kept, func(a, b sampled) int { return b.compare(a.severity) })
	count, rows := 0, 0
	for count < min(len(kept), maxBatches) && rows < enoughRows {
		rows += cmp.Or(kept[count].rows, enoughRows) // what is made up has no rows, and one set of it will do
		count++
	}
	*s = kept[:count]
}

// splicer runs the first model on values of the second's layers, for one batch.
type splicer struct {
	*models
	*batch
	pairs   []*layerPair
	counted []int               // the outputs whose error counts
	layers  []*tensor.Tensor    // the second model's, fit to be fed to the first
	outputs [2][]*tensor.Tensor // the real values of each model by itself
}

func (m *measurement) newSplicer(ctx context.Context, b *batch) (*splicer, error) {
	s := &splicer{models: m.models, batch: b, counted: m.countedOutputs()}
	fetches := m.outputNodes()
	for side := range fetches {
		fetches[side] = append(fetches[side], m.layers.nodes(side)...)
	}
	values, err := m.runBoth(ctx, fetches, b.feeds)
	if err != nil {
		return nil, err
	}
	s.outputs, err = m.realOutputs(b, values)
	if err != nil {
		return nil, err
	}
	for i, p := range m.layers.pairs {
		first, second := values[0][len(m.tallies)+i], values[1][len(m.tallies)+i]
		if p.misfit {
			continue
		}
		second, err = translate(second, p.points[1].node, p.points[0].node, first.Shape())
		if err != nil {
			return nil, err
		}
		s.pairs, s.layers = append(s.pairs, p), append(s.layers, second)
	}
	return s, nil
}

// countedOutputs gives those outside the tolerance, or if there is none, all.
func (m *measurement) countedOutputs() []int {
	var all, outside []int
	for i, t := range m.tallies {
		all = append(all, i)
		if t.Mismatch != "" {
			outside = append(outside, i)
		}
	}
	if outside == nil {
		return all
	}
	return outside
}

// feedsUpTo gives the first model the second's values for the first count pairs.
func (s *splicer) feedsUpTo(count int) session.Feeds {
	feeds := maps.Clone(s.feeds[0])
	for i, p := range s.pairs[:count] {
		feeds[p.points[0].node] = s.layers[i]
	}
	return feeds
}

// outputsOn runs the first model.
func (s *splicer) outputsOn(ctx context.Context, feeds session.Feeds) ([]*tensor.Tensor, error) {
	nodes := s.Outputs.Nodes(0)
	values, err := s.run(ctx, 0, nodes, feeds)
	if err != nil {
		return nil, err
	}
	return s.reals(0, nodes, values)
}

// errorUpTo is that of the outputs when the second model gives the first count pairs.
// One more than there are stands for the whole second model.
func (s *splicer) errorUpTo(ctx context.Context, count int) (float64, error) {
	switch count {
	case 0:
		return 0, nil
	case len(s.pairs) + 1:
		return s.distance(ctx, s.outputs[0], s.outputs[1]), nil
	}
	outputs, err := s.outputsOn(ctx, s.feedsUpTo(count))
	if err != nil {
		return 0, err
	}
	return s.distance(ctx, s.outputs[0], outputs), nil
}

// findWorstLayer gives nil if the error rises most after the last layer that the models share.
func (m *measurement) findWorstLayer(ctx context.Context) (*WorstLayer, error) {
	var splicers []*splicer
	for _, kept := range m.sample {
		s, err := m.newSplicer(ctx, kept.batch)
		if err != nil {
			return nil, err
		}
		splicers = append(splicers, s)
	}
	pairs := splicers[0].pairs
	worst, err := steepestRise(len(pairs)+1, func(count int) (total float64, err error) {
		for _, s := range splicers {
			distance, err := s.errorUpTo(ctx, count)
			if err != nil {
				return 0, err
			}
			total += distance
		}
		return total, nil
	})
	if err != nil || worst == len(pairs) {
		return nil, err
	}
	p := pairs[worst]
	layer := &WorstLayer{Name: p.name, IsInput: p.points[0].isInput, With: []string{}}
	unpaired := unpairedUpTo(p.points[0])
	if m.IsLite(0) == m.IsLite(1) { // a conversion has no layers that its source lacks
		unpaired = append(unpaired, unpairedUpTo(p.points[1])...)
	}
	for _, fused := range unpaired {
		if fused.name != "" && fused.name != p.name && !slices.Contains(layer.With, fused.name) {
			layer.With = append(layer.With, fused.name)
		}
	}
	layer.Cause, layer.Detail, err = splicers[0].causeOf(ctx, worst)
	return layer, err
}

// unpairedUpTo lists, inputs first, the points since the last pairs that lead to p, and p itself.
func unpairedUpTo(p *point) []*point {
	points := []*point{p}
	for i := 0; i < len(points); i++ {
		for _, earlier := range points[i].before {
			if earlier.partner == nil && !earlier.isInput && !slices.Contains(points, earlier) {
				points = append(points, earlier)
			}
		}
	}
	slices.SortFunc(points, func(a, b *point) int { return a.index - b.index })
	return points
}

// steepestRise gives the step i, below steps, for which f(i+1) - f(i) is greatest.
//
// Each value of f is a run of a new graph. So beyond a few steps it tries some, and then halves the stretch that
// rises most until that is one step. Where f never falls, no step can rise more than its stretch, and this is exact.
func steepestRise(steps int, f func(int) (float64, error)) (int, error) {
	const maxExhaustive, firstTries = 24, 8
	stride := 1
	if steps > maxExhaustive {
		stride = steps / firstTries
	}
	var cuts []int
	for cut := 0; cut < steps; cut += stride {
		cuts = append(cuts, cut)
	}
	cuts = append(cuts, steps)
	known := map[int]float64{}
	for {
		values := make([]float64, len(cuts))
		for i, cut := range cuts {
			if _, isKnown := known[cut]; !isKnown {
				var err error
				known[cut], err = f(cut)
				if err != nil {
					return 0, err
				}
			}
			values[i] = known[cut]
		}
		dropUndone(values)
		steepest := 0
		for i := range len(cuts) - 1 {
			if values[i+1]-values[i] > values[steepest+1]-values[steepest] {
				steepest = i
			}
		}
		start, end := cuts[steepest], cuts[steepest+1]
		if end-start == 1 {
			return start, nil
		}
		cuts = slices.Insert(cuts, steepest+1, (start+end)/2)
	}
}

// dropUndone lowers each error that later layers all but remove, since it costs the outputs nothing.
// That happens where one model applies a scale, or orders its channels, in another layer than the other does.
func dropUndone(errors []float64) {
	const undone = 0.1
	least := errors[len(errors)-1]
	for i, value := range slices.Backward(errors) {
		if least < undone*value {
			errors[i] = least
		}
		least = min(least, value)
	}
}
