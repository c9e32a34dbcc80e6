package measure

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inside"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Divergence is the earliest tensor that differs because of a change.
type Divergence struct {
	Layer  string `json:"layer"` // as its author named it, or ""
	Name   string `json:"name"`  // in the first model
	Detail string `json:"detail"`
}

// history is the values that a tensor had in one run: one for each pass of the loops around it.
type history []*tensor.Tensor

// firstDivergence fetches the tensors that follow from a change. It is nearly always one of the first,
// so it starts with few, and never takes more than a share, to bound memory.
func (m *measurement) firstDivergence(ctx context.Context, feeds [2]session.Feeds) *Divergence {
	const firstSize, shares = 4, 8
	rest := slices.DeleteFunc(slices.Clone(m.Affected), func(nodes [2]*graph.Node) bool {
		return model.IsIntermediate(nodes[0].Op()) || model.IsIntermediate(nodes[1].Op())
	})
	maxSize := len(rest)/shares + firstSize
	for size := firstSize; len(rest) > 0; size = min(4*size, maxSize) {
		size = min(size, len(rest))
		if found := m.divergenceAmong(ctx, rest[:size], feeds); found != nil {
			return found
		}
		rest = rest[size:]
	}
	return nil
}

func (m *measurement) divergenceAmong(ctx context.Context, pairs [][2]*graph.Node, feeds [2]session.Feeds) *Divergence {
	values, err := m.histories(ctx, pairs, feeds)
	switch {
	case ctx.Err() != nil, err != nil && len(pairs) == 1:
		return nil
	case err != nil: // the outputs ran, so some of these are on a TensorFlow 1 branch that was not taken
		half := len(pairs) / 2
		if found := m.divergenceAmong(ctx, pairs[:half], feeds); found != nil {
			return found
		}
		return m.divergenceAmong(ctx, pairs[half:], feeds)
	}
	// What differs between two runs of one model is not blamed. A few draws may coincide once, as those of a mask do.
	const repeatCount = 3
	var repeats [][2][]history
	for m.varies && len(repeats) < repeatCount {
		again, err := m.histories(ctx, pairs, feeds)
		if err != nil {
			return nil
		}
		repeats = append(repeats, again)
	}
	for i, nodes := range pairs {
		detail := m.historyMismatch(ctx, values[0][i], values[1][i])
		isRandom := slices.ContainsFunc(repeats, func(again [2][]history) bool {
			return m.historyMismatch(ctx, values[0][i], again[0][i]) != "" ||
				m.historyMismatch(ctx, values[1][i], again[1][i]) != ""
		})
		if detail != "" && !isRandom {
			n := nodes[0]
			return &Divergence{model.LayerOf(n.Op()), model.FetchNameLike(n.Name(), n), detail}
		}
	}
	return nil
}

// histories gives real values, by side and pair.
func (m *measurement) histories(
	ctx context.Context,
	pairs [][2]*graph.Node,
	feeds [2]session.Feeds,
) (all [2][]history, err error) {
	for side := range all {
		nodes := make([]*graph.Node, len(pairs))
		for i := range pairs {
			nodes[i] = pairs[i][side]
		}
		plan, err := inside.NewPlan(m.Session(side), nodes)
		if err != nil {
			return all, err
		}
		results, err := m.run(ctx, side, plan.Fetches, feeds[side])
		if err != nil {
			return all, err
		}
		for i, passes := range plan.Values(results) {
			reals := make(history, len(passes))
			for pass, value := range passes {
				reals[pass], err = model.ToReal(nodes[i], value)
				if err != nil {
					return all, err
				}
			}
			all[side] = append(all[side], reals)
		}
	}
	return all, nil
}

func (m *measurement) historyMismatch(ctx context.Context, a, b history) string {
	for pass := range min(len(a), len(b)) {
		detail := m.mismatch(ctx, a[pass], b[pass])
		switch {
		case detail != "" && len(a) > 1:
			return fmt.Sprintf("in pass %d, %s", pass+1, detail)
		case detail != "":
			return detail
		}
	}
	if len(a) != len(b) {
		return fmt.Sprintf("it ran %d times against %d", len(a), len(b))
	}
	return ""
}
