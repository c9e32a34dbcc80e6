package model

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
)

// origin is the [graph.Op.Origin] of a model's ops: what the file said of them.
type origin struct {
	model    *Model
	op       string                    // its type there
	name     string                    // plain, unless another node had that first; then path
	plain    string                    // path without the parts that only say "a call"
	path     string                    // the names of the calls around it, then its own
	function string                    // that it was in, if any
	node     string                    // its own name there
	shapes   *tfpb.AttrValue_ListValue // of its outputs, if stated

	layer    *layerName
	inLayer  string // plain without its layer's scope, and the same in each call of the layer; may be ""
	beside   bool   // it depends on no input, and only supplies its layer
	features []Feature

	// These are for a TFLite model.
	operator     *tflite.Operator // that it is a part of; nil for an input, a constant or a variable
	tensor       *tflite.Tensor   // that it gives; nil for an intermediate step
	intermediate bool
}

func originOf(op *graph.Op) *origin {
	o, _ := op.Origin().(*origin)
	return o
}

// Of gives the load that op comes from, or that the op comes from of which it is a copy or gradient. It may be nil.
func Of(op *graph.Op) *Model {
	if o := originOf(op); o != nil {
		return o.model
	}
	return nil
}

// Loaded reports whether [Of] gives a model.
func Loaded(op *graph.Op) bool { return originOf(op) != nil }

// PlainName is n's name without the calls around it, which is the same in every signature's copy of a layer.
func PlainName(n *graph.Node) string {
	if o := originOf(n.Op()); o != nil && n.Variable() == nil {
		return modelfile.TensorName(o.plain, n.Index())
	}
	return n.Name()
}

// FileName is the name of op's node in the file, after those of the calls around it.
func FileName(op *graph.Op) string {
	if o := originOf(op); o != nil {
		return o.path
	}
	return op.Node().Name()
}

// FeaturesOf lists what a model parses from the tf.Examples that are fed to one of its inputs.
func FeaturesOf(input *graph.Node) []Feature {
	if o := originOf(input.Op()); o != nil {
		return o.features
	}
	return nil
}

// AssetOf gives the asset whose path n holds, if it holds one.
func AssetOf(n *graph.Node) (Asset, bool) {
	if m := Of(n.Op()); m != nil {
		if i := slices.IndexFunc(m.Assets, func(a Asset) bool { return a.Node == n }); i >= 0 {
			return m.Assets[i], true
		}
	}
	return Asset{}, false
}
