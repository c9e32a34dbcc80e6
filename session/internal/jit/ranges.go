package jit

import (
	"errors"
	"math"
	"slices"
	"sync"
)

// A routine keeps the ranges of this many columns, for a task of this many floats.
const rangeColumns, rangeTaskSize = 32, 16 << 10

// ranges is a sum, a least and a greatest value.
type ranges struct{ sum, least, greatest float32 }

func rangesOf(x float32) ranges { return ranges{x, x, x} }

func (r ranges) with(other ranges) ranges {
	return ranges{r.sum + other.sum, min(r.least, other.least), max(r.greatest, other.greatest)}
}

// ranges writes a routine that goes down the rows of the left tensor, from its second, and stores a row
// of sums, one of least values and one of greatest values.
func (a *assembler) ranges() {
	instructions, pieces := []instruction{vaddps, vminps, vmaxps}, a.pieces(rangeColumns)
	loaded := register(len(instructions) * len(pieces))
	each := func(do func(kept register, i int, piece piece)) {
		for j, piece := range pieces {
			for i := range instructions {
				do(register(i*len(pieces)+j), i, piece)
			}
		}
	}
	a.load(rax, tensorInFrame(left))
	each(func(kept register, _ int, piece piece) { a.loadVector(kept, at(rax, piece.offset), piece.lanes) })
	a.countDown(turnsInFrame, func() {
		a.advance(rax, rangeColumns*floatSize)
		each(func(kept register, i int, piece piece) {
			if i == 0 {
				a.loadVector(loaded, at(rax, piece.offset), piece.lanes)
			}
			a.compute(instructions[i], kept, kept, loaded)
		})
	})
	a.load(rax, tensorInFrame(result))
	each(func(kept register, i int, piece piece) {
		a.storeVector(at(rax, i*rangeColumns*floatSize+piece.offset), kept, piece.lanes)
	})
	a.ret()
}

var rangeRoutines sync.Map // by processor

func rangeRoutine(on processor) (*executable, error) {
	if code, found := rangeRoutines.Load(on); found {
		return code.(*executable), nil
	}
	a := &assembler{processor: on}
	a.ranges()
	code, err := newExecutable(a.code)
	if err == nil {
		rangeRoutines.Store(on, code)
	}
	return code, err
}

// scan finds the ranges of a tensor, a part for each task. The last part also takes what is left over.
type scan struct {
	code   *executable
	values []float32
	parts  []ranges
}

func (k *Kernel) findRanges(values []float32, allocate func(shape []int) ([]float32, error)) error {
	if len(values) < MinRangesSize {
		return errors.New("the tensor is too small for this kernel")
	}
	code, err := rangeRoutine(k.processor)
	if err != nil {
		return err
	}
	s := &scan{code, values, make([]ranges, max(len(values)/rangeTaskSize, 1))}
	complete(s, len(s.parts), k.formula.Threads)
	whole := total(s.parts)
	isNaN := func(x float32) bool { return math.IsNaN(float64(x)) }
	if isNaN(whole.sum) && slices.ContainsFunc(values, isNaN) { // which the instructions may have dropped
		whole = rangesOf(whole.sum)
	}
	result, err := allocate([]int{3})
	copy(result, []float32{whole.sum / float32(len(values)), whole.least, whole.greatest})
	return err
}

func (s *scan) do(task int, _ *workspace) {
	values := s.values[task*rangeTaskSize:]
	if task < len(s.parts)-1 {
		values = values[:rangeTaskSize]
	}
	var rows [3][rangeColumns]float32
	f := frame{turns: len(values)/rangeColumns - 1}
	f.tensors[left], f.tensors[result] = &values[0], &rows[0][0]
	s.code.call(0, &f)

	columns := make([]ranges, 0, 2*rangeColumns)
	for i := range rangeColumns {
		columns = append(columns, ranges{rows[0][i], rows[1][i], rows[2][i]})
	}
	for _, x := range values[len(values)/rangeColumns*rangeColumns:] {
		columns = append(columns, rangesOf(flush(x)))
	}
	s.parts[task] = total(columns)
}

// total goes by halves, which rounds least.
func total(parts []ranges) ranges {
	if len(parts) == 1 {
		return parts[0]
	}
	return total(parts[:len(parts)/2]).with(total(parts[len(parts)/2:]))
}

// flush does to a subnormal number what the routines do.
func flush(x float32) float32 {
	if math.Abs(float64(x)) < 0x1p-126 {
		return x * 0
	}
	return x
}
