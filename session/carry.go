package session

import (
	"context"
	"errors"
	"runtime"

	"github.com/tfrepl/tfrepl/tensor"
)

// carryState copies every variable and table to another target, one at a time to bound memory.
func (s *Session) carryState(ctx context.Context, from, to *runtimeEnv) error {
	runtime.GC() // or an op that is no longer in use could refuse the move
	ops := s.states.live()
	for _, op := range ops {
		if op.state == nil {
			return &RunError{Op: op, Err: errors.New("what it holds cannot move to another target; set the target before making it")}
		}
	}
	for _, op := range ops {
		err := s.Build(Scope{}, func(b *Builder) {
			run := func(env *runtimeEnv, nodes ...*Node) []*tensor.Tensor {
				results, err := s.runOn(ctx, env, &request{fetches: nodes, once: true}, nil)
				b.Check(err)
				return results
			}
			handle := op.Node()
			if op.variable != nil {
				if run(from, b.Op("VarIsInitializedOp", handle))[0].Int(0) != 0 {
					run(to, b.Op("AssignVariableOp", handle, run(from, op.variable.Value)[0]))
				}
			} else if run(from, b.Op("LookupTableSizeV2", handle))[0].Int(0) > 0 {
				dtypes := Attrs{"Tkeys": op.Attr("key_dtype"), "Tvalues": op.Attr("value_dtype")}
				entries := run(from, b.Apply("LookupTableExportV2", handle, dtypes).Outputs()...)
				run(to, b.Op("LookupTableImportV2", handle, entries[0], entries[1]))
			}
		})
		if err != nil {
			return err
		}
	}
	if to.remote() {
		s.states.Lock()
		defer s.states.Unlock()
		for _, op := range ops {
			op.state.handle, op.state.ready = nil, false
		}
	}
	return nil
}
