package model

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/session"
)

// effect is what running an op does besides giving its outputs. A later one covers the earlier.
type effect int

const (
	pure            effect = iota
	reads                  // state, or a stream of random numbers
	local                  // it checks, prints, or keeps state for the length of one run
	writesVariables        // and nothing else
	writesOther
)

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// effectOf is that of the op itself, apart from any function that it calls.
func effectOf(def *session.OpDef) effect {
	switch name := def.GetName(); {
	case hasAnyPrefix(name, "Assign", "Apply", "SparseApply", "ResourceApply", "ResourceSparseApply", "ResourceScatter",
		"ResourceStridedSliceAssign", "ResourceCountUpTo", "Rng", "StatefulUniform", "StatefulStandard", "StatefulTruncated", "StatefulRandom"):
		return writesVariables
	case !def.GetIsStateful():
		return pure
	case hasAnyPrefix(name, "ReadVariableOp", "ResourceGather", "Var", "LookupTableFind", "LookupTableSize", "LookupTableExport",
		"HashTable", "MutableHashTable", "MutableDenseHashTable", "If", "While", "Case", "StatefulPartitionedCall", "Empty", "Cudnn"),
		attrDef(def, "seed2") != nil && attrDef(def, "shared_name") == nil:
		return reads
	case hasAnyPrefix(name, "Assert", "CheckNumerics", "Print", "TensorArray", "Stack", "TemporaryVariable", "Timestamp",
		"TensorDataset", "TensorSliceDataset", "RangeDataset", "ReduceDataset", "DatasetToSingleElement", "XlaCallModule"):
		return local
	}
	return writesOther
}

// effectOfOps includes the functions that they call.
func effectOfOps(ops []*session.Op) (most effect) {
	for _, op := range ops {
		most = max(most, effectOf(op.Def()))
		for _, f := range op.Funcs() {
			most = max(most, effectOfOps(f.Ops()))
		}
	}
	return most
}

func (m *Model) effectOfNode(n *modelfile.Node) (most effect) {
	own := func(n *modelfile.Node) effect {
		def, err := m.session.OpDef(n.Op)
		switch {
		case n.Op == "_Arg":
			return pure
		case err != nil:
			return writesOther
		case refusalOf(n, def) != "":
			return writesOther
		}
		return effectOf(def)
	}
	if len(n.Functions()) == 0 {
		return own(n)
	}
	for inner := range m.file.WithBodies([]*modelfile.Node{n}) {
		most = max(most, own(inner))
	}
	return most
}

// dropIdleWaits frees the results of a call from waiting for reads, where nothing could write
// after them. tf.function adds such waits to everything, and they would make a run need the
// model's inputs even when a later tensor is fed.
func (m *Model) dropIdleWaits() {
	effects := map[*modelfile.Node]effect{}
	ordered := map[*modelfile.Node]bool{} // calls in which order matters
	for _, n := range m.file.Nodes {
		if n.Call != nil {
			effects[n] = m.effectOfNode(n)
			ordered[n.Call] = ordered[n.Call] || effects[n] >= writesVariables
			continue
		}
		for _, control := range n.Controls {
			if control.Callee != nil && !slices.Contains(control.Results, n) {
				ordered[control] = true
			}
		}
	}
	for _, n := range modelfile.Walk(m.file.Nodes, nil) {
		n.Controls = slices.DeleteFunc(n.Controls, func(control *modelfile.Node) bool {
			isIdle := control.Is("NoOp") && len(control.Controls) == 0 && (control.Call != nil || control.Callee != nil)
			return isIdle || effects[control] == reads && !ordered[control.Call]
		})
	}
}
