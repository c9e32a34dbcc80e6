package jit

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Available reports whether this machine has the instructions, and lets a process run code that it wrote.
var Available = sync.OnceValue(func() bool {
	_, err := newExecutable([]byte{0})
	return err == nil && len(processors()) > 0
})

// String gives the text that [NewKernel] takes.
func (f *Formula) String() string {
	text, _ := json.Marshal(f) // it has only numbers and strings
	return string(text)
}

// Kernel computes one formula. Several threads may run it at once.
type Kernel struct {
	formula   Formula
	text      string
	processor processor
	weights   uint64
	last      atomic.Pointer[plan]
	kept      atomic.Pointer[keptWeights]
}

// NewKernel takes a [Formula] as text. If operand 1 is the same in every run, weights is a fingerprint of its
// value, and otherwise 0.
func NewKernel(text string, weights uint64) (*Kernel, error) {
	if !Available() {
		return nil, errors.ErrUnsupported
	}
	k := &Kernel{text: text, weights: weights, processor: processors()[0]}
	err := json.Unmarshal([]byte(text), &k.formula)
	if err == nil {
		err = k.formula.check()
	}
	if err != nil {
		return nil, fmt.Errorf("not a formula: %w", err)
	}
	return k, nil
}

// Run computes the result into the memory that allocate gives for its shape.
func (k *Kernel) Run(shapes [][]int, inputs [][]float32, allocate func(shape []int) ([]float32, error)) error {
	if k.formula.Ranges {
		return k.findRanges(inputs[0], allocate)
	}
	p, err := k.planFor(shapes)
	if err != nil {
		return err
	}
	r := &run{plan: p}
	if r.data[result], err = allocate(p.shape); err != nil || p.tasks == 0 {
		return err
	}
	k.formula.place(&r.data, inputs)
	if k.formula.Expansion != nil {
		k.formula.Expansion.place(&r.expanding, inputs)
	}
	if p.keeps {
		r.kept = k.keep(p, r.data[right])
	}
	complete(r, p.tasks, p.threads)
	return nil
}

func (f *Formula) place(data *[maxTensors][]float32, inputs [][]float32) {
	for t, operand := range f.Operands {
		data[t] = inputs[operand.Input][operand.Start:]
	}
}

// plans lets equal layers, and the turns of a loop that has been written out, share their code.
var plans = sync.OnceValue(func() *lru.Cache[string, *plan] {
	const maxPlans = 512
	plans, _ := lru.New[string, *plan](maxPlans) // the size is valid
	return plans
})

func (k *Kernel) planFor(shapes [][]int) (*plan, error) {
	if p := k.last.Load(); p.isFor(shapes) {
		return p, nil
	}
	key := fmt.Sprint(k.text, k.processor, k.weights != 0, shapes)
	p, found := plans().Get(key)
	if !found {
		var err error
		p, err = newPlan(&k.formula, shapes, k.processor, k.weights != 0)
		if err != nil {
			return nil, err
		}
		plans().Add(key, p)
	}
	k.last.Store(p)
	return p, nil
}
