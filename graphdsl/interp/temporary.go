package interp

// temporary is a fresh result on its way to the one operator, attribute or call that uses it, as the t.T of
// t.T.max(1) is. It is no [Value]: only code that was compiled with resultHandedOn or resultOperatedOn gives one,
// and what takes it opens it before anything else can see it.
type temporary struct{ value Value }

// MarkFresh says that nothing else refers to v, a pointer that the call is about to give as its result.
func (c *Call) MarkFresh(v Value) { c.fresh = v }

// Temporaries lists the fresh results of other calls that were given to this one, and to nothing else.
// They are among its arguments, or the owner of its method. A call that keeps none of them may free them.
func (c *Call) Temporaries() []Value { return c.temporaries }

// handOn gives the call's result to the expression around it.
func (c *Call) handOn(result Value) Value {
	isUsedOnce := c.site.result == resultHandedOn || c.site.result == resultOperatedOn
	if isUsedOnce && c.fresh != nil && c.fresh == result {
		return temporary{result}
	}
	return result
}

// openTemporaries puts its value in the place of each temporary, and adds that to opened.
func openTemporaries(opened []Value, operands ...*Value) []Value {
	for _, operand := range operands {
		if t, ok := (*operand).(temporary); ok {
			*operand, opened = t.value, append(opened, t.value)
		}
	}
	return opened
}

// kept opens a temporary for a user who may keep it, and leaves anything else.
func (v val) kept() val {
	if t, ok := v.ref.(temporary); ok {
		return valOf(t.value)
	}
	return v
}
