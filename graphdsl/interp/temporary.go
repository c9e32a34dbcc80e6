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

// temporaries are the values of those that one call was given.
type temporaries []Value

// open puts its value in the place of an operand that is a temporary, and adds that to the list.
func (list *temporaries) open(operand *Value) {
	if t, ok := (*operand).(temporary); ok {
		*operand, *list = t.value, append(*list, t.value)
	}
}

func openTemporaries(operands ...*Value) (list temporaries) {
	for _, operand := range operands {
		list.open(operand)
	}
	return list
}

// kept opens a temporary for a user who may keep it, and leaves anything else.
func (v val) kept() val {
	if t, ok := v.ref.(temporary); ok {
		return valOf(t.value)
	}
	return v
}

// discardAfterReading frees a temporary, if it can be freed and the attribute that was read cannot refer to it.
func discardAfterReading(owner, attribute Value) {
	if owner, ok := owner.(interface{ Discard() }); ok && (isPlain(attribute) || isShape(attribute)) {
		owner.Discard()
	}
}
