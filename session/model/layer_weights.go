package model

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// weightIndex knows which of some ops hold weights.
type weightIndex struct {
	byOp   map[*graph.Op]*graph.Node // a variable's value by the op of its handle, or a constant
	varies map[*graph.Op]bool        // it depends on an input, so it is no way from a weight to its layer
	among  map[*graph.Op]bool
}

// indexWeights takes ops with their inputs first. Weights are the variables that seed no random op, the constants
// that are stored in 8 or 16 bits or serve as kernels, and in a frozen model all float constants that have an axis.
func indexWeights(ops []*graph.Op) *weightIndex {
	all := slices.Collect(graph.WithBodies(ops))
	index := &weightIndex{byOp: map[*graph.Op]*graph.Node{}, among: setOf(all)}
	seeds := seedVariables(all)
	var sources []*graph.Node
	for _, op := range all {
		n := op.Node()
		if v := n.Variable(); v != nil && n == v.Handle && v.Role == "" && !seeds[v] {
			index.byOp[op] = v.Value
		}
		computesLayer := layerOf(op) != nil && !originOf(op).beside
		if n.IsPlaceholder() || computesLayer {
			sources = append(sources, n)
		}
	}
	index.varies = dependents(ops, sources)

	frozen, kernels := len(index.byOp) == 0, kernelsOf(all)
	for _, op := range all {
		n := op.Node()
		if n.Constant() == nil || len(n.Shape()) == 0 {
			continue
		}
		isWeight := isQuantised(n.DType()) || n.DType().IsFloat() && (frozen || kernels[n])
		if o := originOf(op); o != nil && o.model.Format == TFLite {
			isWeight = isLiteWeight(o.tensor) // and not the scales that its translation has
		}
		if isWeight {
			index.byOp[op] = n
		}
	}
	return index
}

// isQuantised is true for integers too narrow to be sizes or indices.
func isQuantised(dtype tensor.DType) bool {
	return dtype.IsInteger() && dtype.Size() <= 2 || strings.HasPrefix(dtype.String(), "q")
}

// kernelsOf gives the operands of the products and convolutions among ops, as they are stored.
func kernelsOf(ops []*graph.Op) map[*graph.Node]bool {
	kernels := map[*graph.Node]bool{}
	for _, op := range ops {
		if !opinfo.Named(op.Type()).Is(opinfo.Product | opinfo.Convolution) {
			continue
		}
		for _, input := range op.Inputs() {
			stored := input.Source()
			if stored.Op().Type() == "Cast" && len(stored.Op().Inputs()) > 0 {
				stored = stored.Op().Inputs()[0].Source()
			}
			kernels[stored] = true
		}
	}
	return kernels
}

// usedBy lists, oldest first, the weights that ops hold, or read by way of arithmetic that depends on no input.
func (index *weightIndex) usedBy(ops []*graph.Op) (weights []*graph.Node) {
	pending := slices.Collect(graph.WithBodies(ops))
	seen := setOf(pending)
	for ; len(pending) > 0; pending = pending[1:] {
		if weight := index.byOp[pending[0]]; weight != nil {
			weights = append(weights, weight)
		}
		for _, input := range pending[0].Inputs() {
			if op := input.Op(); !seen[op] && index.among[op] && !index.varies[op] {
				seen[op] = true
				pending = append(pending, op)
			}
		}
	}
	slices.SortFunc(weights, graph.ByAge)
	return weights
}
