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

// Code is what the text of a statement or function can do to top-level names, whichever branches it takes.
// It is gathered only for a thread that has an [Observer].
type Code struct {
	Reads  []*Global
	Writes []*Write
}

// Write is a place in code that assigns a global, or that changes a value in place.
type Write struct {
	Global  *Global // that it assigns, or reaches the value through; nil if it starts from anything else
	InPlace bool
	RanIn   Stamp // the latest statement to have come here
}

// observedLoad has the observer told before a global is loaded.
func (c *compiler) observedLoad(g *Global, key string, at *site, load expr) expr {
	if c.code == nil {
		return load
	}
	c.code.Reads = append(c.code.Reads, g)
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

// observedStatement notes the writes of a statement in the compiler's Code.
func (c *compiler) observedStatement(statement syntax.Stmt, run stmt) stmt {
	if c.code == nil {
		return run
	}
	var writes []*Write
	switch s := statement.(type) {
	case *syntax.AssignStmt:
		writes = c.writesTo(s.Targets...)
	case *syntax.DelStmt:
		writes = c.writesTo(s.Targets...)
	case *syntax.UpdateStmt:
		writes = c.writesTo(s.Target)
		if _, isLiteral := s.Value.(*syntax.Literal); s.Op == syntax.Pipe || s.Op == syntax.Plus && !isLiteral {
			writes = append(writes, c.changeOf(s.Target))
		}
	}
	if writes == nil {
		return run
	}
	return func(f *frame) error {
		for _, w := range writes {
			w.RanIn = f.thread.stamp
		}
		return run(f)
	}
}

// observedOwner compiles what stands before the dot of a call, and notes a write if the method is one such as append.
func (c *compiler) observedOwner(method *syntax.Attribute) (_ expr, slot int) {
	owner := c.owner(method, c.text(method))
	if c.code == nil || !slices.Contains(changingMethods, method.Name.Name) {
		return owner, c.ownSlot(method.X)
	}
	w := c.changeOf(method.X)
	return func(f *frame) (val, error) {
		w.RanIn = f.thread.stamp
		return owner(f)
	}, -1
}

func (c *compiler) writesTo(targets ...syntax.Expr) (writes []*Write) {
	for _, target := range targets {
		name, isName := target.(*syntax.Ident)
		if _, isItem := target.(*syntax.IndexExpr); isItem {
			writes = append(writes, c.changeOf(target))
		} else if !isName {
			syntax.EachChild(target, func(part syntax.Node) { writes = append(writes, c.writesTo(part)...) })
		} else if _, hops, local := c.local(name); !local || hops > 0 {
			w := c.changeOf(name)
			w.InPlace = local
			writes = append(writes, w)
		}
	}
	return writes
}

// changeOf notes a write to what e gives.
func (c *compiler) changeOf(e syntax.Expr) *Write {
	if item, isItem := e.(*syntax.IndexExpr); isItem {
		return c.changeOf(item.X)
	}
	w := &Write{InPlace: true}
	if name, isName := e.(*syntax.Ident); isName {
		if _, _, local := c.local(name); !local {
			w.Global = c.thread.global(name.Name)
		}
	}
	c.code.Writes = append(c.code.Writes, w)
	return w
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
		c.Identity, c.Parts = v, valuesOf(v.signature.defaults)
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
