package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inside"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// findDeparture fetches the tensors that follow from a change. It is nearly always one of the first,
// so it starts with few, and never takes more than a share, to bound memory.
func (m *measurement) findDeparture(ctx context.Context, feeds [2]session.Feeds) (err error) {
	const first, shares = 4, 8
	for rest, size := m.affected, first; len(rest) > 0 && m.FirstLayer == nil && err == nil; {
		size = min(size, len(rest))
		m.FirstLayer, err = m.departureAmong(ctx, rest[:size], feeds)
		rest, size = rest[size:], min(4*size, len(m.affected)/shares+first)
	}
	return err
}

func (m *measurement) departureAmong(
	ctx context.Context,
	pairs [][2]*graph.Node,
	feeds [2]session.Feeds,
) (*Departure, error) {
	values, err := m.histories(ctx, pairs, feeds)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		// The outputs ran, so some of these are on a TensorFlow 1 branch that was not taken.
		if len(pairs) == 1 {
			return nil, nil
		} else if found, err := m.departureAmong(ctx, pairs[:len(pairs)/2], feeds); found != nil || err != nil {
			return found, err
		}
		return m.departureAmong(ctx, pairs[len(pairs)/2:], feeds)
	}
	var repeats [][2][][]*tensor.Tensor
	for i, nodes := range pairs {
		detail := m.historyMismatch(ctx, values[0][i], values[1][i], inside.Is(nodes[0]))
		if detail == "" {
			continue
		}
		// A few draws may coincide once, as those of a mask do.
		const mostRepeats = 3
		for len(repeats) == 0 || m.varies && len(repeats) < mostRepeats {
			again, err := m.histories(ctx, pairs, feeds)
			if err != nil {
				return nil, ctx.Err()
			}
			repeats = append(repeats, again)
		}
		if !slices.ContainsFunc(repeats, func(again [2][][]*tensor.Tensor) bool {
			return m.historyMismatch(
				ctx,
				values[0][i],
				again[0][i],
				false,
			)+m.historyMismatch(
				ctx,
				values[1][i],
				again[1][i],
				false,
			) != ""
		}) {
			return &Departure{model.LayerOf(nodes[0].Op()), nodes[0].Name(), detail}, nil
		}
	}
	return nil, ctx.Err()
}

// histories gives, by side and pair, the values that a tensor had each time that it ran.
func (m *measurement) histories(
	ctx context.Context,
	pairs [][2]*graph.Node,
	feeds [2]session.Feeds,
) (values [2][][]*tensor.Tensor, err error) {
	var plans [2]inside.Plan
	var errs [2]error
	for side := range plans {
		plans[side], errs[side] = inside.NewPlan(
			m.session(side),
			mapped(pairs, func(p [2]*graph.Node) *graph.Node { return p[side] }),
		)
	}
	if err := errors.Join(errs[:]...); err != nil {
		return values, err
	}
	results, err := m.runBoth(ctx, [2][]*graph.Node{plans[0].Fetches, plans[1].Fetches}, feeds)
	if err != nil {
		return values, err
	}
	return [2][][]*tensor.Tensor{plans[0].Values(results[0]), plans[1].Values(results[1])}, nil
}

func (m *measurement) historyMismatch(ctx context.Context, a, b []*tensor.Tensor, isInside bool) string {
	for i := range min(len(a), len(b)) {
		if detail, _, _ := mismatch(ctx, a[i], b[i], m.tolerance); detail != "" && isInside && len(a) > 1 {
			return fmt.Sprintf("in pass %d, %s", i+1, detail)
		} else if detail != "" {
			return detail
		}
	}
	if len(a) != len(b) {
		return fmt.Sprintf("it ran %d times against %d", len(a), len(b))
	}
	return ""
}
