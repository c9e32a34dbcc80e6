// Package diff compares two models, or two checkpoints.
package diff

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// Options says what to compare two models on.
type Options struct {
	// Signature names the only one to compare. Otherwise all are.
	Signature string
	// Inputs are given, by key, to each signature that takes them. The rest are generated.
	Inputs map[string]any
	// Batch, if above 0, makes Inputs a data set, which is fed so many rows at a time, or as many as the
	// model insists on. It must then hold every input, and may hold more, such as labels.
	Batch int
	// Two outputs agree within Absolute plus Relative times the second's size.
	Relative, Absolute float64
}

func (o Options) tolerance() (compare.Tolerance, error) {
	if !(min(o.Relative, o.Absolute) >= 0 && max(o.Relative, o.Absolute) < infinity) {
		return compare.Tolerance{}, fmt.Errorf(
			"a tolerance is a finite number, zero or more; these are %v and %v",
			o.Relative,
			o.Absolute,
		)
	}
	return compare.Tolerance{Relative: o.Relative, Absolute: o.Absolute, EqualNaN: true}, nil
}

var infinity = math.Inf(1)

// Difference is what a comparison of two models found.
type Difference struct {
	A, B        string // their paths
	Checkpoints bool   // they are not models, and each tensor counts as a weight and as an output

	// What the models are.
	Signatures   []Finding
	Changes      []Change  // in the order of computation
	Unproved     []Finding // state that could not be read
	Ops, Weights int       // how many were compared

	// What they gave.
	Outputs     []Output
	FirstLayer  *Departure // if outputs differ, and a change explains it
	NotCompared []Finding  // outputs that could not be measured

	Notes []string // what differs and does not count
}

// Finding is one thing that differs, or could not be compared.
type Finding struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

// Output is how one output compared over all the inputs tried.
type Output struct {
	Key      string  // after its signature's name and a slash, unless that is the default or chosen one
	Elements int     // how many were compared
	MaxError float64 // the largest distance between two; infinite for unequal shapes, text or NaNs
	Mismatch string  // the worst that is outside the tolerance, or ""

	// Rows counts the rows of class scores, which are floats with several in their last axis,
	// and SameClass those whose best class is the same.
	Rows, SameClass int
}

// Top1 is the share of rows with the same best class, if the output holds class scores.
func (o Output) Top1() (share float64, ok bool) {
	return float64(o.SameClass) / float64(o.Rows), o.Rows > 0
}

// Departure is the earliest tensor that differs because of a change.
type Departure struct {
	Layer  string `json:"layer"` // as its author named it, or ""
	Name   string `json:"name"`  // in the first model
	Detail string `json:"detail"`
}

// Same reports that the models are one computation: their signatures, ops, attributes and weights are equal,
// inside functions too, apart from names, identities and freezing. Nor did any input show a difference.
func (d *Difference) Same() bool {
	return len(d.Signatures)+len(d.Changes)+len(d.Unproved) == 0 && !d.OutputsDiffer()
}

// Agree reports that every output was measured and is within the tolerance, and that some output was not empty.
func (d *Difference) Agree() bool {
	return len(d.NotCompared) == 0 && !d.OutputsDiffer() &&
		slices.ContainsFunc(d.Outputs, func(o Output) bool { return o.Elements > 0 })
}

// OutputsDiffer reports whether some output is outside the tolerance.
func (d *Difference) OutputsDiffer() bool {
	return slices.ContainsFunc(d.Outputs, func(o Output) bool { return o.Mismatch != "" })
}

// Models compares the signatures, graphs, weights and outputs of two models. It leaves their variables as they were.
func Models(ctx context.Context, a, b *model.Model, options Options) (*Difference, error) {
	tolerance, err := options.tolerance()
	if err != nil {
		return nil, err
	}
	d := &Difference{A: a.Path(), B: b.Path()}
	pairs, err := d.pairSignatures(ctx, a, b, options.Signature)
	if err != nil {
		return nil, err
	}
	if options.Inputs, err = d.takenInputs(pairs, options); err != nil {
		return nil, err
	}
	if err := d.compareGraphs(ctx, pairs); err != nil {
		return nil, err
	}
	for i, p := range pairs {
		if i > 0 && repeats(ctx, p.signatures[0], pairs[0].signatures[0]) &&
			repeats(ctx, p.signatures[1], pairs[0].signatures[1]) {
			continue
		}
		m := measurement{Difference: d, pair: p, options: options, tolerance: tolerance}
		if err := m.measure(ctx); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *Difference) compareGraphs(ctx context.Context, pairs []*pair) (err error) {
	var outlines [2][]*outline
	for i := range outlines {
		inputs, outputs := mapped(
			pairs,
			func(p *pair) []keyed { return p.inputs[i] },
		), mapped(
			pairs,
			func(p *pair) []keyed { return p.outputs[i] },
		)
		if outlines[i], err = (&side{Model: pairs[0].signatures[i].Model()}).outlines(
			ctx,
			inputs,
			outputs,
		); err != nil {
			return err
		}
	}
	s := newStructure(d, pairs[0].session(0), pairs[0].session(1))
	for i, p := range pairs {
		if p.changed, p.affected, err = s.compare(ctx, outlines[0][i], outlines[1][i]); err != nil {
			return err
		}
		d.Ops += len(outlines[0][i].vertices)
	}
	return nil
}

// takenInputs checks the keys of the inputs, and leaves out those of a data set that no signature takes.
func (d *Difference) takenInputs(pairs []*pair, options Options) (map[string]any, error) {
	var keys []string
	for _, p := range pairs {
		keys = append(keys, mapped(slices.Concat(p.inputs[:]...), func(port keyed) string { return port.Key })...)
	}
	taken := map[string]any{}
	given := slices.Sorted(maps.Keys(options.Inputs))
	required := slices.DeleteFunc(slices.Clone(pairs[0].inputs[0]), func(port keyed) bool { return !port.Required })
	for _, key := range given {
		switch {
		case slices.Contains(keys, key):
			taken[key] = options.Inputs[key]
		case options.Batch == 0:
			return nil, &model.InputError{Unknown: key, Keys: slices.Compact(slices.Sorted(slices.Values(keys)))}
		case len(given) == 1 && len(required) == 1:
			taken[required[0].Key] = options.Inputs[key]
		default:
			d.Notes = append(d.Notes, fmt.Sprintf("the data set's %q is no input of the models", key))
		}
	}
	var missing []string
	for _, port := range required {
		if options.Batch > 0 && pairs[0].given(taken, port.key) == nil {
			missing = append(missing, port.Key+" "+port.Node.Type().String())
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("%w; the data set holds %q", &model.InputError{Missing: missing, Keys: keys}, given)
	}
	return taken, nil
}
