package session

import "cmp"

// traits sums up some ops and the functions that they call.
type traits struct {
	roles    role
	stateful bool
	refused  *Op
}

const xlaMustCompile = "_XlaMustCompile"

// XLA finds variables by name, and takes a while to compile.
const compiledRoles = assigns | waits

func (t traits) is(r role) bool { return t.roles&r != 0 }

func traitsOf(ops []*Op) (t traits) {
	for _, op := range ops {
		t.roles |= op.def.roles
		t.stateful = t.stateful || op.Stateful()
		if op.refusal != nil {
			t.refused = cmp.Or(t.refused, op)
		}
		for _, f := range op.Funcs() {
			t.roles |= f.traits().roles
			t.refused = cmp.Or(t.refused, f.traits().refused)
			if op.attrs.get(xlaMustCompile) == true {
				t.roles |= compiledRoles
			}
		}
	}
	return t
}

// isCompiled reports whether op is a call that XLA must compile.
func (op *Op) isCompiled() bool {
	f := op.FuncAttr("f")
	return f != nil && (op.attrs.get(xlaMustCompile) == true || f.Attrs[xlaMustCompile] == true)
}
