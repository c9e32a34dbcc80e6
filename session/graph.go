package session

import (
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// The names of package graph, so that a program which builds and runs needs one import.
type (
	Node     = graph.Node
	Op       = graph.Op
	OpSpec   = graph.OpSpec
	OpDef    = graph.OpDef
	Attrs    = graph.Attrs
	Type     = graph.Type
	Func     = graph.Func
	Mark     = graph.Mark
	Variable = graph.Variable
	Builder  = graph.Builder
	Scope    = graph.Scope

	BuildError        = graph.BuildError
	DTypeError        = graph.DTypeError
	UnknownOpError    = graph.UnknownOpError
	MissingFeedsError = graph.MissingFeedsError
	FeedError         = graph.FeedError
	RunError          = graph.RunError
)

// Now is [graph.Now].
func Now() Mark { return graph.Now() }

// Captures is [graph.Captures].
func Captures(since Mark, roots ...*Node) []*Node { return graph.Captures(since, roots...) }

// Needed is [graph.Needed].
func Needed(roots []*Node, cut func(*Node) bool) []*Op { return graph.Needed(roots, cut) }

// Variables is [graph.Variables].
func Variables(roots ...*Node) []*Variable { return graph.Variables(roots...) }

// DTypeOf is [graph.DTypeOf].
func DTypeOf(value any) tensor.DType { return graph.DTypeOf(value) }

// HasNode is [graph.HasNode].
func HasNode(value any) bool { return graph.HasNode(value) }

// ToShape is [graph.ToShape].
func ToShape(value any) (tensor.Shape, error) { return graph.ToShape(value) }

// DecodeAttr is [graph.DecodeAttr].
func DecodeAttr(value *tfpb.AttrValue, resolve func(*tfpb.NameAttrList) (*Func, error)) (any, error) {
	return graph.DecodeAttr(value, resolve)
}
