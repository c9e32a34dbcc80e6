package session

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/tfpb"
)

// OpDef is an op's entry in TensorFlow's registry.
type OpDef = tfpb.OpDef

// UnknownOpError reports an op that the loaded library does not have.
type UnknownOpError struct {
	Name string
}

func (e *UnknownOpError) Error() string { return fmt.Sprintf("TensorFlow has no op named %s", e.Name) }

// OpDef gives the definition of an op, which must not be modified.
func (*Session) OpDef(name string) (*OpDef, error) {
	def, err := lookupOp(name)
	if err != nil {
		return nil, err
	}
	return def.OpDef, nil
}

// OpDefs lists the library's public ops by name. Neither the list nor its items may be modified.
func (*Session) OpDefs() ([]*OpDef, error) { return allOpDefs() }

var allOpDefs = sync.OnceValues(func() ([]*OpDef, error) {
	defs, err := capi.OpDefs()
	slices.SortFunc(defs, func(a, b *OpDef) int { return cmp.Compare(a.Name, b.Name) })
	return defs, err
})

// opDef is a definition, with what this package works out from it once.
type opDef struct {
	*OpDef
	attrDefs map[string]*tfpb.OpDef_AttrDef
	roles    role
	guards   []guard
}

// role is a set of things that an op means to planning.
type role uint32

const (
	needsFeed      role = 1 << iota
	elementwise         // its shape does not depend on its inputs' values
	readsShape          // its value follows from its input's shape
	aliases             // it allocates nothing
	readsVariable       // through a resource input
	writesVariable      // likewise
	branches            // TensorFlow 1 control flow starts here
	loops
	portable     // makes a resource that can outlive a TensorFlow session
	sessionBound // has state that cannot
	seeded       // draws from a stream that restarts with its kernel
	waits        // may block, or take a time that its shapes do not tell
	assigns      // finds its variable by name, and so only in the session that made it
	prints
	usesRefs
)

var rolesByName = map[string]role{
	"Placeholder": needsFeed | aliases, "PlaceholderV2": needsFeed | aliases, "PlaceholderWithDefault": aliases,
	"Shape": readsShape, "ShapeN": readsShape, "Size": readsShape, "Rank": readsShape,
	"Const": aliases, "Identity": aliases, "IdentityN": aliases, "StopGradient": aliases,
	"Reshape": aliases, "ExpandDims": aliases, "Squeeze": aliases, "EnsureShape": aliases,
	"ReadVariableOp": readsVariable | aliases, "ResourceGather": readsVariable, "ResourceGatherNd": readsVariable,
	"VariableShape": readsVariable, "VarIsInitializedOp": readsVariable,
	"AssignVariableOp": writesVariable | assigns, "AssignAddVariableOp": writesVariable, "AssignSubVariableOp": writesVariable,
	"ResourceStridedSliceAssign": writesVariable, "ResourceCountUpTo": writesVariable,
	"Switch": branches | aliases, "RefSwitch": branches | aliases, "_SwitchN": branches | aliases,
	"Enter": branches | aliases | loops, "RefEnter": branches | aliases | loops,
	"While": loops, "StatelessWhile": loops, "For": loops,
	"Print": prints, "PrintV2": prints,
}

// promptOps are stateful, and yet never wait.
var promptOps = []string{"RngReadAndSkip", "Assert", "CheckNumerics", "LookupTableFindV2", "If", "Case", "StatefulPartitionedCall"}

func (d *opDef) is(r role) bool { return d.roles&r != 0 }

func (d *opDef) has(attr string) bool { return d.attrDefs[attr] != nil }

func newOpDef(def *OpDef) *opDef {
	d := &opDef{OpDef: def, attrDefs: map[string]*tfpb.OpDef_AttrDef{}, roles: rolesByName[def.Name]}
	for _, attr := range def.Attr {
		d.attrDefs[attr.Name] = attr
	}
	for _, prefix := range []string{"ResourceApply", "ResourceSparseApply", "ResourceScatter"} {
		if strings.HasPrefix(def.Name, prefix) {
			d.roles |= writesVariable
		}
	}
	if in := def.InputArg; len(in) == 2 && in[0].Name == "x" && in[1].Name == "y" {
		d.roles |= elementwise
	}
	switch {
	case anonymousOps[def.Name] != "":
		d.roles |= portable
	case def.IsStateful && d.has("shared_name"):
		d.roles |= sessionBound
	case def.IsStateful && d.has("seed") && d.has("seed2"):
		d.roles |= seeded
	}
	if def.IsStateful && !d.is(readsVariable|writesVariable|portable|seeded) && !slices.Contains(promptOps, def.Name) {
		d.roles |= waits
	}
	if slices.ContainsFunc(def.OutputArg, (*tfpb.OpDef_ArgDef).GetIsRef) {
		d.roles |= usesRefs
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

// graphVersion is the version of the GraphDefs that the loaded library writes.
var graphVersion = sync.OnceValue(func() int32 {
	empty, _ := emptyGraph().Export() // an empty graph always encodes
	return empty.GetVersions().GetProducer()
})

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
