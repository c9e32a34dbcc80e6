package edits

import (
	"regexp"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// target is a name that code may assign, or whose list or dict it may change in place.
type target struct {
	name    string
	inPlace bool
}

var (
	maySkip         = regexp.MustCompile(`\b(if|for|while|try|with|and|or)\b`)
	changingMethods = []string{
		"append",
		"extend",
		"insert",
		"remove",
		"pop",
		"popitem",
		"clear",
		"sort",
		"reverse",
		"update",
		"setdefault",
	}
)

// targetsOf lists the targets of a statement that may have skipped some, with those of the helpers
// that it may call. It leaves out the variables of loops.
func (t *Tracker) targetsOf(s *statement) []target {
	var used []*interp.Function
	for _, r := range s.reads {
		if r.global != nil {
			used = append(used, functionsIn(r.global.Value())...)
		}
	}
	if used == nil && !maySkip.MatchString(s.code.Text) {
		return nil
	}
	f := targetFinder{thread: t.thread, helpers: map[string]*helper{}}
	for _, node := range parse(s.code.Text) {
		if functionIn(node) == nil { // a definition calls nothing
			f.visit(node)
		}
	}
	if f.calls {
		for _, fn := range used {
			f.targets = append(f.targets, f.helper(fn).globals...)
		}
	}
	return f.targets
}

// functionsIn gives v if it is a function, or else the items of a list or dict of functions.
func functionsIn(v interp.Value) (functions []*interp.Function) {
	add := func(item interp.Value) bool {
		fn, ok := item.(*interp.Function)
		if ok {
			functions = append(functions, fn)
		}
		return ok
	}
	switch v := v.(type) {
	case sequence:
		for _, item := range v.Elements() {
			if !add(item) {
				break
			}
		}
	case *interp.Dict:
		for _, item := range v.All() {
			if !add(item) {
				break
			}
		}
	default:
		add(v)
	}
	return functions
}

func parse(code string) []syntax.Stmt {
	body, _ := syntax.Parse(&syntax.File{Source: cell.Source{Code: code}}) // it has been parsed before
	return body
}

// functionIn gives the def or lambda that is all of a statement, or nil.
func functionIn(statement syntax.Stmt) (fn *syntax.Function) {
	switch s := statement.(type) {
	case *syntax.AssignStmt:
		fn, _ = s.Value.(*syntax.Function)
	case *syntax.ExprStmt:
		fn, _ = s.X.(*syntax.Function)
	}
	return fn
}

// helper is what a call of one of the user's functions may change.
type helper struct {
	globals []target
	params  []syntax.Param
	changed map[string]bool // the locals whose lists or dicts it may change
}

// targetFinder reads one statement or function.
type targetFinder struct {
	thread  *interp.Thread
	helpers map[string]*helper // by their source

	targets  []target
	declared []string               // as global
	aliases  map[string]syntax.Expr // what a name was last assigned
	calls    bool
}

func (f *targetFinder) helper(fn *interp.Function) *helper {
	if h := f.helpers[fn.Source]; h != nil {
		return h
	}
	h := &helper{changed: map[string]bool{}}
	f.helpers[fn.Source] = h
	body := parse("(" + fn.Source + ")") // a lambda may span lines
	if len(body) != 1 || functionIn(body[0]) == nil {
		body = parse(fn.Source)
	}
	if len(body) == 0 || functionIn(body[0]) == nil {
		return h
	}
	code, inner := functionIn(body[0]), targetFinder{thread: f.thread, helpers: f.helpers}
	inner.visit(code)
	h.params = code.Params
	for _, x := range inner.targets {
		isLocal := slices.Contains(inner.targets, target{name: x.name}) ||
			slices.ContainsFunc(h.params, func(p syntax.Param) bool { return p.Name == x.name })
		if !isLocal || slices.Contains(inner.declared, x.name) {
			h.globals = append(h.globals, x)
		} else if x.inPlace {
			h.changed[x.name] = true
		}
	}
	return h
}

func (f *targetFinder) add(x syntax.Node, inPlace bool) {
	switch x := x.(type) {
	case *syntax.Ident:
		f.targets = append(f.targets, target{x.Name, inPlace})
		if original := f.aliases[x.Name]; inPlace && original != nil {
			delete(f.aliases, x.Name)
			f.add(original, true)
		}
	case *syntax.IndexExpr:
		f.add(x.X, true)
	case *syntax.TupleExpr, *syntax.ListExpr, *syntax.Starred:
		syntax.EachChild(x, func(item syntax.Node) { f.add(item, inPlace) })
	}
}

func (f *targetFinder) visit(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.AssignStmt:
		for _, x := range n.Targets {
			f.add(x, false)
			f.noteAlias(x, n.Value)
		}
	case *syntax.UpdateStmt:
		f.add(n.Target, false)
		f.add(n.Target, true) // += extends a list
	case *syntax.DelStmt:
		for _, x := range n.Targets {
			if item, ok := x.(*syntax.IndexExpr); ok {
				f.add(item, true)
			}
		}
	case *syntax.ScopeStmt:
		for _, name := range n.Names {
			if n.Keyword != syntax.Nonlocal {
				f.declared = append(f.declared, name.Name)
			}
		}
	case *syntax.CallExpr:
		f.call(n)
	}
	syntax.EachChild(node, f.visit)
}

func (f *targetFinder) noteAlias(x, value syntax.Expr) {
	name, isName := x.(*syntax.Ident)
	if _, ofName := value.(*syntax.Ident); isName && ofName {
		if f.aliases == nil {
			f.aliases = map[string]syntax.Expr{}
		}
		f.aliases[name.Name] = value
	}
}

func (f *targetFinder) call(call *syntax.CallExpr) {
	f.calls = true
	switch callee := call.Function.(type) {
	case *syntax.Attribute:
		if slices.Contains(changingMethods, callee.Name.Name) {
			f.add(callee.X, true)
		}
	case *syntax.Ident:
		if g := f.thread.Lookup(callee.Name); g != nil {
			if fn, ok := g.Value().(*interp.Function); ok {
				f.callHelper(f.helper(fn), call)
			}
		}
	}
}

func (f *targetFinder) callHelper(h *helper, call *syntax.CallExpr) {
	for _, x := range h.globals {
		if !slices.Contains(f.targets, x) {
			f.targets = append(f.targets, x)
		}
		if !slices.Contains(f.declared, x.name) {
			f.declared = append(f.declared, x.name)
		}
	}
	for i, arg := range call.Args {
		if i < len(h.params) && h.changed[h.params[i].Name] {
			f.add(arg, true)
		}
	}
	for _, keyword := range call.Keywords {
		if keyword.Name != nil && h.changed[keyword.Name.Name] {
			f.add(keyword.Value, true)
		}
	}
}
