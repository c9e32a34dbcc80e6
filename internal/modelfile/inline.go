package modelfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/tfpb"
)

// A few small functions that call each other twice can stand for any number of nodes.
const (
	mostNodes     = 5_000_000
	mostCallDepth = 100
)

func newGraph(def *tfpb.GraphDef, keep KeepCall) (*Graph, error) {
	g := &Graph{
		Producer:  int(def.GetVersions().GetProducer()),
		functions: map[string]*tfpb.FunctionDef{},
		bodies:    map[string]*Body{},
		sizes:     map[string]int{},
		keep:      keep,
	}
	for _, function := range def.GetLibrary().GetFunction() {
		g.functions[function.GetSignature().GetName()] = function
	}
	if _, err := g.measure(def.GetNode(), 0); err != nil {
		return nil, err
	}
	top := &scope{graph: g, all: &g.Nodes}
	err := top.add(def.GetNode())
	g.top = top.nodes
	return g, err
}

// measure counts nodes as if every function were inlined, and refuses what has no end.
func (g *Graph) measure(defs []*tfpb.NodeDef, depth int) (int, error) {
	if depth > mostCallDepth {
		return 0, fmt.Errorf("its functions call themselves, or nest more than %d deep", mostCallDepth)
	}
	total := len(defs)
	for _, def := range defs {
		for _, name := range append((&Node{Attrs: def.GetAttr()}).Functions(), def.GetOp()) {
			size, known := g.sizes[name]
			if function := g.functions[name]; function != nil && !known {
				var err error
				if size, err = g.measure(function.GetNodeDef(), depth+1); err != nil {
					return 0, err
				}
				g.sizes[name] = size
			}
			if total += size; total > mostNodes {
				return 0, fmt.Errorf("it has more than %d nodes once its function calls are expanded", mostNodes)
			}
		}
	}
	return total, nil
}

// Body gives a function of the file, with the calls inside it inlined.
func (g *Graph) Body(name string) (*Body, error) {
	if body := g.bodies[name]; body != nil {
		return body, nil
	}
	def := g.functions[name]
	if def == nil {
		return nil, fmt.Errorf("the function %q is not in the file", name)
	}
	body := &Body{Def: def}
	s := &scope{graph: g, all: &body.Nodes}
	var args []Ref
	for _, arg := range def.GetSignature().GetInputArg() {
		n := &Node{Op: "_Arg", Path: arg.GetName(), Layer: arg.GetName(), Name: arg.GetName()}
		body.Args, args = append(body.Args, n), append(args, Ref{Node: n})
	}
	var err error
	if body.Results, body.Effects, err = s.addFunction(def, args); err != nil {
		return nil, err
	}
	g.bodies[name] = body
	return body, nil
}

// scope is the top level of a graph, or one call of a function.
type scope struct {
	graph       *Graph
	all         *[]*Node
	path, layer string // prefixes
	call        *Node  // the outermost one
	device      string
	attrs       map[string]*tfpb.AttrValue // values for the function's own attributes
	gate        *Node                      // everything in the scope waits for it

	args  map[string]Ref // nil at the top level
	nodes map[string]*Node
}

func (s *scope) addFunction(def *tfpb.FunctionDef, args []Ref) (results []Ref, effects []*Node, err error) {
	signature := def.GetSignature()
	defer func() {
		if err != nil {
			err = fmt.Errorf("in the function %s: %w", signature.GetName(), err)
		}
	}()
	if len(args) != len(signature.GetInputArg()) {
		return nil, nil, fmt.Errorf("it takes %d inputs and is given %d", len(signature.GetInputArg()), len(args))
	}
	s.args = make(map[string]Ref, len(args))
	for i, arg := range signature.GetInputArg() {
		s.args[arg.GetName()] = args[i]
	}
	if err := s.add(def.GetNodeDef()); err != nil {
		return nil, nil, err
	}
	for _, arg := range signature.GetOutputArg() {
		result, err := s.resolve(def.GetRet()[arg.GetName()])
		if err != nil {
			return nil, nil, err
		}
		results = append(results, result)
	}
	for _, key := range sortedKeys(def.GetControlRet()) {
		effect, err := s.resolveControl(def.GetControlRet()[key])
		if err != nil {
			return nil, nil, err
		}
		effects = append(effects, effect)
	}
	return results, effects, nil
}

// add makes the nodes first and joins them afterwards, since files list them in any order.
func (s *scope) add(defs []*tfpb.NodeDef) error {
	s.nodes = make(map[string]*Node, len(defs))
	nodes := make([]Node, len(defs))
	branches := false
	for i, def := range defs {
		if s.nodes[def.GetName()] != nil {
			return fmt.Errorf("two nodes are named %q", def.GetName())
		}
		s.declare(&nodes[i], def)
		branches = branches || nodes[i].Is("Switch", "RefSwitch")
	}
	for i, def := range defs {
		n := &nodes[i]
		if err := s.join(n, def.GetInput()); err != nil {
			return fmt.Errorf("an input of %q: %w", def.GetName(), err)
		}
		if n.Callee != nil {
			if err := s.inline(n, branches); err != nil {
				return err
			}
		}
		*s.all = append(append(*s.all, n), n.Results...)
	}
	return nil
}

func (s *scope) declare(n *Node, def *tfpb.NodeDef) {
	*n = Node{
		Op: def.GetOp(), Scope: s.path, Path: s.path + def.GetName(), Layer: s.layer + def.GetName(),
		Device: def.GetDevice(), Attrs: s.bind(def.GetAttr()), Call: s.call,
	}
	n.Name = n.Layer
	if n.Device == "" {
		n.Device = s.device
	}
	s.nodes[def.GetName()] = n
	if n.Callee = s.graph.calleeToInline(n); n.Callee == nil {
		return
	}
	n.direct = !n.isCall()
	for i := range n.Callee.GetSignature().GetOutputArg() {
		result := &Node{Op: "Identity", Path: n.Path, Layer: n.Layer, Device: n.Device, Call: s.call}
		if i > 0 {
			result.Path, result.Layer = fmt.Sprintf("%s:%d", n.Path, i), fmt.Sprintf("%s:%d", n.Layer, i)
		}
		result.Name = result.Layer
		n.Results = append(n.Results, result)
	}
}

// bind fills in attributes that refer to those of the enclosing function.
func (s *scope) bind(attrs map[string]*tfpb.AttrValue) map[string]*tfpb.AttrValue {
	if len(s.attrs) == 0 {
		return attrs
	}
	attrs = maps.Clone(attrs)
	for name, attr := range attrs {
		if value := s.attrs[attr.GetPlaceholder()]; value != nil {
			attrs[name] = value
		}
	}
	return attrs
}

func (n *Node) isCall() bool { return n.Is("PartitionedCall", "StatefulPartitionedCall") }

func (g *Graph) calleeToInline(n *Node) *tfpb.FunctionDef {
	if !n.isCall() {
		return g.functions[n.Op]
	}
	name := n.Attrs["f"].GetFunc().GetName()
	callee := g.functions[name]
	if g.keep != nil && (n.Attrs["_XlaMustCompile"].GetB() || callee.GetAttr()["_XlaMustCompile"].GetB()) {
		if body, err := g.Body(name); err == nil && g.keep(body) {
			return nil
		}
		g.inlinesXLA = true
	}
	return callee
}

func (s *scope) join(n *Node, inputs []string) error {
	for _, input := range inputs {
		if name, isControl := strings.CutPrefix(input, "^"); isControl {
			control, err := s.resolveControl(name)
			if err != nil {
				return err
			}
			n.Controls = append(n.Controls, control)
			continue
		}
		ref, err := s.resolve(input)
		if err != nil {
			return err
		}
		n.Inputs = append(n.Inputs, ref)
	}
	if s.gate != nil && len(n.Inputs) == 0 {
		n.Controls = append(n.Controls, s.gate)
	}
	return nil
}

func (s *scope) resolveControl(name string) (*Node, error) {
	if n := s.nodes[name]; n != nil {
		return n, nil
	}
	ref, err := s.resolve(name)
	return ref.Node, err
}

// resolve reads "node:1" at the top level, and "arg" or "node:output:1" in a function.
func (s *scope) resolve(input string) (Ref, error) {
	name, index := splitIndex(input)
	if arg, ok := s.args[name]; ok {
		return arg, nil
	}
	name, arg, _ := strings.Cut(name, ":")
	n := s.nodes[name]
	if n == nil {
		return Ref{}, fmt.Errorf("there is no node %q", name)
	}
	return n.output(arg, index)
}

func (n *Node) output(arg string, index int) (Ref, error) {
	if n.Callee == nil {
		return Ref{n, arg, index}, nil
	}
	if arg != "" && n.direct {
		index = slices.IndexFunc(n.Callee.GetSignature().GetOutputArg(),
			func(output *tfpb.OpDef_ArgDef) bool { return output.GetName() == arg })
	}
	if index < 0 || index >= len(n.Results) {
		return Ref{}, fmt.Errorf("%q has only %d outputs", n.Path, len(n.Results))
	}
	return Ref{Node: n.Results[index]}, nil
}

// inline puts the callee's nodes between a call's inputs and its results. Among TensorFlow 1's
// branches and loops, the whole body must also wait for the inputs, to share their fate.
func (s *scope) inline(call *Node, amongBranches bool) error {
	inner := &scope{graph: s.graph, all: s.all, path: call.Path + "/", layer: call.Layer + "/", call: s.call, device: call.Device}
	if inner.call == nil {
		inner.call = call
	}
	if last := strings.LastIndexByte(call.Layer, '/') + 1; strings.Contains(call.Layer[last:], "PartitionedCall") {
		inner.layer = call.Layer[:last]
	}
	if len(call.Callee.GetSignature().GetAttr()) > 0 {
		if inner.attrs = call.Attrs; call.isCall() {
			inner.attrs = call.Attrs["f"].GetFunc().GetAttr()
		}
	}
	args := call.Inputs
	if amongBranches || len(call.Controls) > 0 || s.gate != nil {
		inner.gate = inner.helper("NoOp", "_begin")
		inner.gate.Controls = call.Controls
		if s.gate != nil {
			inner.gate.Controls = append(inner.gate.Controls, s.gate)
		}
		for i, arg := range args {
			if amongBranches {
				inner.gate.Controls = append(inner.gate.Controls, inner.helper("Identity", fmt.Sprint("_ready_", i), arg))
			}
			args[i] = Ref{Node: inner.helper("Identity", fmt.Sprint("_input_", i), arg)}
			args[i].Node.Controls = []*Node{inner.gate}
		}
	}
	results, effects, err := inner.addFunction(call.Callee, args)
	if err != nil {
		return err
	}
	// Before functions could list their effects, they hung them on their results.
	const firstWithEffects = 38
	if len(effects) == 0 && call.Callee.GetSignature().GetIsStateful() && (call.direct || s.graph.Producer < firstWithEffects) {
		effects = (&Body{Results: results}).Roots()
	}
	if inner.gate != nil {
		effects = append(effects, inner.gate)
	}
	call.Op, call.Attrs, call.Inputs, call.Controls = "NoOp", nil, nil, effects
	for i, result := range call.Results {
		result.Inputs, result.Controls = results[i:i+1], []*Node{call}
	}
	return nil
}

func (s *scope) helper(op, name string, inputs ...Ref) *Node {
	n := &Node{Op: op, Path: s.path + name, Layer: s.layer + name, Name: s.layer + name, Inputs: inputs, Call: s.call}
	*s.all = append(*s.all, n)
	return n
}

// Compiled gives the graph again with every call that is marked for XLA left a call,
// or nil if f has inlined none.
func (f *File) Compiled() (*Graph, error) {
	if !f.inlinesXLA {
		return nil, nil
	}
	return newGraph(f.meta.GetGraphDef(), func(*Body) bool { return true })
}

// Output finds a port's tensor in g, which may be another form of the graph that the port is from.
func (g *Graph) Output(p *Port) (Ref, error) {
	n, err := g.topNode(p.Op)
	if err != nil {
		return Ref{}, err
	}
	return n.output("", p.Index)
}
