package interp

import (
	"iter"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Assignment is a statement that gives values to top-level names.
type Assignment struct {
	Names []string
}

// Assigning gives the innermost such statement whose value is being computed, or nil.
func (t *Thread) Assigning() *Assignment { return t.assigning }

// Locals yields the names that the running functions have given values to, the innermost function's first.
func (t *Thread) Locals() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for call := t.running; call != nil; call = call.caller {
			for f := call; f != nil; f = f.parent {
				for slot := 0; f.code != nil && slot < len(f.slots); slot++ {
					if !isUnbound(f.slots[slot].ref) && !yield(f.code.locals[slot], f.slots[slot].value()) {
						return
					}
				}
			}
		}
	}
}

// toGlobals gives nil if targets hold no top-level name.
func (c *compiler) toGlobals(targets ...syntax.Expr) *Assignment {
	if names := c.appendGlobals(nil, targets...); names != nil {
		return &Assignment{names}
	}
	return nil
}

func (c *compiler) appendGlobals(names []string, targets ...syntax.Expr) []string {
	for _, target := range targets {
		switch t := target.(type) {
		case *syntax.Ident:
			if _, _, local := c.local(t); !local && t.Name != "_" && !slices.Contains(names, t.Name) {
				names = append(names, t.Name)
			}
		case *syntax.Starred:
			names = c.appendGlobals(names, t.X)
		default:
			items, _ := patternItems(target)
			names = c.appendGlobals(names, items...)
		}
	}
	return names
}

// compute evaluates the value of the statement, which may be nil.
func (a *Assignment) compute(f *frame, value expr) (val, error) {
	if a == nil {
		return value(f)
	}
	t := f.thread
	outer := t.assigning
	t.assigning = a
	v, err := value(f)
	t.assigning = outer
	return v, err
}
