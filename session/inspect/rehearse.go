package inspect

import (
	"context"
	"maps"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/tensor"
)

// rehearsal runs nodes on copies of the variables that they write, and so leaves no mark on those.
// Random streams are such variables, so every run of one rehearsal draws the same numbers.
type rehearsal struct {
	session   *session.Session
	variables []*session.Variable
	values    []*tensor.Tensor // as they were when it was made
}

func newRehearsal(ctx context.Context, s *session.Session, ops []*session.Op) (*rehearsal, error) {
	var handles []*session.Node
	for _, op := range ops {
		for _, input := range op.Inputs() {
			if input.DType() == tensor.Resource && op.WritesVariables() {
				handles = append(handles, input)
			}
		}
	}
	variables, values, err := presentValues(ctx, s, session.Variables(handles...))
	return &rehearsal{s, variables, values}, err
}

// presentValues reads those of variables that have a value.
func presentValues(ctx context.Context, s *session.Session, variables []*session.Variable) ([]*session.Variable, []*tensor.Tensor, error) {
	variables, err := stored.Initialised(ctx, s, variables)
	if err != nil {
		return nil, nil, err
	}
	reads := make([]*session.Node, len(variables))
	for i, v := range variables {
		reads[i] = v.Value
	}
	values, err := s.Compute(ctx, reads...)
	return variables, values, err
}

// run also swaps each key of replace, which may be nil, for its value.
func (r *rehearsal) run(ctx context.Context, fetches []*session.Node, feeds session.Feeds, replace map[*session.Node]*session.Node) ([]*tensor.Tensor, error) {
	fetches, err := r.onCopies(ctx, fetches, feeds, replace)
	if err != nil {
		return nil, err
	}
	return r.session.Run(ctx, fetches, feeds)
}

func (r *rehearsal) onCopies(ctx context.Context, fetches []*session.Node, feeds session.Feeds, replace map[*session.Node]*session.Node) ([]*session.Node, error) {
	if len(r.variables)+len(replace) == 0 {
		return fetches, nil
	}
	err := r.session.Build(session.Scope{}, func(b *session.Builder) {
		swaps := map[*session.Node]*session.Node{}
		maps.Copy(swaps, replace)
		for i, v := range r.variables {
			swaps[v.Handle] = b.In(session.Scope{Device: v.Handle.Op().Device()}).Variable(ctx, r.values[i]).Handle
		}
		for fed := range feeds {
			swaps[fed] = fed // a copy would not be fed
		}
		fetches = b.Rewrite(fetches, swaps)
	})
	return fetches, err
}
