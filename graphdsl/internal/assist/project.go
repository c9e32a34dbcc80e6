package assist

import (
	"path/filepath"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/resolve"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// project is a program with the files that it includes, as far as those can be known without running it.
type project struct {
	main       *resolve.Program
	open       map[string]*resolve.Program // by absolute path; these stand in for the files on disk
	files      map[string]*resolve.Program // likewise: main and all that it includes
	included   map[*syntax.CallExpr]*resolve.Program
	unfollowed []syntax.Pos // the includes that may define any name

	programs  []*resolve.Program   // the files, in the order in which they were met
	unparsed  map[string]bool      // the words of statements that could not be read, and may define them
	functions map[variable][]piece // what a def, or name = lambda, binds to each variable
	defs      []piece              // the same functions, in order
	writes    map[variable]int     // how many places give each variable a value
	calls     map[variable][]piece // the functions in those of them that are name = function(...)
	guarded   []piece              // the code that may fail on purpose: under assert_error, or try with except
}

// piece is a node and the program that it is in.
type piece struct {
	program *resolve.Program
	node    syntax.Node
}

func (p piece) pos() syntax.Pos {
	return syntax.Pos{File: p.program.File, Offset: p.node.Extent().Start}
}

func (p piece) text() string { return p.program.File.Code[p.node.Extent().Start:p.node.Extent().End] }

// variable is a local, or a global of any of the files.
type variable struct {
	name  string
	scope *resolve.Scope
}

func variableOf(program *resolve.Program, name *syntax.Ident) variable {
	return variable{name.Name, program.Use(name).Scope}
}

func pathOf(file *syntax.File) string {
	path, _ := filepath.Abs(file.Name) // with no working folder, no file can be included either
	return path
}

func newProject(main *resolve.Program, open map[string]*resolve.Program) *project {
	p := &project{
		main: main, open: open, files: map[string]*resolve.Program{}, included: map[*syntax.CallExpr]*resolve.Program{},
		unparsed: map[string]bool{}, functions: map[variable][]piece{},
		writes: map[variable]int{}, calls: map[variable][]piece{},
	}
	p.add(main)
	return p
}

func (p *project) add(program *resolve.Program) {
	p.files[pathOf(program.File)] = program
	p.programs = append(p.programs, program)
	for _, statement := range program.Body {
		p.index(program, statement)
	}
}

// assigns reports whether any of the files gives a value to a global.
func (p *project) assigns(name string) bool {
	return slices.ContainsFunc(p.programs, func(program *resolve.Program) bool { return program.Assigns(name) })
}

// globals tells where each first gets a value.
func (p *project) globals() map[string]syntax.Pos {
	places := map[string]syntax.Pos{}
	for _, program := range slices.Backward(p.programs) {
		for name, global := range program.Globals {
			if global.First != nil {
				places[name] = piece{program, global.First}.pos()
			}
		}
	}
	return places
}

func (p *project) index(program *resolve.Program, node syntax.Node) {
	if _, ok := node.(*syntax.Literal); ok {
		return
	}
	for _, guarded := range p.guardedBy(program, node) {
		p.guarded = append(p.guarded, piece{program, guarded})
	}
	switch n := node.(type) {
	case *syntax.BadStmt:
		text := piece{program, n}.text()
		for token := range syntax.Tokens(text) {
			p.unparsed[text[token.Start:token.End]] = true
		}
	case *syntax.AssignStmt:
		if name, function := definition(n); function != nil {
			key := variableOf(program, name)
			p.functions[key] = append(p.functions[key], piece{program, function})
			p.defs = append(p.defs, piece{program, function})
		}
		name, isName := n.Targets[0].(*syntax.Ident)
		if call, isCall := n.Value.(*syntax.CallExpr); isName && isCall {
			key := variableOf(program, name)
			p.calls[key] = append(p.calls[key], piece{program, call.Function})
		}
	case *syntax.ScopeStmt:
		return
	case *syntax.CallExpr:
		if p.builtinName(program, n.Function) == "include" && p.follow(program, n) {
			return
		}
	case *syntax.Ident:
		if program.Use(n).Writes {
			p.writes[variableOf(program, n)]++
		}
		if n.Name == "include" && p.builtinName(program, n) != "" {
			p.unfollowed = append(p.unfollowed, piece{program, n}.pos())
		}
	}
	syntax.EachChild(node, func(child syntax.Node) { p.index(program, child) })
}

// definition gives the two sides of a def, or of name = lambda.
func definition(s *syntax.AssignStmt) (*syntax.Ident, *syntax.Function) {
	name, named := s.Targets[0].(*syntax.Ident)
	if function, ok := s.Value.(*syntax.Function); ok && named && len(s.Targets) == 1 {
		return name, function
	}
	return nil, nil
}

// builtinName gives the name that node is, unless that is one of the user's.
func (p *project) builtinName(program *resolve.Program, node syntax.Node) string {
	name, ok := node.(*syntax.Ident)
	if !ok {
		return ""
	}
	if use := program.Use(name); use.Scope != nil || use.First != nil || p.assigns(name.Name) {
		return ""
	}
	return name.Name
}

// guardedBy lists the children of node whose failure it catches.
func (p *project) guardedBy(program *resolve.Program, node syntax.Node) []syntax.Node {
	switch n := node.(type) {
	case *syntax.TryStmt:
		if n.Except != nil {
			return n.Body
		}
	case *syntax.CallExpr:
		if p.builtinName(program, n.Function) == "assert_error" {
			return []syntax.Node{firstArgument(n)}
		}
	}
	return nil
}

// firstArgument gives the function itself if the call has none.
func firstArgument(call *syntax.CallExpr) syntax.Expr {
	if len(call.Args) > 0 {
		return call.Args[0]
	}
	if len(call.Keywords) > 0 {
		return call.Keywords[0].Value
	}
	return call.Function
}

// follow adds the file of a call of include, if its path is written out and it can be read.
func (p *project) follow(program *resolve.Program, call *syntax.CallExpr) bool {
	literal, ok := firstArgument(call).(*syntax.Literal)
	if !ok {
		return false
	}
	written, _ := literal.Value.(string)
	written, _ = lib.ExpandHome(written) // with no home it is "", which is no file
	file, err := lib.ReadIncluded(program.File, written)
	if err != nil {
		return false
	}
	path := pathOf(file)
	if p.files[path] == nil {
		if p.open[path] != nil {
			p.add(p.open[path])
		} else {
			p.add(resolve.File(file))
		}
	}
	p.included[call] = p.files[path]
	return true
}
