package jit

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/internal/memory"
)

// plan is the code for a nest, and its division into tasks. A task is a band of rows in a group of columns.
type plan struct {
	*nest
	shapes    [][]int
	threads   int
	expansion expansion

	tasks       int
	outer       []axis // the loops over tasks
	group, band cut
	rows        []offsets // of a band, in bytes
	stripRows   int       // that get their sums and then their steps, while those are in the nearest cache
	product     *product
	packs       bool // each group of the right tensor is copied, so that every block lies together
	keeps       bool // and the copy of the whole serves for all runs
	executable  *executable
	steps       *expression
	routines    [2]routines // for a whole group and for the last
}

// cut is an axis that tasks take in parts of one size, but for a shorter last one.
type cut struct {
	loop  int // its place among the outer ones
	sizes [2]int
}

// routines has the places of code in the executable.
type routines struct {
	blocks [maxBlockRows + 1]int // by their rows
	steps  int
}

// These sizes are in floats.
const (
	stripSize    = 4 << 10
	groupSize    = 32 << 10 // of the right tensor, which stays in a core's cache while the bands go by
	bandSize     = 32 << 10 // of the result
	maxKeptSize  = 4 << 20
	groupColumns = 512
	maxBandRows  = 512
)

// Work is counted in vector instructions.
const (
	minThreadWork  = 12e3
	tasksPerThread = 4
)

func newPlan(f *Formula, shapes [][]int, on processor, isSteady bool) (*plan, error) {
	expansion, err := newExpansion(f.Expansion, shapes, on)
	if err != nil {
		return nil, err
	}
	n, err := newNest(f, shapes, expansion.shape)
	if err != nil {
		return nil, err
	}
	p := &plan{nest: n, expansion: expansion}
	for _, shape := range shapes {
		p.shapes = append(p.shapes, slices.Clone(shape))
	}
	if elements(n.shape) == 0 {
		return p, nil
	}
	p.steps = newExpression(f, n.columns.strides)
	work := elements(n.shape) / on.lanes * (n.depth() + len(p.steps.terms))
	p.threads = max(min(f.Threads, work/minThreadWork), 1)
	p.divide(on, isSteady)
	if p.padding != nil { // which a wide dilation can make far larger than the images
		if err := memory.Check(int64(p.threads * p.leftSpan(len(p.rows), p.columns.size) * floatSize)); err != nil {
			return nil, fmt.Errorf("the padded input %w", err)
		}
	}
	return p, p.assemble(on)
}

// divide puts the loops in order: those that change the right tensor, the groups, and then the bands.
func (p *plan) divide(on processor, isSteady bool) {
	var rowAxes []axis
	rows := 1
	for _, x := range p.axes {
		if p.terms != nil && x.strides[right] != 0 {
			p.outer = append(p.outer, x)
		} else {
			rowAxes, rows = append(rowAxes, x), rows*x.size
		}
	}
	columns := min(p.columns.size, stripSize)
	if p.terms != nil {
		columns = p.chooseBlocks(rows, on, isSteady && p.outer == nil)
	}
	bandRows := p.chooseBandRows(rows, columns)
	if p.sharesOutRows(rows) {
		p.cutBands(rowAxes, bandRows)
		p.group = p.cut(p.columns, columns, 1)
	} else {
		p.group = p.cut(p.columns, columns, 1)
		p.cutBands(rowAxes, bandRows)
	}
	p.stripRows = roundUp(ceilDiv(stripSize, columns), maxBlockRows)
	p.tasks = p.countTasks()
}

// chooseBlocks gives the columns in a group.
func (p *plan) chooseBlocks(rows int, on processor, canKeep bool) int {
	const minPackedRows = 3 * maxBlockRows
	width, depth := on.blockWidth(min(rows, maxBlockRows)), p.depth()
	p.product = &product{
		terms: p.terms, isDepthwise: p.columns.strides[left] != 0,
		width: width, termStride: p.termStride, blockStride: width,
	}
	canKeep = canKeep && depth*p.columns.size <= maxKeptSize
	isScattered := p.termStride > width && !p.product.isDepthwise
	if p.packs = p.columns.strides[right] > 1 || isScattered && (canKeep || rows >= minPackedRows); p.packs {
		p.keeps = canKeep
		p.product.termStride, p.product.blockStride = width, width*depth
	}
	if p.expansion.line != nil {
		return p.columns.size
	}
	groups := ceilDiv(p.columns.size, min(groupSize/depth+1, groupColumns))
	if rows <= maxBandRows/2 { // so few rows are not worth sharing out
		groups = roundUp(groups, p.threads)
	}
	return min(roundUp(ceilDiv(p.columns.size, groups), width), p.columns.size)
}

// sharesOutRows reports whether threads do better to take some rows each, which they wrote in the layer before,
// than some columns each, for which they read only a part of the right tensor.
func (p *plan) sharesOutRows(rows int) bool {
	packsEachTask := p.packs && !p.keeps
	return !packsEachTask && rows*(p.depth()+p.columns.size) > p.depth()*p.columns.size
}

func (p *plan) chooseBandRows(rows, columns int) int {
	bandRows, groups := min(bandSize/columns, maxBandRows), p.countTasks()
	if !p.sharesOutRows(rows) {
		groups *= ceilDiv(p.columns.size, columns)
	}
	if p.threads > 1 {
		bandRows = min(bandRows, ceilDiv(rows, ceilDiv(tasksPerThread*p.threads, groups)))
	}
	if p.padding != nil {
		bandRows = max(bandRows, p.padding.minRows)
	}
	bands := ceilDiv(rows, bandRows)
	if groups%p.threads != 0 {
		bands = roundUp(bands, p.threads)
	}
	return ceilDiv(rows, bands)
}

// cut adds a loop that takes an axis in parts. Each of its indices stands for so many rows or columns.
func (p *plan) cut(x axis, part, unit int) cut {
	p.outer = append(p.outer, x.times(part))
	return cut{len(p.outer) - 1, [2]int{part * unit, ((x.size-1)%part + 1) * unit}}
}

// cutBands gives a band the inner axes that fit in it whole, and a part of the next one.
func (p *plan) cutBands(axes []axis, bandRows int) {
	axes = slices.Insert(axes, 0, axis{size: 1})
	i, inner := len(axes)-1, 1
	for ; i > 0 && inner*axes[i].size <= bandRows; i-- {
		inner *= axes[i].size
	}
	part := ceilDiv(bandRows, inner)
	if inner == 1 {
		part = roundUp(part, maxBlockRows)
	}
	part = min(part, axes[i].size)
	p.outer = append(p.outer, axes[:i]...)
	p.band = p.cut(axes[i], part, inner)

	p.rows = make([]offsets, part*inner)
	for row := range p.rows {
		index := row
		for _, x := range slices.Backward(axes[i:]) {
			p.rows[row].add(&x.strides, index%x.size*floatSize)
			index /= x.size
		}
	}
}

func (p *plan) countTasks() int {
	tasks := 1
	for _, x := range p.outer {
		tasks *= x.size
	}
	return tasks
}

func (p *plan) assemble(on processor) (err error) {
	a := &assembler{processor: on}
	var moves [maxTensors]bool
	for t := range moves {
		moves[t] = slices.ContainsFunc(p.rows, func(row offsets) bool { return row[t] != 0 })
	}
	for i, columns := range p.group.sizes {
		r := &p.routines[i]
		if i > 0 && columns == p.group.sizes[0] {
			*r = p.routines[0]
			break
		}
		if p.steps.terms != nil {
			r.steps = len(a.code)
			a.elementwise(p.steps, columns, moves)
		}
		for rows := 1; rows <= maxBlockRows && p.product != nil; rows++ {
			endsBand := rows == p.band.sizes[0]%maxBlockRows || rows == p.band.sizes[1]%maxBlockRows
			if endsBand || rows == maxBlockRows && rows <= len(p.rows) {
				r.blocks[rows] = len(a.code)
				a.product(p.product, rows, columns)
			}
		}
	}
	if a.err != nil {
		return a.err
	}
	p.executable, err = newExecutable(a.code)
	return err
}
