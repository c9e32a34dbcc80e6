package passes

import (
	"errors"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// Specialise is the first pass. It puts a placeholder of its value's shape in the place of each fed
// node, wherever that is used, and infers every shape again from those.
func Specialise(run *work.Run, values []*tensor.Tensor) (*work.Run, error) {
	return specialise(run, values, func(*tensor.Tensor) bool { return false })
}

// SpecialiseToValues also makes constants of the feeds that could be sizes, so that more can be refused
// before it runs. Its result is only for checking.
func SpecialiseToValues(run *work.Run, values []*tensor.Tensor) (*work.Run, error) {
	sizes := map[*graph.Node]*tensor.Tensor{}
	for i, n := range run.Feeds {
		if n.SetsShapes() {
			sizes[n] = values[i]
		}
	}
	if len(sizes) > 0 {
		if err := build(run, func(b *graph.Builder) { b.CheckShapes(run.Roots(), sizes) }); err != nil {
			return nil, err
		}
	}
	return specialise(run, values, CouldBeSizes)
}

// CouldBeSizes reports whether a fed value could be a size or a list of sizes.
func CouldBeSizes(t *tensor.Tensor) bool {
	return (t.DType() == tensor.Int32 || t.DType() == tensor.Int64) && t.Len() <= 8
}

func build(run *work.Run, build func(*graph.Builder)) error {
	return run.Roots()[0].Op().Graph().Build(graph.Scope{}, build)
}

func specialise(run *work.Run, values []*tensor.Tensor, byValue func(*tensor.Tensor) bool) (*work.Run, error) {
	request := run.Request
	request.Feeds = slices.Clone(request.Feeds)
	changed := run.Traits.Is(opinfo.Calls | opinfo.Chooses | opinfo.Loops)
	err := build(run, func(b *graph.Builder) {
		replace := map[*graph.Node]*graph.Node{}
		for i, n := range run.Feeds {
			value := values[i]
			switch {
			case byValue(value):
				request.Feeds[i] = b.Const(value, tensor.Invalid)
			case !work.Is(n.Op(), opinfo.NeedsFeed) || n.Op().IsParam() || !n.Shape().Equal(value.Shape()):
				request.Feeds[i] = b.Placeholder(value.DType(), value.Shape())
			}
			replace[n], changed = request.Feeds[i], changed || request.Feeds[i] != n
			if v := n.Variable(); v != nil && needsStandIn(b, run, v) {
				replace[v.Handle] = variableHolding(b, request.Feeds[i])
			}
		}
		if changed {
			request = request.WithRoots(b.Transform(run.Roots(), graph.Rewriting{Replace: replace, Derived: true}))
		}
	})
	if err != nil || !changed {
		return run, err
	}
	specialised := request.Walk()
	return specialised, checkReached(run, specialised)
}

// needsStandIn reports whether the run reads a fed variable through its handle, as a loop does.
// Where it also writes to it, the reads that follow a write are of the variable itself.
func needsStandIn(b *graph.Builder, run *work.Run, v *graph.Variable) bool {
	var reads, readsEarly, writes bool
	var follow func(ops []*graph.Op, handle *graph.Node)
	follow = func(ops []*graph.Op, handle *graph.Node) {
		for _, op := range ops {
			for i, input := range op.Inputs() {
				if input != handle {
					continue
				}
				args, isCall := op.Arguments()
				i -= len(op.Inputs()) - len(args)
				switch {
				case isCall && i >= 0:
					readsEarly = true
					for _, f := range op.Funcs() {
						follow(f.Ops(), f.Arguments()[i])
					}
				case work.Is(op, opinfo.PassesOn|opinfo.Branches):
					for _, output := range op.Outputs() {
						follow(ops, output)
					}
				case work.Is(op, opinfo.WritesVariable):
					writes = true
				case work.Is(op, opinfo.ReadsVariable):
					reads, readsEarly = true, readsEarly || len(op.Controls()) == 0
				}
			}
		}
	}
	follow(run.Ops, v.Handle)
	if reads && readsEarly && writes {
		b.Check(&graph.FeedError{
			Node: v.Value,
			Err:  errors.New("the run both writes to it and reads it in a loop, a branch or a lookup"),
		})
	}
	return reads && !writes
}

// variableHolding gives the handle of a variable that lasts for one run.
func variableHolding(b *graph.Builder, value *graph.Node) *graph.Node {
	handle := b.Op("VarHandleOp",
		graph.Attrs{"dtype": value.DType(), "shape": value.Shape(), "shared_name": graph.Anonymous})
	return b.After(b.Op("AssignVariableOp", handle, value)).Op("Identity", handle)
}

// checkReached refuses a feed that is used where no rewrite reaches, such as in a data set's function.
func checkReached(run, specialised *work.Run) error {
	var replaced []*graph.Node
	for i, n := range run.Feeds {
		if specialised.Feeds[i] != n && !work.Is(n.Op(), opinfo.NeedsFeed) {
			replaced = append(replaced, n)
		}
	}
	if replaced == nil {
		return nil
	}
	isReplaced := graph.MemberOf(replaced)
	for op := range graph.WithBodies(specialised.Ops) {
		if _, isCall := op.Arguments(); isCall {
			continue
		}
		for _, f := range op.Funcs() {
			for inner := range graph.WithBodies(f.Ops()) {
				if i := slices.IndexFunc(inner.Outputs(), isReplaced); i >= 0 {
					return &graph.FeedError{
						Node: inner.Output(i),
						Err:  errors.New("it is inside a function of " + op.Type()),
					}
				}
			}
		}
	}
	return nil
}
