package model

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Checkpoints are read here, and not by the model's restore op. That would read what no signature uses,
// hold two copies of the rest, and in some models fill other variables than the signatures read.

// variable is one of the model's, with what the file says of it.
type variable struct {
	*graph.Variable
	stated *modelfile.Variable
}

// storedValue is a tensor in a checkpoint.
type storedValue struct {
	from *checkpoint.Checkpoint
	modelfile.Place
}

// restoring is what an importer finds out about the model's saved state.
type restoring struct {
	unrestorable error                               // why there is none to be had
	from         *checkpoint.Checkpoint              // for the saver's other work
	given        *checkpoint.Checkpoint              // that of the options, or nil
	saved        map[*graph.Variable]modelfile.Place // where the saver reads each variable; nil until it is built
	saverPath    *graph.Node
	saverKeys    []string
	lists        map[*tensor.Tensor][]string
	saverWork    []*graph.Node // what else it does, such as filling tables
}

// weights has the variables that have not yet been read, since nothing that needs them has been handed out.
type weights struct {
	sync.Mutex
	unread map[*graph.Variable]storedValue
}

// findValues finds where each variable's value is, and reads none.
func (im *importer) findValues(b *graph.Builder) {
	m, file := im.model, im.file
	used := slices.Clone(im.variables)
	for _, n := range file.Spare() {
		// Keras 3 has a namesake of every weight. It matters only to an export, and if it is to have another value.
		isNamesake := im.taken["variable "+file.Variables[n].Name] > 0
		if !im.top.built[n.Index].done && (!isNamesake || m.Options.Checkpoint != "") {
			m.spare = append(m.spare, im.top.need(b, n).op.Node().Variable())
		}
	}
	if im.needsSaver(used) {
		im.readSaver(b)
	}
	var values map[*graph.Variable]storedValue
	if im.expectsCheckpoint(used) {
		values, im.unrestorable = im.valuesIn(b, file.own, false)
	}
	m.Keys = map[*graph.Variable]string{}
	for v, value := range values {
		if value.Slice == "" {
			m.Keys[v] = value.Key
		}
	}
	if m.Options.Checkpoint != "" {
		values, im.unrestorable = im.givenValues(b, values)
	}
	m.weights.unread = values
	m.Unset = slices.DeleteFunc(slices.Clone(m.Variables), func(v *graph.Variable) bool {
		return values[v].from != nil || im.unrestorable != nil
	})
	if file.Init == nil {
		im.chooseFillers()
	}
	filled := written(graph.Needed(m.Init, nil))
	m.Unset = slices.DeleteFunc(m.Unset, func(v *graph.Variable) bool { return filled[v] })
}

// needsSaver is false for most models of TensorFlow 2, whose saver is as large as the rest of the model.
// The object graph says where its plain variables are.
func (im *importer) needsSaver(used []variable) bool {
	for _, op := range im.resources {
		if op.Type() != "VarHandleOp" && op.Type() != "HashTableV2" {
			return true
		}
	}
	return !im.file.HasObjects() || slices.ContainsFunc(used, func(v variable) bool { return v.stated.Object == 0 })
}

// expectsCheckpoint reports whether the model says that it has one of its own, or one lies where it would be.
func (im *importer) expectsCheckpoint(used []variable) bool {
	file := im.file
	restores := file.Restore != nil && im.saverKeys != nil
	listsSaved := slices.ContainsFunc(used, func(v variable) bool { return v.stated.Saved })
	if restores || listsSaved && file.Format == modelfile.SavedModel {
		return true
	}
	return file.Prefix != "" && len(used) > 0 && checkpoint.Is(file.Prefix)
}

// valuesIn finds the variables in a checkpoint: by the object graph, by the saver, or else by their names.
func (im *importer) valuesIn(
	b *graph.Builder,
	open func() (openCheckpoint, error),
	given bool,
) (map[*graph.Variable]storedValue, error) {
	opened, err := open()
	if err != nil {
		return nil, err
	}
	c, keys, hasSaver := opened.Checkpoint, opened.keys, im.file.Restore != nil
	isUsed := setOf(im.model.Variables)
	if slices.ContainsFunc(im.variables, func(v variable) bool {
		return isUsed[v.Variable] && keys[v.stated.Object] == ""
	}) {
		im.readSaver(b)
	}
	values := map[*graph.Variable]storedValue{}
	var wanted []string
	if hasSaver {
		wanted = slices.Clone(im.saverKeys)
	}
	for _, v := range im.variables {
		place, found := im.saved[v.Variable]
		key := keys[v.stated.Object]
		switch {
		case key != "":
			place = modelfile.Place{Key: key}
		case found && (hasSaver || !c.Has(v.stated.Key)):
		case hasSaver && v.stated.Object == 0 || v.stated.Local:
			continue
		default:
			place = v.stated.Place
		}
		if c.Has(place.Key) {
			values[v.Variable] = storedValue{c, place}
		}
		if isUsed[v.Variable] && (given || v.stated.Saved) {
			wanted = append(wanted, place.Key)
		}
	}
	if err := c.CheckHolds(wanted); err != nil {
		return nil, err
	}
	im.from = c
	return values, nil
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// readSaver learns the variables' places from the ops that restore them. A GraphDef has no saver, but may have those.
func (im *importer) readSaver(b *graph.Builder) {
	if im.saved != nil {
		return
	}
	im.saved, im.lists = map[*graph.Variable]modelfile.Place{}, map[*tensor.Tensor][]string{}
	ops := im.ops
	if restore := im.file.Restore; restore != nil {
		done := im.top.need(b, restore)
		im.top.need(b, im.file.RestorePath.Node)
		im.saverPath, ops = im.top.value(b, im.file.RestorePath), nil
		if done.op != nil {
			ops = graph.Needed(append(slices.Clip(done.outputs), done.op.Done()), nil)
		}
	}
	for _, op := range ops {
		for _, output := range op.Outputs() {
			if place, ok := im.placeOf(output); ok && place.Key != checkpoint.ObjectGraphKey {
				im.saverKeys = append(im.saverKeys, place.Key)
			}
		}
		if inputs := op.Inputs(); len(inputs) == 2 && (op.Type() == "AssignVariableOp" || op.Type() == "Assign") {
			if place, ok := im.placeOf(inputs[1].Source()); ok && inputs[0].Source().Variable() != nil {
				im.saved[inputs[0].Source().Variable()] = place
				continue
			}
		}
		mayWrite := opinfo.Of(op.Def()).Effect() >= opinfo.WritesVariables || op.Stateful() && op.Funcs() != nil
		if im.saverPath != nil && !isRestore(op) && mayWrite {
			im.saverWork = append(im.saverWork, op.Done())
		}
	}
}

func isRestore(op *graph.Op) bool { return strings.HasPrefix(op.Type(), "Restore") }

// placeOf says what n is, if it is a tensor that the saver reads from the checkpoint.
func (im *importer) placeOf(n *graph.Node) (place modelfile.Place, ok bool) {
	op := n.Op()
	if !isRestore(op) || n.Index() < 0 || len(op.Inputs()) == 0 {
		return place, false
	}
	if im.saverPath != nil && Unchecked(op.Inputs()[0]).Source() != im.saverPath.Source() {
		return place, false // it reads another checkpoint
	}
	keys, parts := im.listed(op, 1), im.listed(op, 2)
	if n.Index() < len(parts) {
		place.Slice = parts[n.Index()]
	}
	ok = n.Index() < len(keys)
	if ok {
		place.Key = keys[n.Index()]
	}
	return place, ok
}

// listed is [stringsInput] for an op that is asked once for each of thousands of outputs.
func (im *importer) listed(op *graph.Op, input int) []string {
	t := constantInput(op, input)
	if _, known := im.lists[t]; !known {
		im.lists[t] = stringsInput(op, input)
	}
	return im.lists[t]
}

// restoreFor reads the variables that nodes need, if that has not been done.
func (m *Model) restoreFor(ctx context.Context, nodes ...*graph.Node) error {
	return m.restoreWith(ctx, nil, nodes)
}

// restoreWith takes what it can from values that are already read.
func (m *Model) restoreWith(ctx context.Context, read map[storedValue]*tensor.Tensor, nodes []*graph.Node) error {
	w := m.weights
	w.Lock()
	defer w.Unlock()
	if len(w.unread) == 0 || m.session == nil {
		return nil
	}
	variables := slices.DeleteFunc(graph.Variables(nodes...), func(v *graph.Variable) bool {
		return w.unread[v].from == nil
	})
	if len(variables) == 0 {
		return nil
	}
	places, values := make([]storedValue, len(variables)), make([]*tensor.Tensor, len(variables))
	for i, v := range variables {
		places[i] = w.unread[v]
	}
	if read == nil {
		read = map[storedValue]*tensor.Tensor{}
	}
	if err := readInto(ctx, read, places); err != nil {
		return err
	}
	for i, v := range variables {
		values[i] = read[places[i]]
		if values[i].DType() != v.Value.DType() || !values[i].Shape().Compatible(v.Value.Shape()) {
			return fmt.Errorf("the checkpoint does not suit the graph: it has a %s for %v", values[i].Type(), v.Value)
		}
	}
	if err := m.session.Assign(ctx, variables, values); err != nil {
		return err
	}
	for _, v := range variables {
		delete(w.unread, v)
	}
	return nil
}

// readInto adds to values those of places that it lacks.
func readInto(ctx context.Context, values map[storedValue]*tensor.Tensor, places []storedValue) (err error) {
	wholes := map[*checkpoint.Checkpoint][]string{}
	for _, place := range places {
		switch {
		case values[place] != nil:
		case place.Slice == "":
			wholes[place.from] = append(wholes[place.from], place.Key)
		default:
			values[place], err = place.from.ReadSlice(ctx, place.Key, place.Slice)
			if err != nil {
				return err
			}
		}
	}
	for c, keys := range wholes {
		read, err := c.ReadAll(ctx, keys)
		if err != nil {
			return err
		}
		for i, key := range keys {
			values[storedValue{c, modelfile.Place{Key: key}}] = read[i]
		}
	}
	return nil
}

// read gives the checkpoint's values for those of variables that are unread, and leaves them so.
func (w *weights) read(ctx context.Context, variables []*graph.Variable) (map[*graph.Variable]*tensor.Tensor, error) {
	w.Lock()
	defer w.Unlock()
	var places []storedValue
	for _, v := range variables {
		if place := w.unread[v]; place.from != nil {
			places = append(places, place)
		}
	}
	byPlace := map[storedValue]*tensor.Tensor{}
	err := readInto(ctx, byPlace, places)
	values := map[*graph.Variable]*tensor.Tensor{}
	for _, v := range variables {
		if value := byPlace[w.unread[v]]; value != nil {
			values[v] = value
		}
	}
	return values, err
}
