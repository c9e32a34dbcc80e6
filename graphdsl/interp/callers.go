package interp

import "github.com/tfrepl/tfrepl/graphdsl/syntax"

// Caller is a call of one of the user's functions.
type Caller struct {
	Function string
	Pos      syntax.Pos
}

// Callers lists the calls under way, innermost first, up to a limit.
func (t *Thread) Callers(limit int) (callers []Caller) {
	for f := t.running; f != nil && len(callers) < limit; f = f.caller {
		callers = append(callers, Caller{f.code.Name, f.calledAt.pos})
	}
	return callers
}
