package data

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/display/scoreview"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
)

// SetOf reads an argument that is a data set: a path or pattern, a dict of arrays, a list of dicts, or one array.
func SetOf(c lib.Call, given lib.Value) (*dataset.Set, error) {
	if pattern, isPath := given.(string); isPath {
		return openSet(c, pattern)
	}
	if lib.HoldsNode(given) {
		return nil, interp.Errorf("%s: a data set holds values, not nodes", c.Name).
			Hint("a node has no value yet; run it first: run(node, feeds)")
	}
	given, err := rowsAsColumns(given)
	if err != nil {
		return nil, err
	}
	named, hasNames := given.(*interp.Dict)
	if !hasNames {
		values, err := c.Literal(given)
		return dataset.Of(dataset.Array{Values: values}), err
	}
	var arrays []dataset.Array
	for key, column := range named.All() {
		name, isName := key.(string)
		if !isName {
			return nil, interp.Errorf("each column is named by a string, not by %s", interp.Describe(key))
		}
		values, err := c.Literal(column)
		if err != nil {
			return nil, err
		}
		arrays = append(arrays, dataset.Array{Name: name, Values: values})
	}
	return dataset.Of(arrays...), nil
}

func openSet(c lib.Call, pattern string) (*dataset.Set, error) {
	pattern, err := lib.ExpandHome(pattern)
	if err != nil {
		return nil, err
	}
	set, err := dataset.Open(c.Ctx, pattern)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, adviseOnFile(pattern, err)
	}
	return set, err
}

// rowsAsColumns turns a list of dicts, as load gives for JSON Lines, into a dict of lists. Other values pass.
func rowsAsColumns(given lib.Value) (lib.Value, error) {
	rows, _ := interp.Items(given)
	if len(rows) == 0 {
		return given, nil
	}
	first, isDict := rows[0].(*interp.Dict)
	if !isDict {
		return given, nil
	}
	columns := new(interp.Dict)
	for key := range first.All() {
		cells := make([]lib.Value, len(rows))
		for i, row := range rows {
			fields, _ := row.(*interp.Dict)
			var has bool
			if fields != nil {
				cells[i], has = fields.Get(key)
			}
			if !has {
				return nil, interp.Errorf("row %d has no key %s, which row 0 has", i, interp.Repr(key))
			}
		}
		if err := columns.Set(key, interp.NewList(cells...)); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// Reading gives options that show a reader's progress and notices. Call done when the reading is over.
func Reading(c lib.Call) (options dataset.Options, done func()) {
	options.Notice = c.Out.Notice
	format := c.Out.Format()
	if !format.Terminal && !format.Rich {
		return options, func() {}
	}
	id := rand.Text()
	bar := scoreview.NewBar(c.Name, func(state render.Progress) {
		// The last drawing may follow an interrupt, and a failure to draw is no reason to stop.
		_ = lib.Show(context.WithoutCancel(c.Ctx), c.Out, state, cell.Display{ID: id, Final: state.Over})
	})
	options.Progress = bar.Advance
	return options, bar.End
}

// ExplainColumns suggests a near name for a column that a data set lacks.
func ExplainColumns(err error) error {
	if absent, ok := errors.AsType[*arrayfile.ColumnError](err); ok {
		return interp.AsError(err).Suggest(interp.Str(absent.Column), absent.Names)
	}
	if absent, ok := errors.AsType[*dataset.MissingError](err); ok {
		return interp.AsError(err).Suggest(absent.Inputs[0], absent.Columns)
	}
	return err
}
