package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// measurement runs a pair of signatures, and compares what they give.
type measurement struct {
	*Difference
	*pair
	options   Options
	tolerance compare.Tolerance

	rehearsals [2]*dryrun.Runner
	varies     bool // a run draws random numbers that cannot be drawn again
	tallies    []tally
}

// tally is an [Output] on its way.
type tally struct {
	Output
	worstGap   float64
	hasNumbers bool // it was not all NaN
	isRandom   bool
}

// measure fails only for the caller's mistakes. Any other reason why it could not goes in NotCompared.
func (m *measurement) measure(ctx context.Context) error {
	reason := m.tryInputs(ctx)
	if _, misfit := errors.AsType[*misfitError](reason); misfit && m.name == "" || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), reason)
	}
	if reason != nil {
		m.NotCompared = append(m.NotCompared, Finding{m.label("the outputs"), brief(reason.Error())})
	}
	for _, t := range m.tallies {
		name := m.label("output " + t.Key)
		if m.name != "" {
			t.Key = m.name + "/" + t.Key
		}
		switch {
		case t.isRandom:
			m.NotCompared = append(
				m.NotCompared,
				Finding{name, "it is random: it differs between two runs of one model"},
			)
		case t.Elements > 0 && !t.hasNumbers && t.Mismatch == "":
			m.NotCompared = append(m.NotCompared, Finding{name, "it is all NaN on these inputs; give others"})
		case reason == nil || t.Elements > 0 || t.Mismatch != "":
			m.Outputs = append(m.Outputs, t.Output)
		}
	}
	return nil
}

// misfitError is the failure of both models on inputs that were all given.
type misfitError struct{ error }

func (e *misfitError) Unwrap() error { return e.error }

// oneSidedError is the failure of just one model.
type oneSidedError struct{ error }

func (m *measurement) fetches(side int) []*graph.Node {
	return mapped(m.outputs[side], func(port keyed) *graph.Node { return port.Node })
}

// tryInputs tries each style of generated input, since one that a model cannot take, or turns into NaN, shows nothing.
func (m *measurement) tryInputs(ctx context.Context) (reason error) {
	if len(m.outputs[0]) == 0 {
		return errors.New("there is none that both models have")
	}
	m.tallies = mapped(m.outputs[0], func(port keyed) tally { return tally{Output: Output{Key: port.Key}} })
	for side := range m.rehearsals {
		ops := m.signatures[side].Ops()
		c := dryrun.EffectsOf(ops...)
		if c.Strongest == opinfo.WritesOther {
			return errors.New("a call has effects that could not be undone, such as on a file or table")
		}
		m.varies = m.varies || c.Varies
		var err error
		if m.rehearsals[side], err = dryrun.New(ctx, m.session(side), ops); err != nil {
			return err
		}
	}
	worked := false
	for _, style := range styles {
		generated, err := m.tryStyle(ctx, style)
		if _, oneSided := errors.AsType[*oneSidedError](err); oneSided || !generated {
			return err
		}
		worked, reason = worked || err == nil, cmp.Or(reason, err)
	}
	if worked {
		return nil
	}
	return reason
}

func (m *measurement) tryStyle(ctx context.Context, style style) (generated bool, err error) {
	given, made := map[string]any{}, map[string]any{}
	for side, ports := range m.inputs {
		generate := newGenerator(m.signatures[side], style)
		for _, port := range ports {
			if value := m.given(m.options.Inputs, port.key); value != nil {
				given[port.key] = value
			} else if port.Required && made[port.key] == nil {
				if made[port.key], err = generate.input(ctx, port.Port); err != nil {
					return true, err
				}
			}
		}
	}
	batches, err := m.batches(given)
	for i := 0; i < len(batches) && err == nil; i++ {
		var feeds [2]session.Feeds
		for side, ports := range m.inputs {
			feeds[side] = session.Feeds{}
			for _, port := range ports {
				if value := made[port.key]; value != nil {
					feeds[side][port.Node] = value
				} else if value := batches[i].values[port.key]; value != nil {
					feeds[side][port.Node] = value
				}
			}
		}
		if err = cmp.Or(model.FitExamples(feeds[0]), model.FitExamples(feeds[1])); err == nil {
			err = m.try(ctx, feeds, batches[i])
		}
	}
	_, oneSided := errors.AsType[*oneSidedError](err)
	if _, badFeed := errors.AsType[*graph.FeedError](
		err,
	); !oneSided && err != nil && len(given) > 0 &&
		(len(made) == 0 || badFeed) {
		return false, &misfitError{err}
	}
	return len(made) > 0, err
}

// runBoth takes each side's fetches and feeds.
func (m *measurement) runBoth(
	ctx context.Context,
	fetches [2][]*graph.Node,
	feeds [2]session.Feeds,
) (values [2][]*tensor.Tensor, err error) {
	var errs [2]error
	for side, r := range m.rehearsals {
		values[side], errs[side] = r.Run(ctx, fetches[side], feeds[side])
	}
	for side, name := range []string{"first", "second"} {
		if errs[side] != nil && errs[1-side] == nil {
			return values, &oneSidedError{fmt.Errorf("only the %s model fails: %w", name, errs[side])}
		}
	}
	return values, errs[0]
}

func (m *measurement) try(ctx context.Context, feeds [2]session.Feeds, rows batch) error {
	fetches := [2][]*graph.Node{m.fetches(0), m.fetches(1)}
	values, err := m.runBoth(ctx, fetches, feeds)
	if err != nil {
		return err
	}
	var suspects []int // that differ for the first time
	for i := range m.tallies {
		t := &m.tallies[i]
		agreed := t.Mismatch == ""
		if err := t.add(ctx, rows.unseen(values[0][i]), rows.unseen(values[1][i]), m.tolerance, rows); err != nil {
			return err
		} else if agreed && t.Mismatch != "" {
			suspects = append(suspects, i)
		}
	}
	if suspects == nil {
		return nil
	}
	again, err := m.runBoth(ctx, fetches, feeds)
	if err != nil {
		return err
	}
	blamed := false
	for _, i := range suspects {
		// Two draws may coincide, so where the graphs are equal it is enough that there are any.
		m.tallies[i].isRandom = m.varies && !m.changed || !m.near(ctx, values[0][i], again[0][i]) ||
			!m.near(ctx, values[1][i], again[1][i])
		blamed = blamed || !m.tallies[i].isRandom
	}
	if blamed && m.FirstLayer == nil {
		return m.findDeparture(ctx, feeds)
	}
	return nil
}

func (m *measurement) near(ctx context.Context, a, b *tensor.Tensor) bool {
	detail, _, err := mismatch(ctx, a, b, m.tolerance)
	return err == nil && detail == ""
}

func (t *tally) add(ctx context.Context, a, b *tensor.Tensor, tolerance compare.Tolerance, rows batch) error {
	if a == nil || b == nil { // an op that is run for its effect
		return nil
	} else if a.DType().IsOpaque() || b.DType().IsOpaque() {
		return fmt.Errorf("%s is a %v, which cannot be read", t.Key, a.DType())
	}
	detail, result, err := mismatch(ctx, a, b, tolerance)
	if err != nil {
		return err
	}
	t.Elements, t.MaxError = t.Elements+result.Total, max(t.MaxError, result.MaxGap)
	if gap := cmp.Or(result.WorstGap, result.MaxGap); detail != "" && gap > t.worstGap {
		t.Mismatch, t.worstGap = rows.locate(detail), gap
	}
	if !t.hasNumbers && a.Len() > 0 {
		t.hasNumbers = !a.DType().IsFloat()
		if !t.hasNumbers {
			summary, err := stats.Of(ctx, a)
			t.hasNumbers = err == nil && summary.NaN < a.Len()
		}
	}
	if shape := a.Shape(); a.DType().IsFloat() && b.DType().IsFloat() && shape.Equal(b.Shape()) && len(shape) > 1 &&
		shape[len(shape)-1] > 1 {
		first, second := bestClasses(a), bestClasses(b)
		for row := range first {
			if t.Rows++; first[row] == second[row] {
				t.SameClass++
			}
		}
	}
	return nil
}

// bestClasses is argmax over the last axis. As in NumPy, the first NaN or else the first of equals wins.
func bestClasses(scores *tensor.Tensor) []int {
	classes := scores.Shape()[scores.Rank()-1]
	best := make([]int, 0, scores.Len()/classes)
	class, top := 0, 0.0
	for _, chunk := range scores.Floats(0, scores.Len()) {
		for _, score := range chunk {
			if class == 0 {
				best, top = append(best, 0), score
			} else if !(score <= top) && !math.IsNaN(top) {
				best[len(best)-1], top = class, score
			}
			if class++; class == classes {
				class = 0
			}
		}
	}
	return best
}
