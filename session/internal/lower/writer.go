package lower

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/wire"
	"github.com/tfrepl/tfrepl/tensor"
)

// writer writes ops and the functions that they call as a GraphDef.
type writer struct {
	nodes, library wire.Message
	numbered       []*graph.Op
	functions      map[*graph.Func]wire.FuncName
	written        map[wire.FuncName]bool
	producer       int32
	adjust         func(*graph.Op) []wire.Attr // gives attributes that override an op's own
	place          func(*graph.Op) string      // chooses its device
	nameBody       func([]*graph.Op) []string  // names the ops of a function; nil to number them
	ordersReads    bool                        // some op writes to a variable
	keepsGradients bool                        // the private functions, which no run calls, are written too
	depth          int                         // of the function being written
	inXLA          bool                        // it is within a call that XLA compiles
	err            error
}

// scope names the nodes of one graph or function body.
type scope struct {
	*graph.Subgraph
	names      []string // by position
	given      map[*graph.Node]string
	waits      map[*graph.Op][]*graph.Op
	inFunction bool
}

// version is that of the GraphDefs that the loaded library writes.
var version = sync.OnceValue(func() int32 {
	empty := capi.NewGraph()
	defer empty.Close()
	def, _ := empty.Export() // an empty graph always encodes
	return def.GetVersions().GetProducer()
})

func newWriter() *writer {
	return &writer{nodes: make(wire.Message, 0, 512), producer: version(), place: (*graph.Op).Device}
}

// newScope numbers the ops of g. The names say nothing else of them, so that graphs of
// equal structure have equal bytes.
func (w *writer) newScope(g *graph.Subgraph, prefix string) *scope {
	sc := &scope{Subgraph: g, names: make([]string, len(g.Ops)), waits: orderAccesses(g)}
	for i := range g.Ops {
		sc.names[i] = prefix + "n" + strconv.Itoa(len(w.numbered)+i) + "_"
	}
	w.numbered = append(w.numbered, g.Ops...)
	return sc
}

func (sc *scope) name(op *graph.Op) string {
	i, _ := sc.Position(op)
	return sc.names[i]
}

func (sc *scope) rename(op *graph.Op, name string) {
	i, _ := sc.Position(op)
	sc.names[i] = name
}

// ref is how other nodes of the scope refer to n.
func (sc *scope) ref(n *graph.Node) string {
	if name, ok := sc.given[n]; ok {
		return name
	}
	op, index := sc.StandIn(n.Op()), n.Index()
	name := sc.name(op)
	if sc.inFunction {
		for i, outputs := range op.OutputArgs() {
			if index < len(outputs) {
				return name + ":" + op.Def().OutputArg[i].Name + ":" + strconv.Itoa(index)
			}
			index -= len(outputs)
		}
	}
	if index <= 0 {
		return name
	}
	return name + ":" + strconv.Itoa(index)
}

func (sc *scope) inputs(op *graph.Op) []string {
	inputs := make([]string, 0, len(op.Inputs())+len(op.Controls()))
	for _, input := range op.Inputs() {
		inputs = append(inputs, sc.ref(input))
	}
	for _, control := range slices.Concat(op.Controls(), sc.waits[op]) {
		if sc.Needs(control.Done()) != nil {
			inputs = append(inputs, "^"+sc.name(control))
		}
	}
	return inputs
}

// op writes op into the graph or into a function's body.
func (w *writer) op(into *wire.Message, sc *scope, op *graph.Op) {
	// An op that has been withdrawn still runs in a graph that claims to be from before then.
	if removed := op.Def().Deprecation.GetVersion(); removed > 0 {
		w.producer = min(w.producer, removed-1)
	}
	if t := op.Node().Constant(); t != nil && t.DType().IsOpaque() {
		w.err = op.Blame(errors.New("its value cannot be written into a graph"))
	}
	inXLA := w.inXLA
	w.inXLA = inXLA || op.Compiled()
	attrs := append(w.attrs(op), w.adjust(op)...)
	w.inXLA = inXLA
	if inXLA && len(op.Funcs()) > 0 {
		attrs = append(attrs, wire.A(lowerToSwitches, false)) // which XLA does not have
	}
	field := protowire.Number(wire.GraphNode)
	if sc.inFunction {
		field = wire.FunctionNode
	}
	if inXLA && op.Type() == "DisableCopyOnRead" { // which XLA neither has nor needs
		into.Node(field, sc.name(op), "NoOp", w.place(op), sc.inputs(op)[1:])
		return
	}
	into.Node(field, sc.name(op), op.Type(), w.place(op), sc.inputs(op), attrs...)
}

// attrs also writes the functions among them.
func (w *writer) attrs(op *graph.Op) []wire.Attr {
	attrs := make([]wire.Attr, 0, 4)
	for name, value := range op.AllAttrs() {
		switch functions := value.(type) {
		case *graph.Func:
			if name[0] == '_' && !w.keepsGradients {
				continue
			}
			value = w.function(functions)
		case []*graph.Func:
			names := make([]wire.FuncName, len(functions))
			for i, f := range functions {
				names[i] = w.function(f)
			}
			value = names
		}
		attrs = append(attrs, wire.A(name, value))
	}
	return attrs
}

// function writes f to the library, under a name that differs for different functions.
func (w *writer) function(f *graph.Func) wire.FuncName {
	if name, ok := w.functions[f]; ok {
		return name
	}
	sc := w.newScope(f.Body(), "")
	if w.nameBody != nil {
		sc.names = w.nameBody(sc.Ops)
	}
	sc.inFunction, sc.given = true, map[*graph.Node]string{}
	def := w.signature(f, sc)
	var body wire.Message
	w.depth++
	for _, op := range sc.Ops {
		if op.HoldsState() {
			w.err = op.Blame(errors.New("a function must take its variables and tables as arguments"))
		}
		w.op(&body, sc, op)
	}
	w.depth--
	for _, name := range slices.Sorted(maps.Keys(f.Attrs)) {
		switch value := f.Attrs[name]; value.(type) {
		case bool, int, string:
			body.Attr(wire.FunctionAttr, name, value)
		}
	}
	encode := func() []byte {
		head, _ := proto.MarshalOptions{Deterministic: true}.Marshal(def) // its strings are all ASCII
		return append(head, body...)
	}
	sum := sha256.Sum256(encode())
	def.Signature.Name = identifier(f.Name) + "_" + hex.EncodeToString(sum[:8])
	name := wire.FuncName(def.Signature.Name)
	if w.functions == nil {
		w.functions, w.written = map[*graph.Func]wire.FuncName{}, map[wire.FuncName]bool{}
	}
	if !w.written[name] {
		w.library.Bytes(wire.LibraryFunction, encode())
	}
	w.functions[f], w.written[name] = name, true
	return name
}

// signature describes f but for its ops, and names its parameters in sc.
func (w *writer) signature(f *graph.Func, sc *scope) *tfpb.FunctionDef {
	signature := &tfpb.OpDef{IsStateful: slices.ContainsFunc(f.Ops(), (*graph.Op).Stateful)}
	def := &tfpb.FunctionDef{Signature: signature, Ret: map[string]string{}, ControlRet: map[string]string{}}
	for i, param := range f.Arguments() {
		sc.given[param] = "arg" + strconv.Itoa(i)
		signature.InputArg = append(signature.InputArg,
			&tfpb.OpDef_ArgDef{Name: sc.given[param], Type: tfpb.DataType(param.DType())})
	}
	for i, result := range f.Results {
		name := "result" + strconv.Itoa(i)
		signature.OutputArg = append(signature.OutputArg,
			&tfpb.OpDef_ArgDef{Name: name, Type: tfpb.DataType(result.DType())})
		def.Ret[name] = sc.ref(result)
	}
	// A write that waits for the call must wait for its reads too, which TensorFlow does only for its effects.
	effects := slices.Clone(f.Effects)
	for _, op := range f.Ops() {
		if w.ordersReads && op.Stateful() && !op.Conditional() &&
			slices.ContainsFunc(op.Inputs(), func(n *graph.Node) bool { return n.DType() == tensor.Resource }) {
			effects = append(effects, op.Done())
		}
	}
	for _, effect := range effects {
		if op := sc.Needs(effect); op != nil && def.ControlRet[sc.name(op)] == "" {
			signature.ControlOutput = append(signature.ControlOutput, sc.name(op))
			def.ControlRet[sc.name(op)] = sc.name(op)
		}
	}
	return def
}

// identifier keeps the characters of name that every function name may have.
func identifier(name string) string {
	return "f_" + strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r == '_' {
			return r
		}
		return -1
	}, name)
}

// node writes a node of the top level that stands for no op.
func (w *writer) node(name, opType, device string, inputs []string, attrs ...wire.Attr) {
	w.nodes.Node(wire.GraphNode, name, opType, device, inputs, attrs...)
}

// placeholder has no shape, so that more graphs share a program.
func (w *writer) placeholder(name string, dtype tensor.DType) {
	w.node(name, "Placeholder", "", nil, wire.A("dtype", dtype))
}

func (w *writer) finish() ([]byte, error) {
	if len(w.library) > 0 {
		w.nodes.Bytes(wire.GraphLibrary, w.library)
	}
	w.nodes.Version(w.producer)
	const maxBytes = 1<<31 - 1
	if len(w.nodes) > maxBytes {
		return nil, errors.New("the graph is larger than the 2 GiB that a GraphDef can hold")
	}
	return w.nodes, w.err
}
