package lower

import (
	"slices"
	"strconv"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/wire"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// States is how a program is given its variables and tables: as handles inside variant tensors,
// since a bare resource cannot be fed.
//
// Most kernels follow a handle to its resource. AssignVariableOp and XLA look the handle's name
// up in their own session instead, and where that is not the one that made it they silently make
// a new variable. So a program with those first adopts the variable: it makes a handle of its
// own, and moves the value there without a copy.
type States struct {
	Ops     []*graph.Op // the adopted, then the others fed one by one, then the packed
	Readers []string    // for each adopted variable, a node that reads it before any write, or ""
	Packed  int         // fed in packs, which saves a microsecond for each
}

// PackSize is the most handles in a pack. Two small packers then serve for any number, where one
// for all of a model's variables would take a third as long to prepare as the model itself.
const PackSize = 32

// Part is one of the nodes that a program has for each adopted variable.
type Part string

// The parts.
const (
	Handle  Part = "state"   // to feed
	Filled  Part = "filled"  // whether the variable has a value
	Move    Part = "move"    // moves it to the program's own handle
	Wrapped Part = "wrapped" // which is this
)

// Names gives the part's node for each of the variables at indices.
func (p Part) Names(prefix string, indices []int) (names []string) {
	for _, i := range indices {
		names = append(names, p.name(prefix, i))
	}
	return names
}

func (p Part) name(prefix string, i int) string { return prefix + string(p) + strconv.Itoa(i) }

// writeStates gives the names to feed. It comes before the ops, which take a packed handle straight from its pack.
func (l *lowering) writeStates() (feeds []string) {
	if !l.run.Traits.Is(opinfo.Portable) || l.Cluster != nil {
		return nil
	}
	adopts := l.adoptions()
	var adopted, single, packed []*graph.Op
	for _, op := range l.run.Ops {
		switch {
		case !op.HoldsState():
		case adopts[op].needed:
			adopted = append(adopted, op)
		case l.Embed && op.Device() == "":
			packed = append(packed, op)
		default:
			single = append(single, op)
		}
	}
	l.States = States{Ops: slices.Concat(adopted, single, packed), Packed: len(packed)}
	unwrapFed := func(fed, name, device string, count int) {
		l.placeholder(fed, tensor.Variant)
		l.unwrap(name, device, fed, count)
		feeds = append(feeds, fed)
	}
	for i, op := range slices.Concat(adopted, single) {
		unwrapFed(Handle.name(l.Prefix, i), l.scope.name(op), op.Device(), 1)
	}
	for i, op := range adopted {
		l.writeAdoption(i, op)
		l.States.Readers = append(l.States.Readers, adopts[op].reader)
	}
	for ops := range slices.Chunk(packed, PackSize) {
		pack := l.Prefix + "pack" + strconv.Itoa(len(feeds))
		handles := pack + "_handles"
		unwrapFed(pack, handles, "", len(ops))
		for i, op := range ops {
			l.scope.rename(op, handles)
			l.scope.given[op.Node()] = handles + ":" + strconv.Itoa(i)
		}
	}
	return feeds
}

type adoption struct {
	needed bool
	reader string
}

// adoptions finds the variables that could reach an op which looks them up by name.
func (l *lowering) adoptions() map[*graph.Op]adoption {
	if !l.run.Traits.Is(opinfo.FindsByName) && !l.JIT {
		return nil
	}
	adopts := map[*graph.Op]adoption{}
	for _, op := range l.run.Ops {
		followsHandle := !l.JIT && work.Is(op, opinfo.ReadsVariable|opinfo.WritesVariable) &&
			!work.Is(op, opinfo.FindsByName)
		for _, input := range op.Inputs() {
			if v := input.Variable(); v == nil || v.Handle != input {
				continue
			}
			a := adopts[input.Op()]
			a.needed = a.needed || !followsHandle
			if op.Type() == "ReadVariableOp" && len(op.Controls()) == 0 {
				a.reader = l.scope.name(op)
			}
			adopts[input.Op()] = a
		}
	}
	return adopts
}

func (l *lowering) writeAdoption(i int, op *graph.Op) {
	name := func(part Part) string { return part.name(l.Prefix, i) }
	old, dtype := []string{l.scope.name(op)}, wire.A("dtype", op.DTypeAttr("dtype"))
	l.handle(op, name("fresh"), graph.Anonymous)
	l.wrap(name(Wrapped), op.Device(), name("fresh"))
	l.node(name(Filled), "VarIsInitializedOp", "", old)
	l.node(name("value"), "ReadVariableOp", "", old, dtype)
	l.node(name(Move), "AssignVariableOp", "", []string{name("fresh"), name("value")}, dtype)
}

// handle writes a node that makes a reference-counted resource like op's.
func (w *writer) handle(op *graph.Op, name, variableName string) {
	attrs := []wire.Attr{
		wire.A("dtype", op.DTypeAttr("dtype")),
		wire.A("shape", tensor.Shape(nil)),
		wire.A("shared_name", variableName),
	}
	if op.Type() != "VarHandleOp" {
		attrs = slices.DeleteFunc(w.attrs(op), func(a wire.Attr) bool {
			return a.Name != "key_dtype" && a.Name != "value_dtype" && a.Name != "value_shape"
		})
	}
	w.node(name, opinfo.Anonymous(op.Type()), op.Device(), nil, attrs...)
}

func (w *writer) wrap(name, device string, handles ...string) {
	w.node(name, "OptionalFromValue", device, handles,
		wire.A("Toutput_types", slices.Repeat([]tensor.DType{tensor.Resource}, len(handles))))
}

func (w *writer) unwrap(name, device, wrapped string, count int) {
	w.node(name, "OptionalGetValue", device, []string{wrapped},
		wire.A("output_shapes", slices.Repeat([]tensor.Shape{{}}, count)),
		wire.A("output_types", slices.Repeat([]tensor.DType{tensor.Resource}, count)))
}

// Chore is a small program on handles, which gives one tensor.
type Chore struct {
	GraphDef []byte
	Step     capi.Step
}

// chore has write add a node named "result", from the given number of fed handles.
func chore(handles int, write func(w *writer, handles []string)) Chore {
	w := newWriter()
	feeds, unwrapped := make([]string, handles), make([]string, handles)
	for i := range handles {
		feeds[i], unwrapped[i] = Handle.name("", i), "handle"+strconv.Itoa(i)
		w.placeholder(feeds[i], tensor.Variant)
		w.unwrap(unwrapped[i], "", feeds[i], 1)
	}
	write(w, unwrapped)
	w.nodes.Version(w.producer)
	return Chore{w.nodes, capi.NewStep(feeds, []string{"result"}, nil)}
}

// Maker makes a new handle for a variable or table.
func Maker(op *graph.Op) Chore {
	return chore(0, func(w *writer, _ []string) {
		// A reference-counted variable with no value reads as an empty tensor. One that is
		// named, and so not found, gives the error that it should.
		w.handle(op, "handle", "uninitialized")
		w.wrap("result", op.Device(), "handle")
	})
}

// Filler makes a new handle for a variable, whose value is the tensor that it is fed.
func Filler(op *graph.Op) Chore {
	w, dtype := newWriter(), op.DTypeAttr("dtype")
	w.placeholder("value", dtype)
	w.handle(op, "handle", graph.Anonymous)
	w.node("fill", "AssignVariableOp", "", []string{"handle", "value"}, wire.A("dtype", dtype))
	w.wrap("result", op.Device(), "handle")
	w.nodes.Version(w.producer)
	return Chore{w.nodes, capi.NewStep([]string{"value"}, []string{"result"}, []string{"fill"})}
}

// FilledTest tells whether a handle's variable has a value.
func FilledTest() Chore {
	return chore(1, func(w *writer, handles []string) { w.node("result", "VarIsInitializedOp", "", handles) })
}

// Packer puts several handles into one tensor.
func Packer(count int) Chore {
	return chore(count, func(w *writer, handles []string) { w.wrap("result", "", handles...) })
}

// Destroyer gives a GraphDef whose node name/destroy frees a variable or table on a worker.
func Destroyer(op *graph.Op, name, device string) []byte {
	w := newWriter()
	w.node(name, op.Type(), device, nil, append(w.attrs(op), wire.A("shared_name", name))...)
	w.node(name+"/destroy", "DestroyResourceOp", device, []string{name})
	w.nodes.Version(w.producer)
	return w.nodes
}
