package passes

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// narrowLists says what is known of the shape of a list's items, where its maker only states a bound,
// such as a batch of any size. The ops stay as they are.
func (s *simplifier) narrowLists(b *graph.Builder, old, op *graph.Op) []*graph.Node {
	if op.Type() == "TensorListFromTensor" {
		if shape := op.Inputs()[0].Shape(); len(shape) > 0 && s.isOnlyRead(old.Node()) {
			return one(narrowed(b, op.Node(), shape[1:]))
		}
	}
	args, isCall := op.Arguments()
	if !isCall || !work.Is(op, opinfo.Loops) {
		return nil
	}
	body, replace := op.FuncAttr("body"), map[*graph.Node]*graph.Node{}
	for i, arg := range args {
		set := body.Results[i].Op()
		if replace[arg] == nil {
			replace[arg] = arg
		}
		isOwnEmptyList := arg.Op().Type() == "TensorListReserve" && len(s.users[old.Inputs()[i]]) == 1
		isSetEachTurn := set.Type() == "TensorListSetItem" && set.Inputs()[0] == body.Arguments()[i]
		if isOwnEmptyList && isSetEachTurn && s.isOnlyRead(old.Output(i)) {
			replace[arg] = narrowed(b, arg, set.Inputs()[2].Shape())
		}
	}
	if !slices.ContainsFunc(args, func(n *graph.Node) bool { return replace[n] != n }) {
		return nil
	}
	return b.Transform(op.Outputs(), graph.Rewriting{Replace: replace, Derived: true})
}

func narrowed(b *graph.Builder, list *graph.Node, item tensor.Shape) *graph.Node {
	bound, known := list.Type().Contents()
	if !known || bound.Shape.Known() || !item.Known() || !item.Compatible(bound.Shape) {
		return list
	}
	spec := list.Op().Spec()
	sizes := b.Const([]int(item), tensor.Int64)
	spec.Outputs = []graph.Type{b.Op("TensorListReserve", sizes, 0, graph.Attrs{"element_dtype": bound.DType}).Type()}
	return b.Add(spec).Node()
}

// isOnlyRead reports whether no item is put into a list, or into one that is made from it.
func (s *simplifier) isOnlyRead(list *graph.Node) bool {
	return !slices.ContainsFunc(s.users[list], func(user *graph.Op) bool {
		if user == nil || user.Type() == "TensorListGetItem" || user.Type() == "TensorListStack" {
			return false
		}
		if user.Type() == "Identity" {
			return !s.isOnlyRead(user.Node())
		}
		args, _ := user.Arguments()
		i := slices.Index(args, list)
		if i < 0 || !work.Is(user, opinfo.Loops) || !user.Passes(i) || slices.Contains(args[i+1:], list) {
			return true
		}
		param := user.FuncAttr("body").Arguments()[i]
		return !s.isOnlyRead(user.Output(i)) || param != list && !s.isOnlyRead(param)
	})
}

// lists holds the items of the tensor lists whose items are known. One that was never set is nil.
type lists map[*graph.Node][]*graph.Node

// rule reads an item from where it was put, so that a list need not be made at all.
func (l lists) rule(b *graph.Builder, op *graph.Op) []*graph.Node {
	inputs := op.Inputs()
	if !isFree(op) || len(inputs) == 0 {
		return nil
	}
	items, known := l[inputs[0]]
	number := -1
	if len(inputs) > 1 && inputs[1].Constant() != nil && inputs[1].Shape().Equal(tensor.Shape{}) &&
		inputs[1].DType().IsInteger() {
		number = int(inputs[1].Constant().Int(0))
	}
	switch inRange := known && number >= 0 && number < len(items); op.Type() {
	case "EmptyTensorList":
		if number < 0 && inputs[1].Constant() != nil {
			l[op.Node()] = nil
		}
	case "TensorListReserve":
		if number >= 0 && number <= maxUnrolledOps {
			l[op.Node()] = make([]*graph.Node, number)
		}
	case "TensorListFromTensor":
		if shape := inputs[0].Shape(); shape.Known() && len(shape) > 0 && shape[0] > 0 && shape[0] <= maxUnrolledOps {
			if rows := b.Apply("Unpack", inputs[0], graph.Attrs{"num": shape[0]}).Outputs(); fits(rows[0], op.Node()) {
				l[op.Node()] = rows
			}
		}
	case "TensorListPushBack":
		if known && (fits(inputs[1], inputs[0]) || len(items) > 0 && isLike(inputs[1], items[0])) {
			l[op.Node()] = append(slices.Clip(items), inputs[1])
		}
	case "TensorListSetItem":
		isLikeItem := func(n *graph.Node) bool { return isLike(inputs[2], n) }
		if inRange && (fits(inputs[2], inputs[0]) || slices.ContainsFunc(items, isLikeItem)) {
			l[op.Node()] = slices.Replace(slices.Clone(items), number, number+1, inputs[2])
		}
	case "TensorListGetItem":
		if inRange && suits(items[number], op.Node()) {
			return one(items[number])
		}
	case "TensorListPopBack":
		if last := len(items) - 1; last >= 0 && suits(items[last], op.Output(1)) {
			l[op.Node()] = items[:last]
			return []*graph.Node{op.Node(), items[last]}
		}
	case "TensorListLength":
		if known {
			return one(b.Const(len(items), tensor.Int32))
		}
	case "TensorListStack":
		return stack(b, op, items)
	}
	return nil
}

// fits reports whether a list is sure to take an item.
func fits(item, list *graph.Node) bool {
	element, known := list.Type().Contents()
	return known && item.DType() == element.DType && item.Shape().Known() && item.Shape().Compatible(element.Shape)
}

// isLike reports whether a list that took other is sure to take item too.
func isLike(item, other *graph.Node) bool {
	return other != nil && item.DType() == other.DType() && item.Shape().Equal(other.Shape())
}

func suits(item, output *graph.Node) bool {
	return item != nil && item.DType() == output.DType() && item.Shape().Compatible(output.Shape())
}

func stack(b *graph.Builder, op *graph.Op, items []*graph.Node) []*graph.Node {
	if len(items) == 0 ||
		slices.ContainsFunc(items, func(n *graph.Node) bool { return n == nil || !n.Shape().Equal(items[0].Shape()) }) {
		return nil
	}
	if stacked := b.Op("Pack", items); suits(stacked, op.Node()) {
		return one(stacked)
	}
	return nil
}
