package session

import (
	"context"
	"slices"
	"sync"
	"weak"

	"github.com/tfrepl/tfrepl/tensor"
)

// state is a variable or table that belongs to no TensorFlow session. It is a reference-counted
// resource, whose handle is kept here inside a variant tensor and fed to every program that uses it.
type state struct {
	maker    []byte // a GraphDef that makes a new handle
	variable bool
	bytes    int64

	// The session's stateTable guards these.
	handle *tensor.Tensor // nil until first used
	home   uint64         // the TensorFlow session that made the handle
	ready  bool           // a table exists, or a variable has been seen to hold a value
	users  int            // runs in progress
	locks  int            // runs that are waiting to replace the handle, or that are abandoned and may still write
}

// anonymousOps maps the ops that make a named resource to those that make a reference-counted one.
var anonymousOps = map[string]string{
	"VarHandleOp":                 "VarHandleOp",
	"HashTableV2":                 "AnonymousHashTable",
	"MutableHashTableV2":          "AnonymousMutableHashTable",
	"MutableHashTableOfTensorsV2": "AnonymousMutableHashTableOfTensors",
}

// anonymousName is the shared_name that makes a VarHandleOp reference-counted.
const anonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

// stateTable keeps runs from using a handle while it is being replaced.
type stateTable struct {
	sync.Mutex
	changed chan struct{} // closed when a waiting run should look again
	ops     []weak.Pointer[Op]
	sweepAt int
}

func (op *Op) attachState() error {
	op.state = &state{variable: op.Type() == "VarHandleOp"}
	op.session.states.add(op)
	var maker wire
	// A reference-counted variable with no value reads as an empty tensor. One that is
	// named, and so not found, gives the error that it should.
	op.writeHandle(&maker, "handle", "uninitialized")
	writeWrap(&maker, "wrapped", op.Device(), "handle")
	maker.version(graphVersion())
	if op.state.maker = maker; !op.state.variable {
		return nil
	}
	op.state.bytes = max(attrAs[tensor.Shape](op, "shape").Bytes(op.DTypeAttr("dtype")), 0)
	return op.attachVariable()
}

func (op *Op) writeHandle(w *wire, name, variableName string) {
	attrs := []attr{{"dtype", op.DTypeAttr("dtype")}, {"shape", tensor.Shape(nil)}, {"shared_name", variableName}}
	if op.Type() != "VarHandleOp" {
		attrs = slices.DeleteFunc(slices.Clone(op.attrs), func(a attr) bool {
			return a.name != "key_dtype" && a.name != "value_dtype" && a.name != "value_shape"
		})
	}
	w.node(graphNode, name, anonymousOps[op.Type()], op.Device(), nil, "", attrs...)
}

// writeWrap puts handles into one variant tensor, since a bare resource cannot be fed.
func writeWrap(w *wire, name, device string, handles ...string) {
	dtypes := slices.Repeat([]tensor.DType{tensor.Resource}, len(handles))
	w.node(graphNode, name, "OptionalFromValue", device, handles, "", attr{"Toutput_types", dtypes})
}

func writeUnwrap(w *wire, name, device, wrapped string, count int) {
	w.node(graphNode, name, "OptionalGetValue", device, []string{wrapped}, "",
		attr{"output_shapes", slices.Repeat([]tensor.Shape{{}}, count)},
		attr{"output_types", slices.Repeat([]tensor.DType{tensor.Resource}, count)})
}

func (t *stateTable) add(op *Op) {
	t.Lock()
	defer t.Unlock()
	if len(t.ops) >= t.sweepAt {
		t.ops = slices.DeleteFunc(t.ops, func(p weak.Pointer[Op]) bool { return p.Value() == nil })
		t.sweepAt = 2*len(t.ops) + 64
	}
	t.ops = append(t.ops, weak.Make(op))
}

// live lists the ops of the variables, tables, queues and the like that have not been collected, oldest first.
func (t *stateTable) live() (ops []*Op) {
	t.Lock()
	defer t.Unlock()
	for _, p := range t.ops {
		if op := p.Value(); op != nil {
			ops = append(ops, op)
		}
	}
	return ops
}

// await returns once ready is true. It is called and returns with the table locked.
func (t *stateTable) await(ctx context.Context, ready func() bool) error {
	for !ready() {
		if t.changed == nil {
			t.changed = make(chan struct{})
		}
		changed := t.changed
		t.Unlock()
		select {
		case <-changed:
			t.Lock()
		case <-ctx.Done():
			t.Lock()
			return ctx.Err()
		}
	}
	return nil
}

// count changes the users and locks of states. The table must be locked.
func (t *stateTable) count(states []*state, users, locks int) {
	for _, st := range states {
		st.users += users
		st.locks += locks
	}
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

func (t *stateTable) lockAndCount(states []*state, users, locks int) {
	if len(states) > 0 {
		t.Lock()
		defer t.Unlock()
		t.count(states, users, locks)
	}
}
