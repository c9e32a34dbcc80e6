package graphdsl

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/tensor"
)

// value is any value of the language.
type value = interp.Value

// builtin is a row of the table of builtins; the fields are those of [interp.Builtin].
type builtin struct {
	Name, Params, Doc, Example string
	Fn                         func(c call) (value, error)
}

// call is one use of a builtin, with the engine in reach.
type call struct {
	*interp.Call
}

func (c call) engine() *Engine { return c.Host.(host).Engine }

// function gives b as a value of the language.
func (b builtin) function() *interp.Builtin {
	return &interp.Builtin{
		Name: b.Name, Params: b.Params, Doc: b.Doc, Example: b.Example,
		Fn: func(c *interp.Call) (value, error) { return b.Fn(call{c}) },
	}
}

// table holds every builtin in the order of declaration.
var table []*interp.Builtin

// declare adds builtins to the table. Each topic's file calls it from init.
func declare(group string, builtins ...builtin) {
	for _, b := range builtins {
		function := b.function()
		function.Group = group
		table = append(table, function)
	}
}

// engineValues make the predeclared values that belong to one engine, such as raw_ops.
var engineValues = map[string]func(*Engine) value{}

// groups orders the table for help and the reference page.
var groups = []string{
	"graph", "running", "making", "random", "elementwise", "reducing", "shaping", "linear algebra", "networks",
	"images", "training", "files", "models", "showing", "checks", "host",
}

// builtins lists every builtin, group by group.
var builtins = sync.OnceValue(func() []*interp.Builtin {
	all := append(interp.Builtins(), table...)
	slices.SortStableFunc(all, func(a, b *interp.Builtin) int {
		return cmp.Compare(uint(slices.Index(groups, a.Group)), uint(slices.Index(groups, b.Group)))
	})
	return all
})

// predeclared holds the values that every engine starts with.
var predeclared = sync.OnceValue(func() map[string]value {
	values := map[string]value{"nan": math.NaN(), "inf": math.Inf(1), "pi": math.Pi}
	for _, b := range builtins() {
		values[b.Name] = b
	}
	for _, dtype := range tensor.DTypes() {
		values[dtype.String()] = dtype
	}
	values["int"], values["float"], values["double"] = tensor.Int32, tensor.Float32, tensor.Float64
	values["quit"] = values["exit"]
	return values
})
