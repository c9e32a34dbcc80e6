// Package dryrun runs part of a graph on copies of the variables that it writes, so that a tool can look at a run,
// as often as it needs to, and leave the user's variables as they were. Other effects, such as on a file or a queue,
// cannot be undone: [EffectsOf] tells whether there are any.
package dryrun

import (
	"context"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/tensor"
)

// Runner starts every run from the values that the variables had when it was made.
// Random streams are such variables, so all its runs draw the same numbers.
type Runner struct {
	Session    *session.Session
	Written    []*graph.Variable // those that are copied for each run
	SkipChecks bool              // Assert and CheckNumerics let anything pass

	values []*tensor.Tensor // of Written
}

// New reads the variables that ops write.
func New(ctx context.Context, s *session.Session, ops []*graph.Op) (*Runner, error) {
	var handles []*graph.Node
	for _, op := range ops {
		if EffectsOf(op).Strongest < opinfo.WritesVariables {
			continue
		}
		for _, input := range op.Inputs() {
			if input.DType() == tensor.Resource {
				handles = append(handles, input)
			}
		}
	}
	written, values, err := Snapshot(ctx, s, graph.Variables(handles...))
	return &Runner{Session: s, Written: written, values: values}, err
}

// Snapshot gives those of variables that have a value, and their values.
func Snapshot(
	ctx context.Context,
	s *session.Session,
	variables []*graph.Variable,
) ([]*graph.Variable, []*tensor.Tensor, error) {
	values, err := stored.Values(ctx, s, variables)
	if err == nil { // as is usual, which saves asking each
		return variables, values, nil
	}
	variables, err = stored.Initialised(ctx, s, variables)
	if err != nil {
		return nil, nil, err
	}
	values, err = stored.Values(ctx, s, variables)
	return variables, values, err
}

// Run is [session.Session.Run] on fresh copies of the variables.
func (r *Runner) Run(
	ctx context.Context,
	fetches []*graph.Node,
	feeds session.Feeds,
	options ...session.RunOption,
) ([]*tensor.Tensor, error) {
	fetches, err := r.OnCopies(ctx, fetches, feeds)
	if err != nil {
		return nil, err
	}
	return r.Session.Run(ctx, fetches, feeds, options...)
}

// OnCopies rewrites fetches to use fresh copies of the variables.
func (r *Runner) OnCopies(ctx context.Context, fetches []*graph.Node, feeds session.Feeds) ([]*graph.Node, error) {
	if len(r.Written) == 0 && !r.SkipChecks {
		return fetches, nil
	}
	how := graph.Rewriting{Replace: map[*graph.Node]*graph.Node{}}
	if r.SkipChecks {
		how.Rule = dropChecks
	}
	for fed := range feeds {
		how.Replace[fed] = fed // a copy would not be fed
	}
	err := r.Session.Build(graph.Scope{}, func(b *graph.Builder) {
		copies := make([]*graph.Variable, len(r.Written))
		for i, v := range r.Written {
			handle := v.Handle.Op()
			attrs := graph.Attrs{"dtype": handle.Attr("dtype"), "shape": handle.Attr("shape")}
			copies[i] = b.In(graph.Scope{Device: handle.Device()}).Op("VarHandleOp", attrs).Variable()
			if how.Replace[v.Handle] == nil {
				how.Replace[v.Handle] = copies[i].Handle
			}
		}
		fetches = b.Transform(fetches, how)
		b.Check(r.Session.Assign(ctx, copies, r.values))
	})
	return fetches, err
}

func dropChecks(b *graph.Builder, _, op *graph.Op) []*graph.Node {
	if op.Type() == "Assert" || strings.HasPrefix(op.Type(), "CheckNumerics") {
		return []*graph.Node{b.Op("Identity", op.Inputs()[0])}
	}
	return nil
}
