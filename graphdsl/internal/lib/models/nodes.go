package models

import (
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
)

// Nodes implements [lib.NodeHolder].
func (v *Model) Nodes() []*session.Node {
	var nodes []*session.Node
	for _, variable := range v.Model.Variables {
		nodes = append(nodes, variable.Value)
	}
	for _, signature := range append([]*model.Signature{v.Model.Default}, v.Model.Signatures...) {
		nodes = append(nodes, model.Nodes(signature.Outputs)...)
	}
	return nodes
}

// Nodes implements [lib.NodeHolder].
func (v *Signature) Nodes() []*session.Node { return model.Nodes(v.Signature.Outputs) }
