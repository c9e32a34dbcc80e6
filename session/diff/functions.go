package diff

import (
	"cmp"
	"context"
	"slices"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/diff/proof"
	"github.com/tfrepl/tfrepl/session/model"
)

// proveFunctions compares the functions that both models have saved for Python. That takes a second load of
// each, so it is left out once the models are known to differ. They are not run, since no server can call them.
func (d *driver) proveFunctions(ctx context.Context, operands [2]Operand) error {
	if d.isOneSignature(operands) || !d.found.Same() {
		return nil
	}
	a, b := operands[0].Model, operands[1].Model
	names := [2][]string{functionsOf(a), functionsOf(b)}
	var shared []string
	for side := range names {
		for _, name := range names[side] {
			if !slices.Contains(names[1-side], name) {
				d.found.Notes = append(d.found.Notes, "only the "+pair.Ordinals[side]+" has the saved function "+name)
			} else if side == 0 {
				shared = append(shared, name)
			}
		}
	}
	if shared == nil {
		return nil
	}
	first, errA := a.LoadFunctions(ctx, shared)
	second, errB := b.LoadFunctions(ctx, shared)
	if err := cmp.Or(errA, errB); err != nil {
		unread := Finding{Name: "the saved function " + words.List(shared), Detail: words.Brief(err.Error())}
		d.found.Unproved = append(d.found.Unproved, unread)
		return ctx.Err()
	}
	pairs := d.pairTraces([2]*model.Model{first, second})
	if pairs == nil {
		return nil
	}
	result, err := proof.Compare(ctx, pairs...)
	for i, change := range result.Changes {
		result.Changes[i].Detail = "in a saved function: " + change.Detail
	}
	d.addProved(result)
	return err
}

// functionsOf leaves out those that an edit has dropped, and those that stand in for signatures.
func functionsOf(m *model.Model) []string {
	if m.Edited || slices.ContainsFunc(m.Signatures, func(s *model.Signature) bool { return s.IsFunction }) {
		return nil
	}
	return m.Functions
}

func (d *driver) pairTraces(functions [2]*model.Model) (pairs []*pair.Signatures) {
	for side, m := range functions {
		for _, trace := range m.Signatures {
			other := functions[1-side].Signature(trace.Name)
			switch {
			case other == nil:
				d.found.Signatures = append(d.found.Signatures, pair.OnlyIn(side, trace.Name))
			case side == 0:
				p := pair.New(trace.Name, trace, other)
				differences, _ := p.Findings()
				d.found.Signatures = append(d.found.Signatures, differences...)
				pairs = append(pairs, p)
			}
		}
	}
	return pairs
}
