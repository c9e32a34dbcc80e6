package jit

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// processor is a set of vector instructions.
type processor struct {
	lanes     int // floats in a vector
	registers int
}

var (
	avx2   = processor{lanes: 8, registers: 16}
	avx512 = processor{lanes: 16, registers: 32}
)

// processors lists those that this machine has, the best first.
func processors() (found []processor) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512DQ {
		found = append(found, avx512)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		found = append(found, avx2)
	}
	return found
}

// register is the number of a general or a vector register.
type register byte

const (
	rax register = iota
	rcx
	rdx
	rbx
	noIndex // the stack pointer's number
	_       // the frame pointer, which is Go's
	rsi
	rdi
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15
)

// operand is a register, or the memory at base + index + offset.
type operand struct {
	base, index register
	offset      int
	inMemory    bool
}

func direct(r register) operand { return operand{base: r} }

func at(base register, offset int) operand { return indexed(base, noIndex, offset) }

func indexed(base, index register, offset int) operand { return operand{base, index, offset, true} }

// instruction is the parts of a vector instruction's encoding, by the names in Intel's manual.
type instruction struct{ pp, mm, opcode, w byte }

var (
	vmovups      = instruction{0, 1, 0x10, 0}
	vmovss       = instruction{2, 1, 0x10, 0}
	vmovsd       = instruction{3, 1, 0x10, 1}
	vandps       = instruction{0, 1, 0x54, 0}
	vorps        = instruction{0, 1, 0x56, 0}
	vxorps       = instruction{0, 1, 0x57, 0}
	vaddps       = instruction{0, 1, 0x58, 0}
	vmulps       = instruction{0, 1, 0x59, 0}
	vsubps       = instruction{0, 1, 0x5c, 0}
	vminps       = instruction{0, 1, 0x5d, 0}
	vdivps       = instruction{0, 1, 0x5e, 0}
	vmaxps       = instruction{0, 1, 0x5f, 0}
	vbroadcastss = instruction{1, 2, 0x18, 0}
	vpsllvd      = instruction{1, 2, 0x47, 0}
	vfmadd213ps  = instruction{1, 2, 0xa8, 0}
	vfmadd231ps  = instruction{1, 2, 0xb8, 0}
)

const (
	floatSize = 4
	wordSize  = 8
)

// assembler writes routines, each of which takes a *[frame] in rdi.
type assembler struct {
	processor
	code  []byte
	depth int // of loops
	err   error
}

func (a *assembler) emit(bytes ...byte) { a.code = append(a.code, bytes...) }

func (a *assembler) emit32(n int) {
	if n != int(int32(n)) {
		a.err = errors.New("a row of a tensor is larger than 2 GiB")
	}
	a.code = binary.LittleEndian.AppendUint32(a.code, uint32(n))
}

// operands writes memory in the longest form, which serves for every address.
func (a *assembler) operands(r register, o operand) {
	if !o.inMemory {
		a.emit(0xc0 | byte(r&7<<3|o.base&7))
		return
	}
	a.emit(0x84|byte(r&7<<3), byte(o.index&7<<3|o.base&7))
	a.emit32(o.offset)
}

// highBits gives the bits R, X and B, which extend the numbers of the registers.
func highBits(r register, o operand) byte {
	x := o.index >> 3
	if !o.inMemory {
		x = o.base >> 4
	}
	return byte(r>>3&1<<2 | x<<1 | o.base>>3&1)
}

// vector writes an instruction on so many lanes: to = first ∘ second.
func (a *assembler) vector(i instruction, lanes int, to, first register, second operand) {
	rxb, vvvv, length := ^highBits(to, second)<<5, byte(^first&15<<3), byte(lanes/8)
	if a.processor == avx512 {
		a.emit(0x62, rxb|byte(^to&16)|i.mm, i.w<<7|vvvv|4|i.pp, length<<5|byte(^first&16>>1))
	} else {
		a.emit(0xc4, rxb|i.mm, vvvv|length<<2|i.pp)
	}
	a.emit(i.opcode)
	a.operands(to, second)
}

// compute works on whole vectors. Lanes that were not loaded are never stored.
func (a *assembler) compute(i instruction, to, first, second register) {
	a.vector(i, a.lanes, to, first, direct(second))
}

func (a *assembler) broadcast(to register, from operand) {
	a.vector(vbroadcastss, a.lanes, to, 0, from)
}

func (a *assembler) loadVector(to register, from operand, lanes int) {
	a.vector(moveOf(lanes), lanes, to, 0, from)
}

func (a *assembler) storeVector(to operand, from register, lanes int) {
	store := moveOf(lanes)
	store.opcode++
	a.vector(store, lanes, from, 0, to)
}

func moveOf(lanes int) instruction {
	switch lanes {
	case 1:
		return vmovss
	case 2:
		return vmovsd
	}
	return vmovups
}

// piece is a part of a row that one instruction can load.
type piece struct{ offset, lanes int }

// pieces cuts a row into whole vectors, and what remains into powers of two. Offsets are in bytes.
func (p processor) pieces(columns int) (pieces []piece) {
	for done, lanes := 0, p.lanes; done < columns; done += lanes {
		for lanes > columns-done {
			lanes /= 2
		}
		pieces = append(pieces, piece{done * floatSize, lanes})
	}
	return pieces
}

// word writes an instruction on 64 bits. One with a single operand has a part of its opcode in the place of r.
func (a *assembler) word(opcode byte, r register, o operand) {
	a.emit(0x48|highBits(r, o), opcode)
	a.operands(r, o)
}

func (a *assembler) load(to register, from operand) { a.word(0x8b, to, from) }

func (a *assembler) add(to register, from operand) { a.word(0x03, to, from) }

func (a *assembler) set(to operand, n int) {
	a.word(0xc7, 0, to)
	a.emit32(n)
}

func (a *assembler) advance(r register, bytes int) {
	if bytes != 0 {
		a.word(0x8d, r, at(r, bytes))
	}
}

func (a *assembler) ret() { a.emit(0xc3) }

// repeat writes a loop of so many turns.
func (a *assembler) repeat(turns int, body func()) {
	switch turns {
	case 0:
	case 1:
		body()
	default:
		counter := inFrame(unsafe.Offsetof(frame{}.counters), a.depth)
		a.set(counter, turns)
		a.depth++
		a.countDown(counter, body)
		a.depth--
	}
}

// countDown writes a loop that ends when its counter, which must start above 0, has come down to that.
func (a *assembler) countDown(counter operand, body func()) {
	start := len(a.code)
	body()
	a.word(0xff, 1, counter)
	a.emit(0x0f, 0x85)
	a.emit32(start - len(a.code) - 4)
}
