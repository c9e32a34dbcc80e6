package model

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/graph"
)

// splitCalls gives a layer's ops, which are oldest first, by the call of the layer that made them.
func (l *layering) splitCalls(scope *nameScope, ops []*graph.Op) [][]*graph.Op {
	if len(ops) == 0 {
		return nil
	}
	if l.numbered {
		return splitByScope(ops, len(scope.parts))
	}
	// Keras 2 has one scope for all calls, in which the ops of the first come again.
	steps := make([]string, len(ops))
	for i, op := range ops {
		steps[i] = op.Type() + " " + withoutNumber(lastPart(originOf(op).plain))
	}
	for length := 1; length <= len(ops)/2; length++ {
		if len(ops)%length != 0 || !slices.Equal(steps[length:], steps[:len(ops)-length]) {
			continue
		}
		if calls := slices.Collect(slices.Chunk(ops, length)); l.areCalls(calls) {
			return calls
		}
	}
	return [][]*graph.Op{ops}
}

// splitByScope is for Keras 3, which gives each call a scope with a number of its own.
func splitByScope(ops []*graph.Op, depth int) (calls [][]*graph.Op) {
	index := map[string]int{}
	for _, op := range ops {
		scope := strings.Join(scopesOf(op)[:depth], "/")
		if _, known := index[scope]; !known {
			index[scope] = len(calls)
			calls = append(calls, nil)
		}
		calls[index[scope]] = append(calls[index[scope]], op)
	}
	return calls
}

// areCalls tells calls of one layer from the like steps of a single call. Calls have the same weights, and each takes
// either what earlier ones gave or something new. A step of a sum, or of an unrolled RNN, takes both.
func (l *layering) areCalls(runs [][]*graph.Op) bool {
	weights := l.weights.usedBy(runs[0])
	earlier := setOf(runs[0])
	for _, run := range runs[1:] {
		own := setOf(run)
		continues, takesNew := false, false
		for _, op := range run {
			for _, input := range op.Inputs() {
				source := input.Op()
				continues = continues || earlier[source]
				takesNew = takesNew || l.weights.varies[source] && !earlier[source] && !own[source]
			}
		}
		isStep := continues && (takesNew || len(weights) == 0)
		if isStep || !slices.Equal(l.weights.usedBy(run), weights) {
			return false
		}
		for _, op := range run {
			earlier[op] = true
		}
	}
	return true
}
