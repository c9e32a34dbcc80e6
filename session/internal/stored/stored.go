// Package stored reads and sets what a session's variables and tables hold.
package stored

import (
	"context"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// Initialised leaves out variables that have no value, such as those that each run of a frozen loop assigns.
func Initialised(ctx context.Context, s *session.Session, variables []*session.Variable) (kept []*session.Variable, err error) {
	err = s.Build(session.Scope{}, func(b *session.Builder) {
		checks := make([]*session.Node, len(variables))
		for i, v := range variables {
			checks[i] = b.Op("VarIsInitializedOp", v.Handle)
		}
		flags, err := s.Compute(ctx, checks...)
		b.Check(err)
		for i, flag := range flags {
			if flag.Int(0) != 0 {
				kept = append(kept, variables[i])
			}
		}
	})
	return kept, err
}

// Assign sets variables in one run, and hands TensorFlow the very memory of the values.
func Assign(ctx context.Context, s *session.Session, variables []*session.Variable, values []*tensor.Tensor) error {
	return s.Build(session.Scope{}, func(b *session.Builder) {
		writes := make([]*session.Node, len(variables))
		for i, v := range variables {
			writes[i] = b.In(session.Scope{Device: v.Handle.Op().Device()}).Op("AssignVariableOp", v.Handle, values[i])
		}
		_, err := s.Compute(ctx, writes...)
		b.Check(err)
	})
}

// Entries gives two nodes: a lookup table's keys and its values.
func Entries(b *session.Builder, table *session.Node) []*session.Node {
	dtypes := session.Attrs{"Tkeys": table.Op().Attr("key_dtype"), "Tvalues": table.Op().Attr("value_dtype")}
	return b.Apply("LookupTableExportV2", table, dtypes).Outputs()
}
