package graph

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/internal/wire"
	"github.com/tfrepl/tfrepl/tensor"
)

// staticValue marks a small integer node whose value TensorFlow may be able to work out
// before a run, such as a constant or a slice of a shape. Shapes downstream can depend on it.
type staticValue struct {
	hash  uint64 // of how the value is made; 0 if it cannot be known
	depth int    // ops back to constants and shapes
}

const (
	maxStaticElements = 64
	maxStaticDepth    = 12
	maxInferences     = 1 << 15
	maxOutputs        = 1 << 20
)

// inference remembers the output types that TensorFlow has inferred, by op and input types.
var inference = struct {
	sync.Mutex
	known   map[string][]Type
	key     wire.Message
	scratch scratchGraph
	seed    maphash.Seed
}{known: map[string][]Type{}, seed: maphash.MakeSeed()}

// outputTypes also sets op.constant for a constant.
func (op *Op) outputTypes(declared []Type) ([]Type, error) {
	if t, ok := op.attrs.get("value").(*tensor.Tensor); ok && op.Type() == "Const" {
		op.constant = t
		op.attrs.set("dtype", t.DType())
		return []Type{{DType: t.DType(), Shape: t.Shape()}}, nil
	}
	if declared != nil {
		return declared, nil
	}
	if op.graph.sketched != nil {
		return op.sketchedTypes(), nil
	}
	for _, arg := range op.def.OutputArg {
		if n := op.argLen(arg); n > maxOutputs {
			return nil, fmt.Errorf("%d outputs are more than the %d allowed", n, maxOutputs)
		}
	}
	types, err := op.guardedInfer()
	if err != nil {
		return nil, err
	}
	return op.typesFromFuncs(types)
}

func (op *Op) infer() ([]Type, error) {
	inference.Lock()
	defer inference.Unlock()
	key := &inference.key
	*key = (*key)[:0]
	op.appendKey(key)
	for _, input := range op.inputs {
		*key = input.typ.appendKey(*key)
		*key = binary.LittleEndian.AppendUint64(*key, op.valueSeen(input))
	}
	if types, known := inference.known[string(*key)]; known {
		return types, nil
	}
	types, err := inference.scratch.infer(op)
	if err != nil {
		return nil, err
	}
	if len(inference.known) >= maxInferences {
		clear(inference.known)
	}
	inference.known[string(*key)] = types
	return types, nil
}

// appendKey appends the op's type and attributes, but for functions, a constant's value and a variable's name.
func (op *Op) appendKey(key *wire.Message) {
	key.Text(1, op.Type())
	for _, a := range op.attrs {
		switch a.value.(type) {
		case *Func, []*Func:
		default:
			if (op.constant == nil || a.name != "value") && a.name != "debug_name" {
				key.Attr(wire.NodeAttr, a.name, a.value)
			}
		}
	}
}

// valueSeen is the hash of an input's value if op's shape may depend on it, or else 0.
func (op *Op) valueSeen(input *Node) uint64 {
	if op.def.Is(opinfo.Elementwise) || !input.DType().IsInteger() && op.Type() != "Range" {
		return 0
	}
	return input.value.hash
}

func (op *Op) markStaticValues() {
	isSmall := func(n *Node) bool {
		size := n.typ.Shape.Len()
		isIndex := n.typ.DType == tensor.Int32 || n.typ.DType == tensor.Int64
		return size >= 0 && size <= maxStaticElements &&
			(isIndex || size == 1 && n.typ.DType.IsFloat() && op.constant != nil)
	}
	if len(op.outputs) == 0 || !isSmall(&op.outputs[0]) || op.def.IsStateful || op.declared {
		return
	}
	recipe := make(wire.Message, 0, 128)
	op.appendKey(&recipe)
	var depth int
	switch {
	case op.constant != nil:
		recipe = op.outputs[0].typ.appendKey(recipe)
		op.constant.ReadBytes(func(data []byte) { recipe = append(recipe, data...) })
	case op.def.Is(opinfo.ReadsShape):
	case op.Type() == "PlaceholderWithDefault" || len(op.Funcs()) > 0,
		!slices.ContainsFunc(op.inputs, func(n *Node) bool { return n.value.hash != 0 }):
		return
	}
	for _, input := range op.inputs {
		recipe = binary.LittleEndian.AppendUint64(input.typ.appendKey(recipe), input.value.hash)
		depth = max(depth, input.value.depth+1)
	}
	hash := maphash.Bytes(inference.seed, recipe)
	for i := range op.outputs {
		if n := &op.outputs[i]; depth <= maxStaticDepth && isSmall(n) {
			n.value = staticValue{hash + uint64(i), depth}
		}
	}
}

// typesFromFuncs refines the outputs of an op that calls functions, whose bodies TensorFlow's inference does not see.
func (op *Op) typesFromFuncs(inferred []Type) ([]Type, error) {
	var alternatives [][]*Node
	switch {
	case op.def.Is(opinfo.Chooses | opinfo.Calls):
		for _, f := range op.Funcs() {
			alternatives = append(alternatives, f.Results)
		}
	case op.isWhile():
		alternatives = [][]*Node{op.FuncAttr("body").Results, op.inputs}
	}
	if len(alternatives) == 0 {
		return inferred, nil
	}
	types := typesOf(alternatives[0])
	for _, results := range alternatives {
		if !slices.EqualFunc(results, inferred, func(n *Node, t Type) bool { return n.DType() == t.DType }) {
			return nil, errors.New("its functions do not return the dtypes that it declares")
		}
		for i, result := range results {
			types[i] = types[i].Common(result.typ)
		}
	}
	return types, nil
}
