package passes

import (
	"math"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// Bounds proves that a run's fused kernels met no NaN or infinity, and that their ops would have met
// none as written. It refers to no node.
//
// The run measures the norms of the weights and of a few activations. From those, a bound on the size
// of any element is carried through each op to the kernels' results.
type Bounds struct {
	formulas []formula // each from the ones before it
}

// formula gives a bound from the run's measures and from earlier bounds.
type formula func(measures *tensor.Tensor, earlier []float64) float64

const (
	// maxBound is short of float32's greatest number by enough for the rounding of a few elementwise ops.
	maxBound = 0x1p120
	// Where to measure is settled beforehand, by taking every norm to be usualNorm. A wrong
	// guess can fail a run that was sound, and can never pass one that was not.
	usualNorm, maxUsualInput = 0x1p10, 0x1p64
)

// Hold is given the last result of the run.
func (b *Bounds) Hold(measures *tensor.Tensor) bool {
	values := make([]float64, len(b.formulas))
	for i, compute := range b.formulas {
		values[i] = compute(measures, values)
		if math.IsNaN(values[i]) || values[i] > maxBound {
			return false
		}
	}
	return true
}

// bound is at least 1 and at least the size of each element of a tensor, if its sources are finite.
// Being at least 1, the bound of a product covers its factors multiplied in any order.
type bound struct {
	measured *graph.Node // if set, the bound is this tensor's norm
	sources  []*bound
	combine  func(sources []float64) float64
	usual    float64
}

func derive(combine func([]float64) float64, sources ...*bound) *bound {
	usual := make([]float64, len(sources))
	for i, source := range sources {
		usual[i] = source.usual
	}
	return &bound{sources: sources, combine: combine, usual: combine(usual)}
}

func sumOf(a, b *bound) *bound { return derive(func(v []float64) float64 { return v[0] + v[1] }, a, b) }

func productOf(a, b *bound) *bound {
	return derive(func(v []float64) float64 { return v[0] * v[1] }, a, b)
}

func fixed(value float64) *bound { return derive(func([]float64) float64 { return max(value, 1) }) }

// limited is for a function of any finite number whose results are at most limit.
func limited(input *bound, limit float64) *bound {
	return derive(func([]float64) float64 { return limit }, input)
}

func measure(n *graph.Node) *bound { return &bound{measured: n, usual: usualNorm} }

// rounding is the most by which rounding can change a float32 sum of positive terms, as a factor.
func rounding(terms int) float64 { return math.Exp(float64(terms) * 0x1p-23) }

// findBounds also gives the node whose value [Bounds.Hold] takes. Both are nil if no kernel speculates.
func findBounds(b *graph.Builder, run *work.Run, kernels map[*graph.Node]*kernel) (*Bounds, *graph.Node) {
	known := map[*graph.Node]*bound{}
	var needed []*bound
	for _, op := range run.Ops {
		k := kernels[op.Node()]
		if op.Type() == oneDNNSoftmax {
			needed = append(needed, measure(op.Node()))
		}
		if k == nil {
			known[op.Node()] = boundThrough(op, known)
			continue
		}
		input := k.op.Inputs()[0]
		if k.speculates && (known[input] == nil || known[input].usual > maxUsualInput) {
			known[input] = measure(input)
		}
		if known[input] != nil {
			known[op.Node()] = k.bound(known)
		}
		if k.speculates {
			needed = append(needed, known[op.Node()])
		}
	}
	if needed == nil {
		return nil, nil
	}
	return compileBounds(b, inOrder(needed), steadiness(run))
}

// bound follows the ops as they were written, and so covers the kernel's own order too.
func (k *kernel) bound(known map[*graph.Node]*bound) *bound {
	input, filter := k.op.Inputs()[0], k.op.Inputs()[1]
	// The sizes of n weights add up to at most √n times their norm.
	terms := filter.Shape().Len() / lastSize(k.op.Node())
	gain := productOf(fixed(math.Sqrt(float64(terms))*rounding(terms)), measure(filter))
	result := productOf(known[input], gain)
	for _, shift := range k.before {
		result = sumOf(result, measure(shift))
	}
	if k.scale != nil {
		result = productOf(result, measure(k.scale))
	}
	for _, shift := range k.after {
		result = sumOf(result, measure(shift))
	}
	if k.activation == "Relu6" {
		return limited(result, 6)
	}
	return result // no other activation makes a number larger
}

// boundThrough gives the bound of an op's result from those of its inputs, or nil.
func boundThrough(op *graph.Op, known map[*graph.Node]*bound) *bound {
	if op.Node().DType() != tensor.Float32 || len(op.Inputs()) == 0 || known[op.Inputs()[0]] == nil {
		return nil
	}
	first, second := known[op.Inputs()[0]], known[op.Inputs()[len(op.Inputs())-1]]
	switch op.Type() {
	case "Relu", "Pad", "Reshape", "ExpandDims":
		return first
	case "AddV2":
		if second != nil {
			return sumOf(first, second)
		}
	}
	return nil
}

// inOrder lists some bounds and all their sources, sources first.
func inOrder(needed []*bound) (ordered []*bound) {
	seen := map[*bound]bool{}
	var visit func(bounds []*bound)
	visit = func(bounds []*bound) {
		for _, d := range bounds {
			if !seen[d] {
				seen[d] = true
				visit(d.sources)
				ordered = append(ordered, d)
			}
		}
	}
	visit(needed)
	return ordered
}

// compileBounds adds the ops that measure. Those of steady tensors are packed by themselves, so that they
// can be folded into one constant.
func compileBounds(b *graph.Builder, ordered []*bound, isSteady func(*graph.Node) bool) (*Bounds, *graph.Node) {
	bounds := &Bounds{formulas: make([]formula, len(ordered))}
	index := map[*bound]int{}
	for i, d := range ordered {
		index[d] = i
		if d.measured == nil {
			bounds.formulas[i] = combining(d, index)
		}
	}
	var packs []*graph.Node
	var count int
	for _, steady := range []bool{true, false} {
		var losses []*graph.Node
		for i, d := range ordered {
			if d.measured != nil && isSteady(d.measured) == steady {
				bounds.formulas[i] = norm(count, d.measured.Shape().Len())
				losses = append(losses, b.Op("L2Loss", d.measured))
				count++
			}
		}
		if losses != nil {
			packs = append(packs, b.Op("Pack", losses))
		}
	}
	if len(packs) == 1 {
		return bounds, packs[0]
	}
	return bounds, b.Op("ConcatV2", packs, 0)
}

// norm reads an L2Loss, which is half a sum of squares. Each addition may have lost a unit in the last place.
func norm(place, terms int) formula {
	allowance := 1 + float64(terms)*0x1p-23
	return func(measures *tensor.Tensor, _ []float64) float64 {
		return max(math.Sqrt(2*measures.Float(place)*allowance), 1)
	}
}

func combining(d *bound, index map[*bound]int) formula {
	combine := d.combine
	var sources []int
	for _, source := range d.sources {
		sources = append(sources, index[source])
	}
	return func(_ *tensor.Tensor, earlier []float64) float64 {
		values := make([]float64, len(sources))
		for i, source := range sources {
			values[i] = earlier[source]
		}
		return combine(values)
	}
}
