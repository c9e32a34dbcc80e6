package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// fillers gives, by table or variable, the first of ops that gives it its contents and needs no feed or checkpoint.
func fillers(ops []*graph.Op) map[*graph.Node]*graph.Op {
	var unknowns []*graph.Node
	for _, op := range ops {
		if opinfo.Named(op.Type()).Is(opinfo.NeedsFeed) || isRestore(op) {
			unknowns = append(unknowns, op.Node())
		}
	}
	found, waits := map[*graph.Node]*graph.Op{}, dependents(ops, unknowns)
	for _, op := range slices.Backward(ops) {
		assigns := op.Type() == "AssignVariableOp" || op.Type() == "Assign"
		fillsTable := hasPrefixAmong(op.Type(), "InitializeTable LookupTableImport")
		if (assigns || fillsTable) && !waits[op] && len(op.Inputs()) > 0 {
			found[op.Inputs()[0]] = op
		}
	}
	return found
}

// chooseFillers does for a model without an init op what that would do: it fills the tables, the local
// variables, and the variables of a frozen model that only carry its state from one call to the next.
// Weights are never initialised, since that would pass an untrained model for the real one.
func (im *importer) chooseFillers() {
	m := im.model
	var called []*graph.Op
	for _, s := range m.allSignatures() {
		called = append(called, s.needed...)
	}
	isState := written(called)
	local := map[*graph.Variable]bool{}
	for _, v := range im.variables {
		local[v.Variable] = v.stated.Local
	}
	frozen := !slices.ContainsFunc(m.Unset, func(v *graph.Variable) bool { return !isState[v] && !local[v] })
	found, isCalled := fillers(im.ops), setOf(called)
	for _, op := range im.ops {
		filler, v := found[op.Node()], op.Node().Variable()
		carriesState := frozen && slices.Contains(m.Unset, v)
		isWeight := v != nil && !local[v] && !carriesState
		switch {
		case filler == nil || isWeight:
		case isCalled[filler]: // each call sets it before it reads it
			m.Unset = slices.DeleteFunc(m.Unset, func(other *graph.Variable) bool { return other == v })
		default:
			m.Init = append(m.Init, filler.Done())
		}
	}
}

// written gives the variables that ops write.
func written(ops []*graph.Op) map[*graph.Variable]bool {
	variables := map[*graph.Variable]bool{}
	for _, op := range ops {
		if opinfo.Named(op.Type()).Is(opinfo.WritesVariable|opinfo.WritesRef) && len(op.Inputs()) > 0 {
			variables[op.Inputs()[0].Source().Variable()] = true
		}
	}
	return variables
}

// start gives the model its state.
func (im *importer) start(read map[storedValue]*tensor.Tensor) error {
	m := im.model
	roots := slices.Concat(m.Init, im.saverWork)
	for _, s := range m.allSignatures() {
		roots = slices.Concat(roots, Nodes(s.Inputs), Nodes(s.Outputs))
	}
	if err := m.restoreWith(im.ctx, read, roots); err != nil {
		return err
	}
	if im.file.Init == nil {
		// These were not asked for, so a failure spoils only what needs them.
		m.Init = slices.DeleteFunc(m.Init, func(filler *graph.Node) bool {
			err := im.run([]*graph.Node{filler}, nil)
			if err != nil {
				m.Problems = append(m.Problems, err.Error())
			}
			return err != nil
		})
	}
	if err := im.runSaver(); err != nil || im.file.Init == nil {
		return cmp.Or(im.ctx.Err(), err)
	}
	return im.run(m.Init, nil)
}

// runSaver does what the saver does besides assigning variables, and feeds it what it would read.
func (im *importer) runSaver() error {
	if im.saverWork == nil || im.from == nil {
		return nil
	}
	feeds := session.Feeds{}
	var err error
	graph.Needed(im.saverWork, func(n *graph.Node) bool {
		place, isStored := im.placeOf(n)
		switch {
		case feeds[n] != nil || err != nil:
		case n == im.saverPath:
			feeds[n] = im.from.Path()
		case isStored && !n.DType().IsOpaque():
			feeds[n], err = im.from.ReadSlice(im.ctx, place.Key, place.Slice)
		}
		return feeds[n] != nil
	})
	if err != nil {
		return err
	}
	return im.run(im.saverWork, feeds)
}

func (im *importer) run(targets []*graph.Node, feeds session.Feeds) error {
	m := im.model
	if !slices.ContainsFunc(graph.Needed(targets, nil), func(op *graph.Op) bool { return op.Type() != "NoOp" }) {
		return nil
	}
	_, err := m.session.Run(im.ctx, targets, feeds)
	failure, failed := errors.AsType[*graph.RunError](err)
	if !failed {
		return err
	}
	if _, refused := errors.AsType[*UntrustedError](err); !refused {
		for _, asset := range m.Assets {
			if problem := asset.Check(); problem != nil {
				return problem
			}
		}
	}
	// The op is of a model that the caller never gets, so only its words are passed on.
	return fmt.Errorf("%s could not be initialised: %s%w",
		m.path, strings.TrimSuffix(failure.Error(), failure.Err.Error()), failure.Err)
}

// Advice tells how to cure a run that failed on a model's uninitialised table or variable. It may be "".
func Advice(err error) string {
	failure, ok := errors.AsType[*graph.RunError](err)
	if !ok || failure.Op == nil || !Loaded(failure.Op) {
		return ""
	}
	m, message := Of(failure.Op), failure.Err.Error()
	if !strings.Contains(message, "not initialized") && !strings.Contains(message, "uninitialised") {
		return ""
	}
	resource := resourceOf(failure.Op)
	ops := byAge(graph.Needed(m.others, nil))
	filler, name := fillers(ops)[resource], fmt.Sprintf("%q", resource.Name())
	switch {
	case !Loaded(resource.Op()):
		return "a table or variable that the model passes to a loop or branch has no contents\n" + m.problemText()
	case filler == nil:
		return "nothing in the model gives " + name + " its contents"
	case resource.Variable() == nil:
		return fmt.Sprintf("%s is filled by the model's op %q, which failed on loading\n%s",
			name, filler.Node().Name(), m.problemText())
	}
	group := firstWhere(ops, func(op *graph.Op) bool {
		return op.Type() == "NoOp" && slices.Contains(op.Controls(), filler)
	})
	return fmt.Sprintf("no checkpoint came with %s; for its trained value, load the model with checkpoint=\n"+
		"running the model's op %q would start it untrained", name, cmp.Or(group, filler).Node().Name())
}

// resourceOf follows op's first input back for as long as that is a handle which some op passes on.
func resourceOf(op *graph.Op) *graph.Node {
	if len(op.Inputs()) == 0 {
		return op.Node()
	}
	n := op.Inputs()[0]
	for n.DType().IsOpaque() && len(n.Op().Inputs()) > 0 && n.Op().Type() != "Merge" {
		n = n.Op().Inputs()[0]
	}
	return n
}

func (m *Model) problemText() string {
	return cmp.Or(strings.Join(m.Problems, "\n"), "for trained values, load the model with checkpoint=")
}
