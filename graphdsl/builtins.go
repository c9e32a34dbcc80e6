package graphdsl

import (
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

func (c call) engine() *Engine { return c.Host.(*Engine) }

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

// tensorValue is how a *tensor.Tensor behaves in the language.
type tensorValue struct{ t *tensor.Tensor }

func (tensorValue) TypeName() string { return "tensor" }

func init() {
	interp.Adapt(func(t *tensor.Tensor) interp.Object { return tensorValue{t} })
}
