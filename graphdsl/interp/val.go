package interp

import "math"

// val is a [Value] as the evaluator passes it around and keeps it in variables. A number that has just been
// computed stays in bits, since making it a Value allocates; that waits until it is stored in a list or
// tuple, or given to a builtin.
type val struct {
	ref  Value  // the value, or what kind of number bits is
	bits uint64 // of a str, its hash, or 0 if that is not known
}

type (
	intInBits   struct{}
	floatInBits struct{}
)

func valOf(v Value) val      { return val{ref: v} }
func intVal(n int) val       { return val{intInBits{}, uint64(n)} }
func floatVal(f float64) val { return val{floatInBits{}, math.Float64bits(f)} }

// valOr makes a val of a function's results.
func valOr(v Value, err error) (val, error) { return valOf(v), err }

func (v val) value() Value {
	switch v.ref.(type) {
	case intInBits:
		return int(v.bits)
	case floatInBits:
		return math.Float64frombits(v.bits)
	}
	return v.ref
}

func (v val) isIntInBits() bool {
	_, is := v.ref.(intInBits)
	return is
}

func (v val) int() (int, bool) {
	if v.isIntInBits() {
		return int(v.bits), true
	}
	n, ok := v.ref.(int)
	return n, ok
}

func (v val) isPlain() bool {
	switch v.ref.(type) {
	case intInBits, floatInBits:
		return true
	}
	return isPlain(v.ref)
}

// overwrite stores v if it and the old value are numbers in bits of one kind, which is all that most
// turns of a loop do.
func overwrite(place *val, v val) (done bool) {
	switch v.ref.(type) {
	case intInBits:
		_, done = place.ref.(intInBits)
	case floatInBits:
		_, done = place.ref.(floatInBits)
	}
	if done {
		place.bits = v.bits
	}
	return done
}

func (v val) typeName() string {
	switch v.ref.(type) {
	case intInBits, floatInBits:
		v.bits = 0 // which Go boxes without allocating
	}
	return TypeName(v.value())
}

// host is [HostValue].
func (v val) host() (val, error) {
	if v.isPlain() {
		return v, nil
	}
	return valOr(HostValue(v.ref))
}

// float reads a float or an int.
func (v val) float() (float64, bool) {
	switch x := v.ref.(type) {
	case floatInBits:
		return math.Float64frombits(v.bits), true
	case float64:
		return x, true
	}
	n, ok := v.int()
	return float64(n), ok
}

// boolAsInt makes 1 or 0 of a bool, and leaves anything else.
func boolAsInt(v val) val {
	if b, ok := v.ref.(bool); ok {
		return intVal(boolToInt(b))
	}
	return v
}

func (v val) truth() (bool, error) {
	holds, ok := v.ref.(bool)
	if ok {
		return holds, nil
	}
	if f, ok := v.float(); ok {
		return f != 0, nil
	}
	return Truth(v.ref)
}

// isPlain reports whether v is a number, a str or None.
func isPlain(v Value) bool {
	switch v.(type) {
	case int, float64, string, bool, nil, unbound:
		return true
	}
	return false
}

// orNone gives None for a variable that has no value.
func (v val) orNone() Value {
	if isUnbound(v.ref) {
		return nil
	}
	return v.value()
}
