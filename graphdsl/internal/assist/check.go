package assist

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/resolve"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// maxMistakes ends the check of one program.
const maxMistakes = 100

// Check finds the mistakes in files, and in those that they include, without running them.
// A file that another includes may use that one's names. The notes say where names could not be checked.
func Check(st *lib.State, sources []cell.Source) (mistakes, notes []*cell.Error) {
	projects := projectsOf(sources)
	includers := map[*resolve.Program][]*project{}
	for _, p := range projects {
		for _, program := range p.files {
			includers[program] = append(includers[program], p)
		}
	}
	var found, unchecked []*interp.Error
	for _, p := range projects {
		c := newChecker(st, p, includers[p.main])
		c.whatRuns()
		c.whatIsLeft()
		found = append(found, c.mistakes...)
		for _, at := range p.unfollowed {
			unchecked = append(unchecked,
				&interp.Error{Pos: at, Message: "names are not checked, since this include cannot be followed"})
		}
	}
	return reports(found), reports(unchecked)
}

func projectsOf(sources []cell.Source) []*project {
	programs, open := make([]*resolve.Program, len(sources)), map[string]*resolve.Program{}
	for i, source := range sources {
		programs[i] = resolve.File(&syntax.File{Source: source})
		open[pathOf(programs[i].File)] = programs[i]
	}
	projects := make([]*project, len(sources))
	for i, program := range programs {
		projects[i] = newProject(program, open)
	}
	return projects
}

// reports puts errors in the order of their files and places, each once.
func reports(errs []*interp.Error) (list []*cell.Error) {
	for _, err := range inOrder(errs) {
		list = append(list, err.Report())
	}
	return list
}

func inOrder(errs []*interp.Error) []*interp.Error {
	byPlace := func(a, b *interp.Error) int {
		return cmp.Or(cmp.Compare(a.Pos.File.Name, b.Pos.File.Name), cmp.Compare(a.Pos.Offset, b.Pos.Offset))
	}
	slices.SortStableFunc(errs, byPlace)
	return slices.CompactFunc(errs, func(a, b *interp.Error) bool { return byPlace(a, b) == 0 })
}

// CheckBeforeRun fails with a script's first mistake, and lists the others in hints.
// Unlike [Check], it passes over functions that nothing uses.
func CheckBeforeRun(st *lib.State, program *resolve.Program) error {
	p := newProject(program, nil)
	c := newChecker(st, p, []*project{p})
	c.whatRuns()
	if c.mistakes == nil {
		st.Thread.Resolved = p.programs[1:]
		return nil
	}
	const maxListed = 10
	mistakes := inOrder(c.mistakes)
	first := mistakes[0]
	for _, other := range mistakes[1:min(len(mistakes), 1+maxListed)] {
		first.Hint("also %v", other.Report())
	}
	if len(mistakes) > 1+maxListed {
		first.Hint("tfrepl check lists more")
	}
	return first
}

// checker follows a program from its top level into the functions that it uses.
type checker struct {
	*project
	state    *lib.State
	contexts []*project // the program itself and those that include it
	certain  bool       // every definition in them is known
	// indirect is set if guarded code calls something that could be any function, as in
	// "for f in cases: assert_error(f)". Any function that is passed around may then fail on purpose.
	indirect bool
	// pastWhatRuns is set once the walk has moved on to functions that the program does not use.
	pastWhatRuns bool

	entered  map[any]bool // functions and included programs
	excused  []piece      // guarded code, and the functions that it may call
	mistakes []*interp.Error
}

// place is what the walk knows of where it is.
type place struct {
	program *resolve.Program
	scope   *resolve.Scope
	once    bool // this is the script's top level and no loop, so the lines below have not run
	excused bool
}

func newChecker(st *lib.State, p *project, contexts []*project) *checker {
	c := &checker{project: p, state: st, contexts: contexts, entered: map[any]bool{}, excused: slices.Clone(p.guarded)}
	c.certain = !slices.ContainsFunc(contexts, func(p *project) bool {
		return p.unfollowed != nil || p.unparsed["include"]
	})
	c.indirect = slices.ContainsFunc(p.guarded, func(guarded piece) bool {
		_, named := guarded.node.(*syntax.Ident)
		return named && c.isUnknownFunction(guarded) || c.callsUnknown(guarded)
	})
	return c
}

func (c *checker) callsUnknown(p piece) (found bool) {
	if call, ok := p.node.(*syntax.CallExpr); ok && c.isUnknownFunction(piece{p.program, call.Function}) {
		return true
	}
	syntax.EachChild(p.node, func(child syntax.Node) { found = found || c.callsUnknown(piece{p.program, child}) })
	return found
}

func (c *checker) isUnknownFunction(p piece) bool {
	switch n := p.node.(type) {
	case *syntax.Ident:
		return c.builtinName(p.program, n) == "" && c.functions[variableOf(p.program, n)] == nil
	case *syntax.Function, *syntax.Attribute:
		return false
	}
	return true
}

// whatRuns checks the top level, the tests, and all that they use.
func (c *checker) whatRuns() {
	c.file(place{program: c.main, once: len(c.contexts) == 1})
	for key, functions := range c.functions {
		if key.scope == nil && strings.HasPrefix(key.name, "test_") {
			c.enter(false, functions...)
		}
	}
}

// whatIsLeft checks the main file's other functions, but for those that guarded code uses.
func (c *checker) whatIsLeft() {
	c.pastWhatRuns = true
	for _, guarded := range c.excused {
		c.walk(place{program: guarded.program, excused: true}, guarded.node)
	}
	for _, function := range c.defs {
		if function.program == c.main {
			c.enter(false, function)
		}
	}
}

func (c *checker) report(at place, err *interp.Error) {
	if !at.excused && len(c.mistakes) < maxMistakes {
		c.mistakes = append(c.mistakes, err)
	}
}

func (c *checker) file(at place) {
	if c.entered[at.program] {
		return
	}
	c.entered[at.program] = true
	for _, err := range at.program.Errors {
		c.report(at, interp.SyntaxError(err))
	}
	for _, statement := range at.program.Body {
		c.walk(at, statement)
	}
}

func (c *checker) enter(excused bool, functions ...piece) {
	for _, f := range functions {
		if !c.entered[f.node] {
			c.entered[f.node] = true
			c.children(place{program: f.program, scope: f.program.Scopes[f.node], excused: excused}, f.node)
		}
	}
}

// passAround enters functions that are used as values.
func (c *checker) passAround(at place, functions ...piece) {
	if c.indirect && !at.excused {
		c.excused = append(c.excused, functions...)
	} else {
		c.enter(at.excused, functions...)
	}
}

func (c *checker) children(at place, node syntax.Node) {
	guarded := c.guardedBy(at.program, node)
	syntax.EachChild(node, func(child syntax.Node) {
		if len(guarded) > 0 && child == guarded[0] {
			guarded = guarded[1:]
		} else {
			c.walk(at, child)
		}
	})
}

func (c *checker) walk(at place, node syntax.Node) {
	switch n := node.(type) {
	case *syntax.ScopeStmt, *syntax.Literal:
		return
	case *syntax.AssignStmt:
		if _, function := definition(n); function != nil {
			return
		}
		c.checkItemUpdate(at, n)
	case *syntax.UpdateStmt:
		c.checkItemUpdate(at, n)
		c.updateInPlace(at, n)
	case *syntax.Function:
		c.passAround(at, piece{at.program, n})
		return
	case *syntax.Ident:
		c.name(at, n, n)
	case *syntax.Attribute:
		if root := rootOf(n); root != nil {
			c.name(at, root, n)
			return
		}
	case *syntax.CallExpr:
		c.call(at, n)
	case *syntax.ExprStmt:
		c.thrownAway(at, n)
	case *syntax.ForStmt, *syntax.WhileStmt:
		at.once = false
	case *syntax.Comprehension:
		at.scope = at.program.Scopes[n]
	}
	c.children(at, node)
}

// rootOf gives the name with which a dotted name starts, or nil.
func rootOf(node syntax.Node) *syntax.Ident {
	if attribute, ok := node.(*syntax.Attribute); ok {
		return rootOf(attribute.X)
	}
	name, _ := node.(*syntax.Ident)
	return name
}

// name checks a name that is, or starts, what is written.
func (c *checker) name(at place, name *syntax.Ident, written syntax.Node) {
	use := at.program.Use(name)
	if use.Writes {
		return
	}
	c.passAround(at, c.functions[variableOf(at.program, name)]...)
	if use.Scope != nil || at.excused || !c.certain || len(c.mistakes) == maxMistakes || c.isGiven(at, name.Name) {
		return
	}
	tooEarly := at.once && use.First != nil && use.First.Extent().Start > name.Start && !c.othersDefine(name.Name)
	if !tooEarly && slices.ContainsFunc(c.contexts, func(p *project) bool { return p.assigns(name.Name) }) {
		return
	}
	cause := &interp.NameError{Name: name.Name, Written: piece{at.program, written}.text()}
	err := c.state.Thread.Undefined(piece{at.program, name}.pos(), cause,
		slices.AppendSeq(at.scope.Visible(), maps.Keys(c.globals())))
	if tooEarly {
		err.Hints = nil
		err.Hint("it gets its value only later, at %v", piece{at.program, use.First}.pos())
	}
	c.report(at, err)
}

// isGiven reports whether a global may have a value although no statement that was read assigns to it.
func (c *checker) isGiven(at place, name string) bool {
	_, builtin := c.state.Predeclared(name)
	_, constant := at.program.Constant(name)
	return builtin || constant || name == lib.LastResult || c.state.Thread.Lookup(name) != nil ||
		slices.ContainsFunc(c.contexts, func(p *project) bool { return p.unparsed[name] })
}

func (c *checker) othersDefine(name string) bool {
	for _, program := range c.files {
		if program != c.main && program.Assigns(name) {
			return true
		}
	}
	return false
}

func (c *checker) call(at place, call *syntax.CallExpr) {
	if included := c.included[call]; included != nil {
		c.file(place{program: included, excused: at.excused})
	}
	callee, named := call.Function.(*syntax.Ident)
	if !named {
		return
	}
	c.enter(at.excused, c.functions[variableOf(at.program, callee)]...)
	builtin, ok := interp.As[interp.Callable](c.state.Builtin(c.builtinName(at.program, callee)))
	if !ok || !c.certain || c.mayBeHidden(callee.Name) {
		return
	}
	var keywords []string
	for _, keyword := range call.Keywords {
		if keyword.Name == nil {
			return
		}
		keywords = append(keywords, keyword.Name.Name)
	}
	if slices.ContainsFunc(call.Args, func(arg syntax.Expr) bool {
		_, starred := arg.(*syntax.Starred)
		return starred
	}) {
		return
	}
	if err := c.state.Thread.CheckCall(builtin.Builtin(), len(call.Args), keywords); err != nil {
		err.Pos = piece{at.program, call}.pos()
		c.report(at, err)
	}
}

// mayBeHidden reports whether the name of a builtin may mean something of the user's.
func (c *checker) mayBeHidden(name string) bool {
	return c.state.Thread.Lookup(name) != nil ||
		slices.ContainsFunc(c.contexts, func(p *project) bool { return p.assigns(name) || p.unparsed[name] })
}

// makersOf names the builtins whose results are all the values that a name is ever given, apart from += and
// its kin. It gives nil if the name may hold anything else.
func (c *checker) makersOf(program *resolve.Program, name *syntax.Ident) (builtins []string) {
	key := variableOf(program, name)
	_, isAssigned := program.Use(name).First.(*syntax.Ident) // and so is no parameter
	if !isAssigned || c.writes[key] != len(c.calls[key]) || !c.certain || c.unparsed[name.Name] {
		return nil
	}
	if key.scope == nil && (len(c.contexts) > 1 || c.state.Thread.Lookup(name.Name) != nil) {
		return nil
	}
	for _, function := range c.calls[key] {
		builtin := c.builtinName(function.program, function.node)
		if builtin == "" || c.mayBeHidden(builtin) {
			return nil
		}
		builtins = append(builtins, builtin)
	}
	return builtins
}
