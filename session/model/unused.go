package model

import (
	"context"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/tensor"
)

// Unused lists, oldest first, the variables in the model's checkpoint that no signature uses,
// such as an optimiser's slots and those of a saved function.
func (m *Model) Unused() []*graph.Variable {
	isUsed := setOf(m.Variables)
	unused := slices.DeleteFunc(slices.Collect(maps.Keys(m.Keys)), func(v *graph.Variable) bool { return isUsed[v] })
	slices.SortFunc(unused, func(a, b *graph.Variable) int { return graph.ByAge(a.Handle, b.Handle) })
	return unused
}

// Values gives those of variables that have one: the present value, or if a variable has not been read, the checkpoint's.
func (m *Model) Values(ctx context.Context, variables []*graph.Variable) (map[*graph.Variable]*tensor.Tensor, error) {
	values, err := m.weights.read(ctx, variables)
	if err != nil || m.session == nil {
		return values, err
	}
	rest := slices.DeleteFunc(slices.Clone(variables), func(v *graph.Variable) bool { return values[v] != nil })
	rest, err = stored.Initialised(ctx, m.session, rest)
	if err != nil {
		return nil, err
	}
	present, err := stored.Values(ctx, m.session, rest)
	for i, value := range present {
		values[rest[i]] = value
	}
	return values, err
}
