package model

import (
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// liveness works out, without running anything, what a call leaves switched off while its placeholders keep
// their defaults: the other side of a training flag, and dropout at a rate of zero.
type liveness struct {
	arguments map[*graph.Node]*graph.Node // by the parameters of functions
	constant  map[*graph.Node]float64     // the value of every element
	dead      map[*graph.Node]bool        // on a side of a TensorFlow 1 Switch that is not taken
}

// liveOps lists, oldest first, those of ops and of their functions' ops that can bear on roots or on the model's state.
func liveOps(ops []*graph.Op, roots []*graph.Node) []*graph.Op {
	all := byAge(slices.Collect(graph.WithBodies(ops)))
	l := &liveness{arguments: argumentsOf(all), constant: map[*graph.Node]float64{}, dead: map[*graph.Node]bool{}}
	for _, op := range all {
		l.evaluate(op)
	}
	among, live := setOf(all), map[*graph.Op]bool{}
	for pending := slices.Clone(roots); len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		_, isConstant := l.constant[n]
		switch op := n.Op(); {
		case isConstant || l.dead[n] || live[op]:
		case op.IsParam() && l.arguments[n] != nil:
			pending = append(pending, l.arguments[n])
		case among[op]:
			live[op] = true
			pending = append(pending, l.needs(op)...)
		}
	}
	return slices.DeleteFunc(all, func(op *graph.Op) bool { return !live[op] })
}

// argumentsOf gives, for each parameter of the functions that ops call, what it is given first.
func argumentsOf(ops []*graph.Op) map[*graph.Node]*graph.Node {
	arguments := map[*graph.Node]*graph.Node{}
	for _, op := range ops {
		if len(op.Funcs()) == 0 {
			continue
		}
		args, isCall := op.Arguments()
		if !isCall {
			continue
		}
		for _, f := range op.Funcs() {
			for i, param := range f.Arguments() {
				if param != args[i] {
					arguments[param] = args[i]
				}
			}
		}
	}
	return arguments
}

// valueOf sees through the parameters of branches. Those of a loop may change from turn to turn.
func (l *liveness) valueOf(n *graph.Node) (float64, bool) {
	for l.arguments[n] != nil && n.Op().Enclosing() != nil && opinfo.Named(n.Op().Enclosing().Type()).Is(opinfo.Chooses) {
		n = l.arguments[n]
	}
	value, known := l.constant[n]
	return value, known
}

// needs gives what op takes, apart from the side that it is known not to choose.
func (l *liveness) needs(op *graph.Op) []*graph.Node {
	needs, functions := slices.Clone(op.Inputs()), op.Funcs()
	if len(needs) > 0 {
		condition, known := l.valueOf(needs[0])
		side, branch := 1, "then_branch"
		if condition == 0 {
			side, branch = 2, "else_branch"
		}
		switch {
		case known && len(needs) == 3 && (op.Type() == "Select" || op.Type() == "SelectV2"):
			needs = needs[side : side+1]
		case known && op.FuncAttr(branch) != nil:
			needs, functions = nil, []*graph.Func{op.FuncAttr(branch)}
		}
	}
	for _, f := range functions {
		needs = slices.Concat(needs, f.Results, f.Effects)
	}
	for _, control := range op.Controls() {
		if !opinfo.Named(control.Type()).Is(opinfo.Draws) { // a draw that is only waited for changes nothing
			needs = append(needs, control.Done())
		}
	}
	return needs
}

// evaluate notes what is known of op's outputs, given what is known of its inputs.
func (l *liveness) evaluate(op *graph.Op) {
	inputs := op.Inputs()
	if op.Conditional() {
		inputs = slices.DeleteFunc(slices.Clone(inputs), func(n *graph.Node) bool { return l.dead[n] })
		isDead := len(inputs) < len(op.Inputs())
		if op.Type() == "Merge" {
			isDead = len(inputs) == 0
		}
		if isDead || slices.ContainsFunc(op.Controls(), func(c *graph.Op) bool { return l.dead[c.Done()] }) {
			for _, n := range append(op.Outputs(), op.Done()) {
				l.dead[n] = true
			}
			return
		}
	}
	if op.Type() == "Switch" && op.NumOutputs() == 2 && len(inputs) == 2 {
		if taken, known := l.valueOf(inputs[1]); known {
			l.dead[op.Output(0)], l.dead[op.Output(1)] = taken != 0, taken == 0
		}
		if value, known := l.valueOf(inputs[0]); known {
			l.constant[op.Output(0)], l.constant[op.Output(1)] = value, value
		}
		return
	}
	if value, known := l.compute(op, inputs); known {
		l.constant[op.Node()] = value
	}
}

// compute knows the few ops that stand between a flag or a rate and its use.
func (l *liveness) compute(op *graph.Op, inputs []*graph.Node) (float64, bool) {
	if t := op.Node().Constant(); t != nil {
		if t.Len() != 1 || t.DType() != tensor.Bool && !t.DType().IsInteger() && !t.DType().IsFloat() {
			return 0, false
		}
		return t.Float(0), true
	}
	if len(inputs) == 0 || len(inputs) > 2 {
		return 0, false
	}
	first, last := inputs[0], inputs[len(inputs)-1]
	a, knowsA := l.valueOf(first)
	b, knowsB := l.valueOf(last)
	switch op.Type() {
	case "Identity", "PlaceholderWithDefault", "Squeeze", "Enter":
		return a, knowsA
	case "Merge":
		return a, knowsA && len(inputs) == 1
	case "Cast":
		return a, knowsA && (a == 0 || a == 1)
	case "LogicalNot":
		return 1 - a, knowsA
	case "Sub":
		return a - b, knowsA && knowsB
	case "Mul", "LogicalAnd":
		isOff := knowsA && a == 0 && isDraw(last) || knowsB && b == 0 && isDraw(first)
		return a * b, knowsA && knowsB || isOff
	case "GreaterEqual": // dropout keeps an element where uniform >= rate
		return 1, knowsB && b <= 0 && UnitUniform(inputs[0]) != nil
	case "Floor": // or, in TensorFlow 1, by floor(keep_prob + uniform)
		sum := inputs[0].Op()
		if sum.Type() != "Add" && sum.Type() != "AddV2" || len(sum.Inputs()) != 2 {
			return 0, false
		}
		keep, known := l.valueOf(sum.Inputs()[0])
		return keep, known && keep == math.Floor(keep) && UnitUniform(sum.Inputs()[1]) != nil
	}
	return 0, false
}

func isDraw(n *graph.Node) bool {
	return opinfo.Named(n.Op().Type()).Is(opinfo.Draws | opinfo.DrawsFromSeed)
}

// UnitUniform gives the op that draws n, if n is uniform in [0, 1), or else nil.
// Python writes such a draw as uniform * (1 - 0) + 0.
func UnitUniform(n *graph.Node) *graph.Op {
	op, inputs := n.Op(), n.Op().Inputs()
	switch op.Type() {
	case "RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2":
		return op
	case "Mul":
		if len(inputs) == 2 && isOneLessZero(inputs[1].Op()) {
			return UnitUniform(inputs[0])
		}
	case "Add", "AddV2":
		if len(inputs) == 2 && isScalar(inputs[1], 0) {
			return UnitUniform(inputs[0])
		}
	}
	return nil
}

func isOneLessZero(op *graph.Op) bool {
	inputs := op.Inputs()
	return op.Type() == "Sub" && len(inputs) == 2 && isScalar(inputs[0], 1) && isScalar(inputs[1], 0)
}

func isScalar(n *graph.Node, value float64) bool {
	t := n.Constant()
	return t != nil && t.Rank() == 0 && t.DType().IsFloat() && t.Float(0) == value
}
