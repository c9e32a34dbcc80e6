package modelfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Signature is one way to call a model.
type Signature struct {
	Name    string // empty if it was worked out from the graph
	Method  string
	Inputs  []*Port
	Outputs []*Port
	Nodes   []*Node // what a call runs, inputs first
}

// Port is an input or output of a signature.
type Port struct {
	Key   string
	Ref   Ref
	Op    string // with Index, what a client of the C API asks the graph for
	Index int
	DType tensor.DType // Invalid where only TensorFlow can tell
	Shape tensor.Shape

	Whole    *tfpb.TensorInfo
	WholeKey string
	Needed   bool      // the input must be given
	Features []Feature // what the model parses from the input's tf.Examples
	Decoder  string    // the op that decodes the input as an image or sound
}

// DefaultSignature is the name that TensorFlow Serving calls when it is given none.
const DefaultSignature = "serving_default"

func (f *File) readSignatures() {
	defs := f.meta.GetSignatureDef()
	for _, name := range sortedKeys(defs) {
		if strings.HasPrefix(name, "__saved_model_") {
			continue
		}
		s := &Signature{Name: name, Method: defs[name].GetMethodName()}
		var err error
		if s.Inputs, err = f.readPorts(defs[name].GetInputs()); err == nil {
			s.Outputs, err = f.readPorts(defs[name].GetOutputs())
		}
		if err != nil {
			f.Problems = append(f.Problems, fmt.Sprintf("the signature %q is left out: %v", name, err))
			continue
		}
		f.trace(s)
		f.Signatures = append(f.Signatures, s)
		if name == DefaultSignature {
			f.Default = s
		}
	}
	switch {
	case f.Default != nil:
	case len(f.Signatures) == 1:
		f.Default = f.Signatures[0]
	default:
		f.Default = f.guessSignature()
	}
}

// readPorts gives a port to each tensor, and so several to a sparse or ragged one.
func (f *File) readPorts(infos map[string]*tfpb.TensorInfo) (ports []*Port, err error) {
	for _, key := range sortedKeys(infos) {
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
		if len(parts) > 0 {
			components, err := f.readPorts(parts)
			if err != nil {
				return nil, err
			}
			for _, p := range components {
				p.Whole, p.WholeKey = info, key
			}
			ports = append(ports, components...)
			continue
		}
		port, err := f.newPort(key, info.GetName())
		if err != nil {
			return nil, err
		}
		// Old signatures may state anything, so the graph is believed where it speaks.
		stated := tensor.DType(info.GetDtype()).Base()
		port.DType = cmp.Or(port.DType, stated)
		if port.Shape == nil && port.DType == stated && info.GetTensorShape() != nil {
			port.Shape = info.GetTensorShape().Decode()
		}
		ports = append(ports, port)
	}
	return ports, nil
}

func namedInfo(name string, dtype tfpb.DataType) *tfpb.TensorInfo {
	return &tfpb.TensorInfo{Encoding: &tfpb.TensorInfo_Name{Name: name}, Dtype: dtype}
}

func (f *File) newPort(key, name string) (*Port, error) {
	p := &Port{Key: key}
	p.Op, p.Index = splitIndex(name)
	n, err := f.topNode(p.Op)
	if err != nil {
		return nil, err
	}
	if p.Ref, err = n.output("", p.Index); err != nil {
		return nil, err
	}
	switch shapes := n.Attrs["_output_shapes"].GetList().GetShape(); {
	case n.IsPlaceholder() && f.DeclaredShape(n) != nil:
		p.Shape = f.DeclaredShape(n)
	case p.Index < len(shapes):
		p.Shape = shapes[p.Index].Decode()
	}
	switch {
	case p.Index > 0:
	case n.IsPlaceholder() || n.Is("Const", "ReadVariableOp"):
		p.DType = n.DType("dtype")
	case n.Is("Cast"):
		p.DType = n.DType("DstT")
	case n.Is("ArgMax", "ArgMin"):
		p.DType = n.DType("output_type")
	case n.Is(sameTypeOps...):
		p.DType = n.DType("T")
	}
	return p, nil
}

// sameTypeOps often end a graph, and give the dtype of their attribute T.
var sameTypeOps = []string{
	"Identity", "Softmax", "LogSoftmax", "Sigmoid", "Tanh", "Relu", "Relu6", "Add", "AddV2", "BiasAdd", "Sub", "Mul",
	"RealDiv", "MatMul", "Conv2D", "Reshape", "Squeeze", "Transpose", "ConcatV2", "StridedSlice", "Mean", "Sum", "Merge",
}

func nodesOf(ports []*Port) []*Node {
	nodes := make([]*Node, len(ports))
	for i, port := range ports {
		nodes[i] = port.Ref.Node
	}
	return nodes
}

// trace finds what s runs and which inputs it needs. An input may be any tensor: one that can
// be computed from the signature's other inputs is optional, and any other hides what is behind it.
func (f *File) trace(s *Signature) {
	isInput := map[*Node]bool{}
	for _, port := range s.Inputs {
		isInput[port.Ref.Node] = true
	}
	fed, starved, given := map[*Node]bool{}, map[*Node]bool{}, map[*Node]bool{}
	for _, n := range Walk(nodesOf(s.Outputs), nil) {
		starved[n] = n.Is("Placeholder", "PlaceholderV2")
		for _, input := range n.Inputs {
			fed[n], starved[n] = fed[n] || fed[input.Node], starved[n] || starved[input.Node]
		}
		if isInput[n] {
			given[n] = starved[n] || !fed[n] && !n.Is("PlaceholderWithDefault")
			fed[n], starved[n] = true, false
		}
	}
	reached := map[*Node]bool{}
	var sources []*Node
	inner := Walk(nodesOf(s.Outputs), func(n *Node) bool {
		if given[n] && !reached[n] {
			reached[n], sources = true, append(sources, n)
		}
		return given[n]
	})
	s.Nodes = slices.Concat(sources, inner)
	for _, port := range s.Inputs {
		port.Needed = reached[port.Ref.Node]
	}
	f.findParsers(s)
}

// guessSignature takes for outputs the last tensors that depend on a placeholder,
// once the machinery of training, saving and logging is set aside.
func (f *File) guessSignature() *Signature {
	var ends []Ref
	for _, s := range f.Signatures {
		for _, port := range s.Outputs {
			ends = append(ends, port.Ref)
		}
	}
	if len(f.Signatures) == 0 && f.meta.GetObjectGraphDef() == nil {
		ends = f.lastTensors()
	}
	s := new(Signature)
	seen := map[Ref]bool{}
	for _, end := range ends {
		name := TensorName(end.Node.Path, end.Index)
		if port, err := f.newPort(name, name); err == nil && !seen[end] {
			seen[end], s.Outputs = true, append(s.Outputs, port)
		}
	}
	for _, n := range Walk(nodesOf(s.Outputs), nil) {
		if port, err := f.newPort(n.Path, n.Path); err == nil && n.IsPlaceholder() {
			s.Inputs = append(s.Inputs, port)
		}
	}
	f.trace(s)
	return s
}

func (f *File) lastTensors() []Ref {
	saver, _, _ := strings.Cut(f.meta.GetSaverDef().GetRestoreOpName(), "/")
	aside, fed, used := map[*Node]bool{}, map[*Node]bool{}, map[*Node]bool{}
	all := Walk(f.Nodes, nil)
	for _, n := range all {
		aside[n] = n.Call == nil && n.Callee == nil && (isMachinery(n) || strings.HasPrefix(n.Path, saver+"/"))
		fed[n] = n.IsPlaceholder() || n.Is("Exit") // what a loop's body reads is met only later
		for _, input := range n.Inputs {
			aside[n], fed[n] = aside[n] || aside[input.Node], fed[n] || fed[input.Node]
		}
		aside[n] = aside[n] || slices.ContainsFunc(n.Controls, savesCheckpoint)
		for _, input := range n.Inputs {
			used[input.Node] = used[input.Node] || !aside[n] || savesCheckpoint(n) || n.Is("RestoreV2", "ShardedFilespec")
		}
		for _, control := range n.Controls {
			used[control] = used[control] || !aside[n] && n.Callee == nil
		}
	}
	var ends []Ref
	for _, n := range f.Nodes {
		if n.Call == nil && n.Callee == nil && !aside[n] && !used[n] && !n.IsPlaceholder() && !n.Is("NextIteration") {
			ends = append(ends, Ref{Node: n})
		}
	}
	// Each of these is left out unless nothing else would remain.
	for _, isDoubtful := range []func(Ref) bool{func(end Ref) bool { return !fed[end.Node] }, isLeftOver} {
		if rest := slices.DeleteFunc(slices.Clone(ends), isDoubtful); len(rest) > 0 {
			ends = rest
		}
	}
	return ends
}

// isLeftOver is true for the unused nodes that TensorFlow 1's cond and while_loop leave behind.
func isLeftOver(end Ref) bool {
	return end.Node.Is("Exit") || end.Source().Node.Is("Switch") || lastPart(end.Node.Path) == "pred_id"
}

func savesCheckpoint(n *Node) bool { return n.Is("Save", "SaveV2", "SaveSlices", "MergeV2Checkpoints") }

func isMachinery(n *Node) bool {
	for _, part := range []string{"Assign", "Apply", "Restore", "Summary", "Initialize", "Assert", "TableImport", "Enqueue", "PrintV2"} {
		if strings.Contains(n.Op, part) {
			return true
		}
	}
	return savesCheckpoint(n) || n.Is("NoOp", "MakeIterator", "WriteFile") || strings.HasPrefix(n.Path, "gradients") ||
		strings.Contains(n.Path, "/gradients/") || strings.Contains(n.Path, "gradient_tape/")
}
