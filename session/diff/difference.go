package diff

import (
	"slices"

	"github.com/tfrepl/tfrepl/session/diff/measure"
	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/diff/proof"
)

// The parts of a [Difference].
type (
	Finding    = pair.Finding
	Change     = proof.Change
	Output     = measure.Output
	Layer      = measure.Layer
	WorstLayer = measure.WorstLayer
	Divergence = measure.Divergence
)

// Difference is what a comparison of two models found.
type Difference struct {
	A, B        string // their paths
	Checkpoints bool   // they are not models, and each tensor counts as a weight and as an output

	// What the models are.
	Signatures   []Finding
	Changes      []Change  // in the order of computation; between checkpoints, the largest first
	Converted    bool      // they differ, and one is a TFLite model and the other not, so no changes are listed
	Unproved     []Finding // state that could not be read
	TrainingMode []TrainingSign
	Ops, Weights int // how many were compared

	// What they gave.
	MadeUp      bool // some inputs were not given
	Outputs     []Output
	Layers      []Layer     // of the default or chosen signature
	WorstLayer  *WorstLayer // if its outputs are not equal, and one of Layers is why
	FirstLayer  *Divergence // if outputs are outside the tolerance, and a change explains it
	NotCompared []Finding   // outputs that could not be measured

	Notes []string // what differs and does not count
}

// Same reports that the models are one computation: their signatures, ops, attributes and weights are equal,
// inside functions too, apart from names, identities and freezing. Nor did any input show a difference.
func (d *Difference) Same() bool {
	return len(d.Signatures)+len(d.Changes)+len(d.Unproved) == 0 && !d.Converted && !d.OutputsDiffer()
}

// Agree reports that every output was measured, is within the tolerance and has no NaN, that some output
// was not empty, and that neither model draws random numbers.
func (d *Difference) Agree() bool {
	allAgree := !slices.ContainsFunc(d.Outputs, func(o Output) bool { return !o.Agrees() })
	anyMeasured := slices.ContainsFunc(d.Outputs, func(o Output) bool { return o.Elements > 0 })
	return allAgree && anyMeasured && len(d.NotCompared) == 0 && !d.IsRandom()
}

// OutputsDiffer reports whether some output is outside the tolerance.
func (d *Difference) OutputsDiffer() bool { return d.WorstOutput() != nil }

// WorstOutput gives the one with the largest error of those outside the tolerance, or nil.
func (d *Difference) WorstOutput() (worst *Output) {
	for i, o := range d.Outputs {
		if o.Mismatch != "" && (worst == nil || o.MaxError > worst.MaxError) {
			worst = &d.Outputs[i]
		}
	}
	return worst
}

// NaN counts the elements of all outputs that are NaN in either model.
func (d *Difference) NaN() (count int) {
	for _, o := range d.Outputs {
		count += o.NaN
	}
	return count
}

// IsRandom reports whether a call of either model draws random numbers, seeded or not.
func (d *Difference) IsRandom() bool {
	return slices.ContainsFunc(d.TrainingMode, func(s TrainingSign) bool { return s.Random })
}
