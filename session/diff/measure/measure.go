// Package measure runs two signatures on the same inputs, and compares what they give: the outputs, and the layers
// that both have. It asks nothing of their graphs, which need not be alike.
//
// Every run is of the ops as they are written, so no fault in an optimisation can make two models agree, and on
// copies of the variables, so it leaves no mark. Quantised tensors are compared by the real values that they stand for.
package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// Options says what to measure, and what is known already.
type Options struct {
	Tolerance compare.Tolerance
	Layers    bool // compare the layers too, and find the worst
	Same      bool // the signatures are known to be one computation
	// Affected are the pairs of tensors, earliest first, among which to look for the first that differs.
	Affected [][2]*graph.Node
}

// Result is what a pair of signatures gave.
type Result struct {
	Outputs     []Output
	NotCompared []pair.Finding // outputs that could not be measured
	Layers      []Layer        // inputs first, in the first model's order
	Worst       *WorstLayer    // if outputs are not equal, and a layer that both models have is why
	First       *Divergence    // if outputs are outside the tolerance, and one of Options.Affected is too
	Notes       []string
}

// measurement is one [Run] on its way.
type measurement struct {
	*models
	Options
	tallies []*tally // one for each pair of outputs
	layers  *layers  // nil if they are not being measured
	sample  sample
	notes   []string

	indivisible bool // a batch cannot be run in pieces
	acceptNaN   bool // no made-up input avoids one
}

// Run fails only for the caller's mistakes, such as data that neither model takes.
// Any other reason why it could not measure is in [Result.NotCompared].
func Run(ctx context.Context, in *Inputs, options Options) (*Result, error) {
	both, reason := newModels(ctx, in.pair)
	m := &measurement{models: both, Options: options}
	if reason == nil {
		reason = m.compareAll(ctx, in)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if _, isMistake := errors.AsType[dataError](reason); isMistake && in.pair.Name == "" {
		return nil, reason
	}
	result := &Result{Notes: m.notes}
	if reason != nil {
		result.NotCompared = []pair.Finding{{Name: in.pair.Label("the outputs"), Detail: words.Brief(reason.Error())}}
	}
	for _, t := range m.tallies {
		switch {
		case t.isRandom:
			const detail = "it is random: it differs between two runs of one model"
			result.NotCompared = append(result.NotCompared,
				pair.Finding{Name: m.Label("output " + t.Key), Detail: detail})
		case reason == nil || t.Elements > 0 || t.Mismatch != "":
			result.Outputs = append(result.Outputs, t.result(m.Name))
		}
	}
	m.explain(ctx, result)
	return result, ctx.Err()
}

// explain says where the outputs' error comes from. The outputs stand whether or not it can.
func (m *measurement) explain(ctx context.Context, result *Result) {
	if len(m.sample) > 0 && slices.ContainsFunc(result.Outputs, func(o Output) bool { return o.Mismatch != "" }) {
		result.First = m.firstDivergence(ctx, m.sample[0].feeds)
	}
	switch {
	case m.Layers && m.Same && !m.varies && len(result.Outputs) > 0:
		result.Layers = equalLayers(m.Signatures)
	case m.layers != nil:
		result.Layers = m.layers.result()
	}
	if m.layers == nil || len(m.sample) == 0 || m.varies {
		return
	}
	var err error
	result.Worst, err = m.findWorstLayer(ctx)
	if err != nil {
		result.Notes = append(result.Notes, "the search for the worst layer failed: "+words.Brief(err.Error()))
	}
}

var errNaN = errors.New("both models give NaN")

// compareAll goes through the data, or through each style of made-up input.
func (m *measurement) compareAll(ctx context.Context, in *Inputs) error {
	for _, match := range m.Outputs.Matches {
		m.tallies = append(m.tallies, &tally{Output: Output{Key: match.Key()}})
	}
	if m.Layers && (!m.Same || m.varies) {
		m.layers = &layers{models: m.models}
	}
	compareBatch := func(b *batch) error { return m.compareBatch(ctx, b) }
	if !in.generates() {
		return in.each(ctx, style{}, compareBatch)
	}
	// A style that neither model takes, or that both turn into NaN, says only that the style was a poor one.
	var failures []error
	tried := append(slices.Clone(styles), likeTheData)
	for _, style := range tried {
		if style == likeTheData && (in.Reader == nil || slices.Contains(failures, nil)) {
			break
		}
		err := in.each(ctx, style, compareBatch)
		_, oneSided := errors.AsType[oneSidedError](err)
		if _, isMistake := errors.AsType[dataError](err); isMistake || oneSided {
			return err
		}
		failures = append(failures, err)
	}
	if slices.Contains(failures, nil) {
		return nil
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, errNaN) }); i >= 0 {
		m.acceptNaN = true
		return in.each(ctx, tried[i], compareBatch)
	}
	return failures[0]
}

// compareBatch runs a batch in pieces where its layers would not fit in memory together.
func (m *measurement) compareBatch(ctx context.Context, b *batch) error {
	if m.layers != nil && m.layers.points[0] == nil {
		m.layers.findPoints(b)
	}
	for done := 0; done == 0 || done < b.rows; {
		piece := m.nextPiece(b, done)
		values, err := m.runPiece(ctx, piece)
		if piece != b && done == 0 && (err != nil || !m.haveRows(values, piece.rows)) {
			m.indivisible = true // its first axis is something else, such as the samples of a sound
			continue
		}
		if err != nil {
			return piece.blame(err)
		}
		if err := m.add(ctx, piece, values); err != nil || piece == b {
			return err
		}
		done += piece.rows
	}
	return nil
}

// haveRows reports whether every output has so many.
func (m *measurement) haveRows(values [2][]*tensor.Tensor, rows int) bool {
	outputs := slices.Concat(values[0][:len(m.tallies)], values[1][:len(m.tallies)])
	return !slices.ContainsFunc(outputs, func(t *tensor.Tensor) bool { return !hasRows(t, rows) })
}

func hasRows(t *tensor.Tensor, rows int) bool {
	return t != nil && t.Rank() > 0 && t.Shape()[0] == rows
}

// The memory for the layers' values of one run.
const (
	usualLayerBytes = 128 << 20
	maxLayerBytes   = 2 << 30 // for a batch that cannot be cut
)

// nextPiece gives the rows of b to run next, or b itself.
func (m *measurement) nextPiece(b *batch, done int) *batch {
	if m.layers == nil {
		return b.slice(done, b.rows)
	}
	rowBytes := m.layers.rowBytes(b)
	size := max(1, usualLayerBytes/rowBytes)
	if done > 0 || size < b.rows && !m.indivisible && b.isDivisible(m.Signatures) {
		return b.slice(done, min(done+size, b.rows))
	}
	if b.rows > 1 && b.rows > maxLayerBytes/rowBytes {
		m.dropLayers(fmt.Sprintf("they would not fit in memory for %d rows at once; give a smaller batch", b.rows))
	}
	return b
}

func (m *measurement) dropLayers(reason string) {
	m.layers = nil
	m.notes = append(m.notes, "the layers were not compared: "+reason)
}

// runPiece gives each side's outputs, followed by its layers if those are being measured.
func (m *measurement) runPiece(ctx context.Context, b *batch) ([2][]*tensor.Tensor, error) {
	if m.layers == nil {
		return m.runBoth(ctx, m.outputNodes(), b.feeds)
	}
	fetches := m.outputNodes()
	for side := range fetches {
		fetches[side] = append(fetches[side], m.layers.nodes(side)...)
	}
	values, layersErr := m.runBoth(ctx, fetches, b.feeds)
	if layersErr == nil {
		return values, nil
	}
	values, err := m.runBoth(ctx, m.outputNodes(), b.feeds)
	if err == nil {
		m.dropLayers(words.Brief(layersErr.Error()))
	}
	return values, err
}

// add takes what [measurement.runPiece] gave.
func (m *measurement) add(ctx context.Context, b *batch, values [2][]*tensor.Tensor) error {
	count := len(m.tallies)
	outputs, err := m.realOutputs(b, values)
	if err != nil {
		return err
	}
	if b.generated && !m.acceptNaN && slices.ContainsFunc(outputs[0], hasNaN) &&
		slices.ContainsFunc(outputs[1], hasNaN) {
		return errNaN
	}
	var worst severity
	var suspects []int // the outputs that are outside the tolerance for the first time
	for i, t := range m.tallies {
		wasWithin := t.Mismatch == ""
		found, err := t.add(ctx, outputs[0][i], outputs[1][i], m.Tolerance, b)
		if err != nil {
			return err
		}
		if wasWithin && t.Mismatch != "" {
			suspects = append(suspects, i)
		}
		if found.compare(worst) > 0 {
			worst = found
		}
	}
	if suspects != nil {
		if err := m.examine(ctx, b, outputs, suspects); err != nil {
			return err
		}
	}
	if m.layers != nil {
		err = m.layers.add(ctx, b, [2][]*tensor.Tensor{values[0][count:], values[1][count:]})
	}
	m.sample.offer(b, worst)
	return err
}

// examine looks for plain reasons why some outputs differ: they are random, or have changed places.
func (m *measurement) examine(ctx context.Context, b *batch, outputs [2][]*tensor.Tensor, suspects []int) error {
	for _, i := range suspects {
		if j := swappedWith(i, outputs); j >= 0 {
			m.tallies[i].Resembles = m.Outputs.Matches[j].Ports[1].Key
		}
	}
	if !m.varies {
		return nil
	}
	values, err := m.runBoth(ctx, m.outputNodes(), b.feeds)
	if err != nil {
		return err
	}
	again, err := m.realOutputs(b, values)
	if err != nil {
		return err
	}
	for _, i := range suspects {
		first := m.mismatch(ctx, outputs[0][i], again[0][i])
		second := m.mismatch(ctx, outputs[1][i], again[1][i])
		// Two draws may coincide, so between equal graphs it is enough that there are any.
		m.tallies[i].isRandom = m.Same || cmp.Or(first, second) != ""
	}
	return nil
}

// mismatch says how two tensors differ beyond the tolerance, or gives "".
func (m *measurement) mismatch(ctx context.Context, a, b *tensor.Tensor) string {
	detail, _, _ := compare.Describe(ctx, a, b, m.Tolerance.For(a.DType(), b.DType())) // it fails only if ctx does
	return detail
}
