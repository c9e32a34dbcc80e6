package export

import (
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// saver is the ops through which a loader reads and writes a model's variables.
type saver struct {
	filename, save, restore *graph.Node
	assignments             []*graph.Node
}

func (d *draft) addSaver(variables []*graph.Variable, byVariable keyMap) (s saver) {
	values := make([]*graph.Node, len(variables))
	keys := make([]string, len(variables))
	dtypes := make([]tensor.DType, len(variables))
	for i, v := range variables {
		values[i], keys[i], dtypes[i] = v.Value, byVariable[v], v.Value.DType()
	}
	whole := make([]string, len(keys))
	s.filename = d.name(d.Op("PlaceholderWithDefault", "model", graph.Attrs{"shape": tensor.Shape{}}), "save/Const")
	saved := d.name(d.Op("SaveV2", s.filename, keys, whole, values), "save/SaveV2")
	s.save = d.name(d.After(saved).Op("Identity", s.filename), "save/control_dependency")
	restored := d.Apply("RestoreV2", s.filename, keys, whole, graph.Attrs{"dtypes": dtypes})
	d.name(restored.Node(), "save/RestoreV2")
	for i, v := range variables {
		s.assignments = append(s.assignments,
			d.name(d.Op("AssignVariableOp", v.Handle, restored.Output(i)), "save/AssignVariableOp"))
	}
	s.restore = d.name(d.Group(s.assignments...), "save/restore_all")
	return s
}

func (d *draft) describeVariables(
	meta *tfpb.MetaGraphDef,
	variables []*graph.Variable,
	s saver,
	names map[*graph.Node]string,
) {
	meta.SaverDef = &tfpb.SaverDef{
		FilenameTensorName: names[s.filename], SaveTensorName: names[s.save], RestoreOpName: names[s.restore],
		Version: tfpb.SaverDef_V2,
	}
	var all, trainable tfpb.CollectionDef_BytesList
	var streams tfpb.CollectionDef_NodeList
	for i, v := range variables {
		if v.Role == ops.RandomRole {
			streams.Value = append(streams.Value, names[v.Handle])
		}
		encoded, err := proto.Marshal(&tfpb.VariableDef{
			VariableName: names[v.Handle], SnapshotName: names[v.Value], InitializerName: names[s.assignments[i]],
			IsResource: true, Trainable: v.Trainable,
		})
		d.Check(err)
		all.Value = append(all.Value, encoded)
		if v.Trainable {
			trainable.Value = append(trainable.Value, encoded)
		}
	}
	meta.CollectionDef["variables"] = &tfpb.CollectionDef{Kind: &tfpb.CollectionDef_BytesList_{BytesList: &all}}
	meta.CollectionDef["trainable_variables"] = &tfpb.CollectionDef{
		Kind: &tfpb.CollectionDef_BytesList_{BytesList: &trainable},
	}
	if streams.Value != nil {
		meta.CollectionDef[modelfile.StreamsCollection] = &tfpb.CollectionDef{
			Kind: &tfpb.CollectionDef_NodeList_{NodeList: &streams},
		}
	}
}
