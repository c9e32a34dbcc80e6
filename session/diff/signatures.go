package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/diff/proof"
	"github.com/tfrepl/tfrepl/session/model"
)

// pairSignatures decides which signatures to compare, and reports those that just one model has.
func (d *driver) pairSignatures(ctx context.Context, operands [2]Operand) error {
	models := [2]*model.Model{operands[0].Model, operands[1].Model}
	if d.isOneSignature(operands) {
		a, errA := d.chosen(operands[0], operands[1])
		b, errB := d.chosen(operands[1], operands[0])
		if err := cmp.Or(errA, errB); err != nil {
			return err
		}
		d.pairs = []*pair.Signatures{pair.New("", a, b)}
		return nil
	}
	d.pairs = pairByName(models[0], models[1])
	if err := d.dropRepeats(ctx); err != nil {
		return err
	}
	return d.reportUnpaired(ctx, models)
}

func (d *driver) isOneSignature(operands [2]Operand) bool {
	return d.options.Signature != "" || operands[0].Signature != nil || operands[1].Signature != nil
}

// chosen gives the one signature of an operand that is to be compared.
func (d *driver) chosen(operand, other Operand) (*model.Signature, error) {
	m, name := operand.Model, d.options.Signature
	switch {
	case operand.Signature != nil:
		return operand.Signature, nil
	case name == "":
		return cmp.Or(m.Signature(other.Signature.Name), m.Default), nil
	case m.Signature(name) != nil:
		return m.Signature(name), nil
	case len(m.Signatures) == 0 && len(other.Model.Signatures) > 0: // a GraphDef stands for whichever is chosen
		return m.Default, nil
	}
	var names []string
	for _, s := range m.Signatures {
		names = append(names, s.Name)
	}
	return nil, fmt.Errorf("%s has no signature %q; it has %s",
		m.Path(), name, cmp.Or(strings.Join(names, ", "), "none"))
}

// pairByName puts the default first. Models that have no name in common are paired by their defaults.
func pairByName(a, b *model.Model) (pairs []*pair.Signatures) {
	for _, s := range a.Signatures {
		other := b.Signature(s.Name)
		switch {
		case other == nil:
		case s == a.Default:
			pairs = slices.Insert(pairs, 0, pair.New("", s, other))
		default:
			pairs = append(pairs, pair.New(s.Name, s, other))
		}
	}
	if pairs == nil {
		return []*pair.Signatures{pair.New("", a.Default, b.Default)}
	}
	return pairs
}

// dropRepeats leaves out the pairs that in both models only repeat the first, as Keras's serve does.
func (d *driver) dropRepeats(ctx context.Context) error {
	main, kept := d.pairs[0], d.pairs[:1]
	for _, p := range d.pairs[1:] {
		repeats, err := proof.Repeats(ctx, p.Sides[0], main.Sides[0])
		if repeats {
			repeats, err = proof.Repeats(ctx, p.Sides[1], main.Sides[1])
		}
		if err != nil {
			return err
		}
		if !repeats {
			kept = append(kept, p)
		}
	}
	d.pairs = kept
	return nil
}

func (d *driver) reportUnpaired(ctx context.Context, models [2]*model.Model) error {
	// Freezing and converting keep one signature, which stands for any that repeats it.
	keepsNames := len(models[0].Signatures) > 0 && len(models[1].Signatures) > 0 && !d.pairs[0].IsConversion()
	for side, m := range models {
		for _, s := range m.Signatures {
			if models[1-side].Signature(s.Name) != nil {
				continue
			}
			isCovered, err := proof.Repeats(ctx, s, d.pairs[0].Sides[side])
			if err != nil {
				return err
			}
			if keepsNames || !isCovered {
				d.found.Signatures = append(d.found.Signatures, pair.OnlyIn(side, s.Name))
			}
			if !isCovered {
				d.found.NotCompared = append(d.found.NotCompared, pair.OnlyIn(side, "the outputs of "+s.Name))
			}
		}
	}
	return nil
}

func (d *driver) reportPorts(p *pair.Signatures) {
	differences, notes := p.Findings()
	d.found.Signatures = append(d.found.Signatures, differences...)
	d.found.Notes = append(d.found.Notes, notes...)
	for side, ports := range p.Outputs.Alone {
		for _, port := range ports {
			d.found.NotCompared = append(d.found.NotCompared, pair.OnlyIn(side, p.Label("output "+port.Key)))
		}
	}
}
