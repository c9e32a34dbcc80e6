package lite

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/graph"
)

// borrowed translates a Flex op, which holds the node of TensorFlow's that it runs.
func borrowed(o *op) []*graph.Node {
	encoded, err := o.FlexNode()
	o.Check(err)
	node := new(tfpb.NodeDef)
	o.Check(proto.Unmarshal(encoded, node))
	// The name is what show lists, so it must be what runs.
	if opType := strings.TrimPrefix(o.Type, "Flex"); node.GetOp() != opType {
		o.Failf("it holds a node of the op %q", node.GetOp())
	}
	def, err := o.Graph().OpDef(node.GetOp())
	o.Check(err)
	spec := graph.OpSpec{Type: node.GetOp(), Inputs: o.all(), Attrs: o.decodeAttrs(node, def)}
	o.body.host.Guard(o.Builder, def, &spec)
	add := func(b *graph.Builder) *graph.Op { return b.Add(spec) }

	name := string(node.GetAttr()["shared_name"].GetS())
	effect := opinfo.Of(def).Effect()
	switch {
	case name != "" && len(spec.Inputs) == 0:
		key := spec.Type + " " + name
		if o.body.borrowed[key] == nil {
			o.body.borrowed[key] = add(o.Builder)
		}
		return o.body.borrowed[key].Outputs()
	case effect > opinfo.Reads || len(o.Outputs) == 0:
		return o.write(add).Outputs()
	case effect == opinfo.Reads:
		return o.read(add).Outputs()
	}
	return add(o.Builder).Outputs()
}

// decodeAttrs leaves out those that the op does not have, and a shared name, which another load must not share.
func (o *op) decodeAttrs(node *tfpb.NodeDef, def *graph.OpDef) graph.Attrs {
	noFunctions := func(f *tfpb.NameAttrList) (*graph.Func, error) {
		o.Failf("it calls the function %s, which a TFLite file cannot hold", f.GetName())
		return nil, nil
	}
	attrs := graph.Attrs{}
	for _, attr := range def.GetAttr() {
		name := attr.GetName()
		encoded := node.GetAttr()[name]
		if encoded == nil || slices.Contains([]string{"shared_name", "use_node_name_sharing"}, name) {
			continue
		}
		value, err := graph.DecodeAttr(encoded, noFunctions)
		o.Check(err)
		attrs[name] = value
	}
	return attrs
}
