package modelfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/capi/tfpb"
)

// Signature is one way to call a model.
type Signature struct {
	Name            string // empty if it was worked out from the graph
	Method          string
	IsFunction      bool // it is a saved function, which the file does not list as a signature
	Inputs, Outputs []*Port
}

// Port is an input or output of a signature. A sparse or ragged tensor has one for each part.
type Port struct {
	Key      string
	Ref      Ref
	Info     *tfpb.TensorInfo // what the file claims of it; may be nil
	WholeKey string           // of the tensor that it is a part of
	Whole    *tfpb.TensorInfo
}

// Name is that of its tensor, such as "x:0".
func (p *Port) Name() string { return fmt.Sprintf("%s:%d", p.Ref.Node.Name, p.Ref.Index) }

// NodesOf gives the nodes of ports.
func NodesOf(ports []*Port) []*Node {
	nodes := make([]*Node, len(ports))
	for i, port := range ports {
		nodes[i] = port.Ref.Node
	}
	return nodes
}

func (f *File) readSignatures() {
	defs := f.Meta.GetSignatureDef()
	for _, name := range slices.Sorted(maps.Keys(defs)) {
		if strings.HasPrefix(name, "__saved_model_") {
			continue
		}
		s := &Signature{Name: name, Method: defs[name].GetMethodName()}
		var err error
		s.Inputs, err = f.readPorts(defs[name].GetInputs())
		if err == nil {
			s.Outputs, err = f.readPorts(defs[name].GetOutputs())
		}
		if err != nil {
			f.Problems = append(f.Problems, fmt.Sprintf("the signature %q is left out: %v", name, err))
			continue
		}
		f.Signatures = append(f.Signatures, s)
	}
	usual := "serving_default"
	if len(f.Signatures) == 0 {
		f.offerFunctions()
		usual = "__call__"
	}
	i := slices.IndexFunc(f.Signatures, func(s *Signature) bool { return s.Name == usual })
	switch {
	case i >= 0 || len(f.Signatures) == 1:
		f.Default = f.Signatures[max(i, 0)]
	default:
		f.Default = f.guessSignature()
	}
}

func (f *File) readPorts(infos map[string]*tfpb.TensorInfo) (ports []*Port, err error) {
	for _, key := range slices.Sorted(maps.Keys(infos)) {
		info := infos[key]
		parts := map[string]*tfpb.TensorInfo{}
		if sparse := info.GetCooSparse(); sparse != nil {
			parts[key+"/indices"] = namedInfo(sparse.GetIndicesTensorName(), tfpb.DataType_DT_INT64)
			parts[key+"/values"] = namedInfo(sparse.GetValuesTensorName(), info.GetDtype())
			parts[key+"/dense_shape"] = namedInfo(sparse.GetDenseShapeTensorName(), tfpb.DataType_DT_INT64)
		}
		for i, component := range info.GetCompositeTensor().GetComponents() {
			parts[key+"/"+strconv.Itoa(i)] = component
		}
		components, err := f.readPorts(parts)
		if err != nil {
			return nil, err
		}
		for _, port := range components {
			port.WholeKey, port.Whole = key, info
		}
		if components == nil {
			ref, err := f.Top.Resolve(info.GetName())
			if err != nil {
				return nil, err
			}
			components = []*Port{{Key: key, Ref: ref, Info: info}}
		}
		ports = append(ports, components...)
	}
	return ports, nil
}

func namedInfo(name string, dtype tfpb.DataType) *tfpb.TensorInfo {
	return &tfpb.TensorInfo{Encoding: &tfpb.TensorInfo_Name{Name: name}, Dtype: dtype}
}
