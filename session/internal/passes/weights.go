package passes

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// Weights is what the session knows of its variables.
type Weights interface {
	// Version changes whenever the variable may have.
	Version(variable *graph.Op) uint64
	// Folded and KeepFolded share a value among the plans for different shapes, for as long as one of them lasts.
	Folded(fingerprint uint64) *tensor.Tensor
	KeepFolded(fingerprint uint64, value *tensor.Tensor)
}

// foldWeights computes once what depends only on variables and constants, and lets oneDNN keep the
// filters that it has rearranged. In the cold tier it only finds which variables those are.
func foldWeights(c *Compilation) work.Request {
	w := &weights{
		Compilation:  c,
		fingerprints: map[*graph.Node]uint64{},
		versions:     map[*graph.Op]uint64{},
		values:       map[*graph.Node]*tensor.Tensor{},
	}
	for _, op := range c.Ops {
		w.note(op)
	}
	folded, filters := w.frontier()
	if folded == nil && filters == nil {
		return c.Request
	}
	c.Folded = map[*graph.Op]uint64{}
	for _, op := range graph.Needed(slices.Concat(folded, filters), nil) {
		if op.HoldsState() {
			c.Folded[op] = w.versions[op]
		}
	}
	if c.Tier == Cold {
		return c.Request
	}
	var missing []*graph.Node
	for _, n := range folded {
		w.values[n] = c.Weights.Folded(w.fingerprints[n])
		if w.values[n] == nil {
			missing = append(missing, n)
		}
	}
	if w.compute(missing) != nil {
		return c.Request // the run will say what is wrong
	}
	return c.rewrite(w.rule)
}

// frontier lists the steady nodes that other ops read: those worth folding, and the filters that oneDNN can keep.
func (w *weights) frontier() (folded, filters []*graph.Node) {
	listed := map[*graph.Node]bool{}
	for _, op := range w.Ops {
		if w.isSteady(op.Node()) {
			continue
		}
		if w.hasSteadyFilter(op) {
			filters = append(filters, op.Inputs()[1])
		}
		for _, input := range op.Inputs() {
			if !listed[input] && w.isWorthFolding(input) {
				listed[input] = true
				folded = append(folded, input)
			}
		}
	}
	return folded, filters
}

func (w *weights) isSteady(n *graph.Node) bool {
	_, steady := w.fingerprints[n]
	return steady
}

// compute goes op by op, since a few programs then serve for all.
// One for the whole would take longer to prepare than to run.
func (w *weights) compute(nodes []*graph.Node) error {
	known := map[*graph.Node]*graph.Node{}
	for _, op := range graph.Needed(nodes, nil) {
		known[op.Node()] = op.Node()
		if len(op.Inputs()) == 0 || op.Type() == "ReadVariableOp" {
			continue
		}
		spec := op.Spec()
		for i, input := range spec.Inputs {
			spec.Inputs[i] = known[input]
		}
		spec.Outputs = []graph.Type{op.Node().Type()}
		values, err := w.Evaluate(w.b.Add(spec).Outputs())
		if err != nil {
			return err
		}
		known[op.Node()] = w.b.Const(values[0], tensor.Invalid)
	}
	for _, n := range nodes {
		w.values[n] = known[n].Constant()
		w.Weights.KeepFolded(w.fingerprints[n], w.values[n])
	}
	return nil
}

type weights struct {
	*Compilation
	fingerprints map[*graph.Node]uint64 // of the steady nodes: equal where their values are
	versions     map[*graph.Op]uint64
	values       map[*graph.Node]*tensor.Tensor
}

var seed = maphash.MakeSeed()

func (w *weights) note(op *graph.Op) {
	recipe := binary.AppendUvarint([]byte(op.Type()), op.Source().ID())
	var inputElements int
	for _, input := range op.Inputs() {
		fingerprint, steady := w.fingerprints[input]
		if !steady {
			return
		}
		recipe, inputElements = binary.AppendUvarint(recipe, fingerprint), inputElements+max(input.Shape().Len(), 0)
	}
	const maxGrowth = 1 << 16 // beyond which keeping a value costs more than making it
	t := op.Node().Constant()
	switch {
	case op.Type() == "VarHandleOp" && op.HoldsState():
		w.versions[op] = w.Weights.Version(op)
		recipe = binary.AppendUvarint(recipe, w.versions[op])
	case !isFree(op):
		return
	case t != nil && op != op.Source():
		recipe = fmt.Append(recipe, t.Shape(), t)
	case t != nil, op.Type() == "ReadVariableOp":
	case !isFoldable(op) || len(op.Inputs()) == 0 || op.NumOutputs() != 1,
		!op.Node().Shape().Known() || op.Node().Shape().Len() > inputElements+maxGrowth:
		return
	}
	w.fingerprints[op.Node()] = maphash.Bytes(seed, recipe)
}

// isFoldable leaves out sums, which would round otherwise on other threads. L2Loss serves only in checks.
func isFoldable(op *graph.Op) bool {
	return !op.Stateful() && (work.Is(op, opinfo.Elementwise|opinfo.Aliases|opinfo.Slices) ||
		slices.Contains([]string{"Transpose", "Pack", "ConcatV2", "L2Loss"}, op.Type()))
}

// isWorthFolding leaves out a variable's own value, which a write would have to copy while it was kept.
func (w *weights) isWorthFolding(n *graph.Node) bool {
	if !w.isSteady(n) || n.DType().IsOpaque() {
		return false
	}
	for work.Is(n.Op(), opinfo.Aliases) && len(n.Op().Inputs()) > 0 {
		n = n.Op().Inputs()[0]
	}
	return len(n.Op().Inputs()) > 0
}

func (w *weights) hasSteadyFilter(op *graph.Op) bool {
	canKeepFilter := op.Attr("is_filter_const") != nil && work.Is(op, opinfo.Convolution) && !mayBeOfOneImage(op)
	return canKeepFilter && w.isSteady(op.Inputs()[1])
}

func (w *weights) rule(b *graph.Builder, old, op *graph.Op) []*graph.Node {
	if _, topLevel := w.Position(old); !topLevel {
		return nil
	}
	if value := w.values[old.Node()]; value != nil {
		return one(b.Const(value, tensor.Invalid))
	}
	if !w.hasSteadyFilter(old) {
		return nil
	}
	spec := op.Spec()
	// The kernel keeps the first filter that it is given, so another filter must give another program.
	spec.Attrs["is_filter_const"], spec.Attrs["_filter"] = true, int(w.fingerprints[old.Inputs()[1]])
	return b.Add(spec).Outputs()
}
