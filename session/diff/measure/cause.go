package measure

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// Cause is why a layer loses accuracy.
type Cause string

// The causes.
const (
	Clipped      Cause = "clipped by its range"
	CoarseStep   Cause = "too coarse a step"
	Rounding     Cause = "rounding" // by no more than is usual for its dtypes
	OtherWeights Cause = "other weights"
	OtherOps     Cause = "other ops"
	// InsideLoop is for a quantised loop, whose inner tensors cannot be tried one by one.
	InsideLoop Cause = "quantisation inside its loop, or other weights"
)

// suspect is a tensor of the second model's layer that cannot hold every value, and its twin in the first.
type suspect struct {
	stored *point
	twin   *graph.Node
	value  *tensor.Tensor // the twin's real value, from the second model's inputs to the layer
}

// causeOf takes the index of a pair. It runs the first model's layer on the second's inputs to it, and then clips and
// rounds its tensors as the second would. If that moves the outputs about as far as the second's layer does,
// the greatest of those moves is the cause. If not, the two layers compute different things.
func (s *splicer) causeOf(ctx context.Context, index int) (Cause, string, error) {
	p, feeds := s.pairs[index], s.feedsUpTo(index)
	suspects, err := s.suspectsIn(ctx, p, feeds)
	if err != nil {
		return "", "", err
	}
	before, err := s.outputsOn(ctx, feeds)
	if err != nil {
		return "", "", err
	}
	after, err := s.outputsOn(ctx, s.feedsUpTo(index+1))
	if err != nil {
		return "", "", err
	}
	var cause Cause
	var culprit suspect
	var greatest, explained float64
	for _, tried := range suspects {
		byClipping, byRounding, err := s.costsOf(ctx, tried, feeds, before)
		if err != nil {
			return "", "", err
		}
		explained += byClipping + byRounding
		if byClipping > greatest {
			cause, culprit, greatest = Clipped, tried, byClipping
		}
		if byRounding > greatest {
			cause, culprit, greatest = CoarseStep, tried, byRounding
		}
	}
	own := suspects[0]
	switch {
	case cause != "" && explained >= s.distance(ctx, before, after)/2:
	case storageOf(own.stored.node).step == 0 && p.clipped > 0: // a float that overflows
		cause, culprit = Clipped, own
	default:
		return s.describeComputation(index, own)
	}
	return culprit.describe(ctx, cause, p)
}

// suspectsIn gives the layer's output, followed by the quantised tensors within it for which a twin is found.
func (s *splicer) suspectsIn(ctx context.Context, p *layerPair, feeds session.Feeds) ([]suspect, error) {
	inner := slices.DeleteFunc(unpairedUpTo(p.points[1]), func(at *point) bool {
		return at == p.points[1] || model.QuantizationOf(at.node) == nil
	})
	fetches := [2][]*graph.Node{{p.points[0].node}, {p.points[1].node}}
	for _, at := range inner {
		fetches[1] = append(fetches[1], at.node)
	}
	if len(inner) > 0 {
		fetches[0] = append(fetches[0], computedIn(p.points[0])...)
	}
	values, err := s.runBoth(ctx, fetches, [2]session.Feeds{feeds, s.feeds[1]})
	if err != nil {
		return nil, err
	}
	var suspects []suspect
	for i, at := range append([]*point{p.points[1]}, inner...) {
		twin := 0
		if i > 0 {
			twin = twinOf(at.node, values[1][i], fetches[0], values[0])
		}
		if twin < 0 {
			continue
		}
		value, err := model.ToReal(fetches[0][twin], values[0][twin])
		if err != nil {
			return nil, err
		}
		suspects = append(suspects, suspect{at, fetches[0][twin], value})
	}
	return suspects, nil
}

// computedIn lists the float tensors that lead from the last pairs to p.
func computedIn(p *point) (nodes []*graph.Node) {
	for _, at := range unpairedUpTo(p) {
		for _, op := range at.ops {
			n := op.Node()
			if n.DType().IsFloat() && isMeasurable(n) && len(op.Inputs()) > 0 && n.Variable() == nil {
				nodes = append(nodes, n)
			}
		}
	}
	return nodes
}

// twinOf gives the index of the node whose values, once clipped, are most like those of a quantised one, or -1.
func twinOf(n *graph.Node, value *tensor.Tensor, nodes []*graph.Node, values []*tensor.Tensor) int {
	limits, wanted := storageOf(n), sampleOf(n, value)
	best, bestSNR := -1, float64(alikeSNR)
	for i := range nodes {
		if !sameLayout(value.Shape(), values[i].Shape()) {
			continue
		}
		sample := sampleOf(nodes[i], values[i])
		for j, v := range sample {
			sample[j] = limits.store(v)
		}
		// A fused ReLU clips too, so of equals the later is the twin.
		if snr := sampleSNR(sample, wanted); snr >= bestSNR {
			best, bestSNR = i, snr
		}
	}
	return best
}

// costsOf gives how far the outputs move when a suspect's twin is clipped, and how much further when it is rounded.
func (s *splicer) costsOf(
	ctx context.Context,
	tried suspect,
	feeds session.Feeds,
	before []*tensor.Tensor,
) (byClipping, byRounding float64, err error) {
	limits := storageOf(tried.stored.node)
	if limits.step == 0 {
		return 0, 0, nil
	}
	var outputs [2][]*tensor.Tensor
	for i, value := range []*tensor.Tensor{mapValues(tried.value, limits.clip), mapValues(tried.value, limits.store)} {
		changed := maps.Clone(feeds)
		changed[tried.twin], err = feedable(tried.twin, value)
		if err != nil {
			return 0, 0, err
		}
		outputs[i], err = s.outputsOn(ctx, changed)
		if err != nil {
			return 0, 0, err
		}
	}
	return s.distance(ctx, before, outputs[0]), s.distance(ctx, outputs[0], outputs[1]), nil
}

// describe takes [Clipped] or [CoarseStep]. A step that is as fine as its dtype usually gives is only [Rounding].
func (c suspect) describe(ctx context.Context, cause Cause, p *layerPair) (Cause, string, error) {
	summary, err := stats.Of(ctx, c.value)
	if err != nil {
		return "", "", err
	}
	limits, whose := storageOf(c.stored.node), "its values"
	clipped := float64(limits.countClipped(floatsOf(c.value))) / float64(c.value.Len())
	if c.stored != p.points[1] {
		whose = "the values of " + model.PlainName(c.twin)
	} else if p.clipped > 0 {
		clipped = p.clippedShare() // of all the rows
	}
	stored := fmt.Sprintf("the second model stores %s to %s", spell(limits.low), spell(limits.high))
	if cause == Clipped {
		span := spell(summary.Min) + " to " + spell(summary.Max)
		return cause, fmt.Sprintf("%s, and %s of %s are outside that: they span %s",
			stored, percent(clipped), whose, span), nil
	}
	const usualShare = 0.1 // for 8 bits that span normal values, it is about 0.03
	stored += " in steps of " + spell(limits.step)
	small := shareBelow(c.value, limits.step)
	if small < usualShare {
		return Rounding, stored + ", which is as fine as usual for " + whose, nil
	}
	return cause, fmt.Sprintf("%s, and %s of %s that are not 0 are smaller than a step",
		stored, percent(small), whose), nil
}

// shareBelow gives that of the values other than 0 whose size is under a limit.
func shareBelow(t *tensor.Tensor, limit float64) float64 {
	below, all := 0, 0
	for _, value := range floatsOf(t) {
		if value == 0 {
			continue
		}
		all++
		if math.Abs(value) < limit {
			below++
		}
	}
	return float64(below) / float64(max(1, all))
}

// describeComputation is for a layer that gives other values from the same inputs, whatever its range and step.
func (s *splicer) describeComputation(index int, own suspect) (Cause, string, error) {
	second, err := model.ToReal(own.twin, s.layers[index])
	if err != nil || !isNumbers(second.DType()) {
		return OtherOps, "", err
	}
	var signal compare.Signal
	signal.Add(mapValues(own.value, storageOf(own.stored.node).store), second)
	detail := fmt.Sprintf("from the same inputs its SNR is %.0f dB", signal.SNR())
	const slack, inLine = 12, 0.99 // in dB, for errors that add up; and a cosine
	precision, hasWeights := precisionOf(s.pairs[index].points)
	switch {
	case math.IsInf(signal.Noise, 1):
		detail = "from the same inputs it gives NaN or infinity in other places"
	case signal.SNR() >= precision-slack:
		return Rounding, detail, nil
	case math.Abs(signal.Cosine()) > inLine && math.Abs(signal.Gain()-1) > 0.1:
		detail = fmt.Sprintf("from the same inputs it gives %s times the values", spell(signal.Gain()))
	}
	if hasQuantisedLoop(s.pairs[index].points[1]) {
		return InsideLoop, detail, nil
	}
	if hasWeights {
		return OtherWeights, detail, nil
	}
	return OtherOps, detail, nil
}

func hasQuantisedLoop(p *point) bool {
	var hasLoop, isQuantised bool
	for _, at := range unpairedUpTo(p) {
		for op := range graph.WithBodies(at.ops) {
			hasLoop = hasLoop || opinfo.Named(op.Type()).Is(opinfo.Loops)
			isQuantised = isQuantised || model.QuantizationOf(op.Node()) != nil
		}
	}
	return hasLoop && isQuantised
}

// floatSNR is that of rounding to a dtype: about 6 dB for each bit of its significand.
var floatSNR = map[tensor.DType]float64{tensor.BFloat16: 48, tensor.Float16: 66, tensor.Float32: 130}

// precisionOf gives the SNR of the coarsest rounding in two layers, but for that of their quantised activations.
func precisionOf(ends [2]*point) (snr float64, hasWeights bool) {
	snr = floatSNR[tensor.Float32]
	for _, at := range slices.Concat(unpairedUpTo(ends[0]), unpairedUpTo(ends[1])) {
		for op := range graph.WithBodies(at.ops) {
			n := op.Node()
			if bySignificand, isFloat := floatSNR[n.DType()]; isFloat {
				snr = min(snr, bySignificand)
			}
			isArray := n.Constant() != nil && n.Constant().Len() > 1
			isQuantised := isArray && model.QuantizationOf(n) != nil
			hasWeights = hasWeights || n.Variable() != nil || isQuantised || isArray && n.DType().IsFloat()
			if isQuantised && n.Constant().Rank() > 1 {
				snr = min(snr, roundingSNR(n))
			}
		}
	}
	return snr, hasWeights
}

// roundingSNR is what is to be expected of quantised weights, each of which is off by up to half a step.
func roundingSNR(weights *graph.Node) float64 {
	zero, power := float64(model.QuantizationOf(weights).ZeroPoint[0]), 0.0
	steps := sampleValues(weights.Constant())
	for _, step := range steps {
		power += (step - zero) * (step - zero)
	}
	const noisePerWeight = 1.0 / 12
	return 10 * math.Log10(power/float64(len(steps))/noisePerWeight)
}

func spell(v float64) string {
	if math.Abs(v) >= 1000 && math.Abs(v) < 1e6 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.3g", v)
}

func percent(share float64) string { return spell(100*share) + "%" }
