package jit

import (
	"math"
	"slices"
	"unsafe"
)

// expression is a formula's steps as instructions on one vector, each of which gives a value.
type expression struct {
	terms     []term
	constants []float32
}

// value is the index of a term.
type value int

// term is an instruction on earlier values or, with none, a load from a tensor or the constants.
type term struct {
	instruction instruction
	args        []value
	source      int  // a tensor's place, or constantSource
	offset      int  // among the constants, in bytes
	isUniform   bool // one number serves for the whole row
}

const constantSource = maxTensors

func (e *expression) term(t term) value {
	e.terms = append(e.terms, t)
	return value(len(e.terms) - 1)
}

func (e *expression) apply(i instruction, args ...value) value {
	return e.term(term{instruction: i, args: args})
}

func (e *expression) number(n float32) value {
	e.constants = append(e.constants, n)
	return e.term(term{source: constantSource, offset: (len(e.constants) - 1) * floatSize, isUniform: true})
}

func (e *expression) bits(bits uint32) value { return e.number(math.Float32frombits(bits)) }

// newExpression takes the tensors' strides along a row, which are 0 or 1.
func newExpression(f *Formula, strides offsets) *expression {
	e := new(expression)
	var steps []value
	for _, step := range f.Steps {
		var args [2]value
		for i, arg := range step.Args {
			switch {
			case arg >= len(f.Operands):
				args[i] = steps[arg-len(f.Operands)]
			case arg == left && f.hasSum(): // which has been stored where the result will be
				args[i] = e.term(term{source: result})
			default: // loaded at each use, which spares a register
				args[i] = e.term(term{source: arg, isUniform: strides[arg] == 0})
			}
		}
		steps = append(steps, functions[step.Op].write(e, args[0], args[1]))
	}
	return e
}

// slots are places for values, in each of which one follows another.
type slots []value // the last term that needs each

// take gives a slot that is free once a term has read its arguments, or before that if it must be.
func (s *slots) take(freeBy, until value) int {
	slot := slices.IndexFunc(*s, func(busy value) bool { return busy <= freeBy })
	if slot < 0 {
		slot, *s = len(*s), append(*s, 0)
	}
	(*s)[slot] = until
	return slot
}

// allocation has the registers of an expression's values. A uniform one takes one, and any other takes one
// for each of the vectors that are computed together.
type allocation struct {
	*expression
	slotOf           []int
	uniform, varying slots
}

func (e *expression) allocate() *allocation {
	lastUse := make([]value, len(e.terms))
	for v, t := range e.terms {
		for _, arg := range t.args {
			lastUse[arg] = value(v)
		}
	}
	a := &allocation{expression: e}
	for i, t := range e.terms {
		v := value(i)
		var slot int
		switch {
		case t.isUniform:
			slot = a.uniform.take(v, lastUse[v])
		case t.instruction != vfmadd213ps:
			slot = a.varying.take(v, lastUse[v])
		case lastUse[t.args[0]] == v && !e.terms[t.args[0]].isUniform: // which it overwrites
			slot = a.slotOf[t.args[0]]
			a.varying[slot] = lastUse[v]
		default: // it starts with a copy of that, which must not overwrite the others
			slot = a.varying.take(v-1, lastUse[v])
		}
		a.slotOf = append(a.slotOf, slot)
	}
	return a
}

// together is how many vectors the registers have room for. Their instructions alternate, so that none
// waits for the one before.
func (a *allocation) together(on processor) int {
	const enough = 8
	return min((on.registers-len(a.uniform))/len(a.varying), enough)
}

func (a *allocation) register(v value, piece int) register {
	if a.terms[v].isUniform {
		return register(a.slotOf[v])
	}
	return register(len(a.uniform) + piece*len(a.varying) + a.slotOf[v])
}

// sourcePointers has a register for each tensor, and one for the constants.
var sourcePointers = [maxTensors + 1]register{rax, rbx, rdx, r8, r9, r10, r11, r12, r13, r14, r15}

// elementwise writes a routine that computes an expression along rows of so many columns.
// Only the tensors that move have another place in each row.
func (a *assembler) elementwise(e *expression, columns int, moves [maxTensors]bool) {
	registers := e.allocate()
	vectors := len(a.pieces(columns))
	together := ceilDiv(vectors, ceilDiv(vectors, registers.together(a.processor)))
	width := together * a.lanes

	var moving []int
	a.load(sourcePointers[constantSource], inFrame(unsafe.Offsetof(frame{}.constants), 0))
	for tensor := range maxTensors {
		isUsed := func(t term) bool { return t.args == nil && t.source == tensor }
		if moves[tensor] && (tensor == result || slices.ContainsFunc(e.terms, isUsed)) {
			moving = append(moving, tensor)
		} else {
			a.load(sourcePointers[tensor], tensorInFrame(tensor))
		}
	}
	a.overRows(1, func() {
		for _, tensor := range moving {
			a.locate(sourcePointers[tensor], tensor, 0)
		}
		a.repeat(columns/width, func() {
			a.evaluate(registers, a.pieces(width))
			a.advance(columnBytes, width*floatSize)
		})
		for pieces := range slices.Chunk(a.pieces(columns%width), together) {
			a.evaluate(registers, pieces)
		}
	})
}

func (a *assembler) evaluate(e *allocation, pieces []piece) {
	for v, t := range e.terms {
		if t.isUniform {
			a.broadcast(e.register(value(v), 0), at(sourcePointers[t.source], t.offset))
			continue
		}
		for i, piece := range pieces {
			to, args := e.register(value(v), i), t.args
			if args == nil {
				a.loadVector(to, indexed(sourcePointers[t.source], columnBytes, piece.offset), piece.lanes)
				continue
			}
			if t.instruction == vfmadd213ps {
				if first := e.register(args[0], i); first != to {
					a.compute(vmovups, to, 0, first)
				}
				args = args[1:]
			}
			a.compute(t.instruction, to, e.register(args[0], i), e.register(args[1], i))
		}
	}
	last := value(len(e.terms) - 1)
	for i, piece := range pieces {
		a.storeVector(indexed(sourcePointers[result], columnBytes, piece.offset), e.register(last, i), piece.lanes)
	}
}
