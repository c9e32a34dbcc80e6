package graph

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
)

// Enclosing is the While, If or Case op whose function op is part of, or whose parameters it was built on.
// It is nil for any other op, and for constants and variables, which have one value wherever they are made.
func (op *Op) Enclosing() *Op {
	if outer := op.enclosing.Load(); outer != nil || op.builtOn == nil {
		return outer
	}
	return op.builtOn.enclosing.Load()
}

// BuiltOn is the parameter or write through which op belongs to [Op.Enclosing] even if no function has it, or nil.
func (op *Op) BuiltOn() *Op { return op.builtOn }

// noteEnclosing runs when op is finished. Functions that share an op, as a gradient's do, leave it to the first.
func (op *Op) noteEnclosing() {
	if op.source != nil {
		return // users never see what a pass derives
	}
	if op.param {
		op.builtOn = op
	}
	for _, input := range op.inputs {
		if param := input.op.builtOn; param != nil && (op.builtOn == nil || param.id > op.builtOn.id) {
			op.builtOn = param
		}
	}
	if !op.def.Is(opinfo.Chooses) && !op.isWhile() {
		return
	}
	// A parameter of an outer function may be captured, and is then an input.
	isCaptured := MemberOf(op.inputs)
	for _, f := range op.Funcs() {
		// Nothing is built for a function before its own parameters.
		var oldest uint64
		for _, param := range f.Params {
			if param.op.param && !isCaptured(param) && param.op.enclosing.CompareAndSwap(nil, op) {
				oldest = min(cmp.Or(oldest, param.op.id), param.op.id)
			}
		}
		for _, inner := range slices.AppendSeq(slices.Clip(f.Ops()), maps.Keys(f.Body().extended)) {
			if inner.id > max(oldest, uint64(f.Since)) && inner.constant == nil && inner.variable == nil {
				inner.enclosing.CompareAndSwap(nil, op)
			}
		}
	}
}

// InVersion1Loop reports whether op's outputs are inside a loop of TensorFlow 1, which is made of plain ops.
func (op *Op) InVersion1Loop() bool { return op.frames > 0 }

func (op *Op) countFrames() {
	for _, input := range op.inputs {
		op.frames = max(op.frames, input.op.frames)
	}
	for _, control := range op.controls {
		op.frames = max(op.frames, control.frames)
	}
	switch op.Type() {
	case "Enter", "RefEnter":
		op.frames++
	case "Exit", "RefExit":
		op.frames--
	}
}

// StandFor is like [Op.Extend] the other way round, and leaves no trace on lesser: a run that
// needs op runs it in place of lesser, and of the ops that lesser extends.
func (op *Op) StandFor(lesser *Op) { op.standsFor, op.seq = lesser, lesser.seq }
