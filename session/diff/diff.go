// Package diff compares two models, or two checkpoints. It answers two questions, each by itself: package proof says
// whether they are one computation, and package measure how far apart their outputs and layers are on some inputs.
//
// It never passes what it did not check. Whatever could not be read, paired or run is in the [Difference], and
// keeps [Difference.Same] or [Difference.Agree] from being true.
package diff

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/diff/measure"
	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/diff/proof"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// Options says what to compare two models on.
type Options struct {
	// Signature names the only one to compare. Otherwise all are.
	Signature string
	// Data goes to each signature that takes it. Arrays in memory may lack some inputs, which are then made up.
	Data *dataset.Set
	// Inputs is short for Data of arrays in memory, by key.
	Inputs map[string]any
	// Label names a column of Data that goes to no input, unless one has that name. It is optional.
	Label string
	// Batch, if above 0, is how many rows are fed at a time, unless a model insists on another number.
	// The data must then hold every input.
	Batch int
	// Two numbers agree within Absolute plus Relative times the second's size. Relative is for floats alone.
	Relative, Absolute float64

	// Progress and Notice are as in [dataset.Options], and may be nil.
	Progress func(done, total int)
	Notice   func(text string)
}

func (o Options) tolerance() (compare.Tolerance, error) {
	if !(min(o.Relative, o.Absolute) >= 0 && max(o.Relative, o.Absolute) < math.Inf(1)) {
		const rule = "a tolerance is a finite number, zero or more"
		return compare.Tolerance{}, fmt.Errorf("%s; these are %v and %v", rule, o.Relative, o.Absolute)
	}
	return compare.Tolerance{Relative: o.Relative, Absolute: o.Absolute, EqualNaN: true}, nil
}

// Operand is one of two things to compare. Just one of its fields is set.
type Operand struct {
	Path      string // of a model or a checkpoint
	Model     *model.Model
	Signature *model.Signature // which is then the only one of its model that is compared
}

// Compare compares two models or two checkpoints. It calls load for the path of a model.
func Compare(
	ctx context.Context,
	a, b Operand,
	load func(path string) (*model.Model, error),
	options Options,
) (*Difference, error) {
	if a.Path != "" && b.Path != "" && (IsCheckpoint(a.Path) || IsCheckpoint(b.Path)) {
		return Checkpoints(ctx, a.Path, b.Path, options)
	}
	for _, operand := range []*Operand{&a, &b} {
		var err error
		switch {
		case operand.Signature != nil:
			operand.Model = operand.Signature.Model()
		case operand.Model == nil:
			operand.Model, err = load(operand.Path)
		}
		if err != nil {
			return nil, err
		}
	}
	return compareModels(ctx, [2]Operand{a, b}, options)
}

// Models compares the signatures, graphs, weights and outputs of two models. It leaves their variables as they were.
func Models(ctx context.Context, a, b *model.Model, options Options) (*Difference, error) {
	return compareModels(ctx, [2]Operand{{Model: a}, {Model: b}}, options)
}

// driver fills in a [Difference].
type driver struct {
	found   *Difference
	options Options
	pairs   []*pair.Signatures // at least one, with the default or chosen one first
}

func compareModels(ctx context.Context, operands [2]Operand, options Options) (*Difference, error) {
	tolerance, err := options.tolerance()
	if err != nil {
		return nil, err
	}
	if options.Data != nil && len(options.Inputs) > 0 {
		return nil, errors.New("give Data or Inputs, not both")
	}
	if len(options.Inputs) > 0 {
		options.Data = dataset.OfMap(options.Inputs)
	}
	d := &driver{found: &Difference{A: operands[0].Model.Path(), B: operands[1].Model.Path()}, options: options}
	if err := d.pairSignatures(ctx, operands); err != nil {
		return nil, err
	}
	inputs, err := d.bindData()
	if err != nil {
		return nil, err
	}
	for i, p := range d.pairs {
		measure.PairOutputs(ctx, inputs[i])
		d.reportPorts(p)
	}
	proved, err := d.prove(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.proveFunctions(ctx, operands); err != nil {
		return nil, err
	}
	for i, in := range inputs {
		known := measure.Options{
			Tolerance: tolerance,
			Layers:    i == 0,
			Same:      !proved[i].Changed,
			Affected:  proved[i].Affected,
		}
		measured, err := measure.Run(ctx, in, known)
		if err != nil {
			return nil, err
		}
		d.addMeasured(measured)
		d.findTrainingMode(d.pairs[i], in, proved[i].Changed)
	}
	return d.found, nil
}

// bindData gives the inputs of each pair.
func (d *driver) bindData() ([]*measure.Inputs, error) {
	data := d.options.Data
	inputs := make([]*measure.Inputs, len(d.pairs))
	for i, p := range d.pairs {
		inputs[i] = measure.MadeUp(p)
	}
	if data == nil {
		d.found.MadeUp = len(inputs[0].Missing) > 0
		return inputs, nil
	}
	reading := dataset.Options{
		Batch:    d.options.Batch,
		Whole:    true,
		Progress: d.options.Progress,
		Notice:   d.options.Notice,
	}
	if d.options.Label != "" {
		reading.Keep = []dataset.Keep{{Name: d.options.Label}}
	}
	reading.Partial = data.InMemory() && d.options.Batch == 0
	main, err := measure.Bind(d.pairs[0], data, reading)
	if err != nil {
		return nil, err
	}
	inputs[0] = main
	unused := slices.Clone(main.Reader.Unused)
	reading.Partial = true
	for i, p := range d.pairs[1:] {
		// The data is meant for the first pair. Another takes it only by name, or for an input that the first has too.
		names := slices.Concat(data.Columns(), inputKeys(d.pairs[0]))
		if !slices.ContainsFunc(inputKeys(p), func(key string) bool { return slices.Contains(names, key) }) {
			continue
		}
		bound, err := measure.Bind(p, data, reading)
		if err != nil {
			d.found.Notes = append(d.found.Notes, p.Label("the inputs")+" are made up: "+words.Brief(err.Error()))
			continue
		}
		inputs[i+1] = bound
		unused = slices.DeleteFunc(unused, func(name string) bool {
			return !slices.Contains(bound.Reader.Unused, name)
		})
	}
	d.found.MadeUp = len(main.Missing) > 0
	if d.found.MadeUp && len(unused) > 0 { // a key was misspelled, and made-up inputs must not stand in for real ones
		return nil, &model.InputError{Unknown: unused[0], Keys: inputKeys(d.pairs[0])}
	}
	d.found.Notes = append(d.found.Notes, main.Reader.Notes...)
	for _, name := range unused {
		d.found.Notes = append(d.found.Notes, fmt.Sprintf("the data set's %q is no input of the models", name))
	}
	return inputs, nil
}

func inputKeys(p *pair.Signatures) (keys []string) {
	for _, port := range slices.Concat(p.Sides[0].Inputs, p.Sides[1].Inputs) {
		keys = append(keys, port.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// prove compares the graphs, and gives what it found in each pair.
func (d *driver) prove(ctx context.Context) ([]proof.Signature, error) {
	if d.pairs[0].IsConversion() {
		return d.proveConversion(ctx)
	}
	result, err := proof.Compare(ctx, d.pairs...)
	if err != nil {
		return nil, err
	}
	d.addProved(result)
	return result.Signatures, nil
}

func (d *driver) addProved(result *proof.Result) {
	found := d.found
	found.Changes = append(found.Changes, result.Changes...)
	found.Unproved = append(found.Unproved, result.Unproved...)
	found.Notes = append(found.Notes, result.Notes...)
	found.Ops += result.Ops
	found.Weights += result.Weights
}

// proveConversion lists no changes, since a converter changes nearly every op and weight.
func (d *driver) proveConversion(ctx context.Context) ([]proof.Signature, error) {
	equal, err := proof.Equal(ctx, d.pairs...)
	d.found.Converted = !equal
	return slices.Repeat([]proof.Signature{{Changed: !equal}}, len(d.pairs)), err
}

func (d *driver) addMeasured(result *measure.Result) {
	found := d.found
	found.Outputs = append(found.Outputs, result.Outputs...)
	found.NotCompared = append(found.NotCompared, result.NotCompared...)
	found.Layers = append(found.Layers, result.Layers...)
	found.Notes = append(found.Notes, result.Notes...)
	if found.FirstLayer == nil {
		found.FirstLayer = result.First
	}
	if result.Worst != nil {
		found.WorstLayer = result.Worst
		d.checkCause(result.Worst)
	}
}

// checkCause corrects a measured cause by the proof, where there is one. Measurement sees that a layer computes
// something else, but not whether its weights or its ops are why.
func (d *driver) checkCause(worst *WorstLayer) {
	if d.found.Converted || worst.Cause == measure.Clipped || worst.Cause == measure.CoarseStep {
		return
	}
	inLayer := slices.DeleteFunc(slices.Clone(d.found.Changes), func(c Change) bool {
		return c.Layer != "" && c.Layer != worst.Name && !slices.Contains(worst.With, c.Layer)
	})
	weightsChanged := slices.ContainsFunc(inLayer, func(c Change) bool { return c.Kind == proof.ChangedWeight })
	switch {
	case worst.Cause == measure.OtherWeights && !weightsChanged:
		worst.Cause = measure.OtherOps
	case worst.Cause == measure.OtherOps && weightsChanged:
		worst.Cause = measure.OtherWeights
	}
}
