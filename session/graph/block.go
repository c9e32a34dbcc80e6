package graph

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/tensor"
)

// Block is the ops of one branch, or of one pass of a loop, while they are being added.
//
// They behave as the statements of a program do. A write runs whether or not anything uses its result,
// and an op that is given a variable's Value reads what the block's earlier writes left.
type Block struct {
	ops       []*Op           // as they were added
	effects   []*Op           // the writes, and the reads that stand between them
	lastWrite map[*Node]*Op   // by the handle of a variable or table
	reads     map[*Node]*Node // by a variable's handle: its value since that write, once an op has asked for it
}

// InOrder is the attribute of a variable's read that takes its turn among a run's writes, and does not precede them.
const InOrder = "_in_order"

// InBlock calls build with a new block open, for b and all builders that derive from the same [Graph.Build].
// It gives what must run with the block, as nodes with no value; there are none unless it writes.
func (b *Builder) InBlock(build func()) (effects []*Node) {
	if b.shared == nil {
		b.shared = new(openBlock)
	}
	outer, block := b.shared.block, &Block{lastWrite: map[*Node]*Op{}, reads: map[*Node]*Node{}}
	b.shared.block = block
	defer func() {
		b.shared.block = outer
		for _, op := range block.ops {
			op.isPending.Store(false)
		}
	}()
	build()
	for _, value := range block.readBeforeWritten() {
		// The block then takes that value in, even if only ops that it does not need have read it.
		block.effects = append(block.effects, b.AsGiven().Op("Identity", value).op)
	}
	for _, op := range block.effects {
		if op.seq == op.id { // an extension runs only in place of the op that it extends
			effects = append(effects, op.Done())
		}
	}
	if effects != nil {
		block.encloseReaders(effects[0].op)
	}
	return effects
}

// readBeforeWritten lists the Values that the block's ops take of variables that it writes.
func (block *Block) readBeforeWritten() (values []*Node) {
	for _, op := range block.ops {
		for _, input := range op.inputs {
			if v := input.Variable(); v != nil && v.Value == input && block.lastWrite[v.Handle] != nil {
				values = append(values, input)
			}
		}
	}
	slices.SortFunc(values, ByAge)
	return slices.Compact(values)
}

// encloseReaders gives the ops that depend on what the block writes the same [Op.Enclosing] as one of its writes.
// They have a value for each time that it runs, even if nothing in it uses them.
func (block *Block) encloseReaders(write *Op) {
	depends := map[*Op]bool{}
	varies := func(n *Node) bool {
		if v := n.Variable(); v != nil {
			n = v.Handle
		}
		return depends[n.op] || block.lastWrite[n] != nil
	}
	for _, op := range block.ops {
		if op != write && slices.ContainsFunc(op.inputs, varies) {
			depends[op], op.builtOn = true, write
		}
	}
}

// IsPending reports whether op writes a variable or table in a block that is still open.
// It will run with that block, so a run that needed it now would make the write once too often.
func (op *Op) IsPending() bool { return op.isPending.Load() }

// HasBlock reports whether a block is open.
func (b *Builder) HasBlock() bool { return b.shared != nil && b.shared.block != nil }

// RunInBlock makes n one of the open block's writes.
func (b *Builder) RunInBlock(n *Node) { b.shared.block.effects = append(b.shared.block.effects, n.op) }

// Nested is [Graph.Build] for ops that belong to b's open block, if it has one.
func (b *Builder) Nested(scope Scope, build func(b *Builder)) error {
	nested := &Builder{graph: b.graph, scope: scope, assumed: new(*assumption), shared: b.shared}
	return nested.Try(func() { build(nested) })
}

// AsGiven gives a builder whose ops take a variable's Value as it is, whatever the open block has written.
// A gradient needs the values that the forward ops read.
func (b *Builder) AsGiven() *Builder {
	exact := *b
	exact.asGiven = true
	return &exact
}

// Current gives n, or a new read if n is the Value of a variable that the open block has written.
func (b *Builder) Current(n *Node) *Node {
	v := n.Variable()
	if v == nil || v.Value != n || !b.HasBlock() || b.asGiven {
		return n
	}
	block := b.shared.block
	if block.lastWrite[v.Handle] == nil {
		return n
	}
	if block.reads[v.Handle] == nil {
		reader := b.In(Scope{Device: v.Handle.op.Device(), Origin: b.scope.Origin})
		reader.controls = nil
		block.reads[v.Handle] = reader.Op("ReadVariableOp", v.Handle)
		block.effects = append(block.effects, block.reads[v.Handle].op)
	}
	return block.reads[v.Handle]
}

// finish completes an op, in its place within the open block.
func (b *Builder) finish(op *Op, declared []Type) error {
	if !b.HasBlock() {
		return op.finish(declared)
	}
	for i, input := range op.inputs {
		op.inputs[i] = b.Current(input)
		write := b.shared.block.lastWrite[input]
		if write != nil && !b.asGiven && !slices.Contains(op.controls, write) {
			op.controls = append(slices.Clip(op.controls), write)
		}
	}
	if err := op.finish(declared); err != nil {
		return err
	}
	b.shared.block.note(op)
	return nil
}

// note records op. If it writes, it is taken to write every resource that it is given.
func (block *Block) note(op *Op) {
	block.ops = append(block.ops, op)
	if !op.Writes() {
		return
	}
	block.effects = append(block.effects, op)
	for _, input := range op.inputs {
		if input.DType() == tensor.Resource {
			op.isPending.Store(true)
			block.lastWrite[input] = op
			delete(block.reads, input)
		}
	}
}

// inlineInBlock is [Builder.Inline] for the open block.
func (b *Builder) inlineInBlock(f *Func, args []*Node) (results, effects []*Node) {
	block, start := b.shared.block, Now()
	args = slices.Clone(args)
	for i, arg := range args {
		args[i] = b.Current(arg)
	}
	// The function may also read a variable through its handle.
	for _, op := range f.Ops() {
		if write := block.lastWrite[op.Node()]; write != nil && !b.asGiven {
			b = b.After(write.Done())
		}
	}
	results, effects = b.inline(f, args)
	for _, op := range Needed(slices.Concat(results, effects), func(n *Node) bool { return n.op.id <= uint64(start) }) {
		block.note(op)
	}
	return results, effects
}

// Writes reports whether op, or a function that it calls, changes a variable, table, queue or file, or prints.
// Drawing random numbers does not count.
func (op *Op) Writes() bool {
	if functions := op.Funcs(); len(functions) > 0 {
		return slices.ContainsFunc(functions, func(f *Func) bool { return f.analysed().writesAny })
	}
	isOtherWrite := op.def.Effect() == opinfo.WritesOther && !op.isResource()
	return isOtherWrite || op.def.Is(opinfo.WritesVariable|opinfo.Prints)
}

// IsWrite reports whether n is there to be run for what it changes: an assignment,
// an optimiser's step, a branch or loop with one inside, or a group that holds any of these.
func (n *Node) IsWrite() bool {
	if n.op.Writes() { // an op such as a queue's size counts as a write only for want of knowing better
		return n.index < 0 || n.op.WritesVariables() || len(n.op.Funcs()) > 0
	}
	if n.op.Type() != "NoOp" {
		return n.op.BoolAttr(Assignment)
	}
	isNoGroup := func(n *Node) bool { return n.op.Type() != "NoOp" }
	for _, group := range Needed([]*Node{n}, isNoGroup) {
		if slices.ContainsFunc(group.controls, func(op *Op) bool {
			return isNoGroup(op.Node()) && op.Node().IsWrite()
		}) {
			return true
		}
	}
	return false
}

// Assignment is the attribute of the read that gives an assignment its value.
const Assignment = "_assignment"
