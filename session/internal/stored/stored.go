// Package stored reads and sets what a session's variables and tables hold.
package stored

import (
	"context"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// batch is how many variables one run takes. The time that TensorFlow needs to open a graph grows
// faster than its size, and batches that are alike share one program.
const batch = 32

func compute(
	ctx context.Context,
	s *session.Session,
	variables []*graph.Variable,
	ask func(*graph.Builder, *graph.Variable) *graph.Node,
) (all []*tensor.Tensor, err error) {
	err = s.Build(graph.Scope{}, func(b *graph.Builder) {
		for some := range slices.Chunk(variables, batch) {
			nodes := make([]*graph.Node, len(some))
			for i, v := range some {
				nodes[i] = ask(b, v)
			}
			values, err := s.Compute(ctx, nodes...)
			b.Check(err)
			all = append(all, values...)
		}
	})
	return all, err
}

// Values reads variables.
func Values(ctx context.Context, s *session.Session, variables []*graph.Variable) ([]*tensor.Tensor, error) {
	return compute(ctx, s, variables, func(_ *graph.Builder, v *graph.Variable) *graph.Node { return v.Value })
}

// Initialised leaves out variables that have no value, such as those that each run of a frozen loop assigns.
func Initialised(
	ctx context.Context,
	s *session.Session,
	variables []*graph.Variable,
) (kept []*graph.Variable, err error) {
	flags, err := compute(ctx, s, variables, func(b *graph.Builder, v *graph.Variable) *graph.Node {
		return b.Op("VarIsInitializedOp", v.Handle)
	})
	for i, flag := range flags {
		if flag.Int(0) != 0 {
			kept = append(kept, variables[i])
		}
	}
	return kept, err
}

// Entries gives two nodes: a lookup table's keys and its values.
func Entries(b *graph.Builder, table *graph.Node) []*graph.Node {
	dtypes := graph.Attrs{"Tkeys": table.Op().Attr("key_dtype"), "Tvalues": table.Op().Attr("value_dtype")}
	return b.Apply("LookupTableExportV2", table, dtypes).Outputs()
}
