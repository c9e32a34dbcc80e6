package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// pair is a signature in each of two models.
type pair struct {
	name       string // "" for the default or chosen one
	signatures [2]*model.Signature
	inputs     [2][]keyed
	outputs    [2][]keyed // those that both have, in the same order

	changed  bool             // their graphs or weights differ
	affected [][2]*graph.Node // the tensors that follow from that, earliest first
}

func (p *pair) session(side int) *session.Session { return p.signatures[side].Model().Session() }

func (p *pair) label(what string) string {
	if p.name == "" {
		return what
	}
	return what + " of " + p.name
}

// given finds the value for an input under either model's key for it.
func (p *pair) given(values map[string]any, key string) any {
	for _, port := range slices.Concat(p.inputs[:]...) {
		if value := values[port.Key]; port.key == key && value != nil {
			return value
		}
	}
	return nil
}

var onlyIn = [2]string{"only in the first", "only in the second"}

// pairSignatures gives at least one pair, with the default or chosen one first.
func (d *Difference) pairSignatures(ctx context.Context, a, b *model.Model, chosen string) (pairs []*pair, err error) {
	models, main := [2]*model.Model{a, b}, [2]*model.Signature{a.Default, b.Default}
	// A GraphDef cannot name a signature. Its inputs and outputs stand for the default or chosen one.
	bothNamed := len(a.Signatures) > 0 && len(b.Signatures) > 0
	if chosen != "" {
		for i, m := range models {
			if main[i] = m.Signature(
				chosen,
			); main[i] == nil && len(m.Signatures) == 0 &&
				len(models[1-i].Signatures) > 0 {
				main[i] = m.Default
			} else if main[i] == nil {
				names := mapped(m.Signatures, func(s *model.Signature) string { return s.Name })
				return nil, fmt.Errorf(
					"%s has no signature %q; it has %s",
					m.Path(),
					chosen,
					cmp.Or(strings.Join(names, ", "), "none"),
				)
			}
		}
		return []*pair{d.newPair("", main)}, nil
	}
	for _, s := range a.Signatures {
		if other := b.Signature(s.Name); other != nil && s == a.Default {
			pairs = slices.Insert(pairs, 0, d.newPair("", [2]*model.Signature{s, other}))
		} else if other != nil {
			pairs = append(pairs, d.newPair(s.Name, [2]*model.Signature{s, other}))
		}
	}
	if pairs == nil {
		pairs = append(pairs, d.newPair("", main))
	}
	for i, m := range models {
		for _, s := range m.Signatures {
			if models[1-i].Signature(s.Name) != nil {
				continue
			}
			isCovered := repeats(ctx, s, pairs[0].signatures[i])
			if bothNamed || !isCovered {
				d.Signatures = append(d.Signatures, Finding{s.Name, onlyIn[i]})
			}
			if !isCovered {
				d.NotCompared = append(
					d.NotCompared,
					Finding{"the outputs of " + s.Name, "the signature is " + onlyIn[i]},
				)
			}
		}
	}
	return pairs, nil
}

// repeats reports whether s is other, or another name for it in the same model, as Keras's serve is.
func repeats(ctx context.Context, s, other *model.Signature) bool {
	var d Difference
	p := d.newPair("", [2]*model.Signature{s, other})
	return s == other || d.Same() && d.compareGraphs(ctx, []*pair{p}) == nil && d.Same()
}

func (d *Difference) newPair(name string, signatures [2]*model.Signature) *pair {
	p := &pair{name: name, signatures: signatures}
	a, b := signatures[0], signatures[1]
	if a.Name != "" && b.Name != "" && a.Method != b.Method {
		d.Signatures = append(
			d.Signatures,
			Finding{p.label("the method"), cmp.Or(a.Method, "none") + " against " + cmp.Or(b.Method, "none")},
		)
	}
	p.inputs = d.pairPorts(p, "input", [2][]model.Port{a.Inputs, b.Inputs})
	p.outputs = d.pairPorts(p, "output", [2][]model.Port{a.Outputs, b.Outputs})
	return p
}

// pairPorts gives the ports that both have, and then the inputs that only one has.
func (d *Difference) pairPorts(p *pair, kind string, ports [2][]model.Port) (paired [2][]keyed) {
	report := func(key, detail string) {
		d.Signatures = append(d.Signatures, Finding{p.label(kind + " " + key), detail})
	}
	// Freezing keeps neither keys, nor stated types, nor inputs that nothing needs.
	frozen := (p.signatures[0].Name == "") != (p.signatures[1].Name == "")
	join := func(a, b model.Port) {
		paired[0], paired[1] = append(paired[0], keyed{a.Key, a}), append(paired[1], keyed{a.Key, b})
		first, second := tensor.TypeString(a.Node.DType(), a.Shape), tensor.TypeString(b.Node.DType(), b.Shape)
		if first != second && (!frozen || kind == "input") {
			report(a.Key, first+" against "+second)
		}
	}
	var lone [2][]model.Port
	for i := range ports {
		for _, port := range ports[i] {
			if j := slices.IndexFunc(
				ports[1-i],
				func(other model.Port) bool { return other.Key == port.Key },
			); j >= 0 &&
				i == 0 {
				join(port, ports[1][j])
			} else if j < 0 &&
				(!frozen || kind == "output" || port.Required) {
				lone[i] = append(lone[i], port)
			}
		}
	}
	if len(lone[0]) == len(lone[1]) && (frozen || len(lone[0]) == 1) {
		for i, a := range lone[0] {
			if join(a, lone[1][i]); frozen {
				d.Notes = append(d.Notes, fmt.Sprintf("the %s %s is taken to be %s", kind, a.Key, lone[1][i].Key))
			} else {
				report(a.Key, "it is called "+lone[1][i].Key+" in the second")
			}
		}
		return paired
	}
	for i := range lone {
		for _, port := range lone[i] {
			if report(port.Key, onlyIn[i]); kind == "input" {
				paired[i] = append(paired[i], keyed{port.Key, port})
			} else {
				d.NotCompared = append(d.NotCompared, Finding{p.label("output " + port.Key), "it is " + onlyIn[i]})
			}
		}
	}
	return paired
}
