// Package inside fetches tensors from inside While, If and Case ops, however they are nested.
//
// Such a tensor has a value for each time that it ran: one for each pass of a loop, and none on a branch that
// was not taken. The graph is rewritten to give them as further outputs, so it still runs once.
package inside

import (
	"context"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/record"
	"github.com/tfrepl/tfrepl/tensor"
)

// Is reports whether n is inside a loop or branch. A constant or a variable never is.
func Is(n *graph.Node) bool { return n.Op().Enclosing() != nil }

// Run is [session.Session.Run] for fetches that may be inside loops and branches.
// It gives the values of each in the order that they were computed; any other fetch has exactly one.
func Run(
	ctx context.Context,
	s *session.Session,
	fetches []*graph.Node,
	feeds session.Feeds,
	options ...session.RunOption,
) ([][]*tensor.Tensor, error) {
	plan, err := NewPlan(s, fetches)
	if err != nil {
		return nil, err
	}
	results, err := s.Run(ctx, plan.Fetches, feeds, options...)
	if err != nil {
		return nil, err
	}
	return plan.Values(results), nil
}

// Plan is the rewrite that [Run] makes, to be used for many runs or for a callable.
type Plan struct {
	Fetches []*graph.Node // to run in place of those given to [NewPlan]

	inside []bool // nil if none is
}

// NewPlan rewrites the loops and branches around fetches, if there are any.
func NewPlan(s *session.Session, fetches []*graph.Node) (Plan, error) {
	if !slices.ContainsFunc(fetches, Is) {
		return Plan{Fetches: fetches}, nil
	}
	var p Plan
	err := s.Build(graph.Scope{}, func(b *graph.Builder) {
		r := rewrite{
			Builder:  b,
			within:   map[*graph.Op][]*graph.Node{},
			recorded: map[*graph.Op]map[*graph.Node][]*graph.Node{},
		}
		outermost := make([]*graph.Op, len(fetches))
		for i, n := range fetches {
			outermost[i] = r.want(n)
		}
		for i, n := range fetches {
			p.inside = append(p.inside, outermost[i] != nil)
			if p.inside[i] {
				p.Fetches = append(p.Fetches, r.histories(outermost[i])[n]...)
			} else {
				p.Fetches = append(p.Fetches, n)
			}
		}
	})
	return p, err
}

// Inside reports whether the fetch at an index, among those given to [NewPlan], is inside a loop or branch.
func (p Plan) Inside(fetch int) bool { return p.inside != nil && p.inside[fetch] }

// Next takes the values of a fetch from the results of p.Fetches, from which those of earlier fetches have been taken.
func (p Plan) Next(fetch int, results []*tensor.Tensor) (values, rest []*tensor.Tensor) {
	if p.Inside(fetch) {
		return record.Unflatten(results[0], results[1]), results[2:]
	}
	return results[:1:1], results[1:]
}

// Values turns the results of running p.Fetches into what [Run] gives.
func (p Plan) Values(results []*tensor.Tensor) (all [][]*tensor.Tensor) {
	for len(results) > 0 {
		var values []*tensor.Tensor
		values, results = p.Next(len(all), results)
		all = append(all, values)
	}
	return all
}

type rewrite struct {
	*graph.Builder
	within   map[*graph.Op][]*graph.Node // the fetches inside each op, at any depth
	recorded map[*graph.Op]map[*graph.Node][]*graph.Node
}

func enclosing(op *graph.Op) *graph.Op {
	if outer := op.Enclosing(); outer != nil {
		return record.Fullest(outer)
	}
	return nil
}

// want notes n with the ops around it, and gives the outermost, or nil.
func (r *rewrite) want(n *graph.Node) (outermost *graph.Op) {
	for op := enclosing(n.Op()); op != nil; op = enclosing(op) {
		switch {
		case n.Index() < 0 || n.DType().IsOpaque():
			r.Failf("cannot fetch %v: inside a loop or branch only plain tensors can be fetched", n)
		case !record.Opens(op):
			r.Failf("cannot fetch %v: it is inside %s, which cannot be opened", n, op.Node().Name())
		case !slices.Contains(r.within[op], n):
			r.within[op] = append(r.within[op], n)
		}
		outermost = op
	}
	return outermost
}

// histories gives, beside op, all the values of each fetch inside it, as [record.Flatten] has them.
func (r *rewrite) histories(op *graph.Op) map[*graph.Node][]*graph.Node {
	if known := r.recorded[op]; known != nil {
		return known
	}
	nodes := r.within[op]
	dtypes := record.FlatTypes(nodes)
	var holds []func(*graph.Node) bool
	for _, f := range op.Funcs() {
		holds = append(holds, record.Holds(f))
	}
	vectors := record.Within(r.Builder, op, dtypes, func(index int, f *graph.Func) []*graph.Node {
		vectors := make([]*graph.Node, len(dtypes))
		for i, n := range nodes {
			step := n.Op()
			for enclosing(step) != op {
				step = enclosing(step)
			}
			switch {
			case op.Funcs()[homeOf(op, step, holds)] != f: // it is in another function
			case step == n.Op():
				copy(vectors[2*i:], record.Flatten(r.Builder, r.placeIn(op, n, holds[index])))
			default:
				copy(vectors[2*i:], r.histories(step)[n])
			}
		}
		return vectors
	})
	r.recorded[op] = map[*graph.Node][]*graph.Node{}
	for i, n := range nodes {
		r.recorded[op][n] = vectors[2*i:][:2]
	}
	return r.recorded[op]
}

// homeOf picks the function of outer that has op, or else what op was built on. A loop's body comes before its test.
func homeOf(outer, op *graph.Op, holds []func(*graph.Node) bool) int {
	home := -1
	graph.Needed([]*graph.Node{op.Node()}, func(n *graph.Node) bool {
		isWithin := enclosing(n.Op()) == outer
		if home < 0 && isWithin {
			home = slices.IndexFunc(holds, func(has func(*graph.Node) bool) bool { return has(n) })
		}
		return home >= 0 || !isWithin
	})
	anchor := op.BuiltOn()
	if home < 0 && anchor != nil {
		home = slices.IndexFunc(outer.Funcs(), func(f *graph.Func) bool { return slices.Contains(f.Ops(), anchor) })
	}
	return max(home, 0)
}

// placeIn gives n, or a copy of it for the function if it was built on that function's nodes and is not one of them.
func (r *rewrite) placeIn(op *graph.Op, n *graph.Node, holds func(*graph.Node) bool) *graph.Node {
	if holds(n) {
		return n
	}
	var sources []*graph.Node
	graph.Needed([]*graph.Node{n}, func(source *graph.Node) bool {
		isSource := source.Index() >= 0 && (holds(source) || enclosing(source.Op()) != op)
		if isSource && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
		return isSource
	})
	copies, _ := r.Inline(&graph.Func{Params: sources, Results: []*graph.Node{n}}, sources)
	return copies[0]
}
