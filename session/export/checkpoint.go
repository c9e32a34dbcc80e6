package export

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/format/checkpoint/keys"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/tensor"
)

// Contents is what a checkpoint is written from, or restored into.
type Contents struct {
	Variables Names
	Tables    map[*graph.Node]Name // the handles of mutable lookup tables
}

// contentsOf lists what roots use, or with no roots all of the session's variables, under their own names.
func contentsOf(s *session.Session, roots []*graph.Node) Contents {
	if len(roots) == 0 {
		for _, v := range s.Variables() {
			roots = append(roots, v.Handle)
		}
	}
	c := Contents{Variables: NamesOf(roots...), Tables: map[*graph.Node]Name{}}
	for _, op := range graph.Needed(roots, nil) {
		if op.IsMutableTable() {
			c.Tables[op.Node()] = Name{}
		}
	}
	return c
}

// SaveCheckpoint writes the variables and mutable tables that roots use, under their own names, to the files
// that start with prefix. An optimiser's step as a root brings its slots, and the random streams of its loss.
// With no roots it writes all of [session.Session.Variables].
func SaveCheckpoint(ctx context.Context, s *session.Session, prefix string, roots ...*graph.Node) error {
	return contentsOf(s, roots).Save(ctx, s, prefix)
}

// Save writes a checkpoint to the files that start with prefix.
// If their folder has a file that names its newest checkpoint, that then names this one.
func (c Contents) Save(ctx context.Context, s *session.Session, prefix string) error {
	byAge := func(a, b *graph.Variable) int { return graph.ByAge(a.Handle, b.Handle) }
	variables, err := stored.Initialised(ctx, s, slices.SortedFunc(maps.Keys(c.Variables), byAge))
	if err != nil {
		return err
	}
	if len(variables) == 0 && len(c.Tables) == 0 {
		return fmt.Errorf("there are no variables to save to %s", prefix)
	}
	d := c.describe(s)
	assigned := keys.Assign(d.all)
	byVariable, tables := keyMap{}, map[string]*tensor.Tensor{}
	for item, key := range assigned {
		if !item.IsTable {
			byVariable[d.handles[item].Variable()] = key
			continue
		}
		tables[key], tables[keys.ValuesOf(key)], err = stored.Table(ctx, s, d.handles[item])
		if err != nil {
			return err
		}
	}
	variables = slices.DeleteFunc(variables, func(v *graph.Variable) bool { return byVariable[v] == "" })
	content, err := snapshot(ctx, s, variables, byVariable)
	if err != nil {
		return err
	}
	maps.Copy(content, tables)
	if err := checkpoint.Write(ctx, prefix, content, assigned.Keying()); err != nil {
		return err
	}
	return checkpoint.MarkNewest(prefix)
}

// snapshot gives the present values of variables by their keys.
func snapshot(
	ctx context.Context,
	s *session.Session,
	variables []*graph.Variable,
	byVariable keyMap,
) (map[string]*tensor.Tensor, error) {
	values, err := stored.Values(ctx, s, variables)
	content := make(map[string]*tensor.Tensor, len(values))
	for i, value := range values {
		content[byVariable[variables[i]]] = value
	}
	return content, err
}
