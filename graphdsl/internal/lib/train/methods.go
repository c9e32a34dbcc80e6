package train

import (
	"cmp"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/train"
)

// VariableAttrNames lists what a variable has beyond any other node.
var VariableAttrNames = []string{"assign", "assign_add", "assign_sub", "trainable"}

// VariableAttr gives one of [VariableAttrNames], or [interp.ErrNoAttr].
func VariableAttr(v *graph.Variable, name string) (lib.Value, error) {
	method := func(param, doc string, write writeFunc) (lib.Value, error) {
		fn := func(c lib.Call) (lib.Value, error) { return buildWrite(c, write, v, 0) }
		return lib.Builtin{Name: name, Params: param, Doc: doc, Effect: lib.Pure, Fn: fn}.Function(), nil
	}
	switch name {
	case "assign":
		return method("value", "A node that sets the variable when it is run.", train.Assign)
	case "assign_add":
		return method("delta", "A node that adds to the variable when it is run.", train.AssignAdd)
	case "assign_sub":
		return method("delta", "A node that takes from the variable when it is run.", train.AssignSub)
	case "trainable":
		return v.Trainable, nil
	}
	return nil, interp.ErrNoAttr
}

// UpdateInPlace is the error of w -= g and its kin, which would only make the name w mean another node.
func UpdateInPlace(op syntax.Kind, target, operand string) *interp.Error {
	target, operand = cmp.Or(target, "w"), cmp.Or(operand, "...")
	err := interp.Errorf("%v= does not change the variable %s", op, target)
	switch op {
	case syntax.Minus:
		err.Hint("write run(assign_sub(%s, %s))", target, operand)
	case syntax.Plus:
		err.Hint("write run(assign_add(%s, %s)); assign_sub takes away", target, operand)
	default:
		err.Hint("write run(assign(%[1]s, %[1]s %[2]v (%[3]s))); assign_add and assign_sub add and take away",
			target, op, operand)
	}
	return err.Hint("for a new node that leaves the variable alone, write y = %s %v ...", target, op)
}
