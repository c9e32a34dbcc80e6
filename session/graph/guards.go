package graph

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/tensor"
)

// Some mistakes make TensorFlow write out of bounds, give a wrong result or spin for hours, and others make it abort
// with a message that helps no one. A guard refuses them from what is known of an op's inputs. That is asked when
// the op is built, and again before a run, with the shapes and the small integers that are fed.
type guard func(op *Op) error

// guardError is a refusal by a guard, or by shape inference of an op that has one.
type guardError struct{ error }

func (e guardError) Unwrap() error { return e.error }

var guardsByName = map[string][]guard{
	"GatherV2":  {inferenceSuffices},
	"Abort":     {staysInProcess},
	"Transpose": {noNegative(1)}, "ConjugateTranspose": {noNegative(1)},
	"DepthwiseConv2dNativeBackpropFilter": {hasRank(0, 4), hasRank(2, 4)},
	"Unbatch":                             {hasRank(1, 2)},
	"AsString":                            {fieldFits},
	"SplitV":                              {hasRank(1, 1)},
	"Pad":                                 {paddingsFit}, "PadV2": {paddingsFit}, "MirrorPad": {paddingsFit},
	"ScatterNd":           {hasRank(2, 1)},
	"Conv2DBackpropInput": {givesImageShape}, "Conv3DBackpropInputV2": {givesImageShape},
	"DepthwiseConv2dNativeBackpropInput": {givesImageShape},
}

func guardsFor(d *opDef) []guard {
	guards := slices.Clone(guardsByName[d.Name])
	switch {
	case d.has("strides") && d.has("padding"):
		guards = append(guards, windowFits)
	case strings.HasPrefix(d.Name, "TensorScatter"):
		guards = append(guards, inferenceSuffices)
	case strings.HasPrefix(d.Name, "ResourceScatter") && !strings.Contains(d.Name, "Nd"):
		guards = append(guards, rowsFit)
	case strings.Contains(d.Name, "RFFT") && len(d.InputArg) > 1:
		guards = append(guards, allPositive(1))
	}
	return guards
}

// guardedInfer is [Op.infer] for an op that passes its guards.
func (op *Op) guardedInfer() ([]Type, error) {
	for _, check := range op.def.guards {
		if err := check(op); err != nil {
			return nil, guardError{err}
		}
	}
	types, err := op.infer()
	if err != nil {
		if op.def.guards != nil {
			err = guardError{err}
		}
		return nil, err
	}
	for _, typ := range types {
		if len(typ.Shape) > tensor.MaxRank {
			return nil, guardError{fmt.Errorf("a tensor has at most %d axes, not %d", tensor.MaxRank, len(typ.Shape))}
		}
	}
	return types, nil
}

// inputName is right for ops with no list among their inputs.
func (op *Op) inputName(input int) string { return op.def.InputArg[input].Name }

// constantRange gives the least and greatest element of an input that is a constant with some.
func (op *Op) constantRange(input int) (least, greatest int64, known bool) {
	t := op.inputs[input].Constant()
	if t == nil || t.Len() == 0 || !t.DType().IsInteger() {
		return 0, 0, false
	}
	least, greatest = math.MaxInt64, math.MinInt64
	for i := range t.Len() {
		least, greatest = min(least, t.Int(i)), max(greatest, t.Int(i))
	}
	return least, greatest, true
}

func inRange(input int, least, greatest int64, rule string) guard {
	return func(op *Op) error {
		if low, high, known := op.constantRange(input); known && (low < least || high > greatest) {
			return fmt.Errorf("%s %s", op.inputName(input), rule)
		}
		return nil
	}
}

func noNegative(input int) guard {
	return inRange(input, 0, math.MaxInt64, "cannot hold a negative number")
}

func allPositive(input int) guard { return inRange(input, 1, math.MaxInt64, "must be positive") }

var paddingsFit = inRange(1, 0, math.MaxInt64/4, "must be sizes that are not negative and can fit in memory")

func hasRank(input, rank int) guard {
	return func(op *Op) error {
		if shape := op.inputs[input].Shape(); shape != nil && len(shape) != rank {
			return fmt.Errorf("%s must have rank %d, not %d", op.inputName(input), rank, len(shape))
		}
		return nil
	}
}

// inferenceSuffices leaves it to shape inference, which is done again before a run for any op that has a guard.
func inferenceSuffices(*Op) error { return nil }

func staysInProcess(op *Op) error {
	if op.BoolAttr("exit_without_error") {
		return errors.New("exit_without_error would end the session and report success")
	}
	return nil
}

func fieldFits(op *Op) error {
	const maxCharacters = 4096
	if max(op.IntAttr("width"), op.IntAttr("precision")) > maxCharacters {
		return fmt.Errorf("width and precision can be at most %d", maxCharacters)
	}
	return nil
}

// rowsFit is for the scatters into a variable, whose kernels copy rows of any length.
func rowsFit(op *Op) error {
	variable, _ := op.inputs[0].Type().Contents()
	indices, updates := op.inputs[1].Shape(), op.inputs[2].Shape()
	if len(variable.Shape) == 0 || indices == nil || len(updates) == 0 {
		return nil
	}
	if want := append(slices.Clone(indices), variable.Shape[1:]...); !updates.Compatible(want) {
		return fmt.Errorf("updates must be a scalar or have the shape %v, not %v", want, updates)
	}
	return nil
}

// imageRank is the rank of the images that a convolution or pool takes.
func imageRank(op *Op) int {
	if strings.Contains(op.Type(), "3D") || strings.Contains(op.Type(), "Volume") {
		return 5
	}
	return 4
}

func givesImageShape(op *Op) error {
	const spatialOnly = 2
	sizes := op.inputs[0]
	if listed := sizes.Shape().Len(); listed != tensor.Unknown && listed != imageRank(op) && listed != spatialOnly {
		return fmt.Errorf("%s must hold %d sizes", op.inputName(0), imageRank(op))
	}
	if err := noNegative(0)(op); err != nil || sizes.Constant() == nil {
		return err
	}
	_, err := ToShape(sizes.Constant())
	return err
}

func windowFits(op *Op) error {
	// The kernels multiply these in 32 bits.
	const maxSize, maxDilation = 1 << 24, 1 << 16
	for _, name := range []string{"strides", "ksize", "ksizes", "dilations", "rates"} {
		numbers, isList := op.attrs.get(name).([]int)
		most := maxSize
		if name == "dilations" || name == "rates" {
			most = maxDilation
		}
		switch {
		case !isList || op.Type() == "Conv": // which takes any rank
		case len(numbers) != imageRank(op):
			return fmt.Errorf("%s must hold %d numbers, not %d", name, imageRank(op), len(numbers))
		case slices.Min(numbers) < 1 || slices.Max(numbers) > most:
			return fmt.Errorf("%s must be from 1 to %d", name, most)
		}
	}
	if window := op.IntsAttr("ksize"); window != nil {
		return poolFits(op, window)
	}
	return nil
}

func poolFits(op *Op, window []int) error {
	channels := len(window) - 1
	if strings.HasPrefix(op.StringAttr("data_format"), "NC") {
		channels = 1
	}
	strides := op.IntsAttr("strides")
	if strings.HasPrefix(op.Type(), "Avg") && len(strides) == len(window) &&
		max(window[0], window[channels], strides[0], strides[channels]) > 1 {
		return errors.New("a mean cannot be taken across the batch or the channels")
	}
	// The kernels visit every place in a window, however far outside the image.
	const harmless = 256
	if image := op.inputs[0].Shape(); len(image) == len(window) {
		for axis, size := range image {
			switch {
			case size == tensor.Unknown || axis == 0 || axis == channels:
			case window[axis] > max(harmless, 2*size):
				return fmt.Errorf("a window of size %d is far larger than the image, of size %d", window[axis], size)
			case window[axis] > size && op.StringAttr("padding") == "VALID":
				return fmt.Errorf("a window of size %d does not fit in the image, of size %d", window[axis], size)
			}
		}
	}
	return nil
}
