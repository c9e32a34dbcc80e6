package modelfile

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Variable is what a file says of a resource or reference variable.
type Variable struct {
	Name      string // as its layer named it
	Trainable bool
	Stream    bool  // it is a random op's place in its stream, and no weight
	Saved     bool  // the file lists it among those that a checkpoint holds
	Local     bool  // or among those that start afresh
	Object    int32 // its number in the object graph, or 0
	Place           // where a saver that goes by names would put it
}

// Place is where a checkpoint has a variable.
type Place struct {
	Key   string
	Slice string // as RestoreV2 takes it, for a part of a partitioned variable
}

// StreamsCollection is the collection in which an export lists the variables of its random ops.
const StreamsCollection = "tfrepl_random_streams"

// DeclaredShape is the shape attribute of a placeholder or variable.
func (f *File) DeclaredShape(n *Node) tensor.Shape {
	const firstWithScalarPlaceholders = 22
	attr := n.Attrs["shape"].GetShape()
	emptyIsUnknown := n.Op == "Variable" || n.Op == "Placeholder" && f.Producer() < firstWithScalarPlaceholders
	if attr == nil || emptyIsUnknown && len(attr.GetDim()) == 0 {
		return nil
	}
	return attr.Decode()
}

// readVariables reads the collections of TensorFlow 1.
func (f *File) readVariables() {
	f.Variables = map[*Node]*Variable{}
	for _, n := range f.Top.Nodes {
		if n.IsVariable() {
			f.Variables[n] = &Variable{
				Name:      n.Name,
				Trainable: f.collection("variables") == nil,
				Place:     Place{Key: n.Name},
			}
		}
	}
	named := func(name string) *Variable {
		if ref, _ := f.Top.Resolve(name); f.Variables[ref.Node] != nil {
			return f.Variables[ref.Node]
		}
		return new(Variable)
	}
	each := func(collection string, note func(*Variable, *tfpb.VariableDef)) {
		for _, encoded := range f.collection(collection).GetBytesList().GetValue() {
			if def := new(tfpb.VariableDef); proto.Unmarshal(encoded, def) == nil {
				note(named(def.GetVariableName()), def)
			}
		}
	}
	each("trainable_variables", func(v *Variable, _ *tfpb.VariableDef) { v.Trainable = true })
	each("local_variables", func(v *Variable, _ *tfpb.VariableDef) { v.Local = true })
	each("variables", func(v *Variable, def *tfpb.VariableDef) {
		v.Saved = true
		if def.GetSaveSliceInfoDef() != nil {
			v.Place = slicePlace(def.GetSaveSliceInfoDef())
		}
	})
	for _, name := range f.collection(StreamsCollection).GetNodeList().GetValue() {
		named(name).Stream = true
	}
}

func slicePlace(info *tfpb.SaveSliceInfoDef) Place {
	var extents []string
	for axis := range min(len(info.GetVarOffset()), len(info.GetVarShape())) {
		extents = append(extents, fmt.Sprintf("%d,%d", info.GetVarOffset()[axis], info.GetVarShape()[axis]))
	}
	return Place{
		info.GetFullName(),
		strings.Trim(fmt.Sprint(info.GetFullShape()), "[]") + " " + strings.Join(extents, ":"),
	}
}
