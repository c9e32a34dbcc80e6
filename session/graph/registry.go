package graph

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
)

// OpDef is an op's entry in TensorFlow's registry.
type OpDef = tfpb.OpDef

// UnknownOpError reports an op that the loaded library does not have.
type UnknownOpError struct {
	Name string
}

func (e *UnknownOpError) Error() string { return fmt.Sprintf("TensorFlow has no op named %s", e.Name) }

// OpDef gives the definition of an op, which must not be modified.
func (g *Graph) OpDef(name string) (*OpDef, error) {
	def, err := g.lookup(name)
	if err != nil {
		return nil, err
	}
	return def.OpDef, nil
}

// OpDefs lists the library's public ops by name. Neither the list nor its items may be modified.
func (*Graph) OpDefs() ([]*OpDef, error) { return allOpDefs() }

var allOpDefs = sync.OnceValues(func() ([]*OpDef, error) {
	defs, err := capi.OpDefs()
	slices.SortFunc(defs, func(a, b *OpDef) int { return cmp.Compare(a.Name, b.Name) })
	return defs, err
})

// opDef is a definition, with what this package works out from it once.
type opDef struct {
	*OpDef
	opinfo.Traits
	attrDefs map[string]*tfpb.OpDef_AttrDef
	guards   []guard
}

func (d *opDef) has(attr string) bool { return d.attrDefs[attr] != nil }

func newOpDef(def *OpDef) *opDef {
	d := &opDef{OpDef: def, Traits: opinfo.Of(def), attrDefs: map[string]*tfpb.OpDef_AttrDef{}}
	for _, attr := range def.Attr {
		d.attrDefs[attr.Name] = attr
	}
	d.guards = guardsFor(d)
	return d
}

var (
	opDefs     sync.Map // name → *opDef
	emptyGraph = sync.OnceValue(capi.NewGraph)
)

func lookupOp(name string) (*opDef, error) {
	if def, ok := opDefs.Load(name); ok {
		return def.(*opDef), nil
	}
	def, err := emptyGraph().OpDef(name)
	if err != nil || def.Name != name {
		return nil, &UnknownOpError{name}
	}
	shared, _ := opDefs.LoadOrStore(name, newOpDef(def))
	return shared.(*opDef), nil
}

// argLen is the number of tensors that an input or output argument stands for.
func (op *Op) argLen(arg *tfpb.OpDef_ArgDef) int {
	switch {
	case arg.NumberAttr != "":
		return op.IntAttr(arg.NumberAttr)
	case arg.TypeListAttr != "":
		return len(op.DTypesAttr(arg.TypeListAttr))
	}
	return 1
}

// InputArgs groups the inputs by argument of the op's definition.
func (op *Op) InputArgs() [][]*Node { return op.group(op.def.InputArg, op.inputs) }

// OutputArgs groups the outputs by argument of the op's definition.
func (op *Op) OutputArgs() [][]*Node { return op.group(op.def.OutputArg, op.Outputs()) }

func (op *Op) group(args []*tfpb.OpDef_ArgDef, nodes []*Node) [][]*Node {
	groups := make([][]*Node, len(args))
	for i, arg := range args {
		n := op.argLen(arg)
		groups[i], nodes = nodes[:n:n], nodes[n:]
	}
	return groups
}
