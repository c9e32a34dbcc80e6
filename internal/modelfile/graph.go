package modelfile

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Graph is a GraphDef whose function calls have been replaced by the functions' nodes.
type Graph struct {
	Nodes    []*Node
	Producer int // the version of the GraphDef format

	top        map[string]*Node
	functions  map[string]*tfpb.FunctionDef
	bodies     map[string]*Body
	sizes      map[string]int // nodes per function, once inlined
	keep       KeepCall
	inlinesXLA bool
}

// KeepCall tells whether a call that XLA must compile has to stay a call.
type KeepCall func(body *Body) bool

// Node is an op of a Graph or Body.
type Node struct {
	Op       string
	Path     string // the names of the calls around it, then its own
	Scope    string // the part of Path that is the calls
	Layer    string // Path without the parts that only say "a call"
	Name     string // the shorter of those two that finds this node
	Device   string
	Attrs    map[string]*tfpb.AttrValue
	Inputs   []Ref
	Controls []*Node

	// Call is the outermost inlined call that the node came from, or nil.
	Call *Node
	// An inlined call is a NoOp that waits for the function's side effects.
	// Results are then the Identity nodes that stand for its outputs.
	Results []*Node
	Callee  *tfpb.FunctionDef
	direct  bool // the function's name was the op, so outputs go by the function's names
}

// Ref is one output of a node. Inside functions the file counts Index within
// the output argument Arg, whose position only the op's definition knows.
type Ref struct {
	Node  *Node
	Arg   string
	Index int
}

// Body is a function that stays one, such as a branch or the body of a loop.
type Body struct {
	Def     *tfpb.FunctionDef
	Args    []*Node
	Nodes   []*Node
	Results []Ref
	Effects []*Node // must run even if no result needs them
}

func (r Ref) String() string { return TensorName(r.Node.Name, r.Index) }

// TensorName names an output of a node, without ":0".
func TensorName(node string, index int) string {
	if index <= 0 {
		return node
	}
	return node + ":" + strconv.Itoa(index)
}

// Source follows r back through ops that only pass a value on.
func (r Ref) Source() Ref {
	// Inputs come from a file, so they may form a ring.
	for range 1000 {
		switch r.Node.Op {
		case "Identity", "RefIdentity", "StopGradient", "Snapshot", "Enter", "RefEnter":
			if len(r.Node.Inputs) == 1 {
				r = r.Node.Inputs[0]
				continue
			}
		}
		break
	}
	return r
}

// Input gives the source of input i. Its Node is nil if there is no such input.
func (n *Node) Input(i int) Ref {
	if i < 0 || i >= len(n.Inputs) {
		return Ref{}
	}
	return n.Inputs[i].Source()
}

// Is reports whether n exists and is one of the given ops.
func (n *Node) Is(ops ...string) bool { return n != nil && slices.Contains(ops, n.Op) }

// IsPlaceholder reports whether n is made to be fed.
func (n *Node) IsPlaceholder() bool {
	return n.Is("Placeholder", "PlaceholderV2", "PlaceholderWithDefault")
}

// IsBackEdge reports whether input i closes a TensorFlow 1 loop.
func (n *Node) IsBackEdge(i int) bool {
	return n.Is("Merge", "RefMerge") && n.Inputs[i].Node.Is("NextIteration", "RefNextIteration")
}

// DType reads an attribute that is a type.
func (n *Node) DType(attr string) tensor.DType { return tensor.DType(n.Attrs[attr].GetType()).Base() }

// Text reads an attribute that is a string.
func (n *Node) Text(attr string) string { return string(n.Attrs[attr].GetS()) }

// Strings gives the values of a string constant.
func (n *Node) Strings() []string {
	if !n.Is("Const") || n.DType("dtype") != tensor.String {
		return nil
	}
	value, err := n.Attrs["value"].GetTensor().Decode()
	if err != nil || value.DType() != tensor.String {
		return nil
	}
	return tensor.Values[string](value)
}

// Functions names the functions in n's attributes.
func (n *Node) Functions() []string {
	var names []string
	for _, attr := range n.Attrs {
		if f := attr.GetFunc(); f != nil {
			names = append(names, f.GetName())
		}
		for _, f := range attr.GetList().GetFunc() {
			names = append(names, f.GetName())
		}
	}
	slices.Sort(names)
	return names
}

// DeclaredShape is the shape attribute of a placeholder or variable.
func (g *Graph) DeclaredShape(n *Node) tensor.Shape {
	const firstWithScalarPlaceholders = 22
	attr := n.Attrs["shape"].GetShape()
	emptyIsUnknown := n.Op == "Variable" || n.Op == "Placeholder" && g.Producer < firstWithScalarPlaceholders
	if attr == nil || emptyIsUnknown && len(attr.GetDim()) == 0 {
		return nil
	}
	return attr.Decode()
}

// Walk lists what roots depend on, each node after its inputs, roots included.
// It does not go to or past a node for which skip is true; skip may be nil.
func Walk(roots []*Node, skip func(*Node) bool) []*Node {
	type visit struct {
		node *Node
		next int
	}
	var order []*Node
	var stack []visit
	seen := map[*Node]bool{}
	enter := func(n *Node) {
		if !seen[n] && (skip == nil || !skip(n)) {
			seen[n] = true
			stack = append(stack, visit{node: n})
		}
	}
	roots = slices.Clone(roots)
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

// WithBodies yields each of nodes, paired with itself, and each node in the functions
// that they use, paired with the first of nodes that leads to it.
func (g *Graph) WithBodies(nodes []*Node) iter.Seq2[*Node, *Node] {
	return func(yield func(node, outer *Node) bool) {
		seen := map[string]bool{}
		for _, outer := range nodes {
			for queue := []*Node{outer}; len(queue) > 0; queue = queue[1:] {
				if !yield(queue[0], outer) {
					return
				}
				for _, name := range queue[0].Functions() {
					if body, err := g.Body(name); err == nil && !seen[name] {
						seen[name] = true
						queue = append(queue, Walk(body.Roots(), nil)...)
					}
				}
			}
		}
	}
}

// Roots are the nodes that a call of b runs.
func (b *Body) Roots() []*Node {
	roots := slices.Clone(b.Effects)
	for _, result := range b.Results {
		roots = append(roots, result.Node)
	}
	return roots
}

// splitIndex takes the ":1" off a tensor's name.
func splitIndex(name string) (node string, index int) {
	if colon := strings.LastIndexByte(name, ':'); colon >= 0 {
		if index, err := strconv.Atoi(name[colon+1:]); err == nil && index >= 0 {
			return name[:colon], index
		}
	}
	return name, 0
}

func (g *Graph) topNode(name string) (*Node, error) {
	name, _ = splitIndex(strings.TrimPrefix(name, "^"))
	if n := g.top[name]; n != nil {
		return n, nil
	}
	return nil, fmt.Errorf("the graph has no node %q", name)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
