package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Node gives value as a node. A variable stands for its value, and a node or tensor keeps its dtype.
// A Go value takes dtype, or its own if that is Invalid.
// A list that holds nodes or tensors takes theirs, and is stacked.
func (b *Builder) Node(value any, dtype tensor.DType) *Node {
	switch v := value.(type) {
	case *Node:
		return v
	case *Variable:
		return v.Value
	}
	found := scan(value)
	if !found.hasNode {
		if found.typed != nil {
			dtype = tensor.Invalid
		}
		return b.Const(value, dtype)
	}
	items, _ := listItems(value)
	return b.Op("Pack", items)
}

// DTypeOf gives the dtype of the first node or tensor within value, or Invalid if it holds literals alone.
func DTypeOf(value any) tensor.DType {
	if found := scan(value); found.typed != nil {
		return found.typed.DType()
	}
	return tensor.Invalid
}

// HasNode reports whether value is a node, or a list with one at any depth.
func HasNode(value any) bool { return scan(value).hasNode }

type scanned struct {
	typed   interface{ DType() tensor.DType }
	hasNode bool
	visited int
}

func scan(value any) (found scanned) {
	found.visit(value, 0)
	return found
}

func (s *scanned) visit(value any, depth int) {
	var items []any
	switch v := value.(type) {
	case *Variable:
		s.visit(v.Value, depth)
	case *Node:
		s.hasNode = true
		if s.typed == nil {
			s.typed = v
		}
	case *tensor.Tensor:
		if s.typed == nil {
			s.typed = v
		}
	case []any, tensor.Sequence, []*Node, []*Variable, [][]*Node, [][]any, []*tensor.Tensor:
		items, _ = listItems(v)
	}
	// tensor.From refuses lists that are cyclic or this large; the scan only has to end.
	const maxVisits = 1 << 27
	s.visited += len(items)
	if depth > tensor.MaxRank {
		s.visited = maxVisits
	}
	for _, item := range items {
		if s.hasNode || s.visited >= maxVisits {
			return
		}
		s.visit(item, depth+1)
	}
}

// operand is one tensor's worth of an op's arguments.
type operand struct {
	arg   *tfpb.OpDef_ArgDef
	value any
	slot  int // within a list argument
}

// bindInputs turns args into op's inputs, and infers the attributes that follow from them.
func (b *Builder) bindInputs(op *Op, args []any) error {
	if len(args) != len(op.def.InputArg) {
		return fmt.Errorf("it takes %d inputs, not %d", len(op.def.InputArg), len(args))
	}
	operands := make([]operand, 0, 8)
	for i, arg := range op.def.InputArg {
		if arg.NumberAttr == "" && arg.TypeListAttr == "" {
			operands = append(operands, operand{arg, args[i], 0})
			continue
		}
		items, ok := listItems(args[i])
		if !ok {
			return fmt.Errorf("%s must be a list", arg.Name)
		}
		if err := op.setListLength(arg, len(items)); err != nil {
			return err
		}
		for slot, item := range items {
			operands = append(operands, operand{arg, item, slot})
		}
	}
	// Nodes and tensors settle the dtypes before any literal is read.
	inputs := make([]*Node, len(operands))
	for i, o := range operands {
		v, isVariable := o.value.(*Variable)
		switch {
		case isVariable && tensor.DType(o.arg.Type) == tensor.Resource:
			inputs[i] = v.Handle
		case scan(o.value).typed != nil:
			inputs[i] = b.Node(o.value, tensor.Invalid)
		default:
			continue
		}
		op.noteDType(o, inputs[i].DType())
		op.noteVariable(inputs[i])
	}
	for i, o := range operands {
		if inputs[i] != nil {
			continue
		}
		t, err := op.literal(o, operands)
		if err != nil {
			op.inputs = slices.DeleteFunc(inputs, func(n *Node) bool { return n == nil })
			return err
		}
		op.noteDType(o, t.DType())
		inputs[i] = b.Const(t, tensor.Invalid)
	}
	op.inputs = inputs
	return op.checkInputs()
}

func (op *Op) setListLength(arg *tfpb.OpDef_ArgDef, length int) error {
	switch {
	case op.attrs.get(arg.NumberAttr+arg.TypeListAttr) != nil:
		if want := op.argLen(arg); want != length {
			return fmt.Errorf("%s must have %d items, not %d", arg.Name, want, length)
		}
	case arg.NumberAttr != "":
		op.attrs.set(arg.NumberAttr, length)
	default:
		op.attrs.set(arg.TypeListAttr, make([]tensor.DType, length))
	}
	return nil
}

// wantedDType is the dtype that an operand must have, or Invalid if that is still open.
func (op *Op) wantedDType(o operand) tensor.DType {
	switch {
	case o.arg.TypeAttr != "":
		dtype, _ := op.attrs.get(o.arg.TypeAttr).(tensor.DType)
		return dtype
	case o.arg.TypeListAttr != "":
		return op.DTypesAttr(o.arg.TypeListAttr)[o.slot]
	}
	return tensor.DType(o.arg.Type)
}

// noteDType settles the operand's dtype attribute if it is still open.
func (op *Op) noteDType(o operand, dtype tensor.DType) {
	switch {
	case op.wantedDType(o) != tensor.Invalid:
	case o.arg.TypeAttr != "":
		op.attrs.set(o.arg.TypeAttr, dtype)
	default:
		op.DTypesAttr(o.arg.TypeListAttr)[o.slot] = dtype
	}
}

// noteVariable settles the dtype of an op on a variable from the variable's own.
func (op *Op) noteVariable(handle *Node) {
	held, known := handle.typ.Contents()
	if !known || !op.def.Is(opinfo.ReadsVariable|opinfo.WritesVariable) {
		return
	}
	for _, name := range []string{"dtype", "T"} {
		if op.def.has(name) && op.attrs.get(name) == nil {
			op.attrs.set(name, held.DType)
		}
	}
}

// literal converts a Go value. Where no node settles its dtype, the literals that share that dtype do.
func (op *Op) literal(o operand, all []operand) (*tensor.Tensor, error) {
	if dtype := op.wantedDType(o); dtype != tensor.Invalid || o.arg.TypeAttr == "" {
		return tensor.From(o.value, dtype)
	}
	var natural tensor.DType
	for _, peer := range all {
		if peer.arg.TypeAttr != o.arg.TypeAttr {
			continue
		}
		t, err := tensor.From(peer.value, tensor.Invalid)
		if err != nil {
			return nil, err
		}
		if t.Len() > 0 && (natural == tensor.Invalid || isWider(t.DType(), natural)) {
			natural = t.DType()
		}
	}
	return tensor.From(o.value, preferredDType(op.def.attrDefs[o.arg.TypeAttr], natural))
}

func isWider(a, b tensor.DType) bool {
	if a.IsFloat() != b.IsFloat() {
		return a.IsFloat()
	}
	return a.Size() > b.Size()
}

// preferredDType picks the dtype for literals from what an attribute allows. Empty lists have no natural one.
func preferredDType(def *tfpb.OpDef_AttrDef, natural tensor.DType) tensor.DType {
	fallback := tensor.DType(def.DefaultValue.GetType())
	if natural == tensor.Int32 && fallback == tensor.Int64 {
		return fallback
	}
	allowed := def.AllowedValues.GetList().GetType()
	for _, dtype := range []tensor.DType{natural, fallback, tensor.Float32, tensor.Int32, tensor.Int64} {
		if dtype != tensor.Invalid && (len(allowed) == 0 || slices.Contains(allowed, tfpb.DataType(dtype))) {
			return dtype
		}
	}
	return tensor.DType(allowed[0])
}

// checkInputs checks the inputs' number and dtypes against the definition and attributes.
func (op *Op) checkInputs() error {
	if slices.Contains(op.inputs, nil) {
		op.inputs = nil
		return errors.New("an input is nil")
	}
	if op.graph.sketched != nil {
		return nil
	}
	next := 0
	for _, arg := range op.def.InputArg {
		for slot := range op.argLen(arg) {
			if next == len(op.inputs) {
				return fmt.Errorf("its input %s is missing", arg.Name)
			}
			if err := op.checkInput(operand{arg: arg, slot: slot}, op.inputs[next]); err != nil {
				return err
			}
			next++
		}
	}
	if next < len(op.inputs) {
		return fmt.Errorf("it takes %d inputs, not %d", next, len(op.inputs))
	}
	return nil
}

func (op *Op) checkInput(o operand, n *Node) error {
	if n.index < 0 {
		return fmt.Errorf("%s has no value: it can only be run", n.Name())
	}
	if n.op.graph != op.graph {
		return fmt.Errorf("%s cannot be used: %w", n.Name(), ErrOtherGraph)
	}
	op.noteDType(o, n.DType())
	if want := op.wantedDType(o).Base(); n.DType() != want {
		mismatch := &DTypeError{Arg: o.arg.Name, Got: n, Want: []tensor.DType{want}}
		i := slices.IndexFunc(op.inputs, func(n *Node) bool { return n.DType() == want })
		if i >= 0 &&
			o.arg.TypeAttr != "" {
			mismatch.Other = op.inputs[i]
		}
		return mismatch
	}
	allowed := op.def.attrDefs[cmp.Or(o.arg.TypeAttr, o.arg.TypeListAttr)].GetAllowedValues().GetList().GetType()
	if len(allowed) == 0 || slices.Contains(allowed, tfpb.DataType(n.DType())) {
		return nil
	}
	refused := &DTypeError{Arg: o.arg.Name, Got: n}
	for _, dtype := range tensor.DTypes() {
		if slices.Contains(allowed, tfpb.DataType(dtype)) {
			refused.Want = append(refused.Want, dtype)
		}
	}
	return refused
}
