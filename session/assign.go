package session

import (
	"context"
	"fmt"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Assign sets variables, and hands TensorFlow the very memory of the values. It does not check their shapes.
func (s *Session) Assign(ctx context.Context, variables []*graph.Variable, values []*tensor.Tensor) error {
	e := s.engine.Load()
	if e.Remote() {
		return s.assignOnCluster(ctx, variables, values)
	}
	for i, v := range variables {
		if err := ctx.Err(); err != nil {
			return err
		}
		if v.Handle.Op().Graph() != s.Graph {
			return fmt.Errorf("%s cannot be assigned: %w", v.Value.Name(), graph.ErrOtherGraph)
		}
		if err := e.Assign(ctx, v.Handle.Op(), values[i]); err != nil {
			return v.Handle.Op().Blame(err)
		}
	}
	return nil
}

func (s *Session) assignOnCluster(ctx context.Context, variables []*graph.Variable, values []*tensor.Tensor) error {
	const batch = 32 // since the time that TensorFlow needs to open a graph grows faster than its size
	return s.Build(graph.Scope{}, func(b *graph.Builder) {
		for start := 0; start < len(variables); start += batch {
			var writes []*graph.Node
			feeds := Feeds{}
			for i := start; i < min(start+batch, len(variables)); i++ {
				beside := b.In(graph.Scope{Device: variables[i].Handle.Op().Device()})
				value := beside.Placeholder(values[i].DType(), nil)
				writes = append(writes, beside.Op("AssignVariableOp", variables[i].Handle, value))
				feeds[value] = values[i]
			}
			_, err := s.Run(ctx, writes, feeds)
			b.Check(err)
		}
	})
}
