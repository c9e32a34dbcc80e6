// Package lib is what the builtins in the packages below this folder share: a [Call], the engine's [State], fetches
// and feeds. A builtin reaches the engine only through its Call, and declares any effect before it has it.
package lib

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/edits"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Value is any value of the language.
type Value = interp.Value

// Builtin is a row in a list of builtins. Its texts are those of [interp.Builtin].
type Builtin struct {
	Name, Params, Doc, Example string
	Effect                     edits.Effect // what it does besides giving a result; see [Pure]
	Fn                         func(c Call) (Value, error)
}

// Call is one use of a builtin, with the engine in reach.
type Call struct {
	*interp.Call
}

// State is that of the engine in which the call is made.
func (c Call) State() *State { return c.Host.(interface{ self() *State }).self() }

func (st *State) self() *State { return st }

// Function gives b as a value of the language.
func (b Builtin) Function() *interp.Builtin { return b.function("") }

func (b Builtin) function(group string) *interp.Builtin {
	return &interp.Builtin{
		Name: b.Name, Params: b.Params, Doc: b.Doc, Example: b.Example, Group: group,
		Fn: func(c *interp.Call) (Value, error) {
			call := Call{c}
			if b.Effect != Pure {
				if err := call.Declare(b.Effect); err != nil {
					return nil, err
				}
			}
			return b.Fn(call)
		},
	}
}

// Groups orders the table for help and the reference page.
var Groups = []string{
	"graph", "running", "making", "random", "elementwise", "reducing", "shaping", "linear algebra", "networks",
	"images", "training", "files", "models", "showing", "checks", "host",
}

// Group gives rows as functions that help lists under one of [Groups].
func Group(name string, rows []Builtin) []*interp.Builtin {
	functions := make([]*interp.Builtin, len(rows))
	for i, row := range rows {
		functions[i] = row.function(name)
	}
	return functions
}

// PureGroup is [Group] for a table of ops, whose rows are [Pure] unless they declare otherwise.
func PureGroup(name string, rows []Builtin) []*interp.Builtin {
	for i := range rows {
		rows[i].Effect = cmp.Or(rows[i].Effect, Pure)
	}
	return Group(name, rows)
}

// WithName gives the first node in result the name from the call's name argument.
func (c Call) WithName(result Value, err error) (Value, error) {
	if err != nil || c.Arg("name") == nil {
		return result, err
	}
	name, ok := c.Arg("name").(string)
	if !ok {
		return nil, interp.Errorf("%s: name must be a string, not %s", c.Name, interp.Describe(c.Arg("name"))).
			Hint("the parameters are %s", words.List(c.paramNames()))
	}
	interp.Walk(result, func(v Value) bool {
		n, isNode := v.(*graph.Node)
		if isNode {
			_, err = c.Named(n, name)
		}
		return isNode
	})
	return result, err
}

func (c Call) paramNames() []string {
	names := make([]string, len(c.Args))
	for i := range names {
		names[i] = c.Param(i)
	}
	return names
}

// Library is what is there before any code has run.
type Library struct {
	Builtins []*interp.Builtin
	Values   map[string]Value // every predeclared name
}

// Predeclared implements [interp.Host].
func (l *Library) Predeclared(name string) (Value, bool) {
	v, ok := l.Values[name]
	return v, ok
}

// PredeclaredNames implements [interp.Host].
func (l *Library) PredeclaredNames() []string { return slices.Collect(maps.Keys(l.Values)) }

// Builtin gives a predeclared value, whatever the user has called by its name, or nil.
func (l *Library) Builtin(name string) Value { return l.Values[name] }

// InGroup lists the builtins of one of [Groups].
func (l *Library) InGroup(group string) []*interp.Builtin {
	return slices.DeleteFunc(slices.Clone(l.Builtins), func(b *interp.Builtin) bool { return b.Group != group })
}
