package assist

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/resolve"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// declared stands for the value of a name whose statement has not been run.
type declared struct{ at syntax.Pos }

func (declared) TypeName() string   { return "name" }
func (d declared) Describe() string { return d.at.Excerpt() }

func (d declared) View() render.View {
	return render.Doc{Sections: []render.Section{{Body: render.Code(d.Describe())}, {Body: definedAt(d.at)}}}
}

// Declare gives a stand-in to each name that a file can use at the cursor, so that completion and help know them.
func Declare(st *lib.State, file cell.Source, cursor int) {
	p := newProject(resolve.File(&syntax.File{Source: file}), nil)
	declare := func(key variable, at syntax.Pos) {
		var standIn lib.Value = declared{at}
		if functions := p.functions[key]; functions != nil {
			standIn = interp.Outline(functions[0].program, functions[0].node.(*syntax.Function))
		}
		st.Thread.Define(key.name, standIn)
		st.Thread.Lookup(key.name).Pos = at
	}
	for name, at := range p.globals() {
		declare(variable{name: name}, at)
	}
	for _, scope := range scopesAround(p.main, cursor) {
		for _, local := range scope.Locals {
			if local.First != nil {
				declare(variable{local.Name, scope}, piece{p.main, local.First}.pos())
			}
		}
	}
}

// scopesAround lists the scopes that hold an offset, the outermost first.
func scopesAround(program *resolve.Program, offset int) (scopes []*resolve.Scope) {
	var innermost syntax.Node
	for node := range program.Scopes {
		span := node.Extent()
		if span.Start <= offset && offset <= span.End &&
			(innermost == nil || span.Start > innermost.Extent().Start) {
			innermost = node
		}
	}
	for scope := program.Scopes[innermost]; scope != nil; scope = scope.Parent {
		scopes = append(scopes, scope)
	}
	slices.Reverse(scopes)
	return scopes
}

// Definition finds where the user's name at the cursor got its value.
func Definition(st *lib.State, code string, cursor int) (place cell.Place) {
	code, cursor = fieldAt(code, cursor)
	look(st, code, func(t *typed) {
		if at := t.tokenAt(cursor); t.idle && t.kind(at) == syntax.Name && t.kind(at-1) != syntax.Dot {
			if g := st.Thread.Lookup(t.text(at)); g != nil {
				place = g.Pos.Place()
			}
		}
	})
	return place
}
