// Package jit computes a float32 product or convolution, and the elementwise ops after it, in one kernel.
// It writes x86-64 code for the shapes that it meets.
//
// The ops are done one after another as written, and each sum from its first term to its last. So no
// result depends on the size of the batch, the number of threads or the width of the processor's vectors.
package jit

import (
	"errors"
	"fmt"
	"slices"
)

// A formula within these limits is sure to find enough registers.
const (
	MaxOperands = 9
	MaxSteps    = 12
)

// MinRangesSize is the fewest elements for [Formula.Ranges].
const MinRangesSize = 4 << 10

// Formula is what a kernel computes, for any shapes.
//
// Its values are numbered: first the operands, then the steps. An equation or a window joins operands 0 and 1,
// and value 0 then stands for what it gives. The result is the last step, or that.
type Formula struct {
	Operands []Operand
	Equation *Equation `json:",omitempty"`
	Window   *Window   `json:",omitempty"`
	Steps    []Step    `json:",omitempty"`
	Threads  int
	// Expansion, if set, gives the images for the window, in the place of operand 0. It is a convolution
	// of single pixels, and is computed a few lines at a time, so that its large result never leaves the cache.
	Expansion *Formula `json:",omitempty"`
	// Ranges asks for something else: the mean, the least and the greatest of all that operand 0 holds.
	Ranges bool `json:",omitempty"`
}

// Operand is one of a kernel's inputs or, if Size is set, a part of each of its rows.
type Operand struct {
	Input       int
	Start, Size int `json:",omitempty"`
}

// Step is one of TensorFlow's elementwise ops on earlier values, which it broadcasts.
type Step struct {
	Op   string
	Args []int
}

// The places of the tensors that a kernel works on.
const (
	left       = 0
	right      = 1
	result     = MaxOperands
	maxTensors = MaxOperands + 1
)

func (f *Formula) hasSum() bool { return f.Equation != nil || f.Window != nil }

// summed is the number of operands that go into sums.
func (f *Formula) summed() int {
	if f.hasSum() {
		return right + 1
	}
	return 0
}

// check refuses a formula that could make the code reach outside its tensors.
func (f *Formula) check() error {
	switch {
	case len(f.Operands) < max(f.summed(), 1) || len(f.Operands) > MaxOperands || len(f.Steps) > MaxSteps:
		return errors.New("too many or too few operands or steps")
	case f.Equation != nil && f.Window != nil, f.Ranges == (f.hasSum() || len(f.Steps) > 0):
		return errors.New("it needs one thing to compute")
	case f.Ranges && !slices.Equal(f.Operands, []Operand{{}}):
		return errors.New("ranges are of one whole input")
	case f.Equation != nil && !f.Equation.Suits():
		return fmt.Errorf("the equation %v does not suit", *f.Equation)
	case f.Window != nil && !f.Window.Suits():
		return fmt.Errorf("the window %v does not suit", *f.Window)
	}
	for i, o := range f.Operands {
		if min(o.Input, o.Start, o.Size) < 0 || o.Size == 0 && o.Start > 0 || o.Size > 0 && i < f.summed() {
			return fmt.Errorf("the operand %v does not suit", o)
		}
	}
	for i, step := range f.Steps {
		isUnknown := func(value int) bool {
			return value < 0 || value >= len(f.Operands)+i || value == right && f.hasSum()
		}
		function, found := functions[step.Op]
		if !found || len(step.Args) != function.arity || slices.ContainsFunc(step.Args, isUnknown) {
			return fmt.Errorf("the step %v does not suit", step)
		}
	}
	if f.Expansion != nil {
		return f.checkExpansion()
	}
	return nil
}
