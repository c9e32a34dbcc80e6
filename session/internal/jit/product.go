package jit

import "slices"

// product is the code's view of a product or convolution. It keeps a block of the result in registers, some rows
// by some vectors, while it goes through the terms of their sums.
type product struct {
	terms       []level
	isDepthwise bool // each column has its own numbers of the left tensor
	width       int  // columns in a block
	// The strides of the right tensor, from one term to the next and from one block to the next.
	termStride, blockStride int
}

// level is one of the nested loops over the terms of a sum, with its stride in the left tensor.
type level struct{ size, stride int }

const maxBlockRows = len(leftPointers)

var leftPointers = [...]register{r8, r9, r10, r11, r12, r13}

const (
	termBytes    = rax // how far the sum has come in the left tensor
	rightPointer = rbx
	blockPointer = r14 // to the first term of this block in the right tensor
	storePointer = rdx
)

// blockWidth is the most columns for which the registers hold so many rows of sums, a row of the right
// tensor and a number of the left one.
func (p processor) blockWidth(rows int) int {
	const maxVectors = 8 // enough sums that none waits for its last term
	return min((p.registers-1)/(rows+1), maxVectors) * p.lanes
}

// product writes a routine that computes blocks of so many rows, across so many columns.
func (a *assembler) product(p *product, rows, columns int) {
	a.overRows(rows, func() {
		for row := range rows {
			a.locate(leftPointers[row], left, row)
		}
		a.load(blockPointer, tensorInFrame(right))
		a.set(direct(termBytes), 0)
		a.repeat(columns/p.width, func() {
			block{a, p, rows, a.pieces(p.width)}.write()
			a.advance(blockPointer, p.blockStride*floatSize)
			a.advance(columnBytes, p.width*floatSize)
			if p.isDepthwise {
				a.advance(termBytes, p.width*floatSize)
			}
		})
		for pieces := range slices.Chunk(a.pieces(columns%p.width), p.width/a.lanes) {
			block{a, p, rows, pieces}.write()
		}
	})
}

type block struct {
	*assembler
	of     *product
	rows   int
	pieces []piece
}

func (b block) sumRegister(row, piece int) register { return register(row*len(b.pieces) + piece) }

func (b block) write() {
	for sum := range b.sumRegister(b.rows, 0) {
		b.compute(vxorps, sum, sum, sum)
	}
	b.load(rightPointer, direct(blockPointer))
	b.addTerms(b.of.terms)
	for row := range b.rows {
		b.locate(storePointer, result, row)
		for i, piece := range b.pieces {
			b.storeVector(indexed(storePointer, columnBytes, piece.offset), b.sumRegister(row, i), piece.lanes)
		}
	}
}

// addTerms leaves termBytes as it was, and rightPointer after the last term.
func (b block) addTerms(levels []level) {
	const unrolled = 4
	size, stride := levels[0].size, levels[0].stride*floatSize
	if len(levels) > 1 {
		b.repeat(size, func() {
			b.addTerms(levels[1:])
			b.advance(termBytes, stride)
		})
	} else {
		addSome := func(terms int) {
			for i := range terms {
				b.addTerm(i*stride, i*b.of.termStride*floatSize)
			}
			b.advance(termBytes, terms*stride)
			b.advance(rightPointer, terms*b.of.termStride*floatSize)
		}
		b.repeat(size/unrolled, func() { addSome(unrolled) })
		addSome(size % unrolled)
	}
	b.advance(termBytes, -size*stride)
}

func (b block) addTerm(leftOffset, rightOffset int) {
	weights, factor := b.sumRegister(b.rows, 0), b.sumRegister(b.rows+1, 0)
	for i, piece := range b.pieces {
		b.loadVector(weights+register(i), at(rightPointer, rightOffset+piece.offset), piece.lanes)
	}
	for row := range b.rows {
		if !b.of.isDepthwise {
			b.broadcast(factor, indexed(leftPointers[row], termBytes, leftOffset))
		}
		for i, piece := range b.pieces {
			if b.of.isDepthwise {
				b.loadVector(factor, indexed(leftPointers[row], termBytes, leftOffset+piece.offset), piece.lanes)
			}
			b.compute(vfmadd231ps, b.sumRegister(row, i), factor, weights+register(i))
		}
	}
}
