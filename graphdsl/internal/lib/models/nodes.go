package models

import (
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

// Nodes implements [lib.NodeHolder].
func (v *Model) Nodes() []*graph.Node {
	var nodes []*graph.Node
	for _, variable := range v.Model.Variables {
		nodes = append(nodes, variable.Value)
	}
	for _, signature := range append([]*model.Signature{v.Model.Default}, v.Model.Signatures...) {
		nodes = append(nodes, model.Nodes(signature.Outputs)...)
	}
	return nodes
}

// Nodes implements [lib.NodeHolder].
func (v *Signature) Nodes() []*graph.Node { return model.Nodes(v.Signature.Outputs) }
