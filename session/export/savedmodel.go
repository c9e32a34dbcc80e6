package export

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

const graphFile = "saved_model.pb"

// savedModel is what goes into a SavedModel's folder.
type savedModel struct {
	graph     []byte
	tags      []string
	variables map[string]*tensor.Tensor
	keying    checkpoint.Keying
	files     map[string]string // the path to copy from, by the path within the folder
}

func (m savedModel) fill(d *draft, folder string) error {
	err := os.Mkdir(filepath.Join(folder, "variables"), 0o777)
	if err == nil && len(m.variables) > 0 {
		err = checkpoint.Write(d.ctx, filepath.Join(folder, "variables", "variables"), m.variables, m.keying)
	}
	for name, source := range m.files {
		if err == nil {
			err = cmp.Or(d.ctx.Err(), copyFile(source, filepath.Join(folder, name)))
		}
	}
	return cmp.Or(err, os.WriteFile(filepath.Join(folder, graphFile), m.graph, 0o666))
}

// compose writes a SavedModel from nodes, in the form of TensorFlow 1: one flat graph, with a saver
// and an op that fills its tables. Its assets join files.
func (d *draft) compose(signatures []signature, tags []string, files map[string]string, names Names) savedModel {
	assets := &assetSet{draft: d, files: files, nodes: map[string]*graph.Node{}}
	inputs, groups := d.nameSignatures(signatures)
	outputs := slices.Concat(groups...)
	variables := d.withValues(outputs)
	keys := d.keys(variables, names)
	content, err := snapshot(d.ctx, d.session, variables, keys)
	d.Check(err)

	roots := slices.Concat(inputs, outputs)
	starts := d.fillTables(outputs, assets.tableFillers(outputs))
	for _, user := range d.assetUsers(outputs) {
		// Loaders tell only the first op where the assets are.
		path := assets.node(user.asset)
		starts = append(starts, d.Op("AssignVariableOp", user.variable.Handle, path))
		content[keys[user.variable]] = path.Constant()
	}
	var start *graph.Node
	if starts != nil {
		start = d.name(d.Group(starts...), "init_all_tables")
		roots = slices.Concat(roots, inKeyOrder(assets.nodes), []*graph.Node{start})
	}
	keying := names.keying(keys)
	for _, v := range variables {
		// Loaders name a variable after its handle.
		roots = append(roots, d.name(v.Handle, keys[v]), d.name(v.Value, keys[v]+"/Read/ReadVariableOp"))
		if model.Loaded(v.Handle.Op()) {
			keying = checkpoint.Unstated
		}
	}
	var saving saver
	if len(variables) > 0 {
		saving = d.addSaver(variables, keys)
		roots = slices.Concat(roots, saving.assignments, []*graph.Node{saving.filename, saving.save, saving.restore})
	}
	graphDef, nodeNames := d.encode(roots, session.Encoding{Together: groups})

	meta := &tfpb.MetaGraphDef{
		MetaInfoDef: &tfpb.MetaGraphDef_MetaInfoDef{
			Tags:                 tags,
			TensorflowVersion:    capi.Version(),
			StrippedDefaultAttrs: true,
		},
		GraphDef:      new(tfpb.GraphDef),
		SignatureDef:  map[string]*tfpb.SignatureDef{},
		CollectionDef: map[string]*tfpb.CollectionDef{},
		AssetFileDef:  assets.describe(nodeNames),
	}
	d.Check(proto.Unmarshal(graphDef, meta.GraphDef))
	d.describeOps(meta)
	for _, s := range signatures {
		meta.SignatureDef[s.name] = &tfpb.SignatureDef{
			MethodName: cmp.Or(s.method, "tensorflow/serving/predict"),
			Inputs:     d.tensorInfos(s.inputs, s.inputPorts, nodeNames),
			Outputs:    d.tensorInfos(s.outputs, s.outputPorts, nodeNames),
		}
	}
	if start != nil {
		list := &tfpb.CollectionDef_NodeList{Value: []string{nodeNames[start]}}
		meta.CollectionDef["saved_model_main_op"] = &tfpb.CollectionDef{
			Kind: &tfpb.CollectionDef_NodeList_{NodeList: list},
		}
	}
	if len(variables) > 0 {
		d.describeVariables(meta, variables, saving, nodeNames)
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(&tfpb.SavedModel{
		SavedModelSchemaVersion: 1, MetaGraphs: []*tfpb.MetaGraphDef{meta},
	})
	d.Check(err)
	return savedModel{encoded, tags, content, keying, files}
}

// nameSignatures gives the signatures their last form. It lists all inputs, and the outputs of each.
func (d *draft) nameSignatures(signatures []signature) (inputs []*graph.Node, groups [][]*graph.Node) {
	for i := range signatures {
		s := &signatures[i]
		s.rewrite(d.assetsIntoVariables)
		s.rewrite(d.keepGroupsApart)
		if i > 0 {
			s.rewrite(d.withOwnWrites)
		}
		if s.inputPorts == nil {
			d.Check(checkParameters(slices.Sorted(maps.Keys(s.inputs))))
		}
		for _, port := range s.inputPorts {
			if port.Name != "" { // which some clients feed it by
				d.name(s.inputs[port.Key], strings.TrimSuffix(port.Name, ":0"))
			}
		}
		for _, key := range slices.Sorted(maps.Keys(s.inputs)) {
			inputs = append(inputs, d.name(s.inputs[key], key))
		}
	}
	for _, s := range signatures {
		for _, key := range slices.Sorted(maps.Keys(s.outputs)) {
			// A loaded signature's outputs keep their names. But a server cannot fetch what it feeds.
			if s.outputPorts == nil || slices.Contains(inputs, s.outputs[key]) {
				s.outputs[key] = d.name(d.ending(s.outputs[key]), key)
			}
		}
		groups = append(groups, inKeyOrder(s.outputs))
	}
	// TFLite's converter has one table of names for signatures and variables.
	for _, s := range signatures {
		d.taken.uniqueInAnyCase(s.name)
	}
	return inputs, groups
}

// describeOps adds the shapes of outputs and the definitions of ops, for readers that do without TensorFlow.
func (d *draft) describeOps(meta *tfpb.MetaGraphDef) {
	byName, types := map[string]*graph.Op{}, map[string]bool{}
	for op, name := range d.names {
		byName[name] = op
	}
	for _, node := range meta.GetGraphDef().GetNode() {
		types[node.GetOp()] = true
		op := byName[node.GetName()]
		hasShapes := op != nil && op.NumOutputs() > 0 && !op.Conditional()
		if hasShapes && len(node.GetAttr()) > 0 {
			shapes := new(tfpb.AttrValue_ListValue)
			for _, output := range op.Outputs() {
				shapes.Shape = append(shapes.Shape, tfpb.NewShape(output.Shape()))
			}
			node.Attr["_output_shapes"] = &tfpb.AttrValue{Value: &tfpb.AttrValue_List{List: shapes}}
		}
	}
	for _, function := range meta.GetGraphDef().GetLibrary().GetFunction() {
		for _, node := range function.GetNodeDef() {
			types[node.GetOp()] = true
		}
	}
	meta.MetaInfoDef.StrippedOpList = new(tfpb.OpList)
	for _, opType := range slices.Sorted(maps.Keys(types)) {
		def, err := d.session.OpDef(opType)
		d.Check(err)
		meta.MetaInfoDef.StrippedOpList.Op = append(meta.MetaInfoDef.StrippedOpList.Op, def)
	}
}

// tensorInfos describes the inputs or outputs of a signature. If it was loaded, its ports say which are parts of one tensor.
func (d *draft) tensorInfos(
	nodes map[string]*graph.Node,
	ports []model.Port,
	names map[*graph.Node]string,
) map[string]*tfpb.TensorInfo {
	infos := map[string]*tfpb.TensorInfo{}
	for key, n := range nodes {
		infos[key] = &tfpb.TensorInfo{
			Encoding: &tfpb.TensorInfo_Name{
				Name: names[n],
			},
			Dtype:       tfpb.DataType(n.DType()),
			TensorShape: tfpb.NewShape(n.Shape()),
		}
	}
	renamed, wholes := map[string]string{}, map[string]*tfpb.TensorInfo{}
	for _, port := range ports {
		infos[port.Key].TensorShape = tfpb.NewShape(port.Shape)
		if port.Whole != nil {
			renamed[port.Name], renamed[strings.TrimSuffix(port.Name, ":0")] = names[nodes[port.Key]], names[nodes[port.Key]]
			wholes[port.Whole.Key] = new(tfpb.TensorInfo)
			d.Check(proto.Unmarshal(port.Whole.Info, wholes[port.Whole.Key]))
			delete(infos, port.Key)
		}
	}
	for key, whole := range wholes {
		infos[key] = rename(whole, renamed)
	}
	return infos
}

// rename changes the names of the tensors within info, and returns it.
func rename(info *tfpb.TensorInfo, renamed map[string]string) *tfpb.TensorInfo {
	switch encoding := info.GetEncoding().(type) {
	case *tfpb.TensorInfo_Name:
		encoding.Name = renamed[encoding.Name]
	case *tfpb.TensorInfo_CooSparse_:
		parts := encoding.CooSparse
		for _, name := range []*string{&parts.IndicesTensorName, &parts.ValuesTensorName, &parts.DenseShapeTensorName} {
			*name = renamed[*name]
		}
	}
	for _, component := range info.GetCompositeTensor().GetComponents() {
		rename(component, renamed)
	}
	return info
}
