package lib

import (
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/edits"
)

// groupEffects say what the builtins of a group do besides building nodes. Showing and checking are harmless to repeat.
var groupEffects = map[string]edits.Effect{
	"running": edits.Runs,
	"models":  edits.Runs,
	"files":   edits.UsesFiles,
	"host":    edits.Other,
}

// effects are those of the builtins that differ from their group.
var effects = map[string]edits.Effect{
	"variable": edits.MakesVariable, "set_seed": edits.Other, "configure": edits.Other, "reset": edits.Other,
	"read_file": edits.UsesFiles, "load_model": edits.UsesFiles, "include": edits.UsesFiles, "export": edits.Runs,
	"save_graph": edits.UsesAllNames, "save_checkpoint": edits.UsesAllNames, "restore": edits.UsesAllNames,
	"make_callable": "", "example": "", "parse_example": "", "batches": "",
	"devices": "", "vars": "", "ops": "", "help": "", "version": "",
}

func effectOf(name, group string) edits.Effect {
	if effect, differs := effects[name]; differs && group != "" {
		return effect
	}
	return groupEffects[group]
}

func withEffect(effect edits.Effect, fn func(Call) (Value, error)) func(Call) (Value, error) {
	if effect == "" {
		return fn
	}
	return func(c Call) (Value, error) {
		if err := c.State().Edits.Allow(effect, c.Args); err != nil {
			return nil, err
		}
		return fn(c)
	}
}

// AllowRun gives the error if a run with this call's arguments would use something that is out of date.
// A function that is in no group, such as a callable, calls it before it runs the graph.
func (c Call) AllowRun() error { return c.State().Edits.Allow(edits.Runs, c.Args) }

// Remark implements [edits.Host].
func (st *State) Remark(text string) {
	_ = Show(
		st.Thread.Ctx,
		st.Thread.Out,
		render.Faint(text),
		cell.Display{ID: "rebuilt"},
	) // it fails only if the cell is being interrupted
}
