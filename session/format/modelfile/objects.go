package modelfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/tfpb"
)

// TensorFlow 2 also saves the graph of Python objects that it was given, and Python loads a model from that alone.
// It can say what the graph's nodes do not: which variables are meant, and which functions can be called.

// HasObjects reports whether the model was written by TensorFlow 2, so that much of its top level only serves saving.
func (f *File) HasObjects() bool { return f.Meta.GetObjectGraphDef() != nil }

func (f *File) object(id int32) *tfpb.SavedObject {
	return at(f.Meta.GetObjectGraphDef().GetNodes(), id)
}

func (f *File) concrete(name string) *tfpb.SavedConcreteFunction {
	return f.Meta.GetObjectGraphDef().GetConcreteFunctions()[name]
}

// at gives the item that a file refers to by its index, or the zero value.
func at[T any](items []T, i int32) (item T) {
	if i >= 0 && int(i) < len(items) {
		item = items[i]
	}
	return item
}

// readObjects learns which object each node stands for from the calls that capture them.
func (f *File) readObjects() {
	f.objects = map[int32]*Node{}
	for _, call := range f.Top.Nodes {
		bound := f.concrete(call.Attrs["f"].GetFunc().GetName()).GetBoundInputs()
		for i := 0; i < len(bound) && len(bound) <= len(call.Inputs); i++ {
			if ref := call.Inputs[len(call.Inputs)-len(bound)+i]; ref.Index == 0 {
				f.objects[bound[i]] = ref.Node
			}
		}
	}
	var paths map[int32]string
	for i, object := range f.Meta.GetObjectGraphDef().GetNodes() {
		saved, id := object.GetVariable(), int32(i)
		if saved == nil {
			continue
		}
		name := saved.GetName()
		if name == "Variable" { // it was given no name, so its attribute says more
			if paths == nil {
				paths = f.objectPaths()
			}
			name = cmp.Or(paths[id], name)
		}
		if f.objects[id] == nil {
			f.objects[id] = f.Top.add(
				&Node{Name: name, Op: "VarHandleOp", Attrs: typeAttrs(saved.GetDtype(), saved.GetShape())},
			)
			f.objects[id].Attrs["shared_name"] = &tfpb.AttrValue{
				Value: &tfpb.AttrValue_S{S: fmt.Append(nil, "object ", id)},
			}
		}
		if n := f.objects[id]; n.IsVariable() {
			f.Variables[n] = &Variable{
				Name:      cmp.Or(name, n.Name),
				Trainable: saved.GetTrainable(),
				Saved:     true,
				Object:    id,
				Place:     Place{Key: name},
			}
		}
	}
	f.readGradients()
}

func typeAttrs(dtype tfpb.DataType, shape *tfpb.TensorShapeProto) map[string]*tfpb.AttrValue {
	return map[string]*tfpb.AttrValue{
		"dtype": {Value: &tfpb.AttrValue_Type{Type: dtype}},
		"shape": {Value: &tfpb.AttrValue_Shape{Shape: cmp.Or(shape, tfpb.NewShape(nil))}},
	}
}

// eachObject visits the objects from the root outwards, each by the shortest way, for as long as visit is true.
func (f *File) eachObject(visit func(parent int32, name string, child int32) bool) {
	seen := map[int32]bool{0: true}
	for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
		for _, child := range f.object(queue[0]).GetChildren() {
			if id := child.GetNodeId(); !seen[id] && visit(queue[0], child.GetLocalName(), id) {
				seen[id] = true
				queue = append(queue, id)
			}
		}
	}
}

func (f *File) objectPaths() map[int32]string {
	paths := map[int32]string{}
	f.eachObject(func(parent int32, name string, child int32) bool {
		paths[child] = strings.TrimPrefix(paths[parent]+"/"+name, "/")
		return true
	})
	return paths
}

// ObjectKeys gives the keys of the model's objects in a checkpoint. As in Python, two objects are
// the same if the same attributes lead to them.
func (f *File) ObjectKeys(stored []*tfpb.TrackableObjectGraph_TrackableObject) map[int32]string {
	type attribute struct {
		parent int32
		name   string
	}
	children := map[attribute]int32{}
	for id, object := range stored {
		for _, child := range object.GetChildren() {
			children[attribute{int32(id), child.GetLocalName()}] = child.GetNodeId()
		}
	}
	same := map[int32]int32{0: 0}
	f.eachObject(func(parent int32, name string, child int32) bool {
		other, found := children[attribute{same[parent], name}]
		if found {
			same[child] = other
		}
		return found
	})
	for id, other := range maps.Clone(same) {
		slots := map[attribute]int32{}
		for _, slot := range at(stored, other).GetSlotVariables() {
			slots[attribute{slot.GetOriginalVariableNodeId(), slot.GetSlotName()}] = slot.GetSlotVariableNodeId()
		}
		for _, slot := range f.object(id).GetSlotVariables() {
			same[slot.GetSlotVariableNodeId()] = slots[attribute{same[slot.GetOriginalVariableNodeId()], slot.GetSlotName()}]
		}
	}
	keys := map[int32]string{}
	for id, other := range same {
		for _, attribute := range at(stored, other).GetAttributes() {
			if attribute.GetName() == "VARIABLE_VALUE" && id != 0 {
				keys[id] = attribute.GetCheckpointKey()
			}
		}
	}
	return keys
}

// captured gives the top-level node for an object that a function captures, or nil.
func (f *File) captured(id int32) *Node {
	if n, known := f.objects[id]; known {
		return n
	}
	f.objects[id] = nil // in case it captures itself
	object := f.object(id)
	switch {
	case object.GetConstant() != nil:
		f.objects[id] = f.Top.byName[object.GetConstant().GetOperation()]
	case object.GetAsset() != nil:
		f.objects[id] = at(f.Assets, object.GetAsset().GetAssetFileDefIndex()).Node
	default: // a table, whose op has the same shared name wherever it is made
		for _, child := range object.GetChildren() {
			traces, _ := tracesOf(f.object(child.GetNodeId()))
			if child.GetLocalName() == "_create_resource" && len(traces) > 0 {
				f.objects[id] = f.addCall(fmt.Sprint("resource_", id), traces[0], nil)
			}
		}
	}
	return f.objects[id]
}

// addCall adds a call of a saved function to the top level. It gives nil if what that captures is not to be had.
func (f *File) addCall(name, function string, inputs []Ref) *Node {
	for _, id := range f.concrete(function).GetBoundInputs() {
		inputs = append(inputs, Ref{Node: f.captured(id)})
		if f.captured(id) == nil {
			return nil
		}
	}
	attrs := map[string]*tfpb.AttrValue{"f": {Value: &tfpb.AttrValue_Func{Func: &tfpb.NameAttrList{Name: function}}}}
	return f.Top.add(
		&Node{Name: "StatefulPartitionedCall_" + name, Op: "StatefulPartitionedCall", Attrs: attrs, Inputs: inputs},
	)
}

// Gradient is a function saved by tf.custom_gradient. It takes a gradient for each input of the
// IdentityN op that names it, and then its captures.
type Gradient struct {
	Function string
	Captures []Capture
	Gives    []bool // for each of that op's inputs, whether it has a result
}

// Capture is a tensor of a function, or else a node of the top level. It is empty if the file does not have it.
type Capture struct {
	Function, Tensor string
	Node             *Node
}

func (f *File) readGradients() {
	f.Gradients = map[string]*Gradient{}
	for _, registered := range f.Meta.GetGraphDef().GetLibrary().GetRegisteredGradients() {
		g, saved := &Gradient{Function: registered.GetGradientFunc()}, f.concrete(registered.GetGradientFunc())
		for _, id := range saved.GetBoundInputs() {
			inner := f.object(id).GetCapturedTensor()
			g.Captures = append(g.Captures, Capture{inner.GetConcreteFunction(), inner.GetName(), f.captured(id)})
		}
		for _, result := range itemsOf(saved.GetOutputSignature()) {
			g.Gives = append(g.Gives, result.GetNoneValue() == nil)
		}
		f.Gradients[registered.GetRegisteredOpType()] = g
	}
}

// Spare lists the variables of TensorFlow 2's objects, in order.
func (f *File) Spare() []*Node {
	return slices.DeleteFunc(slices.Clone(f.Top.Nodes), func(n *Node) bool {
		return f.Variables[n] == nil || f.Variables[n].Object == 0
	})
}
