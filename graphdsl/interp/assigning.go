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

// InFunction reports whether a function of the user's is running.
func (t *Thread) InFunction() bool { return t.running != nil }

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

// assigned makes o the value of an assignment to targets.
func (c *compiler) assigned(o operand, targets ...syntax.Expr) operand {
	value, statement := o.eval, new(Assignment)
	var leaves []syntax.Expr
	for _, target := range targets {
		c.spreader(target, &leaves)
	}
	for _, leaf := range leaves {
		if name, ok := leaf.(*syntax.Ident); ok && name.Name != "_" {
			if _, _, local := c.local(name); !local && !slices.Contains(statement.Names, name.Name) {
				statement.Names = append(statement.Names, name.Name)
			}
		}
	}
	if statement.Names == nil {
		return o
	}
	o.eval = func(f *frame) (val, error) {
		t := f.thread
		outer := t.assigning
		t.assigning = statement
		v, err := value(f)
		t.assigning = outer
		return v, err
	}
	return o
}
