package ops

import (
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// quantizationOf gives None, or a dict of a node's scale and zero point. Where each channel has its own,
// they are tensors, and the dict also has the channels' axis.
func quantizationOf(n *graph.Node) lib.Value {
	q := model.QuantizationOf(n)
	if q == nil {
		return nil
	}
	d := new(interp.Dict)
	if q.PerChannel() {
		d.Put("scale", tensor.Vector(q.Scale...))
		d.Put("zero_point", tensor.Vector(q.ZeroPoint...))
		d.Put("axis", q.Axis)
	} else {
		d.Put("scale", float64(q.Scale[0]))
		d.Put("zero_point", int(q.ZeroPoint[0]))
	}
	return d
}
