package export

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/atomicfile"
	"github.com/tfrepl/tfrepl/internal/checkpoint"
	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// saver is the ops through which a loader reads and writes a model's variables.
type saver struct {
	filename, save, restore *session.Node
	assignments             []*session.Node
}

func (d *draft) writeSavedModel(path string, signature Signature) {
	d.Check(checkReplaceable(path))
	inputs, outputs := d.nameAll(signature.Inputs), d.nameAll(signature.Outputs)
	variables := session.Variables(outputs...)
	keys := variableKeys(d.Session(), variables)
	content, err := snapshot(d.ctx, d.Session(), variables, keys)
	d.Check(err)

	roots := slices.Concat(inputs, outputs)
	var tables *session.Node
	if fills := d.fillTables(outputs); fills != nil {
		tables = d.name(d.Group(fills...), "init_all_tables")
		roots = append(roots, tables)
	}
	for _, v := range variables {
		// Loaders name a variable after its handle.
		roots = append(roots, d.name(v.Handle, keys[v]), d.name(v.Value, keys[v]+"/Read/ReadVariableOp"))
	}
	var saving saver
	if variables != nil {
		saving = d.addSaver(variables, content.keys)
		roots = slices.Concat(roots, saving.assignments, []*session.Node{saving.filename, saving.save, saving.restore})
	}
	graphDef, names := d.encode(roots, session.Encoding{Together: outputs})

	meta := &tfpb.MetaGraphDef{
		MetaInfoDef: &tfpb.MetaGraphDef_MetaInfoDef{Tags: []string{"serve"}, TensorflowVersion: capi.Version(), StrippedDefaultAttrs: true},
		GraphDef:    new(tfpb.GraphDef),
		SignatureDef: map[string]*tfpb.SignatureDef{"serving_default": {
			MethodName: "tensorflow/serving/predict",
			Inputs:     tensorInfos(withKeysOf(signature.Inputs, inputs), names),
			Outputs:    tensorInfos(withKeysOf(signature.Outputs, outputs), names),
		}},
		CollectionDef: map[string]*tfpb.CollectionDef{},
	}
	d.Check(proto.Unmarshal(graphDef, meta.GraphDef))
	if tables != nil {
		list := &tfpb.CollectionDef_NodeList{Value: []string{names[tables]}}
		meta.CollectionDef["saved_model_main_op"] = &tfpb.CollectionDef{Kind: &tfpb.CollectionDef_NodeList_{NodeList: list}}
	}
	if variables != nil {
		d.describeVariables(meta, variables, saving, names)
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(&tfpb.SavedModel{
		SavedModelSchemaVersion: 1, MetaGraphs: []*tfpb.MetaGraphDef{meta},
	})
	d.Check(err)

	// TensorFlow Serving wants a model in a numbered folder, so the parent is often new too.
	d.Check(os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o777))
	d.Check(atomicfile.WriteDir(path, func(folder string) error {
		err := os.Mkdir(filepath.Join(folder, "variables"), 0o777)
		if err == nil && variables != nil {
			err = checkpoint.Write(d.ctx, filepath.Join(folder, "variables", "variables"), content.byKey())
		}
		if err != nil {
			return fmt.Errorf("cannot write the variables of %s: %w", path, err)
		}
		return os.WriteFile(filepath.Join(folder, "saved_model.pb"), encoded, 0o666)
	}))
}

func (d *draft) addSaver(variables []*session.Variable, keys []string) (s saver) {
	values, dtypes := make([]*session.Node, len(variables)), make([]tensor.DType, len(variables))
	for i, v := range variables {
		values[i], dtypes[i] = v.Value, v.Value.DType()
	}
	whole := make([]string, len(keys))
	s.filename = d.name(d.Op("PlaceholderWithDefault", "model", session.Attrs{"shape": tensor.Shape{}}), "save/Const")
	saved := d.name(d.Op("SaveV2", s.filename, keys, whole, values), "save/SaveV2")
	s.save = d.name(d.After(saved).Op("Identity", s.filename), "save/control_dependency")
	restored := d.Apply("RestoreV2", s.filename, keys, whole, session.Attrs{"dtypes": dtypes})
	d.name(restored.Node(), "save/RestoreV2")
	for i, v := range variables {
		s.assignments = append(s.assignments, d.name(assign(d.Builder, v, restored.Output(i)), "save/AssignVariableOp"))
	}
	s.restore = d.name(d.Group(s.assignments...), "save/restore_all")
	return s
}

func (d *draft) describeVariables(meta *tfpb.MetaGraphDef, variables []*session.Variable, s saver, names map[*session.Node]string) {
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
		if all.Value = append(all.Value, encoded); v.Trainable {
			trainable.Value = append(trainable.Value, encoded)
		}
	}
	meta.CollectionDef["variables"] = &tfpb.CollectionDef{Kind: &tfpb.CollectionDef_BytesList_{BytesList: &all}}
	meta.CollectionDef["trainable_variables"] = &tfpb.CollectionDef{Kind: &tfpb.CollectionDef_BytesList_{BytesList: &trainable}}
	if streams.Value != nil {
		meta.CollectionDef[modelfile.StreamsCollection] = &tfpb.CollectionDef{Kind: &tfpb.CollectionDef_NodeList_{NodeList: &streams}}
	}
}

func tensorInfos(nodes map[string]*session.Node, names map[*session.Node]string) map[string]*tfpb.TensorInfo {
	infos := map[string]*tfpb.TensorInfo{}
	for key, n := range nodes {
		infos[key] = &tfpb.TensorInfo{
			Encoding: &tfpb.TensorInfo_Name{Name: names[n]}, Dtype: tfpb.DataType(n.DType()), TensorShape: tfpb.NewShape(n.Shape()),
		}
	}
	return infos
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// checkReplaceable allows a folder that is absent or empty, or that holds a SavedModel and nothing else.
func checkReplaceable(path string) error {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	if !exists(filepath.Join(path, "saved_model.pb")) && !exists(filepath.Join(path, "saved_model.pbtxt")) {
		return fmt.Errorf("%s is a folder that holds no SavedModel, so it was left alone; choose a new or empty one", path)
	}
	parts := []string{"saved_model.pb", "saved_model.pbtxt", "fingerprint.pb", "keras_metadata.pb", "variables", "assets", "debug"}
	var others []string
	for _, entry := range entries {
		if !slices.Contains(parts, entry.Name()) {
			others = append(others, entry.Name())
		}
	}
	if others != nil {
		return fmt.Errorf("%s holds %s beside its model, so it was left alone; move those or choose another folder", path, strings.Join(others, ", "))
	}
	return nil
}
