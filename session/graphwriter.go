package session

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// graphWriter writes ops and the functions that they call as a GraphDef.
type graphWriter struct {
	nodes, library wire
	numbered       int // ops so far, in the order that numberedOps lists them
	functions      map[*Func]funcName
	written        map[funcName]bool
	producer       int32
	// adjust gives attributes that override an op's own.
	adjust  func(*Op) []attr
	place   func(*Op) string // chooses its device
	keepNaN bool             // the optimiser will see this graph
	inXLA   bool             // the op being written is within a call that XLA compiles
	err     error
}

// scope names the nodes of one graph or function body.
type scope struct {
	*subgraph
	names      []string // by position
	given      map[*Node]string
	waits      map[*Op][]*Op
	inFunction bool
}

func newGraphWriter(adjust func(*Op) []attr) *graphWriter {
	return &graphWriter{nodes: make(wire, 0, 512), producer: graphVersion(), adjust: adjust, place: (*Op).Device}
}

// newScope numbers the ops of g. The names say nothing else of them, so that graphs of
// equal structure have equal bytes.
func (w *graphWriter) newScope(g *subgraph, prefix string) *scope {
	sc := &scope{subgraph: g, names: make([]string, len(g.ops)), waits: g.orderAccesses()}
	for i := range g.ops {
		sc.names[i] = prefix + "n" + strconv.Itoa(w.numbered+i) + "_"
	}
	w.numbered += len(g.ops)
	return sc
}

func (sc *scope) name(op *Op) string { return sc.names[sc.position[sc.source(op)]] }

// ref is how other nodes of the scope refer to n.
func (sc *scope) ref(n *Node) string {
	if name, ok := sc.given[n]; ok {
		return name
	}
	op, index := sc.source(n.op), n.index
	name := sc.name(op)
	if sc.inFunction {
		for _, arg := range op.def.OutputArg {
			if length := op.argLen(arg); index >= length {
				index -= length
				continue
			}
			return name + ":" + arg.Name + ":" + strconv.Itoa(index)
		}
	}
	if index <= 0 {
		return name
	}
	return name + ":" + strconv.Itoa(index)
}

func (sc *scope) inputs(op *Op) []string {
	inputs := make([]string, 0, len(op.inputs)+len(op.controls))
	for _, input := range op.inputs {
		inputs = append(inputs, sc.ref(input))
	}
	for _, control := range slices.Concat(op.controls, sc.waits[op]) {
		if !sc.isOpCut(control) {
			inputs = append(inputs, "^"+sc.name(control))
		}
	}
	return inputs
}

// op writes op as it is, into the graph or into a function's body.
func (w *graphWriter) op(into *wire, sc *scope, op *Op) {
	// An op that has been withdrawn still runs in a graph that claims to be from before then.
	if removed := op.def.Deprecation.GetVersion(); removed > 0 {
		w.producer = min(w.producer, removed-1)
	}
	inXLA := w.inXLA
	w.inXLA = inXLA || op.isCompiled()
	attrs := append(op.funcAttrs(w.function), w.adjust(op)...)
	if w.inXLA = inXLA; inXLA && len(op.Funcs()) > 0 {
		// The optimiser would lower it even here, to ops that XLA does not have.
		attrs = append(attrs, attr{"_lower_using_switch_merge", false})
	}
	if op.constant != nil {
		attrs = op.attrs
		if op.constant.DType().IsOpaque() {
			w.err = &RunError{Op: op, Err: errors.New("its value cannot be written into a graph")}
		}
	}
	field, device, inputs := protowire.Number(graphNode), w.place(op), sc.inputs(op)
	if sc.inFunction {
		field = functionNode
	}
	if w.keepNaN && (op.Type() == "Relu" || op.Type() == "Relu6") {
		// Fused into the op before it, oneDNN's ReLU turns NaN into 0.
		barrier := sc.name(op) + "unfused"
		into.node(field, barrier, "Identity", device, inputs[:1], "",
			attr{"T", op.inputs[0].DType()}, attr{"_grappler_do_not_remove", true})
		if inputs[0] = barrier; sc.inFunction {
			inputs[0] += ":output:0"
		}
	}
	into.node(field, sc.name(op), op.Type(), device, inputs, op.encoded, attrs...)
}

// function writes f to the library, under a name that differs for different functions.
func (w *graphWriter) function(f *Func) funcName {
	if name, ok := w.functions[f]; ok {
		return name
	}
	sc := w.newScope(f.subgraph(), "")
	sc.inFunction, sc.given = true, map[*Node]string{}
	def := w.signature(f, sc)
	var body wire
	for _, op := range sc.ops {
		if op.def.is(portable) {
			w.err = &RunError{Op: op, Err: errors.New("a function must take its variables and tables as arguments")}
		}
		w.op(&body, sc, op)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Attrs)) {
		if value, err := convertAttr(attrKind(f.Attrs[name]), f.Attrs[name]); err == nil {
			body.attr(functionAttr, name, value)
		}
	}
	encode := func() []byte {
		head, _ := proto.MarshalOptions{Deterministic: true}.Marshal(def) // its strings are all ASCII
		return append(head, body...)
	}
	sum := sha256.Sum256(encode())
	def.Signature.Name = identifier(f.Name) + "_" + hex.EncodeToString(sum[:8])
	name := funcName(def.Signature.Name)
	if w.functions == nil {
		w.functions, w.written = map[*Func]funcName{}, map[funcName]bool{}
	}
	if !w.written[name] {
		w.library.bytes(libraryFunction, encode())
	}
	w.functions[f], w.written[name] = name, true
	return name
}

// signature describes f but for its ops, and names its parameters in sc.
func (*graphWriter) signature(f *Func, sc *scope) *tfpb.FunctionDef {
	signature := &tfpb.OpDef{IsStateful: f.traits().stateful}
	def := &tfpb.FunctionDef{Signature: signature, Ret: map[string]string{}, ControlRet: map[string]string{}}
	for i, param := range f.arguments() {
		sc.given[param] = "arg" + strconv.Itoa(i)
		signature.InputArg = append(signature.InputArg, &tfpb.OpDef_ArgDef{Name: sc.given[param], Type: tfpb.DataType(param.DType())})
	}
	for i, result := range f.Results {
		name := "result" + strconv.Itoa(i)
		signature.OutputArg = append(signature.OutputArg, &tfpb.OpDef_ArgDef{Name: name, Type: tfpb.DataType(result.DType())})
		def.Ret[name] = sc.ref(result)
	}
	for _, effect := range f.Effects {
		if op := sc.needs(effect); op != nil && def.ControlRet[sc.name(op)] == "" {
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

func (w *graphWriter) placeholder(name string, dtype tensor.DType, shape tensor.Shape) {
	w.nodes.node(graphNode, name, "Placeholder", "", nil, "", attr{"dtype", dtype}, attr{"shape", shape})
}

func (w *graphWriter) finish() ([]byte, error) {
	if len(w.library) > 0 {
		w.nodes.bytes(graphLibrary, w.library)
	}
	w.nodes.version(w.producer)
	const mostBytes = 1<<31 - 1
	if len(w.nodes) > mostBytes {
		return nil, errors.New("the graph is larger than the 2 GiB that a GraphDef can hold")
	}
	return w.nodes, w.err
}
