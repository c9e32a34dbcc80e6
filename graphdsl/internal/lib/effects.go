package lib

import (
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/edits"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// The effects that a [Builtin] can declare. After an edit, only statements that called nothing but Pure ones
// are evaluated again. A builtin that declares none is taken to have side effects.
const (
	Pure         = edits.Pure
	MakesState   = edits.MakesState
	RunsGraph    = edits.RunsGraph
	UsesFiles    = edits.UsesFiles
	UsesAllNames = edits.UsesAllNames
	SideEffects  = edits.SideEffects
)

// Declare is for a builtin whose effect depends on its arguments. It declares Pure, and calls this before it does more.
// The error stops a statement that was being evaluated again on the grounds that it is harmless,
// and a run inside the function of a branch or loop.
func (c Call) Declare(effect edits.Effect) error {
	st := c.State()
	if effect == RunsGraph && st.Tracing != nil && st.Tracing.HasBlock() {
		return interp.Errorf("nothing can be run inside a branch or loop that is still being built: " +
			"it would give the values of this moment, and not those of each pass").
			Hint("use the node itself, as w for run(w); or run it above, as in start = run(w)")
	}
	return st.Edits.Declare(effect)
}

// editsHost implements [edits.Host].
type editsHost struct {
	*Names
	thread *interp.Thread
}

func (h editsHost) Remark(text string) {
	// It fails only if the cell is being interrupted.
	_ = Show(h.thread.Ctx, h.thread.Out, render.Faint(text), cell.Display{ID: "rebuilt"})
}
