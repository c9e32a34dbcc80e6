package proof

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inside"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// Two weights are compared, from the surest sign to the weakest, if paired ops take them in the same place; if paired
// ops take what is computed from them alone; or if they have one name, or one layer and shape.

// isWeight tells a weight from a constant such as an axis or a bound.
func (v *vertex) isWeight() bool {
	if v.value == nil {
		return false
	}
	isReal := v.value.DType().IsFloat() || model.QuantizationOf(v.node) != nil
	return v.node.Variable() != nil || isReal && v.value.Rank() > 0
}

// compareValues takes two constants or variables, and the vertex that uses the first.
func (c *signatureComparison) compareValues(ctx context.Context, user, x, y *vertex) error {
	c.compared[x], c.compared[y] = true, true
	kind := ChangedConstant
	if x.kind == variableKind || x.isWeight() {
		kind = ChangedWeight
	}
	if c.oneModel && (x.variable != nil || y.variable != nil) {
		if x.variable != y.variable {
			c.list(kind, user, x, "it is another variable")
		}
		return nil
	}
	values := [2]*tensor.Tensor{x.value, y.value}
	detail, known := c.valueDetails[values]
	if !known {
		var err error
		detail, err = Inequality(ctx, x.value, y.value)
		if err != nil {
			return err
		}
		c.valueDetails[values] = detail
		if kind == ChangedWeight {
			c.Weights++
		}
	}
	if detail != "" {
		c.list(kind, user, x, detail)
	}
	return nil
}

// compareWeightsBehind takes an input of two paired ops, to which ops lead that only one model has, such as a cast.
func (c *signatureComparison) compareWeightsBehind(ctx context.Context, user *vertex, x, y edge) error {
	first, second := c.sourceOf(x.from), c.sourceOf(y.from)
	if c.stopEarly || first == nil || second == nil || !first.isWeight() && !second.isWeight() {
		return nil
	}
	storedAlike := first.value.Shape().Equal(second.value.Shape()) &&
		first.value.DType().IsFloat() == second.value.DType().IsFloat()
	if storedAlike {
		return c.compareValues(ctx, user, first, second)
	}
	// One is quantised or laid out in another way, so only what is made of them can be compared.
	usedFirst, usedSecond := valueOf(ctx, c.sessions[0], x), valueOf(ctx, c.sessions[1], y)
	if usedFirst == nil || usedSecond == nil || !compare.Comparable(usedFirst, usedSecond) {
		return cmp.Or(ctx.Err(), c.compareValues(ctx, user, first, second))
	}
	asUsed, _, err := compare.Describe(ctx, usedFirst, usedSecond, compare.Tolerance{EqualNaN: true})
	c.compared[first], c.compared[second] = true, true
	c.Weights++
	stored := first.value.Type() + " against " + second.value.Type()
	c.list(ChangedWeight, user, first, stored+"; as they are used, "+cmp.Or(asUsed, "they are equal"))
	return err
}

// sourceOf gives the largest constant behind v, if v is computed from constants alone by ops that have no partner.
func (c *signatureComparison) sourceOf(v *vertex) (largest *vertex) {
	seen := map[*vertex]bool{}
	var isFixed func(v *vertex) bool
	isFixed = func(v *vertex) bool {
		switch {
		case seen[v]:
			return true
		case v.kind == constantKind:
			if largest == nil || v.value.Len() > largest.value.Len() {
				largest = v
			}
			return true
		case !c.isFree(v) || len(v.inputs) == 0 || v.isPort():
			return false
		}
		seen[v] = true
		return !slices.ContainsFunc(v.inputs, func(e edge) bool { return !isFixed(e.from) })
	}
	if !isFixed(v) {
		return nil
	}
	return largest
}

// valueOf computes an edge that follows from constants alone. It gives nil if that cannot be done without an effect.
func valueOf(ctx context.Context, s *session.Session, e edge) *tensor.Tensor {
	if e.from.kind == constantKind {
		return e.from.value
	}
	n := e.node()
	if n == nil || n.DType().IsOpaque() || inside.Is(n) {
		return nil
	}
	fetches := []*graph.Node{n}
	if dryrun.EffectsOf(dryrun.Ops(fetches, nil)...).Strongest > opinfo.Reads {
		return nil
	}
	values, err := s.Run(ctx, fetches, nil, session.AsWritten())
	if err != nil {
		return nil
	}
	return values[0]
}

// weightUse is a weight, and the first vertex that takes it.
type weightUse struct{ weight, user *vertex }

// compareRemainingWeights pairs the weights whose users have no partner, as when a MatMul has become an Einsum.
func (c *signatureComparison) compareRemainingWeights(ctx context.Context) error {
	for _, key := range []func(weightUse) string{weightName, weightPlace} {
		first, second := c.remainingWeights(c.a), c.remainingWeights(c.b)
		for _, match := range uniqueMatches(first, second, key) {
			if err := c.compareValues(ctx, match[0].user, match[0].weight, match[1].weight); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *signatureComparison) remainingWeights(o *outline) (uses []weightUse) {
	seen := map[*vertex]bool{}
	for _, user := range o.vertices {
		for _, input := range user.inputs {
			w := input.from
			if w.isWeight() && !c.compared[w] && !seen[w] {
				seen[w] = true
				uses = append(uses, weightUse{w, user})
			}
		}
	}
	return uses
}

// weightName keeps the layer's part of a name and the weight's, since the model's own may differ between exports.
func weightName(use weightUse) string {
	if !use.weight.node.Named() {
		return ""
	}
	parts := strings.Split(model.PlainName(use.weight.node), "/")
	return strings.Join(parts[max(0, len(parts)-2):], "/")
}

func weightPlace(use weightUse) string {
	layer := model.LayerOf(use.user.node.Op())
	if layer == "" || use.weight.value.Rank() == 0 {
		return ""
	}
	return fmt.Sprint(layer, use.weight.value.Shape())
}
