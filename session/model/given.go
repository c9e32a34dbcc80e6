package model

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/format/checkpoint/keys"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
)

// givenValues finds the variables in the checkpoint of [Options]: as the model's own has them, or else by their names.
// One that goes by names may have only those in use, so the rest are the model's own.
func (im *importer) givenValues(
	b *graph.Builder,
	own map[*graph.Variable]storedValue,
) (map[*graph.Variable]storedValue, error) {
	m := im.model
	c, err := im.file.checkpoint(m.Options.Checkpoint)
	if err != nil {
		return nil, err
	}
	index, err := keys.In(c.Checkpoint)
	if err != nil {
		return nil, err
	}
	im.given = c.Checkpoint
	values, misfit := im.valuesIn(b, func() (openCheckpoint, error) { return c, nil }, true)
	if misfit == nil {
		return values, pairByOrigin(values, own, index)
	}
	names := make([]string, len(m.Variables))
	for i, v := range m.Variables {
		names[i] = v.Value.Name()
	}
	byName, err := index.ByName(names)
	if byName == nil {
		return nil, cmp.Or(err, misfit)
	}
	values = map[*graph.Variable]storedValue{}
	maps.Copy(values, own)
	for i, v := range m.Variables {
		values[v] = storedValue{c.Checkpoint, modelfile.Place{Key: byName[names[i]]}}
	}
	return values, nil
}

// pairByOrigin allows for a checkpoint whose layers were built in another order than those of the exported model.
func pairByOrigin(values, own map[*graph.Variable]storedValue, given *keys.Stored) error {
	var exported *checkpoint.Checkpoint
	for _, value := range own {
		exported = value.from
	}
	if exported == nil {
		return nil
	}
	index, err := keys.In(exported)
	if err != nil {
		return err
	}
	counterparts, err := given.Counterparts(index)
	for v, value := range values {
		value.Key = cmp.Or(counterparts[value.Key], value.Key)
		values[v] = value
	}
	return err
}

// fillGivenTables gives the model's mutable tables the entries that save_checkpoint stored under their names.
// TensorFlow's own checkpoints fill them through the model's saver.
func (im *importer) fillGivenTables() error {
	if im.given == nil || im.given.Keying() == checkpoint.Unstated {
		return nil
	}
	index, err := keys.In(im.given)
	if err != nil || !index.HasTables() {
		return err
	}
	var tables []*graph.Node
	var under []string
	for _, table := range im.model.Tables {
		if !table.Op().IsMutableTable() {
			continue
		}
		name := keys.OfTable(table.Name())
		found, err := index.ByName([]string{name})
		if found == nil {
			const problem = "the checkpoint %s has tables, and none is named %s as the model's is"
			return cmp.Or(err, fmt.Errorf(problem, im.given.Path(), table.Name()))
		}
		if err := stored.CheckTable(table, im.given, found[name]); err != nil {
			return err
		}
		tables, under = append(tables, table), append(under, found[name])
	}
	return stored.FillTables(im.ctx, im.model.session, tables, im.given, under)
}
