package inspect

import (
	"context"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/tensor"
)

// rehearsal runs nodes on copies of the variables that they write, and so leaves no mark on those.
// Random streams are such variables, so every run of one rehearsal draws the same numbers.
type rehearsal struct {
	session   *session.Session
	variables []*graph.Variable
	values    []*tensor.Tensor // as they were when it was made
	unchecked bool             // Assert and CheckNumerics let anything pass
}

func newRehearsal(ctx context.Context, s *session.Session, ops []*graph.Op) (*rehearsal, error) {
	var handles []*graph.Node
	for _, op := range ops {
		if conductOf(op).effect >= opinfo.WritesVariables {
			handles = append(
				handles,
				slices.DeleteFunc(
					slices.Clone(op.Inputs()),
					func(n *graph.Node) bool { return n.DType() != tensor.Resource },
				)...)
		}
	}
	variables, values, err := presentValues(ctx, s, graph.Variables(handles...))
	return &rehearsal{session: s, variables: variables, values: values}, err
}

// presentValues reads those of variables that have a value.
func presentValues(
	ctx context.Context,
	s *session.Session,
	variables []*graph.Variable,
) ([]*graph.Variable, []*tensor.Tensor, error) {
	variables, err := stored.Initialised(ctx, s, variables)
	if err != nil {
		return nil, nil, err
	}
	values, err := stored.Values(ctx, s, variables)
	return variables, values, err
}

func (r *rehearsal) run(ctx context.Context, fetches []*graph.Node, feeds session.Feeds) ([]*tensor.Tensor, error) {
	fetches, err := r.onCopies(ctx, fetches, feeds)
	if err != nil {
		return nil, err
	}
	return r.session.Run(ctx, fetches, feeds)
}

func (r *rehearsal) onCopies(ctx context.Context, fetches []*graph.Node, feeds session.Feeds) ([]*graph.Node, error) {
	if len(r.variables) == 0 && !r.unchecked {
		return fetches, nil
	}
	how, copies := graph.Rewriting{Replace: map[*graph.Node]*graph.Node{}}, make([]*graph.Variable, len(r.variables))
	if r.unchecked {
		how.Rule = dropChecks
	}
	err := r.session.Build(graph.Scope{}, func(b *graph.Builder) {
		for i, v := range r.variables {
			handle := v.Handle.Op()
			copies[i] = b.In(
				graph.Scope{Device: handle.Device()},
			).Op(
				"VarHandleOp",
				graph.Attrs{"dtype": handle.Attr("dtype"), "shape": handle.Attr("shape")},
			).Variable()
			how.Replace[v.Handle] = copies[i].Handle
		}
		for fed := range feeds {
			how.Replace[fed] = fed // a copy would not be fed
		}
		fetches = b.Transform(fetches, how)
		b.Check(stored.Assign(ctx, r.session, copies, r.values))
	})
	return fetches, err
}

func dropChecks(b *graph.Builder, _, op *graph.Op) []*graph.Node {
	if op.Type() == "Assert" || strings.HasPrefix(op.Type(), "CheckNumerics") {
		return []*graph.Node{b.Op("Identity", op.Inputs()[0])}
	}
	return nil
}
