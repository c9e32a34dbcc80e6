package jit

import "unsafe"

// frame is what a routine is told of its work.
type frame struct {
	tensors   [maxTensors]*float32
	rows      *offsets // of the first row, with those of the others behind it
	turns     int      // how many rows, or blocks of rows
	constants *float32
	counters  [4]int // of the routine's loops
}

// offsets has a distance for each tensor.
type offsets [maxTensors]int

func (o *offsets) add(strides *offsets, times int) {
	for t, stride := range strides {
		o[t] += stride * times
	}
}

// The registers that every routine uses alike.
const (
	framePointer = rdi
	rowPointer   = rsi // into frame.rows
	columnBytes  = rcx
)

const rowSize = int(unsafe.Sizeof(offsets{}))

func inFrame(field uintptr, index int) operand { return at(framePointer, int(field)+index*wordSize) }

func tensorInFrame(tensor int) operand { return inFrame(unsafe.Offsetof(frame{}.tensors), tensor) }

var turnsInFrame = inFrame(unsafe.Offsetof(frame{}.turns), 0)

// overRows writes the rest of a routine, whose body takes so many rows at a turn.
func (a *assembler) overRows(rows int, body func()) {
	a.load(rowPointer, inFrame(unsafe.Offsetof(frame{}.rows), 0))
	a.countDown(turnsInFrame, func() {
		a.set(direct(columnBytes), 0)
		body()
		a.advance(rowPointer, rows*rowSize)
	})
	a.ret()
}

// locate points a register at one of this turn's rows in a tensor.
func (a *assembler) locate(to register, tensor, row int) {
	a.load(to, tensorInFrame(tensor))
	a.add(to, at(rowPointer, row*rowSize+tensor*wordSize))
}
