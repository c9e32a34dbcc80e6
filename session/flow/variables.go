package flow

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
)

// A loop takes the Value of a variable from outside, as it does any node. If the loop also writes the variable,
// that Value becomes a loop variable: each pass ends by reading the variable again, for the next.

// writtenBy gives the variables that a function may write.
func writtenBy(f *graph.Func) map[*graph.Variable]bool {
	written := map[*graph.Variable]bool{}
	for _, op := range f.Ops() {
		if !op.WritesVariables() {
			continue
		}
		for _, input := range op.Inputs() {
			if v := input.Variable(); v != nil && v.Handle == input {
				written[v] = true
			}
		}
	}
	return written
}

// carryVariables gives, for each value that a loop takes from outside, what it is in the first pass and in the next.
func carryVariables(b *graph.Builder, outside closure, cond, pass *graph.Func) (first, next []*graph.Node) {
	first, next = slices.Clone(outside.values), slices.Clone(outside.values)
	inCond, inPass := writtenBy(cond), writtenBy(pass)
	for i, n := range outside.values {
		v := n.Variable()
		if v == nil || v.Value != n {
			continue
		}
		if inCond[v] {
			b.Failf("while_loop: cond writes %s, which the loop also reads; move the write into body", n.Name())
		}
		if !inPass[v] {
			continue
		}
		reader := b.In(graph.Scope{Device: v.Handle.Op().Device(), Origin: b.Scope().Origin})
		next[i] = reader.AsGiven().After(pass.Effects...).Op("ReadVariableOp", v.Handle)
		// The first pass must see what the run has written before the loop, since the second will.
		first[i] = reader.Op("ReadVariableOp", v.Handle, graph.Attrs{graph.InOrder: true})
	}
	return first, next
}

// StaleReadError reports a node that a loop would use unchanged, although it is computed from a variable that the loop writes.
type StaleReadError struct {
	Node     *graph.Node
	Variable *graph.Variable
}

func (e *StaleReadError) Error() string {
	what := "a value"
	if e.Node.Named() {
		what = e.Node.Name()
	}
	const problem = "the loop changes %s, and uses %s, which is computed from it outside the loop and so only once"
	return fmt.Sprintf(problem, e.Variable.Value.Name(), what)
}

// refuseStaleReads fails if a loop's function uses what was computed outside from a variable that it writes.
// A step on a loss from outside would otherwise follow the first gradient in every pass.
func refuseStaleReads(b *graph.Builder, used []*graph.Node, written map[*graph.Variable]bool) {
	if len(written) == 0 {
		return
	}
	seen := map[*graph.Op]bool{}
	needsNoLook := func(n *graph.Node) bool {
		return seen[n.Op()] || takesOnlyShape(n.Op())
	}
	for _, n := range used {
		if n.Variable() != nil {
			continue
		}
		for _, op := range graph.Needed([]*graph.Node{n}, needsNoLook) {
			seen[op] = true
			if v := op.Node().Variable(); written[v] {
				b.Check(&StaleReadError{n, v})
			}
		}
	}
}

func takesOnlyShape(op *graph.Op) bool {
	return opinfo.Named(op.Type()).Is(opinfo.ReadsShape) || op.Type() == "ZerosLike" || op.Type() == "OnesLike"
}
