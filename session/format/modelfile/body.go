package modelfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Body is the top level of a graph, or a function, with the names in it resolved.
type Body struct {
	Def      *tfpb.FunctionDef // nil for the top level
	Nodes    []*Node           // in the file's order, after one for each argument
	Results  []Ref
	Effects  []*Node // must run even if no result needs them
	Branches bool    // it has TensorFlow 1 control flow
	Size     int     // of a function, in nodes, with those of the functions that it calls

	byName map[string]*Node
}

// Node is an op as a file states it.
type Node struct {
	Name, Op, Device string
	Attrs            map[string]*tfpb.AttrValue
	Inputs           []Ref
	Controls         []*Node

	Index   int  // in its body's Nodes
	Used    int  // how many outputs it must have, going by those that are used
	Awaited bool // it is some node's control input
}

// Ref is one output of a node. Inside functions the file counts Index within
// the output argument Arg, whose position only the op's definition knows.
type Ref struct {
	Node  *Node
	Arg   string
	Index int
}

// Is reports whether n exists and is one of the given ops.
func (n *Node) Is(ops ...string) bool { return n != nil && slices.Contains(ops, n.Op) }

func (n *Node) has(traits opinfo.Traits) bool { return opinfo.Named(n.Op).Is(traits) }

// IsVariable reports whether n is a resource or reference variable.
func (n *Node) IsVariable() bool { return n.Is("VarHandleOp", "VariableV2", "Variable") }

// IsBackEdge reports whether input i closes a TensorFlow 1 loop.
func (n *Node) IsBackEdge(i int) bool {
	return n.Is("Merge", "RefMerge") && n.Inputs[i].Node.Is("NextIteration", "RefNextIteration")
}

// DType reads an attribute that is a type.
func (n *Node) DType(attr string) tensor.DType { return tensor.DType(n.Attrs[attr].GetType()).Base() }

// Text reads an attribute that is a string.
func (n *Node) Text(attr string) string { return string(n.Attrs[attr].GetS()) }

// Shapes reads an attribute that is a list of shapes.
func (n *Node) Shapes(attr string) (shapes []tensor.Shape) {
	for _, shape := range n.Attrs[attr].GetList().GetShape() {
		shapes = append(shapes, shape.Decode())
	}
	return shapes
}

// TensorName names an output of a node, without ":0".
func TensorName(node string, index int) string {
	if index <= 0 {
		return node
	}
	return node + ":" + strconv.Itoa(index)
}

// SplitIndex takes the ":1" off a tensor's name.
func SplitIndex(name string) (node string, index int) {
	if colon := strings.LastIndexByte(name, ':'); colon >= 0 {
		if index, err := strconv.ParseUint(name[colon+1:], 10, 20); err == nil {
			return name[:colon], int(index)
		}
	}
	return name, 0
}

func (b *Body) add(n *Node) *Node {
	n.Index = len(b.Nodes)
	b.Nodes = append(b.Nodes, n)
	return n
}

// Resolve reads "node:1" at the top level, and "arg" or "node:output:1" in a function.
func (b *Body) Resolve(tensor string) (Ref, error) {
	name, index := SplitIndex(tensor)
	name, arg, _ := strings.Cut(name, ":")
	n := b.byName[strings.TrimPrefix(name, "^")]
	if n == nil {
		return Ref{}, fmt.Errorf("there is no node %q", name)
	}
	n.Used = max(n.Used, index+1)
	return Ref{n, arg, index}, nil
}

// parse makes the nodes first and joins them afterwards, since files list them in any order.
func parse(function *tfpb.FunctionDef, defs []*tfpb.NodeDef) (*Body, error) {
	b := &Body{Def: function, byName: make(map[string]*Node, len(defs))}
	for _, arg := range function.GetSignature().GetInputArg() {
		b.add(&Node{Name: arg.GetName(), Op: "_Arg"})
	}
	args, nodes := b.Nodes, make([]Node, len(defs))
	for i, def := range defs {
		if b.byName[def.GetName()] != nil {
			return nil, fmt.Errorf("two nodes are named %q", def.GetName())
		}
		nodes[i] = Node{Name: def.GetName(), Op: def.GetOp(), Device: def.GetDevice(), Attrs: def.GetAttr()}
		b.byName[def.GetName()] = b.add(&nodes[i])
		b.Branches = b.Branches || nodes[i].Is("Switch", "RefSwitch")
	}
	// An argument may have a node's name, and is then told from it by having no output named.
	byArg := make(map[string]*Node, len(args))
	for _, arg := range args {
		byArg[arg.Name] = arg
		if b.byName[arg.Name] == nil {
			b.byName[arg.Name] = arg
		}
	}
	resolve := func(name string) (Ref, error) {
		if arg := byArg[name]; arg != nil {
			return Ref{Node: arg}, nil
		}
		return b.Resolve(name)
	}
	for i, def := range defs {
		for _, input := range def.GetInput() {
			ref, err := resolve(input)
			n := &nodes[i]
			switch {
			case err != nil:
				return nil, fmt.Errorf("an input of %q: %w", n.Name, err)
			case strings.HasPrefix(input, "^"):
				n.Controls = append(n.Controls, ref.Node)
				ref.Node.Awaited = true
			default:
				n.Inputs = append(n.Inputs, ref)
			}
		}
	}
	for _, arg := range function.GetSignature().GetOutputArg() {
		result, err := resolve(function.GetRet()[arg.GetName()])
		if err != nil {
			return nil, err
		}
		b.Results = append(b.Results, result)
	}
	for _, name := range slices.Sorted(maps.Values(function.GetControlRet())) {
		effect, err := b.Resolve(name)
		if err != nil {
			return nil, err
		}
		b.Effects = append(b.Effects, effect.Node)
	}
	return b, nil
}

// Sort gives an order in which roots, and the nodes that they depend on, can be built: each after its inputs.
func (b *Body) Sort(roots []*Node) []*Node {
	type visit struct {
		node *Node
		next int
	}
	var order []*Node
	var stack []visit
	seen := make([]bool, len(b.Nodes))
	enter := func(n *Node) {
		if !seen[n.Index] {
			seen[n.Index] = true
			stack = append(stack, visit{node: n})
		}
	}
	roots = slices.Clip(roots)
	for i := 0; i < len(roots); i++ {
		for enter(roots[i]); len(stack) > 0; {
			top := &stack[len(stack)-1]
			n, edge := top.node, top.next
			top.next++
			switch {
			case edge < len(n.Inputs) && n.IsBackEdge(edge):
				roots = append(roots, n.Inputs[edge].Node)
			case edge < len(n.Inputs):
				enter(n.Inputs[edge].Node)
			case edge < len(n.Inputs)+len(n.Controls):
				enter(n.Controls[edge-len(n.Inputs)])
			default:
				order = append(order, n)
				stack = stack[:len(stack)-1]
			}
		}
	}
	return order
}

// A few small functions that call each other twice can stand for any number of nodes.
const (
	MaxNodes     = 5_000_000
	maxCallDepth = 100
)

// ErrTooLarge is the error for a graph of more than [MaxNodes].
var ErrTooLarge = fmt.Errorf("it has more than %d nodes once its function calls are expanded", MaxNodes)

// function is decoded when it is first needed. Those that only save and train are most of many a file.
type function struct {
	encoded []byte
	def     *tfpb.FunctionDef
	body    *Body
	err     error
}

// HasFunction reports whether the file defines one of this name.
func (f *File) HasFunction(name string) bool { return f.functions[name] != nil }

// Function gives one of the file's. Those that it calls are known to be sound too.
func (f *File) Function(name string) (*Body, error) { return f.function(name, 0) }

func (f *File) function(name string, depth int) (*Body, error) {
	fn := f.functions[name]
	switch {
	case fn == nil:
		return nil, fmt.Errorf("the function %q is not in the file", name)
	case depth > maxCallDepth:
		return nil, fmt.Errorf("its functions call themselves, or nest more than %d deep", maxCallDepth)
	case fn.body == nil && fn.err == nil:
		fn.body, fn.err = f.parseFunction(name, fn, depth)
	}
	return fn.body, fn.err
}

func (f *File) parseFunction(name string, fn *function, depth int) (body *Body, err error) {
	if fn.def == nil {
		fn.def = new(tfpb.FunctionDef)
		err, fn.encoded = proto.Unmarshal(fn.encoded, fn.def), nil
	}
	if err == nil {
		body, err = parse(fn.def, fn.def.GetNodeDef())
	}
	if err != nil {
		return nil, fmt.Errorf("the function %s is damaged: %w", name, err)
	}
	for _, n := range body.Nodes {
		for _, name := range f.Callees(n) {
			callee, err := f.function(name, depth+1)
			if err != nil {
				return nil, err
			}
			body.Size += callee.Size
		}
		body.Size++
		if body.Size > MaxNodes {
			return nil, ErrTooLarge
		}
	}
	return body, nil
}

// Callees names the functions in n's attributes, or the one that is its op.
func (f *File) Callees(n *Node) (names []string) {
	if f.HasFunction(n.Op) {
		return []string{n.Op}
	}
	for _, attr := range n.Attrs {
		if name := attr.GetFunc().GetName(); name != "" {
			names = append(names, name)
		}
		for _, callee := range attr.GetList().GetFunc() {
			names = append(names, callee.GetName())
		}
	}
	return names
}

// Has reports whether a node has this name.
func (b *Body) Has(name string) bool { return b.byName[name] != nil }
