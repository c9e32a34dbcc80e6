package interp

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Observer is told what each top-level statement reads and writes, just before it does.
// It may be told the same thing twice.
type Observer interface {
	// Evaluate is given each statement, and has [Thread.Evaluate] run it.
	Evaluate(s *Statement) error
	// Read tells of a global or builtin. The key is "" unless the code is name["key"].
	// It may set the global, and evaluate other statements.
	Read(g *Global, key string) error
	// Assign tells of a global that is assigned or deleted.
	Assign(g *Global)
	// Change tells of a change in place to something that has a stamp. An error prevents the change.
	Change(m Mutable) error
}

// Stamp identifies one evaluation of a statement. Zero is none.
type Stamp uint32

// Mutable is a list, a dict, or the variables that a closure can assign. Once an [Observer] has given
// it a stamp, each statement that changes it leaves its own stamp there.
type Mutable interface {
	Stamp() *Stamp
}

// Stamp implements [Mutable].
func (l *List) Stamp() *Stamp { return &l.stamp }

// Stamp implements [Mutable].
func (d *Dict) Stamp() *Stamp { return &d.stamp }

// Stamp implements [Mutable].
func (f *frame) Stamp() *Stamp { return &f.stamp }

// willChange comes before every change in place, and is given m's stamp so that it can be inlined.
func (t *Thread) willChange(m Mutable, stamp Stamp) error {
	if stamp == 0 || stamp == t.stamp {
		return nil
	}
	return t.restamp(m)
}

func (t *Thread) restamp(m Mutable) error {
	err := t.Observer.Change(m)
	if err == nil {
		*m.Stamp() = t.stamp
	}
	return err
}

// Evaluate runs a statement for the [Observer]. It may be called in the middle of another statement.
func (t *Thread) Evaluate(s *Statement, stamp Stamp) error {
	outer, running, assigning, device := t.stamp, t.running, t.assigning, t.Device
	defer func() { t.stamp, t.running, t.assigning, t.Device = outer, running, assigning, device }()
	t.stamp, t.running, t.assigning, t.Device = stamp, nil, nil, ""
	return s.run(&t.top)
}

// observedLoad has the observer told before a global is loaded.
func (c *compiler) observedLoad(g *Global, key string, at *site, load expr) expr {
	if c.thread.Observer == nil {
		return load
	}
	var toldIn Stamp
	return func(f *frame) (val, error) {
		if t := f.thread; toldIn != t.stamp {
			if err := t.Observer.Read(g, key); err != nil {
				return val{}, at.place(err)
			}
			toldIn = t.stamp
		}
		return load(f)
	}
}

// tokensOf spells a function out without its comments and spacing. The tree's shape stands in for indentation.
func (c *compiler) tokensOf(e *syntax.Function) string {
	var text strings.Builder
	source := c.text(e)
	for token := range syntax.Tokens(source) {
		if token.Kind != syntax.Comment && token.Kind != syntax.Newline {
			text.WriteString(source[token.Start:token.End] + " ")
		}
	}
	var outline func(syntax.Node)
	outline = func(node syntax.Node) {
		text.WriteByte('(')
		syntax.EachChild(node, outline)
		text.WriteByte(')')
	}
	outline(e)
	return text.String()
}

// Contents is what a value holds, one level down.
type Contents struct {
	Parts    []Value
	Identity any     // comparable, and the same only for the very same value; nil if it has none
	Mutable  Mutable // the value itself, if it can be changed
	Code     *Code   // that a call of it runs
	Opaque   bool    // there is more to it than its type and its parts
}

// ContentsOf looks into any value but a number, text or tensor.
func ContentsOf(v Value) (c Contents) {
	switch v := v.(type) {
	case *List:
		return Contents{Parts: v.Items, Identity: v, Mutable: v}
	case *Dict:
		c.Identity, c.Mutable = v, v
		for key, item := range v.All() {
			c.Parts = append(c.Parts, key, item)
		}
	case Slice:
		c.Parts = []Value{v.Start, v.Stop, v.Step}
	case *Function:
		c.Identity, c.Parts, c.Code = v, append(valuesOf(v.signature.defaults), v.Tokens), &v.Code
		for f := v.parent; f != nil; f = f.parent {
			c.Parts = append(c.Parts, f)
		}
	case *frame:
		c.Identity, c.Parts = v, valuesOf(v.slots)
		if v.code != nil && v.code.hasNonlocals {
			c.Mutable = v
		}
	case *Builtin:
		c.Parts, c.Opaque = []Value{v.Name, v.receiver, v.Wrapped}, v.Group == ""
		if v.receiver != nil && slices.Contains(changingMethods, v.Name) {
			c.Code = &Code{ChangesAny: true}
		}
	case *lazy:
		c.Parts, c.Opaque = v.sources, true
	case interface{ Elements() []Value }:
		c.Parts = v.Elements()
		if len(c.Parts) > 0 {
			c.Identity = &c.Parts[0]
		}
	default:
		c.Opaque = true
	}
	return c
}

func valuesOf(slots []val) []Value {
	values := make([]Value, len(slots))
	for i, slot := range slots {
		values[i] = slot.orNone()
	}
	return values
}
