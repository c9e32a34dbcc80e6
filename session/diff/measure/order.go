package measure

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// alikeSNR is the least at which two tensors are taken to hold one thing. Unrelated ones are near 0 dB.
const alikeSNR = 10

// likeness is the SNR of two outputs.
func likeness(first, second *tensor.Tensor) float64 {
	switch {
	case first == nil || second == nil || !compare.Comparable(first, second):
		return math.Inf(-1)
	case compare.Identical(first, second):
		return math.Inf(1)
	case !isNumbers(first.DType()) || !isNumbers(second.DType()):
		return math.Inf(-1)
	}
	var signal compare.Signal
	signal.Add(first, second)
	return signal.SNR()
}

func isNumbers(dtype tensor.DType) bool { return dtype.IsFloat() || dtype.IsInteger() }

// PairOutputs pairs again, by their values on one batch, the outputs that could only be paired by their order.
// Those that resemble none stay in order, as all do if the models cannot be run.
func PairOutputs(ctx context.Context, in *Inputs) {
	matches := in.pair.Outputs.Matches
	first := slices.IndexFunc(matches, func(m pair.Match) bool { return m.By == pair.ByOrder })
	if first < 0 {
		return
	}
	if outputs, ok := firstOutputs(ctx, in); ok {
		reorder(matches[first:], outputs[0][first:], outputs[1][first:]) // they come last
	}
}

// firstOutputs runs the first batch that both models take.
func firstOutputs(ctx context.Context, in *Inputs) (outputs [2][]*tensor.Tensor, ok bool) {
	m, err := newModels(ctx, in.pair)
	if err != nil {
		return outputs, false
	}
	done := errors.New("one batch is enough")
	for _, style := range styles {
		err := in.each(ctx, style, func(b *batch) error {
			values, err := m.runBoth(ctx, m.outputNodes(), b.feeds)
			if err == nil {
				outputs, err = m.realOutputs(b, values)
			}
			return cmp.Or(err, done)
		})
		if errors.Is(err, done) {
			return outputs, true
		}
	}
	return outputs, false
}

// reorder changes the second ports of matches, which have the given values.
func reorder(matches []pair.Match, first, second []*tensor.Tensor) {
	type candidate struct {
		i, j int
		snr  float64
	}
	var candidates []candidate
	for i := range matches {
		for j := range matches {
			candidates = append(candidates, candidate{i, j, likeness(first[i], second[j])})
		}
	}
	// The most alike come first. The rest stay in order, as far as their shapes allow.
	rank := func(c candidate) float64 {
		switch {
		case c.snr >= alikeSNR:
			return c.snr
		case first[c.i] != nil && second[c.j] != nil && compare.Comparable(first[c.i], second[c.j]):
			return 0
		}
		return -1
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(rank(b), rank(a)) })
	old := slices.Clone(matches)
	taken := [2]map[int]bool{{}, {}}
	for _, c := range candidates {
		if taken[0][c.i] || taken[1][c.j] {
			continue
		}
		taken[0][c.i], taken[1][c.j] = true, true
		matches[c.i].Ports[1] = old[c.j].Ports[1]
		if c.snr >= alikeSNR {
			matches[c.i].By = pair.ByValues
		}
	}
}

// swappedWith gives the output of the second side that is far more like the first side's output i than its own is,
// and is as much more like that than like its own partner. If there is none it gives -1.
func swappedWith(i int, outputs [2][]*tensor.Tensor) int {
	first, second := outputs[0], outputs[1]
	for j := range second {
		if j == i {
			continue
		}
		snr := likeness(first[i], second[j])
		if snr >= alikeSNR && snr > alikeSNR+max(likeness(first[i], second[i]), likeness(first[j], second[j])) {
			return j
		}
	}
	return -1
}
