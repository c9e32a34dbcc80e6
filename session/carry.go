package session

import (
	"context"
	"errors"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// carryState copies every variable and table to another target, one at a time to bound memory.
func (s *Session) carryState(ctx context.Context, from, to *engine) error {
	ops := from.Resources()
	for _, op := range ops {
		if !op.HoldsState() {
			return &graph.RunError{
				Op:  op,
				Err: errors.New("what it holds cannot move to another target; set the target before making it"),
			}
		}
	}
	for _, op := range ops {
		err := s.Build(graph.Scope{}, func(b *graph.Builder) {
			run := func(env *engine, nodes ...*graph.Node) []*tensor.Tensor {
				results, err := s.runOn(ctx, env, &request{Request: work.Request{Fetches: nodes}, once: true}, nil)
				b.Check(err)
				return results
			}
			handle := op.Node()
			if v := handle.Variable(); v != nil {
				if run(from, b.Op("VarIsInitializedOp", handle))[0].Int(0) != 0 {
					run(to, b.Op("AssignVariableOp", handle, run(from, v.Value)[0]))
				}
			} else if run(from, b.Op("LookupTableSizeV2", handle))[0].Int(0) > 0 {
				dtypes := graph.Attrs{"Tkeys": op.Attr("key_dtype"), "Tvalues": op.Attr("value_dtype")}
				entries := run(from, b.Apply("LookupTableExportV2", handle, dtypes).Outputs()...)
				run(to, b.Op("LookupTableImportV2", handle, entries[0], entries[1]))
			}
		})
		if err != nil {
			return err
		}
	}
	if to.Remote() {
		to.DropHandles()
	}
	return nil
}
