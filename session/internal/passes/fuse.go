package passes

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// fuse gives products and convolutions to oneDNN together with the ops after them, by [fusionRules].
//
// Those kernels turn some NaNs into zeros, and overflow in other places. So this is speculation, which
// holds only for a run whose values are all far from infinity: see [Bounds].
func fuse(c *Compilation) work.Request {
	f := newFuser(c)
	f.find()
	became := map[*graph.Node]*graph.Node{}
	kernels := map[*graph.Node]*kernel{}
	request := c.rewrite(func(b *graph.Builder, old, op *graph.Op) []*graph.Node {
		if !f.isCandidate(old) {
			return nil
		}
		for i, input := range old.Inputs() {
			became[input] = op.Inputs()[i]
		}
		if isLargeSoftmax(old) {
			return one(addOneDNN(b, oneDNNSoftmax, op, op.Inputs(), nil))
		}
		u := f.fusions[old.Node()]
		if u == nil || !u.isWorthwhile() {
			return nil
		}
		k := u.assemble(b.For(u.head), became)
		result := k.build(b.For(u.head))
		kernels[result] = k
		if shape := old.Node().Shape(); !result.Shape().Equal(shape) {
			result = b.Op("Reshape", result, []int(shape))
		}
		return append(one(result), op.Outputs()[1:]...)
	})
	var measures *graph.Node
	c.Bounds, measures = findBounds(c.b, request.Walk(), kernels)
	if measures != nil {
		request.Fetches = append(request.Fetches, measures)
	}
	return request
}

// oneDNNSoftmax is several times faster than TensorFlow's, but leaves zeros beside a NaN.
const oneDNNSoftmax = "_MklSoftmax"

func isLargeSoftmax(op *graph.Op) bool {
	const minElements = 1 << 12
	shape := op.Node().Shape()
	return op.Type() == "Softmax" && shape.Len() >= minElements && len(shape) <= maxOneDNNRank
}

type fuser struct {
	*Compilation
	users    map[*graph.Node][]*graph.Op
	isSteady func(*graph.Node) bool
	inBody   map[*graph.Op]bool
	fusions  map[*graph.Node]*fusion // by the node that each gives
}

func newFuser(c *Compilation) *fuser {
	f := &fuser{
		Compilation: c,
		users:       c.users(),
		isSteady:    steadiness(c.Run),
		inBody:      map[*graph.Op]bool{},
		fusions:     map[*graph.Node]*fusion{},
	}
	for op := range graph.WithBodies(c.Ops) {
		for _, function := range op.Funcs() {
			for _, inner := range function.Ops() {
				f.inBody[inner] = true
			}
		}
	}
	return f
}

// steadiness tells which nodes of a run need no feed.
func steadiness(run *work.Run) func(*graph.Node) bool {
	readsFeed := func(op *graph.Op) bool { return slices.ContainsFunc(op.Inputs(), run.IsCut) }
	afterFeed := work.Following(run.Subgraph, readsFeed)
	return func(n *graph.Node) bool { return !run.IsCut(n) && !afterFeed[run.Needs(n)] }
}

// find fills in the fusions. It changes nothing in the graph.
func (f *fuser) find() {
	for _, op := range f.Ops {
		for i := range fusionRules {
			if f.apply(&fusionRules[i], op) {
				break
			}
		}
	}
}

// apply makes op the end of a fusion, if the rule matches there.
func (f *fuser) apply(rule *fusionRule, op *graph.Op) bool {
	for _, m := range rule.pattern.matches(op.Node(), match{}) {
		var u fusion
		if rule.follows != nil {
			before := f.fusions[m.subject]
			if before == nil || !slices.Contains(rule.follows, before.head.Type()) || !f.canReplaceSubject(m) {
				continue
			}
			u = *before
		}
		if !f.isSelfContained(m) || !rule.take(f, &u, m) {
			continue
		}
		if rule.follows != nil {
			delete(f.fusions, m.subject)
		}
		u.rules = append(slices.Clip(u.rules), rule.name)
		f.fusions[op.Node()] = &u
		return true
	}
	return false
}

// isCandidate reports whether op runs once, at the top level, and gives a float32 tensor from tensors of known shapes.
func (f *fuser) isCandidate(op *graph.Op) bool {
	hasElements := func(n *graph.Node) bool { return n.Shape().Len() > 0 }
	_, runs := f.Position(op)
	return runs && !f.inBody[op] && isFree(op) && op.Node().DType() == tensor.Float32 &&
		hasElements(op.Node()) && all(op.Inputs(), hasElements)
}

// isSelfContained reports whether the matched ops can go, leaving only the first output of their root.
func (f *fuser) isSelfContained(m match) bool {
	for _, op := range m.ops {
		if !f.isCandidate(op) {
			return false
		}
		for _, output := range op.Outputs() {
			if output != m.root().Node() && !f.isReadOnlyWithin(output, m) {
				return false
			}
		}
	}
	return true
}

// canReplaceSubject reports whether the match has its subject to itself, and does not broadcast it.
func (f *fuser) canReplaceSubject(m match) bool {
	keepsShape := m.root().Type() == "Reshape" || m.subject.Shape().Equal(m.root().Node().Shape())
	return keepsShape && f.isReadOnlyWithin(m.subject, m) && !slices.Contains(m.operands, m.subject)
}

func (f *fuser) isReadOnlyWithin(n *graph.Node, m match) bool {
	return all(f.users[n], func(user *graph.Op) bool { return slices.Contains(m.ops, user) })
}
