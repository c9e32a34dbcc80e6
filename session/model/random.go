package model

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
)

// RandomOps lists the ops that make roots differ from run to run, whether or not they were given a seed. It leaves
// out those that a constant, or a placeholder's default, switches off.
func RandomOps(roots ...*graph.Node) []*graph.Op { return randomOps(graph.Needed(roots, nil), roots) }

// RandomOps is like the function, for a call.
func (s *Signature) RandomOps() []*graph.Op { return randomOps(s.needed, Nodes(s.Outputs)) }

func randomOps(ops []*graph.Op, roots []*graph.Node) (random []*graph.Op) {
	all := slices.Collect(graph.WithBodies(ops))
	if !slices.ContainsFunc(all, func(op *graph.Op) bool { return isDraw(op.Node()) }) {
		return nil
	}
	arguments := argumentsOf(all)
	for _, op := range liveOps(ops, roots) {
		if opinfo.Named(op.Type()).Is(opinfo.Draws) ||
			slices.ContainsFunc(behindSeed(op, arguments), (*graph.Op).Stateful) {
			random = append(random, op)
		}
	}
	return random
}

// seedVariables gives the variables in which ops keep their places in streams of random numbers.
func seedVariables(ops []*graph.Op) map[*graph.Variable]bool {
	seeds, arguments := map[*graph.Variable]bool{}, argumentsOf(ops)
	for _, op := range ops {
		for _, source := range behindSeed(op, arguments) {
			if v := source.Node().Variable(); v != nil && v.Value.DType().IsInteger() {
				seeds[v] = true
			}
		}
	}
	return seeds
}

// behindSeed lists the ops that the seed of a random op is computed from.
func behindSeed(op *graph.Op, arguments map[*graph.Node]*graph.Node) (sources []*graph.Op) {
	if !isDraw(op.Node()) {
		return nil
	}
	var pending []*graph.Node
	for i, arg := range op.Def().GetInputArg() {
		if i < len(op.Inputs()) && slices.Contains([]string{"seed", "key", "counter", "resource"}, arg.GetName()) {
			pending = append(pending, op.Inputs()[i])
		}
	}
	seen := map[*graph.Op]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		source := n.Op()
		switch {
		case arguments[n] != nil && source.IsParam():
			pending = append(pending, arguments[n])
		case !seen[source] && !opinfo.Named(source.Type()).Is(opinfo.ReadsShape):
			seen[source] = true
			sources = append(sources, source)
			pending = append(pending, source.Inputs()...)
		}
	}
	return sources
}
