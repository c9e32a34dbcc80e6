// Package pair decides which input and output of one signature is which of another's, for both the proof and the
// measurement of package diff. Equal keys always make a pair, and any other pair is reported with how it was made.
package pair

import (
	"cmp"
	"fmt"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Signatures is a signature in each of two models. Side 0 is the first model and side 1 the second.
type Signatures struct {
	Name            string // "" for the default or chosen one
	Sides           [2]*model.Signature
	Inputs, Outputs Ports
}

// Finding is one thing that differs, or could not be compared.
type Finding struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
	// OneSided marks an output or signature that just one model has.
	OneSided bool `json:"-"`
}

// Ordinals name the sides.
var Ordinals = [2]string{"first", "second"}

// OnlyIn is the finding that just one side has something.
func OnlyIn(side int, name string) Finding {
	return Finding{Name: name, Detail: "only in the " + Ordinals[side], OneSided: true}
}

// New pairs the ports of two signatures.
func New(name string, a, b *model.Signature) *Signatures {
	p := &Signatures{Name: name, Sides: [2]*model.Signature{a, b}}
	p.Inputs = byKey(a.Inputs, b.Inputs)
	p.Outputs = byKey(a.Outputs, b.Outputs)
	if p.keysWereLost() {
		p.Inputs.dropUnneeded() // freezing leaves them out
	}
	p.Inputs.pairRest(p.keysWereLost())
	p.Outputs.pairRest(p.keysWereLost())
	return p
}

// keysWereLost reports that one side has no signatures, as a frozen graph has not, and so has no keys to differ in.
func (p *Signatures) keysWereLost() bool { return (p.Sides[0].Name == "") != (p.Sides[1].Name == "") }

// IsLite reports whether a side is a TFLite model.
func (p *Signatures) IsLite(side int) bool { return p.Sides[side].Model().Format == "TFLite" }

// IsConversion reports that just one side is a TFLite model. Its ops and weights then have no partners in the other.
func (p *Signatures) IsConversion() bool { return p.IsLite(0) != p.IsLite(1) }

// Session is the one that a side runs in.
func (p *Signatures) Session(side int) *session.Session { return p.Sides[side].Model().Session() }

// Label adds the signature's name to that of one of its parts, unless it is the default or chosen one.
func (p *Signatures) Label(what string) string {
	if p.Name == "" {
		return what
	}
	return what + " of " + p.Name
}

// Findings gives the differences that a caller of the two signatures would meet, and notes on those that do not count.
func (p *Signatures) Findings() (differences []Finding, notes []string) {
	a, b := p.Sides[0], p.Sides[1]
	if a.Method != b.Method && !p.keysWereLost() && !p.IsConversion() {
		detail := cmp.Or(a.Method, "none") + " against " + cmp.Or(b.Method, "none")
		differences = append(differences, Finding{Name: p.Label("the method"), Detail: detail})
	}
	report := func(kind string, ports Ports, typesAreStated bool) {
		for _, match := range ports.Matches {
			first, second := match.Ports[0], match.Ports[1]
			name := p.Label(kind + " " + first.Key)
			if typesAreStated && typeOf(first) != typeOf(second) {
				differences = append(differences,
					Finding{Name: name, Detail: typeOf(first) + " against " + typeOf(second)})
			}
			switch {
			case match.By == ByKey:
			case p.keysWereLost():
				notes = append(notes, fmt.Sprintf("the %s is taken to be %s, %s", name, second.Key, match.By))
			default:
				detail := fmt.Sprintf("it is called %s in the second, %s", second.Key, match.By)
				differences = append(differences, Finding{Name: name, Detail: detail})
			}
		}
		for side, alone := range ports.Alone {
			for _, port := range alone {
				differences = append(differences, OnlyIn(side, p.Label(kind+" "+port.Key)))
			}
		}
	}
	report("input", p.Inputs, true)
	report("output", p.Outputs, !p.keysWereLost())
	return differences, notes
}

func typeOf(port model.Port) string {
	text := tensor.TypeString(port.Node.DType(), port.Shape)
	if q := model.QuantizationOf(port.Node); q != nil {
		text += fmt.Sprintf(" with scale %v and zero point %d", q.Scale[0], q.ZeroPoint[0])
	}
	return text
}
