package jit

import (
	"errors"
	"fmt"
	"slices"
)

// CanExpand reports whether f's window is that of a [Formula.Expansion].
func (f *Formula) CanExpand() bool {
	single := [2]int{1, 1}
	return f.Window != nil && f.Expansion == nil &&
		*f.Window == Window{Strides: single, Dilations: single, Same: f.Window.Same}
}

func (f *Formula) checkExpansion() error {
	e := f.Expansion
	if err := e.check(); err != nil {
		return err
	}
	readsImage := func(o Operand) bool { return o.Input == e.Operands[left].Input }
	if f.Window == nil || !e.CanExpand() || slices.ContainsFunc(e.Operands[1:], readsImage) {
		return errors.New("the expansion does not suit")
	}
	return nil
}

// expansion is the plan for one line of a [Formula.Expansion], and the shape of the whole.
type expansion struct {
	line     *plan
	lineSize int // of its input
	shape    []int
}

func newExpansion(f *Formula, shapes [][]int, on processor) (e expansion, err error) {
	if f == nil {
		return e, nil
	}
	whole, err := newNest(f, shapes, nil)
	if err != nil {
		return e, err
	}
	input := f.Operands[left].Input
	if image := shapes[input]; whole.padding != nil || !slices.Equal(whole.shape[:3], image[:3]) ||
		elements(image) == 0 {
		return e, fmt.Errorf("an image of shape %v cannot be expanded to %v", image, whole.shape)
	}
	// An operand that differs from line to line is refused, since it cannot be broadcast to one.
	ofLine, single := slices.Clone(shapes), *f
	ofLine[input], single.Threads = append([]int{1, 1}, shapes[input][2:]...), 1
	line, err := newPlan(&single, ofLine, on, false)
	return expansion{line, elements(ofLine[input]), whole.shape}, err
}

// expand computes the lines that a task reads of the padded images.
func (r *run) expand(w *workspace, start, span int) *float32 {
	p, e := r.padding, &r.expansion
	size := p.padded[1] * p.channels
	first, lines := start/size, ceilDiv(start%size+span, size)
	w.padded = resized(w.padded, lines*size)
	part := run{plan: e.line, data: r.expanding}
	for y := range lines {
		to, source := w.padded[y*size:][:size], p.sourceOf(first+y)
		if source < 0 {
			clear(to)
			continue
		}
		before := p.before[1] * p.channels
		clear(to[:before])
		clear(to[before+p.image[1]*p.channels:])
		part.data[left], part.data[result] = r.expanding[left][source*e.lineSize:], to[before:]
		for task := range part.tasks {
			part.do(task, w)
		}
	}
	return &w.padded[start%size]
}
