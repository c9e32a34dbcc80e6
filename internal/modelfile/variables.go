package modelfile

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/internal/checkpoint"
	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Variable is a resource or reference variable.
type Variable struct {
	Node      *Node
	Name      string // as its layer named it; unique among live variables
	DType     tensor.DType
	Shape     tensor.Shape
	Trainable bool
	Live      bool   // a signature uses it
	Stream    bool   // it is a random op's place in its stream, and no weight
	Key       string // in the checkpoint, if it is there
	Direct    bool   // its value is Checkpoint.Read(Key), and File.Restore leaves it alone
}

// StreamsCollection is the collection in which an export lists the variables of its random ops.
const StreamsCollection = "tfrepl_random_streams"

// IsVariable reports whether n is a resource or reference variable.
func (n *Node) IsVariable() bool { return n.Is("VarHandleOp", "VariableV2", "Variable") }

// SharedName is equal for the nodes of a graph that stand for one variable or table.
func (n *Node) SharedName() string {
	const anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
	name := n.Text("shared_name")
	if name == "" || name == anonymous {
		name = n.Path
	}
	return n.Text("container") + "\x00" + name
}

// LiveVariables are those that the signatures use, in the order of use, without random streams.
func (f *File) LiveVariables() []*Variable {
	return slices.DeleteFunc(slices.Clone(f.Variables), func(v *Variable) bool { return !v.Live || v.Stream })
}

func (f *File) readVariables(file string) error {
	shared := map[string]*Variable{}
	trainable := f.trainableNames()
	for _, n := range f.names.ordered {
		if !n.IsVariable() || shared[n.SharedName()] != nil {
			continue
		}
		v := &Variable{Node: n, Name: n.Layer, DType: n.DType("dtype"), Shape: f.DeclaredShape(n), Live: f.names.rank[n] <= inSignature}
		v.Trainable = v.DType.IsFloat() && (trainable == nil || trainable[n.Path])
		shared[n.SharedName()] = v
		f.Variables = append(f.Variables, v)
	}
	for _, name := range f.meta.GetCollectionDef()[StreamsCollection].GetNodeList().GetValue() {
		if n, err := f.topNode(name); err == nil && shared[n.SharedName()] != nil {
			shared[n.SharedName()].Stream = true
		}
	}
	prefix := f.Options.Checkpoint
	switch saver := f.meta.GetSaverDef(); {
	case saver.GetRestoreOpName() != "":
		own := strings.TrimSuffix(file, ".meta")
		if f.Format == SavedModel {
			own = filepath.Join(filepath.Dir(file), "variables", "variables")
		}
		if err := f.readSaver(saver, cmp.Or(prefix, own), shared); err != nil {
			return fmt.Errorf("its saver: %w", err)
		}
	case prefix != "":
		f.matchByName(prefix)
	}
	if f.Checkpoint != nil && f.CheckpointErr == nil {
		f.CheckpointErr = f.nameByObjects()
	}
	taken := map[string]int{}
	for _, v := range f.Variables {
		if taken[v.Name]++; taken[v.Name] > 1 {
			v.Name = fmt.Sprintf("%s#%d", v.Name, taken[v.Name])
		}
	}
	return nil
}

// trainableNames reads TensorFlow 1's collection. It is nil where the file does not say.
func (f *File) trainableNames() map[string]bool {
	collections := f.meta.GetCollectionDef()
	if collections["variables"] == nil {
		return nil
	}
	names := map[string]bool{}
	for _, encoded := range collections["trainable_variables"].GetBytesList().GetValue() {
		if def := new(tfpb.VariableDef); proto.Unmarshal(encoded, def) == nil {
			name, _ := splitIndex(def.GetVariableName())
			names[name] = true
		}
	}
	return names
}

func (f *File) canRead(key string) bool {
	_, _, readable := f.Checkpoint.Type(key)
	return readable
}

// matchByName serves a graph without a saver.
func (f *File) matchByName(prefix string) {
	if f.Checkpoint, f.CheckpointErr = checkpoint.Open(prefix); f.CheckpointErr != nil {
		return
	}
	for _, v := range f.Variables {
		if f.canRead(v.Node.Path) {
			v.Key, v.Direct = v.Node.Path, true
		} else if v.Live {
			f.CheckpointErr = fmt.Errorf("the checkpoint %s has no variable %q", prefix, v.Name)
		}
	}
}

// readSaver learns each variable's key from the restore op. Where a RestoreV2 does nothing but
// fill variables, it is cut out, so that only those in use need be read.
func (f *File) readSaver(saver *tfpb.SaverDef, prefix string, shared map[string]*Variable) (err error) {
	if f.Restore, err = f.topNode(saver.GetRestoreOpName()); err != nil {
		return err
	}
	if f.RestorePath, err = f.topNode(saver.GetFilenameTensorName()); err != nil {
		return err
	}
	nodes := Walk([]*Node{f.Restore}, nil)
	if slices.ContainsFunc(nodes, (*Node).restoresState) {
		f.Checkpoint, f.CheckpointErr = checkpoint.Open(prefix)
	}
	readers := map[*Node]*reader{}
	var keys []string
	for _, n := range nodes {
		if n.Is("RestoreV2") && n.Input(0).Node == (Ref{Node: f.RestorePath}).Source().Node {
			readers[n] = &reader{n.Input(1).Node.Strings(), n.Input(2).Node.Strings(), map[*Node]*Variable{}}
			keys = append(keys, readers[n].keys...)
		}
		if !n.Is("Assign", "AssignVariableOp") || !n.Input(0).Node.IsVariable() {
			continue
		}
		v, value := shared[n.Input(0).Node.SharedName()], n.Input(1)
		if r := readers[value.Node]; r != nil && value.Index < min(len(r.keys), len(r.slices)) {
			if v.Key = r.keys[value.Index]; r.slices[value.Index] == "" && f.canRead(v.Key) {
				r.assigns[n] = v
			}
		}
	}
	if f.CheckpointErr == nil {
		f.CheckpointErr = f.Checkpoint.CheckHolds(keys)
	}
	maps.DeleteFunc(readers, func(_ *Node, r *reader) bool { return !r.fillsVariablesOnly() })
	for _, r := range readers {
		for assign, v := range r.assigns {
			v.Direct = true
			assign.Op, assign.Inputs, assign.Attrs = "NoOp", nil, nil
		}
	}
	for _, n := range nodes {
		n.Controls = slices.DeleteFunc(n.Controls, func(control *Node) bool { return readers[control] != nil })
	}
	return nil
}

// reader is a RestoreV2 op, and the ops that assign whole tensors from it.
type reader struct {
	keys, slices []string
	assigns      map[*Node]*Variable
}

func (r *reader) fillsVariablesOnly() bool {
	tensors := len(r.keys)
	if slices.Contains(r.keys, checkpoint.ObjectGraphKey) {
		tensors--
	}
	return r.keys != nil && len(r.assigns) == tensors
}

// restoresState is false for the restore op of a TensorFlow 2 model that has none.
func (n *Node) restoresState() bool {
	return strings.HasPrefix(n.Op, "Restore") && !slices.Equal(n.Input(1).Node.Strings(), []string{checkpoint.ObjectGraphKey})
}

// nameByObjects gives variables the names that Python knew them by. The graph's own
// names have suffixes, and the checkpoint's keys are paths of attributes.
func (f *File) nameByObjects() error {
	objects, err := f.Checkpoint.Objects()
	byKey := map[string]*Variable{}
	for _, v := range f.Variables {
		byKey[v.Key] = v
		if _, shape, _ := f.Checkpoint.Type(v.Key); v.Direct && v.Node.Is("Variable") {
			v.Shape = shape
		}
	}
	saved := f.meta.GetObjectGraphDef().GetNodes()
	for id, object := range objects {
		for _, attribute := range object.GetAttributes() {
			v := byKey[attribute.GetCheckpointKey()]
			if v == nil {
				continue
			}
			v.Name = cmp.Or(attribute.GetFullName(), v.Name)
			if v.Name == "Variable" { // it was given no name, so its attribute says more
				v.Name, _, _ = strings.Cut(v.Key, "/.ATTRIBUTES/")
			}
			if id < len(saved) && saved[id].GetVariable() != nil {
				v.Trainable = v.Trainable && saved[id].GetVariable().GetTrainable()
			}
		}
	}
	return err
}

// Filler finds the op that gives a table or variable its first contents, and an op that runs it among others.
func (f *File) Filler(resource *Node) (filler, group *Node) {
	for _, n := range f.Nodes {
		fills := n.Is("Assign", "AssignVariableOp") || strings.HasPrefix(n.Op, "InitializeTable") || strings.HasPrefix(n.Op, "LookupTableImport")
		if fills && len(n.Inputs) > 0 && n.Input(0).Node.SharedName() == resource.SharedName() {
			filler = n
			break
		}
	}
	for _, n := range f.Nodes {
		if n.Is("NoOp") && n.Call == nil && slices.Contains(n.Controls, filler) {
			return filler, n
		}
	}
	return filler, nil
}
